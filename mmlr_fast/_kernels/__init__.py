"""The compiled kernels, and the choice among their builds.

``core.pyx`` is built once for each instruction set (a variant) and each precision.
"""

import functools
import importlib.util
import os
from typing import TYPE_CHECKING, cast

from .machine import vector_bytes

if TYPE_CHECKING:
    from .interface import Kernels

VECTOR_BYTES = {"plain": 16, "avx2": 32, "avx512": 64}
# A build for several architectures at once, such as macOS's universal2, has only the plain one.
SUPPORTED_VARIANTS = tuple(
    name
    for name, size in VECTOR_BYTES.items()
    if size <= vector_bytes() and importlib.util.find_spec(f"{__name__}.{name}_float64")
)


def kernel_variant() -> str:
    """Name the instruction set that the kernels use: ``"plain"``, ``"avx2"`` or ``"avx512"``.

    It is the widest that the CPU and this build both have, unless the variable
    ``MMLR_FAST_KERNELS`` names another.
    """
    variant = os.environ.get("MMLR_FAST_KERNELS") or SUPPORTED_VARIANTS[-1]
    if variant not in SUPPORTED_VARIANTS:
        raise ValueError(
            f"MMLR_FAST_KERNELS is {variant!r}, but must be one of {', '.join(SUPPORTED_VARIANTS)}"
        )
    return variant


@functools.cache
def _load(variant: str, is_float32: bool) -> Kernels:
    name = f"{__name__}.{variant}_float{32 if is_float32 else 64}"
    return cast("Kernels", importlib.import_module(name))


def load_kernels(is_float32: bool = False) -> Kernels:
    return _load(kernel_variant(), is_float32)
