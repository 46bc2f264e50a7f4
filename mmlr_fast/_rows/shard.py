"""Rows in this process's memory, and the kernel calls that serve the solvers."""

from typing import Any, cast

import numpy as np

from .._kernels import load_kernels
from .._kernels.machine import Team
from .._problem.losses import Loss
from .._types import Array, Floats
from .data import Dense, TrainingData
from .hessian_blocks import sampled_blocks
from .hessian_sample import RowState
from .interface import BlockPlan, Measures, Response, RowDuals, Summary, SweepPlan, SweepReport
from .layout import Layout, checked_empty
from .path import path_factors
from .schedule import FIRST_BATCH_ROWS, Schedule, accumulators_that_pay, first_shrinking, work_of

_FLOAT64 = np.dtype(np.float64)
# What `Shard.resume` is given or builds again, and `Shard.state` therefore leaves out.
_BUFFERS = ("_replicas", "_sums")
_BINDINGS = ("data", "layout", "_examples", "_float64_examples", "_stage")

# The methods that leave the state as it is.
READING_METHODS = frozenset(
    {"feature_squares", "rebuild", "mass_by_sign", "loss_at", "probe", "hessian_product"}
)


class Shard:
    """The `Rows` interface over one matrix and a team of threads."""

    def __init__(self, team: Team, data: TrainingData, loss: Loss, C: float) -> None:
        stored, norms, has_duplicates = data.matrix
        self.data, self.loss, self.C = data, loss, C
        self.layout = Layout(team, stored.shape[1], data.n_columns, loss.is_joint)
        self.summary = Summary(
            int(np.count_nonzero(data.costs)),
            work_of(stored),
            float(data.costs.sum()),
            *data.costs_by_side(),
            self._weighted_sum(norms),
            data.largest_column_weight,
            data.largest_cost,
            float(norms.max()),
            has_duplicates,
            isinstance(stored, Dense),
        )
        self._schedule = Schedule(data, team.size)
        self._batch_rows = FIRST_BATCH_ROWS
        self._shrunk_for: Array = np.zeros(stored.shape[0], np.uint8)
        self._scaled_norms = norms
        self._duals: Floats | None = None
        self._duals_aside: Floats | None = None
        self._earlier_duals: Floats | None = None
        self._earlier_C: float | None = None
        self._replicas: Floats | None = None
        self._sums: Floats | None = None
        self._stage_loss: Loss | None = None
        self._multipliers: Floats | None = None
        self._scores: Floats | None = None
        self._direction: Floats | None = None
        self._bind()

    def state(self) -> dict[str, Any]:
        """Return, uncopied and fit to pickle, all that `resume` needs besides the data."""
        kept = {name: v for name, v in vars(self).items() if name not in _BUFFERS + _BINDINGS}
        return {**kept, "is_float32": self.layout.is_float32}

    @classmethod
    def resume(
        cls, team: Team, data: TrainingData, state: dict[str, Any], may_write: bool
    ) -> Shard:
        """Go on from a state without changing it. Unless `may_write`, call `READING_METHODS`."""
        shard, fields = cls.__new__(cls), dict(state)
        is_joint, is_float32 = fields["loss"].is_joint, fields.pop("is_float32")
        layout = Layout(team, data.matrix.stored.shape[1], data.n_columns, is_joint, is_float32)
        for name, value in fields.items():
            if not isinstance(value, np.ndarray) or name == "_scaled_norms":  # never written to
                continue
            if value.ndim == 1:
                fields[name] = value.copy() if may_write else value
            elif may_write or value.shape[1] != layout.width:  # another machine's padding
                fields[name] = layout.copy_of(value)
        vars(shard).update(fields, data=data, layout=layout, **dict.fromkeys(_BUFFERS))
        shard._bind()
        return shard

    @property
    def duals(self) -> Floats:
        if self._duals is None:
            self._duals = self.layout.zeros((len(self._shrunk_for), self.layout.width))
        return self._duals

    @duals.setter
    def duals(self, values: Floats) -> None:
        self._duals = self.layout.copy_of(values)

    def set_objective(self, loss: Loss, C: float) -> None:
        self.loss, self.C = loss, C
        self._shrunk_for.fill(0)
        self._bind()

    def set_precision(self, is_float32: bool) -> None:
        layout = self.layout.with_precision(is_float32)
        if layout.is_float32 != self.layout.is_float32:
            self.layout, self._replicas, self._sums = layout, None, None
            if self._duals is not None:
                self.duals = self._duals
            self._bind()

    def forget_duals(self) -> None:
        self._duals = self._earlier_duals = self._earlier_C = None
        self._shrunk_for.fill(0)

    def set_duals_aside(self) -> None:
        self._duals_aside = None  # freed first
        self._duals_aside = self.layout.copy_of(self.duals)

    def swap_duals(self) -> None:
        self._duals, self._duals_aside = self._duals_aside, self._duals
        self._shrunk_for.fill(0)

    def carry_duals(self, old_C: float) -> None:
        duals, guess = self.duals, self._earlier_duals
        if guess is None:
            guess = self.layout.zeros(duals.shape)
        elif guess.dtype != duals.dtype:
            guess = self.layout.copy_of(guess)
        factor, earlier_factor = path_factors(self._earlier_C, old_C, self.C)
        self.layout.kernels.extrapolate(self._examples, duals, factor, guess, earlier_factor)
        self._duals, self._earlier_duals, self._earlier_C = guess, duals, old_C

    def export_duals(self) -> RowDuals:
        return RowDuals(self.duals[:, : self.data.n_columns], self.data.labels)

    def adopt_duals(self, duals: RowDuals) -> bool:
        has_shape = duals.values.shape == (len(self.data.costs), self.data.n_columns)
        if suits := has_shape and np.array_equal(duals.labels, self.data.labels):
            self.duals = duals.values
        return suits

    def feature_squares(self) -> Floats:
        stored = self.data.matrix.stored
        mean_duals = np.einsum("ik->i", np.abs(self.duals)) / self.data.n_columns
        masses = self.C * self.data.costs * mean_duals
        team = self.layout.team
        parts = accumulators_that_pay(stored, team.size)
        return load_kernels().feature_squares(team, stored, masses, parts)

    def scale_features(self, feature_scales: Floats) -> float:
        stored = self.data.matrix.stored
        self._scaled_norms, _ = load_kernels().squared_norms(
            self.layout.team, stored, feature_scales
        )
        return self._weighted_sum(self._scaled_norms)

    def sweep(self, weights: Floats | None, plan: SweepPlan) -> tuple[Floats, SweepReport]:
        replicas = self._replicas_from(weights)[: plan.most_replicas]
        replicas[0, -1] = 0  # the pass gathers the change in `plan.intercept` here
        if weights is None and plan.n_workers == 1:  # on a cluster a pass costs a round
            self._shrunk_for[:] = first_shrinking(self.data, self.loss, plan.seed)
        if self._schedule.may_be_on_disk:  # each replayed row could cost a seek
            plan = plan._replace(replay_share=0.0)
        norms = None if plan.feature_scales is None else self._scaled_norms
        fields = self.layout.kernels.sweep(
            self._examples,
            replicas,
            self.duals,
            self._shrunk_for,
            norms,
            plan,
            self._schedule,
            self._batch_rows,
        )
        replicas[0, -1] += plan.intercept
        report = SweepReport(*fields)
        self._batch_rows = report.batch_rows
        return replicas[0], report

    def rebuild(self) -> tuple[Floats, SweepReport]:
        replicas, plan = self._replicas_from(None), SweepPlan.for_rebuild(self.layout.width)
        fields = self.layout.kernels.rebuild(
            self._examples, replicas, self.duals, plan, self._schedule
        )
        return replicas[0], SweepReport(*fields)

    def mass_by_sign(self) -> Floats:
        return self.layout.float64_kernels.mass_by_sign(self._float64_examples, self.duals)

    def measure(
        self,
        weights: Floats,
        repair: Floats,
        negligible_gaps: Floats,
        doubt: Floats,
        accumulate: bool,
    ) -> Measures:
        sums = self._sum_buffers() if accumulate else None
        tallies, worst = self.layout.float64_kernels.certify(
            self._float64_examples,
            weights,
            self.duals,
            repair,
            sums,
            self._shrunk_for,
            negligible_gaps,
            doubt,
        )
        loss, row_gap, signed_mass, repair_length = tallies
        dual_weights = None if sums is None else sums[0]
        return Measures(loss, row_gap, signed_mass, repair_length, worst, dual_weights)

    def loss_at(self, weights: Floats) -> Floats:
        return self.layout.float64_kernels.loss_at(self._float64_examples, weights)

    def begin_stage(self, weights: Floats, gamma: float) -> tuple[Response, Floats]:
        layout = self.layout
        self._stage_loss = self.loss.with_gamma(gamma)
        self._bind()
        self._multipliers = self._scores = self._direction = None  # freed first
        if self.loss.has_corner:
            self._multipliers = layout.copy_of(self.duals)
        self._scores, self._direction = layout.zeros((2, *self.duals.shape))
        self._is_flat = np.zeros_like(self._shrunk_for)
        self._shrunk_for.fill(0)
        return self._commit(weights=weights)

    def move_to(self, weights: Floats) -> tuple[Response, Floats]:
        """Go on with the stage at these weights, as `advance` does, in one pass."""
        return self._commit(weights=weights)

    def aim(self, direction: Floats) -> None:
        layout, stored = self.layout, self.data.matrix.stored
        assert self._direction is not None
        weights, intercepts = direction[:-1], direction[-1]
        layout.kernels.score(layout.team, stored, weights, intercepts, self._direction, True)

    def probe(self, steps: Floats) -> Response:
        tallies = self.layout.kernels.respond(
            self._stage,
            scores=self._scores,
            direction=self._direction,
            steps=steps,
            multipliers=self._multipliers,
        )
        return Response(*tallies)

    def advance(self, steps: Floats) -> tuple[Response, Floats]:
        return self._commit(direction=self._direction, steps=steps)

    def hessian_diagonal(self) -> Floats:
        sums = self._sum_buffers()
        self.layout.kernels.hessian_diagonal(self._stage, self.duals, self._is_flat, sums)
        return cast(Floats, sums[0])

    def hessian_blocks(self, plan: BlockPlan) -> Floats:
        layout, by_row = self.layout, self._direction  # which is spare between two moves
        assert by_row is not None

        def row_hessians(column: int | None) -> Floats:
            layout.kernels.row_hessians(self._stage, self.duals, self._is_flat, column, by_row)
            return by_row[:, : layout.n_columns].T

        return sampled_blocks(self.data.matrix.stored, layout, plan, row_hessians)

    def mark_flat_rows(self) -> None:
        self.layout.kernels.hessian_diagonal(self._stage, self.duals, self._is_flat, None)

    def hessian_product(self, direction: Floats) -> Floats:
        sums = self._sum_buffers()
        self.layout.kernels.hessian_product(self._stage, self.duals, self._is_flat, direction, sums)
        return cast(Floats, sums[0])

    def row_state(self) -> RowState:
        assert self._scores is not None
        assert self._direction is not None  # which is spare between two moves
        return RowState(self._stage, self._scores, self.duals, self._direction, self._sum_buffers())

    def _bind(self) -> None:
        layout = self.layout
        arguments = (layout.team, self.data, self.loss, self.C, layout.width)
        self._examples = self._float64_examples = layout.kernels.Examples(*arguments)
        if layout.is_float32:
            self._float64_examples = layout.float64_kernels.Examples(*arguments)
        if self._stage_loss is not None:
            self._stage = layout.kernels.Examples(
                layout.team, self.data, self._stage_loss, self.C, layout.width
            )

    def _weighted_sum(self, by_row: Floats) -> float:
        return float(np.einsum("i,i", self.data.costs, by_row))  # not BLAS, for repeatable bits

    def _replicas_from(self, weights: Floats | None) -> Floats:
        """Put these weights, or zeros, in the first replica."""
        layout = self.layout
        if self._replicas is None:
            self._replicas = layout.empty((self._schedule.n_replicas, *layout.shape))
        if weights is None:
            layout.kernels.clear(layout.team, self._replicas[0])
        elif not np.may_share_memory(weights, self._replicas):
            self._replicas[0] = weights
        return self._replicas

    def _sum_buffers(self) -> Floats:
        if self._sums is None:
            stored, team = self.data.matrix.stored, self.layout.team
            shape = (accumulators_that_pay(stored, team.size), *self.layout.shape)
            self._sums = checked_empty(shape, _FLOAT64)
        return self._sums

    def _commit(
        self,
        weights: Floats | None = None,
        direction: Floats | None = None,
        steps: Floats | None = None,
    ) -> tuple[Response, Floats]:
        sums = self._sum_buffers()
        tallies = self.layout.kernels.respond(
            self._stage,
            weights=weights,
            scores=self._scores,
            direction=direction,
            steps=steps,
            multipliers=self._multipliers,
            duals=self.duals,
            sums=sums,
        )
        return Response(*tallies), sums[0]
