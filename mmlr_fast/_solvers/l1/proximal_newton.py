"""The solver for an L1 penalty: Newton steps on a working set.

A step takes the exact gradient from a pass over the rows, estimates the Hessian on the weights
that are in play, and minimises that quadratic model plus the penalty.
"""

import functools

import numpy as np

from ..._rows.shard import Shard
from ..._types import Array, Floats
from ..monitor import Monitor, Patience
from ..problem import Problem, largest
from ..stages import Stages
from ..thinning import fit_on_samples
from .sparse_point import SparsePoint
from .steps import Steps

_CHECK_INTERVAL = 30
_QUICK_STAGE = 5
# A penalty that the gradient dwarfs starts stronger, or the first steps would fit every row.
_LARGEST_GRADIENT, _WEAKENING, _SETTLED_FALL = 300.0, 4.0, 0.03
_SEPARABLE_ROWS = 4  # for each feature; with more, steps on the whole Hessian need no such start


class ProximalNewton:
    """Moves the weights in `table`. The problem is the monitor's, or that on fewer features."""

    def __init__(
        self,
        monitor: Monitor,
        problem: Problem[Shard],
        table: Floats,
        steps: Steps,
        thinning: int = 1,
    ) -> None:
        self._monitor, self._steps, self._stages = monitor, steps, Stages(problem, _QUICK_STAGE)
        if steps.is_warm:
            self._stages.gamma = problem.loss.gamma
        gamma = self._stages.gamma
        point = self.point = SparsePoint(problem, table, gamma, thinning, steps.takes_all)
        # The part of its target that an estimate must reach.
        self._optimism = ones = np.ones(problem.rows.layout.n_problems)

        def step() -> float:
            return largest(0.5 * steps.take(point, ones > 0, ones, gamma) / point.value)

        fit_on_samples(problem, thinning, step, functools.partial(point.begin_stage, gamma))
        if not steps.takes_all or problem.rows.summary.n_rows < _SEPARABLE_ROWS * len(table):
            is_feature = point.chosen.features < problem.rows.layout.n_features
            sizes = point.chosen.by_problem(np.abs(point.dual_weights) * is_feature)
            gradients = sizes / np.maximum(point.chosen.by_problem(is_feature), 1)
            point.set_strengths(np.maximum(gradients / _LARGEST_GRADIENT, 1))

    def run(self) -> None:
        """Go on until the gap is proven, or no longer falls."""
        monitor, point = self._monitor, self.point
        patience = Patience(self._steps.patience, counts_objective=True)
        while True:
            self.run_to_estimate()
            monitor.check(point.table, dual_scales=point.dual_scales)
            if monitor.is_done or patience.has_run_out(monitor, monitor.n_iter):
                return
            is_open = self._is_open(self._goal())
            is_belied = monitor.is_unfinished & ~is_open
            self._optimism[is_belied] *= 0.5 * np.fmax(point.gap / self._goal(), 0.01)[is_belied]
            self._step(is_open | is_belied, self._goal())

    def run_to_estimate(self) -> None:
        """Go on until the gap seems small enough, or a proof is overdue."""
        for _ in range(_CHECK_INTERVAL):
            goal = self._goal()
            if self._monitor.is_exhausted or not (is_open := self._is_open(goal)).any():
                return
            self._step(is_open, goal)

    def _goal(self) -> Floats:
        return self._optimism * self._monitor.target_at(self.point.value, self.point.penalty)

    def _is_open(self, goal: Floats) -> Array:
        point = self.point
        return ~(point.gap <= goal) | (point.strengths > 1) | (not self._stages.can_finish)

    def _step(self, is_open: Array, goal: Floats) -> None:
        point, stages = self.point, self._stages
        fall = self._steps.take(point, is_open, goal, stages.gamma)
        self._monitor.count_iteration(largest(point.gap / point.value))
        if largest(point.strengths) > 1:
            weakening = np.where(fall < _SETTLED_FALL * point.value, _WEAKENING, 1)
            point.set_strengths(np.maximum(point.strengths / weakening, 1))
        if stages.move_on(fall, point.value):
            point.begin_stage(stages.gamma)
