"""Stands in for the inverse of a stage's Hessian.

On text a diagonal does. Where features are few they are often correlated too, and blocks of the
Hessian are factorised instead: one that all columns share, then one for each, then the whole.
Each form is built, or built again, once the passes made without it have cost as much.
"""

import math

import numpy as np

from ..._rows.interface import BlockPlan, Blocks, PrimalRows
from ..._types import Floats
from ..problem import ABSENT, FREE, Problem
from .cholesky import Cholesky

_MOST_BYTES = 1 << 29
_MOST_FEATURES = 4000  # beyond which one product of rows would keep Ctrl-C waiting
_ROWS_PER_FEATURE = 8
_FEWEST_ROWS = 2000
_LEAST_DIAGONAL_SHARE = 0.5  # of the true diagonal: a rare feature may be missing from a sample

# Costs, in stored values of a sparse pass.
_CALL_COST = 50_000
_ROUND_COST = 20_000_000  # on a cluster, where a byte sent costs about one more
_DENSE_VALUE_COST = 0.25
_COLUMNS_PER_COST = 8
_PRODUCT_COST = 0.02  # of a multiplication in BLAS
_SOLVE_COST = 0.5  # of an entry of a factorised block
_SURE_PASSES = 10  # that even an easy problem takes


def cost_in_passes(problem: Problem[PrimalRows], blocks: Blocks) -> float:
    """Estimate what building a form takes, which is infinite for one that is never built."""
    layout, summary = problem.rows.layout, problem.rows.summary
    size, n_columns = layout.n_features + 1, layout.n_columns
    n_bytes = blocks.n_bytes(size, n_columns)
    is_too_large = size > _MOST_FEATURES or n_bytes > _MOST_BYTES
    if is_too_large or (blocks == Blocks.WHOLE and not layout.is_joint):
        return math.inf
    n_rows = min(summary.n_rows, _sample_size(blocks, size, n_columns))
    gram = n_rows * size * (1 + _PRODUCT_COST * size / 2) + summary.n_rows + _CALL_COST
    n_grams = (1, n_columns, math.comb(n_columns, 2))[blocks - 1]
    n_factors = (1, n_columns, n_columns**3)[blocks - 1]
    cost = n_grams * gram + n_factors * _PRODUCT_COST * size**3 / 6
    return (cost + n_bytes * (summary.n_workers > 1)) / _pass_cost(problem)


def _pass_cost(problem: Problem[PrimalRows]) -> float:
    summary = problem.rows.summary
    cost = summary.work * math.ceil(problem.rows.layout.n_columns / _COLUMNS_PER_COST)
    cost *= _DENSE_VALUE_COST if summary.is_dense else 1
    return cost + (_ROUND_COST if summary.n_workers > 1 else _CALL_COST)


