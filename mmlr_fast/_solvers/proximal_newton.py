"""The solver for an L1 penalty: Newton steps on a working set, each found by coordinate descent.

A step takes the exact gradient from a pass over the rows, factorises a sample of the Hessian on
the weights that are in play, and minimises that quadratic model plus the penalty.
"""

import numpy as np

from .._types import Floats
from .monitor import Monitor, Patience
from .sparse_point import SparsePoint
from .sparse_steps import SparseSteps
from .stages import Stages

_CHECK_INTERVAL = 20
_PATIENCE = 200  # separable rows at a large C make a linear program, whose walls come one by one
_QUICK_STAGE = 5
# A penalty that the gradient dwarfs starts stronger, or the first steps would fit every row.
_LARGEST_PULL, _WEAKENING, _SETTLED_FALL = 300.0, 4.0, 0.03


class ProximalNewton:
    """Moves the weights in `table`."""

    def __init__(self, monitor: Monitor, table: Floats, steps: SparseSteps) -> None:
        self._monitor, self._steps = monitor, steps
        self._stages = Stages(monitor.problem, _QUICK_STAGE)
        point = self.point = SparsePoint(monitor.problem, table, self._stages.gamma)
        sizes = point.chosen.by_problem(np.abs(point.dual_weights))
        pulls = sizes / np.maximum(point.chosen.by_problem(np.ones(len(point.weights))), 1)
        point.set_strengths(np.maximum(pulls / _LARGEST_PULL, 1))

    def run(self) -> None:
        monitor, point, stages = self._monitor, self.point, self._stages
        patience, optimism = Patience(_PATIENCE, counts_objective=True), np.ones(len(monitor.gap))
        while True:
            goal = optimism * monitor.target_at(point.value, point.penalty)
            is_open = ~(point.gap <= goal) | (point.strengths > 1) | (not stages.can_finish)
            is_due = monitor.n_iter % _CHECK_INTERVAL == _CHECK_INTERVAL - 1
            if not is_open.any() or is_due or monitor.is_exhausted:
                monitor.check(point.table, dual_scales=point.dual_scales)
                if monitor.is_done or patience.has_run_out(monitor, monitor.n_iter):
                    return
                is_belied = monitor.is_unfinished & ~is_open
                optimism[is_belied] *= 0.5 * (point.gap / goal)[is_belied]
                is_open |= is_belied
            fall = self._steps.take(point, is_open, goal, stages.gamma)
            monitor.count_iteration(float((point.gap / point.value).max()))
            weakening = np.where(fall < _SETTLED_FALL * point.value, _WEAKENING, 1)
            point.set_strengths(np.maximum(point.strengths / weakening, 1))
            if stages.move_on(fall, np.zeros_like(fall), point.value, goal):
                point.begin_stage(stages.gamma)
