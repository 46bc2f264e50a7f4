"""What every solver needs of a shard: the duals, and the passes of the certificate."""

import numpy as np

from ..._kernels.machine import Team
from ..._problem.losses import Loss
from ..._types import Array, Floats
from ..data import Dense, TrainingData
from ..interface import Measures, Summary
from ..layout import Layout, checked_empty
from ..schedule import accumulators_that_pay, work_of

_FLOAT64 = np.dtype(np.float64)


class MeasuredShard:
    _duals: Floats | None = None
    _sums: Floats | None = None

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
        self._shrunk_for: Array = np.zeros(stored.shape[0], np.uint8)
        self._bind()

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
        if is_float32 != self.layout.is_float32:
            self.layout = self.layout.with_precision(is_float32)
            self._drop_buffers()
            if self._duals is not None:
                self.duals = self._duals
            self._bind()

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

    def _bind(self) -> None:
        layout = self.layout
        arguments = (layout.team, self.data, self.loss, self.C, layout.width)
        self._examples = self._float64_examples = layout.kernels.Examples(*arguments)
        if layout.is_float32:
            self._float64_examples = layout.float64_kernels.Examples(*arguments)

    def _drop_buffers(self) -> None:
        self._sums = None

    def _weighted_sum(self, by_row: Floats) -> float:
        return float(np.einsum("i,i", self.data.costs, by_row))  # not BLAS, for repeatable bits

    def _sum_buffers(self) -> Floats:
        if self._sums is None:
            stored, team = self.data.matrix.stored, self.layout.team
            shape = (accumulators_that_pay(stored, team.size), *self.layout.shape)
            self._sums = checked_empty(shape, _FLOAT64)
        return self._sums
