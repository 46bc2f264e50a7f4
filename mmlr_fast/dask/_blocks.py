"""Cuts labels and weights where the matrix's blocks end, on the client."""

from itertools import pairwise
from typing import Any

import dask.array as da
import numpy as np
from dask.delayed import delayed

from .._checks.targets import check_sample_weight
from ._partitions import checked_block


def check_row_blocks(X: Any) -> None:
    if not isinstance(X, da.Array):
        raise ValueError(
            f"X must be a Dask array of row blocks, not a {type(X).__name__}; "
            "mmlr_fast.fit and Model.predict take a matrix in memory"
        )
    if X.ndim != 2:
        raise ValueError(f"X must be a matrix with a row for each example, not of shape {X.shape}")
    if X.numblocks[1] != 1:
        raise ValueError(
            f"X is cut into {X.numblocks[1]} blocks of columns, but each block must hold whole "
            "rows: use X.rechunk({1: -1})"
        )


def with_known_shape(array: Any) -> Any:
    return array.copy().compute_chunk_sizes() if np.isnan(array.shape).any() else array


def delayed_partitions(X: Any, y: Any, sample_weight: Any) -> list[Any]:
    """Return, for each block that has rows, a task that gives its checked `Partition`.

    `y` is a Dask array, or what `Targets.as_given` returns.
    """
    heights, (n_rows, n_features) = X.chunks[0], X.shape
    if not isinstance(sample_weight, da.Array) and np.ndim(sample_weight) > 0:
        sample_weight = check_sample_weight(sample_weight, n_rows)
    labels = _cut(y, heights, "y")
    is_uniform = not isinstance(sample_weight, da.Array | np.ndarray) or sample_weight.ndim == 0
    weights = (
        [sample_weight] * len(heights)
        if is_uniform
        else _cut(sample_weight, heights, "sample_weight")
    )
    check = delayed(checked_block, pure=False)
    blocks = zip(X.to_delayed().ravel(), labels, weights, strict=True)
    return [
        check(number, n_features, *block) for number, block in enumerate(blocks) if heights[number]
    ]


def _cut(array: Any, heights: tuple[int, ...], name: str) -> list[Any]:
    if not isinstance(array, da.Array):
        return [array[start:stop] for start, stop in pairwise(np.cumsum([0, *heights]))]
    array = with_known_shape(array)
    if array.shape[:1] != (sum(heights),):
        raise ValueError(f"X has {sum(heights)} rows but {name} has the shape {array.shape}")
    return list(array.rechunk((heights, *array.shape[1:])).to_delayed().ravel())
