"""Stands in for the inverse of a stage's Hessian.

On text a diagonal does. Where features are few, blocks of the Hessian are factorised instead: one
that all columns share, one for each, or the whole. The fullest form that is cheap is built at once,
and a dearer one once the passes made without it have cost as much.
"""

import numpy as np

from ..._kernels.interface import Cholesky
from ..._rows.interface import BlockPlan, Blocks
from ..._types import Floats
from ..block_costs import BlockCosts
from ..problem import ABSENT, FREE
from .point import Point

_LEAST_DIAGONAL_SHARE = 0.5  # of the true diagonal: a rare feature may be missing from a sample
_SLIGHTEST = 1e-100  # curvature
_SURE_PASSES = 10  # that even an easy problem takes


class Preconditioner:
    """Uses no more than `most_blocks`, and until then this share of the loss's diagonal.

    Most of text's Hessian is the penalty's identity, which the full diagonal would spoil.

    Attributes
    ----------
    is_exact : bool
        Whether it held the whole Hessian when it was built, with only its faint rows sampled.
    cost : float
        The passes that this took.
    """

    def __init__(
        self, point: Point, costs: BlockCosts, most_blocks: Blocks, diagonal_share: float
    ) -> None:
        self._point, self._rows, self._layout = point, point.rows, point.layout
        self._intercept_penalty = point.problem.intercept_penalty + _SLIGHTEST
        self._typical_size = point.problem.mean_cost * (point.problem.mean_squared_norm + 1)
        self._diagonal_share, self._costs = diagonal_share, costs
        self._forms = [form for form in reversed(self._costs.forms) if form <= most_blocks]
        self.blocks: Blocks | None = None
        self.is_exact, self.cost, self._built_at = False, 0.0, 0.0
        self._inverse_diagonal: Floats | None = None
        self._cholesky: Cholesky | None = None

    def update(self, passes_without: float = 0) -> None:
        """Follow the point's damped Hessian, as far as the passes so far justify.

        `passes_without` is what a direction last took without an exact form.
        """
        point, complete, forms = self._point, self._costs.complete, self._forms
        if forms and self._layout.n_columns > 1 and not point.weights.any():
            complete, forms = Blocks.SHARED, forms[-1:]  # every column still has the same Hessian
        for blocks in forms:
            cost, is_thin = self._costs.of(blocks, point.n_curved)
            is_exact = blocks is complete and not is_thin
            is_cheap = is_exact and cost <= _SURE_PASSES + passes_without
            since_built = point.n_passes - self._built_at
            # The whole Hessian dates so fast that it must pay within the life of one factorisation.
            spent = since_built if blocks is Blocks.WHOLE else point.n_passes
            if is_cheap or blocks is self.blocks or cost <= spent + _SURE_PASSES:
                break
        else:
            self._invert_diagonal()
            return
        if blocks is self.blocks and since_built < cost and not is_cheap:
            self.is_exact = False
            return
        self._inverse_diagonal = self._cholesky = None  # freed first
        self._factorise(blocks, is_thin)
        point.n_passes += cost
        self.blocks, self.is_exact = blocks, is_exact
        self.cost, self._built_at = cost, point.n_passes

    @property
    def passes_to_apply(self) -> float:
        return self._costs.of_solving(self.blocks) if self.blocks else 0

    def apply(self, vector: Floats, target: Floats) -> None:
        if self._inverse_diagonal is not None:
            np.multiply(vector, self._inverse_diagonal, out=target)
            return
        assert self._cholesky is not None
        n_columns, penalty = self._layout.n_columns, self._point.problem.intercept_penalty
        if not self._layout.is_joint:
            self._cholesky.solve(vector, target, n_columns)
            return
        # Moving all classes alike changes no loss.
        solved, n_moving = target[:, :n_columns], n_columns - (self.blocks == Blocks.WHOLE)
        mean = np.add.reduce(vector[:, :n_columns], axis=1, keepdims=True) / n_columns
        np.subtract(vector[:, :n_columns], mean, out=solved)
        self._cholesky.solve(target, target, n_moving)
        target[:, n_moving:] = 0
        mean[:-1] /= 1 + self._damping
        mean[-1] = 0 if penalty == FREE else mean[-1] / penalty
        solved += mean - np.add.reduce(solved, axis=1, keepdims=True) / n_columns

    def _invert_diagonal(self) -> None:
        point, layout = self._point, self._layout
        self._inverse_diagonal = None  # freed first
        diagonal = np.multiply(self._rows.hessian_diagonal(), self._diagonal_share, layout.empty())
        diagonal[:-1] += layout.by_column(1 + point.damping)
        diagonal[-1] += layout.by_column(self._intercept_penalty + point.intercept_damping)
        self._inverse_diagonal = np.reciprocal(diagonal, out=diagonal)
        point.n_passes += 1

    def _factorise(self, blocks: Blocks, is_thin: bool) -> None:
        point, layout, kernels = self._point, self._layout, self._layout.kernels
        has_intercept, is_whole = self._intercept_penalty != ABSENT, blocks is Blocks.WHOLE
        if is_thin:
            diagonals, rarities, rates = self._plan_sample(blocks)
        else:
            rarities, rates = None, point.draw_rates
        plan = BlockPlan(blocks, has_intercept, rates, rarities, self._typical_size)
        squares = self._rows.hessian_blocks(plan)
        self._damping = point.damping.copy()
        kernels.add_penalty(
            squares,
            self._damping,
            point.intercept_damping,
            self._intercept_penalty if has_intercept else 1.0,
            share=1 / layout.n_columns if is_whole else 1,  # since each pair of classes gets it
        )
        if is_whole:
            size, n_columns = layout.n_features + 1, layout.n_columns
            squares = kernels.couple_classes(squares, size, n_columns, n_columns - 1)
        if is_thin:
            own = np.einsum("bii->bi", squares[:, :, : squares.shape[1]])
            least = _LEAST_DIAGONAL_SHARE * diagonals.reshape(len(own), -1)[:, : own.shape[1]]
            np.maximum(own, least, out=own)
        self._cholesky = kernels.Cholesky(layout.team, squares)

    def _plan_sample(self, blocks: Blocks) -> tuple[Floats, Floats, Floats]:
        """Give the blocks' true diagonals, and the rarities and rates of a `BlockPlan`."""
        diagonals = self._rows.hessian_diagonal()[:, : self._layout.n_columns].T.copy()
        diagonals[:, -1] *= self._intercept_penalty != ABSENT
        mean = diagonals.mean(axis=0)
        rarities = 1 / (1 + mean)
        if blocks is Blocks.SHARED:
            diagonals = mean[None]
        masses = np.einsum("kj,j->k", diagonals, rarities) + _SLIGHTEST
        if blocks is Blocks.WHOLE:  # a pair of classes is in two of their diagonals
            masses = masses.sum(keepdims=True) / 2
        return diagonals, rarities, self._costs.n_draws(blocks) / len(masses) / masses
