"""Arrays whose pages take memory only once they are used."""

import math
import mmap

import numpy as np

from .._types import Array, Floats

PAGE_BYTES = mmap.PAGESIZE


def lazy_zeros(shape: tuple[int, int]) -> Floats:
    """NumPy's zeros would ask for huge pages, and scattered features would touch them all."""
    pages = mmap.mmap(-1, max(1, 8 * math.prod(shape)), flags=mmap.MAP_PRIVATE)
    return np.ndarray(shape, np.float64, pages)


def is_mapped(array: Array) -> bool:
    owner: object = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    return isinstance(owner, mmap.mmap)
