"""What a solver may ask of the training rows, wherever they are kept.

The rows hold all state that grows with their number: duals, cached scores, shrinking. Only arrays
shaped like the weights, or smaller, cross this interface, and every answer is a sum over rows
unless it says otherwise. A weight-shaped answer is valid until the next one.
"""

import enum
from typing import NamedTuple, Protocol

import numpy as np

from .._problem.losses import Loss
from .._types import Array, Floats
from .layout import Layout

_OVERSTEP = 1.2


class Summary(NamedTuple):
    n_rows: int  # that have a cost
    work: float  # of a full pass: the stored values, and a few more for each row
    total_cost: float
    own_costs: Floats  # by real column, with its weights: of the rows that belong to it,
    other_costs: Floats  # and of the others
    total_squared_norm: float  # of the rows, each times its cost
    largest_column_weight: float
    largest_cost: float  # with that
    largest_squared_norm: float
    has_duplicates: bool  # in any row
    is_dense: bool
    n_workers: int = 1  # sets of rows that are swept apart, and meet only between passes


class SweepPlan(NamedTuple):
    """How to make one pass of dual coordinate ascent."""

    seed: int
    intercept: Floats  # by column, in place of the weights' own
    intercept_scales: Floats  # by column: the squared size of the intercept's virtual feature
    feature_scales: Floats | None  # as last given to `scale_features`
    negligible_gaps: Floats  # by column: a row with a smaller gap is left as it is
    stubborn_squares: Floats  # by column: rows with a larger squared movement are stepped again
    replay_share: float  # of the pass's time, at most, for that
    reach: float  # how far scores may move in a pass; a row is shrunk while its slack covers that
    typical_norm: float  # squared; longer rows get a longer reach
    longest_shrink: int
    is_cautious: bool  # damp the replicas enough for ascent to be certain
    most_replicas: int | None
    oversteps: bool  # as successive over-relaxation does
    share: float = 1.0  # of the rows that are due, after which the pass ends
    n_workers: int = 1  # sets of rows swept side by side, whose weights the caller averages

    @classmethod
    def for_rebuild(cls, width: int) -> SweepPlan:
        """Take every row once, in full, and leave the intercept out."""
        zeros, never = np.zeros(width), np.full(width, np.inf)
        return cls(0, zeros, zeros, None, zeros, never, 0.0, np.inf, 1.0, 0, False, None, False)

    def damping(self, n_replicas: int) -> float:
        """Give the factor on each step's stiffness. Above half the replicas, ascent is certain."""
        total = n_replicas * self.n_workers
        if total == 1:
            return 1 / _OVERSTEP if self.oversteps else 1.0
        if self.oversteps and n_replicas == total == 2:
            return 1.0
        return 0.55 * (total if self.is_cautious else max(2 * self.n_workers, total / 3))


class SweepReport(NamedTuple):
    """A pass's tallies, by column."""

    gap: Floats  # of each row as it was visited: an estimate
    movement: Floats  # of each row's score by its own step
    squared_movement: Floats
    n_moved: Floats
    mass_change: Floats  # of the sum of cost * dual
    pull_change: Floats  # of the duals' pull on the intercept
    n_writes: Floats  # steps added to any replica
    path_length: Floats  # the lengths of all steps, added up
    stored_squares: Floats  # the squares of all float32 weights written
    work: float  # in the unit of `Summary.work`
    n_merges: int
    n_replicas: int
    batch_rows: float  # that could be stepped together, at the end


class Measures(NamedTuple):
    """Weights measured against feasible duals, by column."""

    loss: Floats
    row_gap: Floats
    net_pull: Floats  # on the intercept
    repair_length: Floats  # a bound on how far the repair moved the duals' weights
    worst_violation: Floats  # the largest, not a sum, and at least zero
    dual_weights: Floats | None


class Response(NamedTuple):
    """The stage's loss at a point, by column."""

    value: Floats
    slope: Floats  # along the direction given to `aim`
    smoothing_gap: Floats  # the rows' gap against the true loss


class Blocks(enum.IntEnum):
    """How much of the Hessian its square blocks describe, from the least."""

    SHARED = 1  # the mean of the columns' blocks
    BY_COLUMN = 2
    WHOLE = 3  # one block for all columns of a joint loss, column after column


class BlockPlan(NamedTuple):
    """A column's part of a block runs over the `features`, and then the intercept."""

    blocks: Blocks
    features: Array
    inverse_diagonal: Floats  # by feature: rows that are long by this measure are drawn more often
    n_rows: int  # in each sample


class Rows(Protocol):
    layout: Layout
    summary: Summary

    def set_objective(self, loss: Loss, C: float) -> None:
        """Choose the problem. The duals stay as they are."""

    def set_precision(self, is_float32: bool) -> None:
        """Keep the duals, and expect the weights, in float32 or float64."""

    def forget_duals(self) -> None:
        """Start afresh."""

    def set_duals_aside(self) -> None:
        """Keep a copy of the duals, for a method that will be resumed."""

    def swap_duals(self) -> None:
        """Exchange the duals with those set aside."""

    def carry_duals(self, old_C: float) -> None:
        """Turn the duals of this C into a guess at those of the present one."""

    def feature_squares(self) -> Floats:
        """Return each feature's sum of value^2, each row counted by its cost times mean dual."""

    def scale_features(self, feature_scales: Floats) -> float:
        """Prepare to sweep with these scales; return `total_squared_norm` under them."""

    def sweep(self, weights: Floats | None, plan: SweepPlan) -> tuple[Floats, SweepReport]:
        """Step the duals once, from these weights or zero; return the new weights."""

    def rebuild(self) -> tuple[Floats, SweepReport]:
        """Return the duals' weights, as if one sweep had led to them from zero."""

    def intercept_pulls(self) -> Floats:
        """Return the duals' pull on each intercept upwards, and downwards, as two rows."""

    def measure(
        self,
        weights: Floats,
        repair: Floats,
        negligible_gaps: Floats,
        doubt: Floats,
        accumulate: bool,
    ) -> Measures:
        """Measure the weights against the repaired duals, and unshrink rows whose gap matters.

        `doubt` is how far, by column, rounding may move a violation beyond its own last bits.
        """

    def loss_at(self, weights: Floats) -> Floats:
        """Return the loss at these weights, of either precision, by column."""

    def begin_stage(self, weights: Floats, gamma: float) -> tuple[Response, Floats]:
        """Move to these weights, with the loss at this gamma, as `advance` does.

        A corner is smoothed with the present duals as its multipliers.
        """

    def aim(self, direction: Floats) -> None:
        """Cache the scores of a direction."""

    def probe(self, steps: Floats) -> Response:
        """Evaluate a point along the direction from cached scores alone."""

    def advance(self, steps: Floats) -> tuple[Response, Floats]:
        """Move there and make the loss's derivatives the duals; return also their weights."""

    def hessian_diagonal(self) -> Floats:
        """Return the diagonal of the loss's Hessian at the duals."""

    def hessian_blocks(self, plan: BlockPlan) -> Floats:
        """Estimate, from samples of rows, square blocks of the Hessian whose diagonal was taken."""

    def mark_flat_rows(self) -> None:
        """Prepare for products, as `hessian_diagonal` also does."""

    def hessian_product(self, direction: Floats) -> Floats:
        """Multiply by the Hessian at the duals."""