def _sample_size(blocks: Blocks, size: int, n_columns: int) -> int:
    n_grams_per_column = max(1, n_columns // 3) if blocks == Blocks.WHOLE else 1
    return max(_ROWS_PER_FEATURE * size // n_grams_per_column, _FEWEST_ROWS)


class Preconditioner:
    """Uses no more than `most_blocks`, and until then this share of the loss's diagonal.

    Most of text's Hessian is the penalty's identity, which the full diagonal would spoil.
    """

    def __init__(
        self, problem: Problem[PrimalRows], diagonal_share: float, most_blocks: Blocks
    ) -> None:
        self._problem, self._rows, self._layout = problem, problem.rows, problem.rows.layout
        self._diagonal_share = diagonal_share
        self._costs = {
            form: cost_in_passes(problem, form) for form in Blocks if form <= most_blocks
        }
        self.blocks: Blocks | None = None
        self._built_at = 0.0
        self._inverse_diagonal: Floats | None = None
        self._cholesky: Cholesky | None = None

    def update(self, damping: Floats, intercept_damping: Floats, n_passes: float) -> float:
        """Follow the Hessian, damped by column, as far as the passes so far justify.

        Returns the passes that this took.
        """
        blocks, since_built = self._form_due(n_passes), n_passes - self._built_at
        if blocks and blocks == self.blocks and since_built < self._costs[blocks]:
            self._rows.mark_flat_rows()
            return 0
        self._inverse_diagonal = self._cholesky = None  # freed first
        diagonal, self.blocks = self._rows.hessian_diagonal(), blocks
        self._penalties = 1 + damping
        intercept_penalties = self._problem.intercept_penalty + intercept_damping + 1e-100
        if blocks is None:
            diagonal = np.multiply(diagonal, self._diagonal_share, self._layout.empty())
            diagonal[:-1] += self._penalties
            diagonal[-1] += intercept_penalties
            self._inverse_diagonal = np.reciprocal(diagonal, out=diagonal)
            return 1
        self._factorise(blocks, diagonal[:, : self._layout.n_columns].T, intercept_penalties)
        self._built_at = n_passes + 1 + self._costs[blocks]
        return 1 + self._costs[blocks]

    @property
    def passes_to_apply(self) -> float:
        n_entries = 0 if self._cholesky is None else self._cholesky.n_entries
        return _SOLVE_COST * n_entries / _pass_cost(self._problem)

    def apply(self, vector: Floats, target: Floats) -> None:
        if self._inverse_diagonal is not None:
            np.multiply(vector, self._inverse_diagonal, out=target)
            return
        n_columns, penalty = self._layout.n_columns, self._problem.intercept_penalty
        columns = vector[:, :n_columns]
        if self._layout.is_joint:  # moving all classes alike changes no loss
            mean = columns.mean(axis=1, keepdims=True)
            solved = self._solve(columns - mean)
            mean[:-1] /= self._penalties[0]
            mean[-1] = 0 if penalty == FREE else mean[-1] / penalty
            solved += mean - solved.mean(axis=1, keepdims=True)
        else:
            solved = self._solve(columns)
        target[:, :n_columns], target[:, n_columns:] = solved, 0

    def _form_due(self, n_passes: float) -> Blocks | None:
        # The whole Hessian dates so fast that it must pay within the life of one factorisation.
        spent = dict.fromkeys(self._costs, n_passes) | {Blocks.WHOLE: n_passes - self._built_at}
        due = (form for form, cost in self._costs.items() if cost <= spent[form] + _SURE_PASSES)
        return max(filter(None, [*due, self.blocks]), default=None)

    def _factorise(self, blocks: Blocks, diagonals: Floats, intercept_penalties: Floats) -> None:
        n_columns, mean = len(diagonals), diagonals.mean(axis=0)
        features = np.flatnonzero(mean[:-1])  # no row with any curvature has the others
        self._live, size = np.append(features, -1), len(features) + 1
        exact = (mean[None] if blocks == Blocks.SHARED else diagonals)[:, self._live]
        penalties = np.empty_like(exact)
        penalties[:, :-1] = self._penalties[: len(exact), None]
        penalties[:, -1] = intercept_penalties[: len(exact)]
        plan = BlockPlan(blocks, features, 1 / (1 + mean), _sample_size(blocks, size, n_columns))
        matrices = self._rows.hessian_blocks(plan)
        if self._problem.intercept_penalty == ABSENT:
            matrices[:, size - 1 :: size] = matrices[:, :, size - 1 :: size] = 0
            penalties[:, -1] = 1
        diagonal = np.einsum("bii->bi", matrices)
        np.maximum(diagonal, _LEAST_DIAGONAL_SHARE * exact.reshape(diagonal.shape), out=diagonal)
        diagonal += penalties.reshape(diagonal.shape)
        self._cholesky, self._stack_shape = (
            Cholesky(matrices),
            (len(matrices), -1, len(matrices[0])),
        )

    def _solve(self, columns: Floats) -> Floats:
        assert self._cholesky is not None
        solved = columns / self._penalties[: columns.shape[1]]
        stacked = columns[self._live].T.reshape(self._stack_shape)
        solved[self._live] = self._cholesky.solve(stacked).reshape(columns.shape[1], -1).T
        return solved
