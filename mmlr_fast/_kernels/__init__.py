"""The compiled kernels, and the choice among their builds.

``core.pyx`` is built once for each instruction set (a variant) and each kind of lanes:
``scalar`` for one column and ``vector`` for several, in floats of 32 or 64 bits.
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
    if size <= vector_bytes() and importlib.util.find_spec(f"{__name__}.{name}_scalar64")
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
def _load(variant: str, lanes: str) -> "Kernels":
    return cast("Kernels", importlib.import_module(f"{__name__}.{variant}_{lanes}"))


@functools.cache
def _choose(widest: str, n_columns: int, item_size: int, is_padded: bool) -> "Kernels":
    if n_columns == 1:
        return _load(widest, f"scalar{8 * item_size}")
    allowed = SUPPORTED_VARIANTS[: SUPPORTED_VARIANTS.index(widest) + 1]
    row_bytes = n_columns * item_size
    if is_padded:  # a few classes in wide vectors would be mostly padding
        variant = next((name for name in allowed if VECTOR_BYTES[name] >= row_bytes), widest)
    else:
        variant = next(name for name in reversed(allowed) if VECTOR_BYTES[name] <= row_bytes)
    return _load(variant, f"vector{8 * item_size}")


def kernels_for(n_columns: int, item_size: int = 8, *, is_padded: bool = True) -> "Kernels":
    """Pick the build for weights of this many columns, each of ``item_size`` bytes."""
    return _choose(kernel_variant(), n_columns, item_size, is_padded)
