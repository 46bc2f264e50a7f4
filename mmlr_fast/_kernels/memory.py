"""Arrays that are aligned for the kernels."""

import ctypes
import math

import numpy as np
from numpy.typing import NDArray

_CACHE_LINE_PAIR = 128
_HUGE_PAGE = 2 << 20


def aligned_empty(shape: tuple[int, ...], dtype: np.dtype[np.floating]) -> NDArray[np.floating]:
    """Allocate an array that starts on a cache line or, if large, covers whole huge pages."""
    size = math.prod(shape) * dtype.itemsize
    # NumPy asks for huge pages from 4 MiB up, which the slack on both sides reaches.
    alignment = _HUGE_PAGE if size >= _HUGE_PAGE // 4 else _CACHE_LINE_PAIR
    buffer = np.empty(size + 2 * alignment, np.uint8)
    offset = -ctypes.addressof(ctypes.c_char.from_buffer(buffer.data)) % alignment
    return np.ndarray(shape, dtype, buffer, offset)
