"""Blocks of the loss's Hessian: Gram matrices of weighted rows, estimated from samples."""

from collections.abc import Callable

import numpy as np

from .._machine.memory import check_fits
from .._types import Array, Floats
from .data import Dense, Stored, numbers_in_runs
from .interface import BlockPlan, Blocks
from .layout import Layout

_VALUES_PER_PIECE = 1 << 19
_BLOCKS_IN_MAKING = 4  # of one column's size, beside those that are kept
_PIECE_BYTES, _BYTES_PER_ROW = 1 << 24, 64  # in drawing a sample


def check_blocks_fit(plan: BlockPlan, layout: Layout, n_rows: int = 0, n_copies: int = 1) -> None:
    """Refuse blocks that could not be sampled from `n_rows`, held and then factorised."""
    size = len(plan.features) + 1
    n_bytes = (n_copies + 0.2) * plan.blocks.n_bytes(size, layout.n_columns)
    n_bytes += 8 * _BLOCKS_IN_MAKING * size**2 + _PIECE_BYTES + _BYTES_PER_ROW * n_rows
    check_fits("the blocks of the Hessian", int(n_bytes), "Rescale the features or lower C")


def sampled_blocks(
    stored: Stored, layout: Layout, plan: BlockPlan, row_hessians: Callable[[int | None], Floats]
) -> Floats:
    """`row_hessians` gives a column of each row's Hessian, or its diagonal, as (columns, rows)."""
    check_blocks_fit(plan, layout, stored.shape[0])
    rarities, _ = layout.kernels.squared_norms(layout.team, stored, plan.inverse_diagonal[:-1])
    rarities += plan.inverse_diagonal[-1]
    n_columns, size = layout.n_columns, len(plan.features) + 1

    def gram(weights: Floats) -> Floats:
        return _gram(stored, plan.features, *_draw(weights, rarities, plan.n_rows))

    if plan.blocks == Blocks.SHARED:
        return gram(np.einsum("ki->i", row_hessians(None)) / n_columns)[None]
    if plan.blocks == Blocks.BY_COLUMN:
        return np.fromiter(
            map(gram, row_hessians(None)), np.dtype((float, (size, size))), n_columns
        )
    # A joint loss depends on differences of scores, so its Hessian is a sum over pairs of classes.
    whole = np.zeros((n_columns, size, n_columns, size))
    for one in range(1, n_columns):
        for other, couplings in enumerate(row_hessians(one)[:one]):
            pair = gram(-couplings)
            whole[one, :, other] = whole[other, :, one] = -pair
            whole[one, :, one] += pair
            whole[other, :, other] += pair
    return whole.reshape(1, n_columns * size, -1)


def _gram(stored: Stored, features: Array, rows: Array, weights: Floats) -> Floats:
    """Return Σ weight · x xᵀ, where x is these features and then a 1."""
    size, step = len(features) + 1, 1 + _VALUES_PER_PIECE // (stored.shape[1] + 1)
    gram = np.zeros((size, size))
    for start in range(0, len(rows), step):
        roots = np.sqrt(weights[start : start + step, None])
        piece = np.empty((len(roots), size))
        piece[:, -1:] = roots
        np.multiply(_values(stored, rows[start : start + step], features), roots, piece[:, :-1])
        gram += piece.T @ piece
    return gram


def _draw(weights: Floats, rarities: Floats, n_rows: int) -> tuple[Array, Floats]:
    """Sample about `n_rows` by weight times rarity; return them with the weights they stand for."""
    rows = np.flatnonzero(weights > 0)
    weights = weights[rows]
    if len(rows) <= n_rows:
        return rows, weights
    chances = weights * rarities[rows]
    chances = np.minimum(chances * (n_rows / chances.sum()), 1)
    is_drawn = np.diff(np.floor(np.cumsum(chances) + 0.5), prepend=0) > 0
    return rows[is_drawn], weights[is_drawn] / chances[is_drawn]


def _values(stored: Stored, rows: Array, features: Array) -> Floats:
    if isinstance(stored, Dense):
        values: Floats = stored.data[rows].take(features, 1).astype(np.float64, copy=False)
        values -= stored.origin[features]
        return values
    starts = stored.indptr[rows]
    lengths = stored.indptr[rows + 1] - starts
    entries = numbers_in_runs(starts, lengths)
    values = np.zeros((len(rows), stored.shape[1]))
    positions = np.repeat(np.arange(len(rows)), lengths), stored.indices[entries]
    np.add.at(values, positions, stored.data[entries])
    return values.take(features, 1)
