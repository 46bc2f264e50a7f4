"""Proximal Newton steps for few features, on the whole Hessian."""

import numpy as np

from ..._rows.data import Csr, Stored
from ..._rows.interface import BlockPlan, Blocks
from ..._rows.shard import Shard
from ..._types import Array, Floats
from ..block_costs import BlockCosts
from ..problem import ABSENT, FREE, TINY, Problem
from .small_lasso import MOST_COORDINATES
from .sparse_point import SparsePoint
from .steps import Steps

# The Hessian may cost so many passes, or so many times the fourth root of a row's cost and length,
# which slow sampled steps more. Both kinds were timed on tables and embeddings.
_MOST_PASSES, _PASSES_BY_SCALE = 4.5, 2.7
_FORCING = 0.03
_FAINT = 0.2  # of a curvature that matters: rows with less are sampled
# Fewer are, after a step that is cut short or ends on this part of its first slope.
_MISLED_SLOPE, _RATE_GROWTH, _MOST_RATE = 0.7, 4.0, 1e30
_SAMPLED_VALUES = 1 << 12


def suits_gram_steps(problem: Problem[Shard], costs: BlockCosts) -> bool:
    layout = problem.rows.layout
    n_coordinates = (layout.n_features + 1) * layout.n_columns // layout.n_problems
    scale = problem.mean_cost * problem.mean_squared_norm**0.5
    return (
        costs.complete in costs.forms
        and n_coordinates <= MOST_COORDINATES
        and costs.typical_cost()[0] <= max(_MOST_PASSES, _PASSES_BY_SCALE * scale**0.25)
    )


class GramSteps(Steps):
    first_caution, most_caution = 0.03, 1.0
    takes_all, patience = True, 20

    def __init__(self, problem: Problem[Shard], is_warm: bool) -> None:
        layout = self._layout = problem.rows.layout
        super().__init__(layout.n_problems, is_warm)
        self._size = layout.n_features + (problem.intercept_penalty != ABSENT)
        sizes = np.append(_typical_values(problem.rows.data.matrix.stored), 1)
        self._sizes = np.tile(sizes[: self._size], (layout.n_columns, 1))
        self._is_centred = problem.intercept_penalty == FREE
        self._row_size = problem.mean_cost * (problem.mean_squared_norm + 1)
        self._row_scale = problem.mean_cost * problem.mean_squared_norm
        self._rates = np.full(layout.n_problems, 1 / problem.loss.typical_curvature)
        self._least_rates = self._rates

    def take(self, point: SparsePoint, is_open: Array, goal: Floats, gamma: float) -> Floats:
        layout = self._layout
        rates, radii = is_open * self._rates / _FAINT + TINY, layout.by_column(self._radii)
        blocks = Blocks.WHOLE if layout.is_joint else Blocks.BY_COLUMN
        plan = BlockPlan(blocks, True, rates, None, self._row_size, radii)
        hessians = point.rows.hessian_blocks(plan)
        # The rows' curvature in their scores is that of an intercept, if only an unused one.
        curvature, sizes = hessians[:, -1, layout.n_features].copy(), self._sizes
        if self._is_centred:
            sizes = sizes * _centred_shares(hessians, layout.is_joint)
        if layout.is_joint:
            n_columns, curvature = layout.n_columns, 2 * curvature.sum(keepdims=True)
            hessians = layout.kernels.couple_classes(hessians, self._size, n_columns, n_columns)
        l1, l2 = point.penalty_factors()
        damping = l2 + self._caution_at(point, gamma) * sizes.ravel()
        model = np.array([damping, l2 * point.weights - point.dual_weights, l1, point.weights])
        by_problem, forcing = model.reshape(4, len(hessians), -1), np.where(is_open, _FORCING, 1)
        layout.kernels.minimise_dense_models(layout.team, hessians, by_problem, forcing)
        squared_length = point.chosen.by_problem((model[3] - point.weights) ** 2)
        move = point.move_towards(model[3])
        is_misled = (move.steps < 1) | (move.end_slope < -_MISLED_SLOPE * move.fall)
        self._least_rates = np.minimum(self._least_rates * _RATE_GROWTH**is_misled, _MOST_RATE)
        # A row also matters if it has a fair part of the curvature along the last move.
        self._rates = np.fmax(self._row_scale * squared_length / move.fall, self._least_rates)
        self._learn(move, curvature, is_open)
        return move.fall


def _centred_shares(grams: Floats, is_joint: bool) -> Floats:
    """Give the part of each weight's curvature that is left if a free intercept follows it.

    Damping must shrink as much, or it would hold back a feature that has a large mean.
    """
    last = grams.shape[1] - 1
    diagonal, across = np.einsum("kjj->kj", grams[..., : last + 1]), grams[..., last]
    if is_joint:
        diagonal, across = diagonal.sum(axis=0), across.sum(axis=0)
    return np.maximum(1 - across / (diagonal + TINY) * (across / (diagonal[..., -1:] + TINY)), 0)


def _typical_values(stored: Stored) -> Floats:
    """Guess each feature's size where it is not zero, by a mean that wild values barely move."""
    random, (n_rows, n_features) = np.random.default_rng(0), stored.shape
    n_drawn = min(_SAMPLED_VALUES, stored.n_values)
    if isinstance(stored, Csr):
        drawn = random.integers(max(stored.n_values, 1), size=n_drawn)
        features, values = stored.indices[drawn], stored.data[drawn]
    else:
        rows, features = np.divmod(random.integers(n_rows * n_features, size=n_drawn), n_features)
        values = stored.data[rows, features]
        values = (values - stored.origin[features]) * (values != 0)
    features, logs = features[values != 0], np.log(np.abs(values[values != 0]))
    counts = np.bincount(features, minlength=n_features)
    means = np.bincount(features, logs, n_features) / np.maximum(counts, 1)
    if len(seen := np.sort(means[counts > 0])):
        means[counts == 0] = seen[len(seen) // 2]
    return np.exp(means)
