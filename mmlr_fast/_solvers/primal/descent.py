"""What the primal solvers share: descent with a line search, stage by stage.

A stage minimises, over the weights W and the intercepts b,

    ½‖W‖² + ½ intercept_penalty ‖b‖² + Σᵢ costᵢ · lossᵢ(W, b)

with the loss at that stage's gamma. A loss with a corner is replaced by its smooth envelope

    max over feasible p of  p · violation − conjugate(p) − (2 / gamma) ‖p − multipliers‖².

The duals are the loss's derivatives, and the fit ends on `certificate`'s gap against the true loss.
"""

import functools
import math
from typing import Protocol

import numpy as np

from ..._rows.interface import PrimalRows
from ..._types import Floats
from ..block_costs import BlockCosts
from ..monitor import Monitor, Patience
from ..problem import Problem
from ..stages import Stages
from ..thinning import first_thinning, fit_on_samples
from .point import Point


def ratio(numerator: Floats, denominator: Floats) -> Floats:
    """Divide, giving zero for a problem that has nothing left to do."""
    return np.where(denominator > 0, numerator / denominator, 0.0)


class Method(Protocol):
    """A way to choose directions."""

    name: str
    check_interval: int  # iterations between certificates, at most
    patience: int  # iterations that may pass without progress, at least
    quick_stage: int  # a stage this short shows that gamma may rise fast

    def __init__(self, point: Point, costs: BlockCosts) -> None: ...

    def restart(self) -> None:
        """Hear that a new stage has begun."""

    def iterate(self) -> None:
        """Move the point once."""


class Descent:
    """Starts from these weights or from zero, and for a hinge from the rows' duals."""

    def __init__(
        self,
        problem: Problem[PrimalRows],
        monitor: Monitor,
        start: Floats | None,
        method_type: type[Method],
        costs: BlockCosts,
    ) -> None:
        problem.rows.set_precision(is_float32=False)
        layout = problem.rows.layout
        weights = layout.zeros() if start is None else layout.copy_of(start)
        self._monitor, self._stages = monitor, Stages(problem, method_type.quick_stage)
        thinning, gamma = first_thinning(problem, costs) if start is None else 1, self._stages.gamma
        point = self._point = Point(problem, weights, gamma, thinning)
        self._method = method_type(point, costs)
        self._patience, self._optimism = Patience(method_type.patience, counts_objective=True), 1.0
        self._n_iter = self._last_check = 0

        def step() -> float:
            self._method.iterate()
            return point.relative_gain()

        fit_on_samples(problem, thinning, step, functools.partial(point.begin_stage, gamma))

    def run(self, n_passes: float = math.inf) -> bool:
        """Go on until done or stalled, or for `n_passes`; return whether there is progress."""
        monitor, stages, point = self._monitor, self._stages, self._point
        monitor.solver = self._method.name
        last_pass = point.n_passes + n_passes
        while point.n_passes < last_pass:
            self._method.iterate()
            self._n_iter += 1
            monitor.count_iteration(point.gap_over(point.size))
            goal = monitor.goal(point.size)
            is_promising = stages.can_finish and point.gap_over(goal) <= self._optimism
            is_overdue = self._n_iter - self._last_check >= self._method.check_interval
            if is_promising or is_overdue or monitor.is_exhausted:
                monitor.check(point.weights, point.distance)
                self._last_check = self._n_iter
                if monitor.is_done or self._patience.has_run_out(monitor, self._n_iter):
                    return False
                if is_promising:
                    self._optimism /= 2
            if stages.move_on_at(point, goal):
                point.begin_stage(stages.gamma)
                self._method.restart()
        return not self._patience.is_stalled
