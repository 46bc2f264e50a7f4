"""What a solver may ask of the training rows, wherever they are kept.

The rows hold all state that grows with their number: duals, cached scores, shrinking. Only arrays
shaped like the weights, or smaller, cross this interface, and an array is a sum over rows. A
weight-shaped answer is valid until the next one.
"""

import enum
from typing import NamedTuple, Protocol, cast

import numpy as np

from .._problem.losses import Loss
from .._types import Array, Floats
from .layout import Layout

_WAITING_BYTES = 1040  # for the rows that are about to be added to a Gram matrix


# Each field of an answer says how those of several sets of rows are combined.
type Sum[Value] = Value
type Largest[Value] = Value


class Summary(NamedTuple):
    n_rows: Sum[int]  # that have a cost
    work: Sum[float]  # of a full pass: the stored values, and a few more for each row
    total_cost: Sum[float]
    own_costs: Sum[Floats]  # by real column, with its weights: of the rows that belong to it,
    other_costs: Sum[Floats]  # and of the others
    total_squared_norm: Sum[float]  # of the rows, each times its cost
    largest_column_weight: Largest[float]
    largest_cost: Largest[float]  # with that
    largest_squared_norm: Largest[float]
    has_duplicates: Largest[bool]  # in any row
    is_dense: Largest[bool]
    n_workers: Sum[int] = 1  # sets of rows that are swept apart, and meet only between passes


class SweepPlan(NamedTuple):
    """How to make one pass of dual coordinate ascent."""

    seed: int
    intercept: Floats  # by column, in place of the weights' own
    intercept_scales: Floats  # by column: the squared size of the intercept's virtual feature
    feature_scales: Floats | None  # as last given to `scale_features`
    negligible_gaps: Floats  # by column: a row with a smaller gap is left as it is
    unsettled_squares: Floats  # by column: rows with a larger squared movement are stepped again
    replay_share: float  # of the pass's time, at most, for that
    reach: float  # how far scores may move in a pass; a row is shrunk while its slack covers that
    typical_norm: float  # squared; longer rows get a longer reach
    longest_shrink: int
    is_cautious: bool  # damp the replicas enough for ascent to be certain
    most_replicas: int | None
    n_workers: int = 1  # sets of rows swept side by side, whose weights the caller averages

    @classmethod
    def for_rebuild(cls, width: int) -> SweepPlan:
        """Take every row once, in full, and leave the intercept out."""
        zeros, never = np.zeros(width), np.full(width, np.inf)
        return cls(0, zeros, zeros, None, zeros, never, 0.0, np.inf, 1.0, 0, False, None)

    def damping(self, n_replicas: int) -> float:
        """Give the factor on each step's stiffness. Above half the replicas, ascent is certain."""
        total = n_replicas * self.n_workers
        if total == 1:
            return 1.0
        return 0.55 * (total if self.is_cautious else max(2 * self.n_workers, total / 3))


class SweepReport(NamedTuple):
    """A pass's tallies, by column."""

    gap: Sum[Floats]  # of each row as it was visited: an estimate
    movement: Sum[Floats]  # of each row's score by its own step
    squared_movement: Sum[Floats]
    n_moved: Sum[Floats]
    mass_change: Sum[Floats]  # of the sum of cost * dual
    signed_mass_change: Sum[Floats]
    n_writes: Sum[Floats]  # steps added to any replica
    path_length: Sum[Floats]  # the lengths of all steps, added up
    stored_squares: Sum[Floats]  # the squares of all float32 weights written
    work: Sum[float]  # in the unit of `Summary.work`
    n_merges: Largest[int]
    n_replicas: Sum[int]
    batch_rows: Largest[float]  # that could be stepped together, at the end


class Measures(NamedTuple):
    """Weights measured against feasible duals, by column."""

    loss: Sum[Floats]
    row_gap: Sum[Floats]
    signed_mass: Sum[Floats]  # which is the intercept's dual weight
    repair_length: Sum[Floats]  # a bound on how far the repair moved the duals' weights
    worst_violation: Largest[Floats]  # at least zero
    dual_weights: Sum[Floats | None]


class Response(NamedTuple):
    """The stage's loss at a point, with a row of columns for each of these.

    They are its value; its slope along the direction given to `aim`, which only `probe` finds; and
    from all but `probe`, the rows' gap against the true loss, the sum of their second derivatives
    without their costs, and the sum of the squares of those.
    """

    tallies: Sum[Floats]

    @property
    def value(self) -> Floats:
        return cast(Floats, self.tallies[0])

    @property
    def slope(self) -> Floats:
        return cast(Floats, self.tallies[1])


