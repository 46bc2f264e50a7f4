"""A shard's passes of coordinate ascent."""

import functools

import numpy as np

from ..._kernels import load_kernels
from ..._types import Floats
from ..interface import SweepPlan, SweepReport
from ..schedule import FIRST_BATCH_ROWS, Schedule, accumulators_that_pay, first_shrinking
from .measured import MeasuredShard


class DualShard(MeasuredShard):
    _replicas: Floats | None = None
    _scaled_norms: Floats | None = None
    _batch_rows = FIRST_BATCH_ROWS

    @functools.cached_property
    def _schedule(self) -> Schedule:
        return Schedule(self.data, self.layout.team.size)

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

    def _drop_buffers(self) -> None:
        super()._drop_buffers()
        self._replicas = None