class Blocks(enum.IntEnum):
    """How much of the Hessian its square blocks describe, from the least."""

    SHARED = 1  # the mean of the columns' blocks
    BY_COLUMN = 2
    WHOLE = 3  # one block for all columns of a joint loss, column after column

    def n_grams(self, n_columns: int) -> int:
        """Count the Gram matrices that make them: for the whole, one for each pair of classes."""
        return (1, n_columns, n_columns * (n_columns - 1) // 2)[self - 1]

    def n_bytes(self, size: int, n_columns: int) -> int:
        """Count the memory of those and of the blocks, where each column has `size` weights."""
        n_coupled = (n_columns - 1) ** 2 * (self is Blocks.WHOLE)
        n_grams = self.n_grams(n_columns)
        return 8 * (n_grams + n_coupled) * size * (size + 7) + _WAITING_BYTES * n_grams


class BlockPlan(NamedTuple):
    """A Gram matrix runs over the features, and then the intercept."""

    blocks: Blocks
    has_intercept: bool
    rates: Floats  # by problem: the chance of drawing a row, for each unit of its curvature
    rarities: Floats | None  # by feature: if given, costly rows that are long by these count more
    typical_size: float  # a row's cost times (its squared length + 1)
    radii: Floats | None = None  # by column: how far scores may move, to average the curvature over


class RowDuals(NamedTuple):
    values: Floats  # by row, without padding
    labels: Array  # of those rows


class MeasuredRows(Protocol):
    """What the certificate needs, and so every solver."""

    @property
    def layout(self) -> Layout: ...

    @property
    def summary(self) -> Summary: ...

    def set_precision(self, is_float32: bool) -> None:
        """Keep the duals, and expect the weights, in float32 or float64."""

    def mass_by_sign(self) -> Floats:
        """Return each column's mass of a positive sign, and of a negative one, as two rows."""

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


class DualRows(MeasuredRows, Protocol):
    """For coordinate ascent."""

    def sweep(self, weights: Floats | None, plan: SweepPlan) -> tuple[Floats, SweepReport]:
        """Step the duals once, from these weights or zero; return the new weights."""

    def rebuild(self) -> tuple[Floats, SweepReport]:
        """Return the duals' weights, as if one sweep had led to them from zero."""

    def feature_squares(self) -> Floats:
        """Return each feature's sum of value^2, each row counted by its cost times mean dual."""

    def scale_features(self, feature_scales: Floats) -> float:
        """Prepare to sweep with these scales; return `total_squared_norm` under them."""


class PrimalRows(MeasuredRows, Protocol):
    """For descent along directions, and its preconditioner."""

    def begin_stage(
        self, weights: Floats, gamma: float, thinning: int = 1
    ) -> tuple[Response, Floats]:
        """Move to these weights, with the loss at this gamma, as `advance` does.

        A corner is smoothed with the present duals as its multipliers. The stage takes one row in
        `thinning`, which stands for them all.
        """

    def aim(self, direction: Floats) -> None:
        """Cache the scores of a direction."""

    def probe(self, steps: Floats) -> Response:
        """Evaluate a point along the direction from cached scores alone."""

    def advance(self, steps: Floats) -> tuple[Response, Floats]:
        """Move there and make the loss's derivatives the duals; return also their weights."""

    def hessian_product(self, direction: Floats) -> Floats:
        """Multiply by the Hessian at the duals."""

    def hessian_diagonal(self) -> Floats:
        """Return the diagonal of the loss's Hessian at the duals."""

    def hessian_blocks(self, plan: BlockPlan) -> Floats:
        """Return the upper triangles of the plan's Gram matrices, padded as the kernels need."""


class Rows(DualRows, PrimalRows, Protocol):
    """For the code that starts the solvers, and passes from one to another."""

    def set_objective(self, loss: Loss, C: float) -> None:
        """Choose the problem. The duals stay as they are."""

    def loss_at(self, weights: Floats) -> Floats:
        """Return the loss at these weights, of either precision, by column."""

    def forget_duals(self) -> None:
        """Start afresh."""

    def set_duals_aside(self) -> None:
        """Keep a copy of the duals, for a method that will be resumed."""

    def swap_duals(self) -> None:
        """Exchange the duals with those set aside."""

    def carry_duals(self, old_C: float) -> None:
        """Turn the duals of this C into a guess at those of the present one."""

    def export_duals(self) -> RowDuals | None:
        """Give the duals, uncopied, if they are in this process."""

    def adopt_duals(self, duals: RowDuals) -> bool:
        """Take duals that were exported, if they suit these rows; say whether they do."""
