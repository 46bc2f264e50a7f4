"""What the primal solvers share: descent with a line search, stage by stage.

A stage minimises, over the weights W and the intercepts b,

    ½‖W‖² + ½ intercept_penalty ‖b‖² + Σᵢ costᵢ · lossᵢ(W, b)

with the loss at that stage's gamma. A loss with a corner is replaced by its smooth envelope

    max over feasible p of  p · violation − conjugate(p) − (2 / gamma) ‖p − multipliers‖².

The duals are the loss's derivatives, and the fit ends on `certificate`'s gap against the true loss.
"""

import math
from typing import Protocol

import numpy as np

from ..._rows.interface import Blocks, PrimalRows, Response
from ..._types import Floats
from ..line_search import search_line
from ..monitor import Monitor, Patience
from ..problem import ABSENT, FREE, Problem
from ..stages import Stages
from .preconditioner import Preconditioner

_FAR_FROM_GOAL = 300.0
_ROUNDS_CHECK_INTERVAL = 5  # on a cluster a certificate is two rounds, of an iteration's eight
_PASSES_PER_MOVE = 3  # the direction, the search, the gradient and the proof


def ratio(numerator: Floats, denominator: Floats) -> Floats:
    """Divide, giving zero for a problem that has nothing left to do."""
    return np.where(denominator > 0, numerator / denominator, 0.0)


class Point:
    """Weights, with the present stage's objective and gradient there."""

    def __init__(
        self,
        problem: Problem[PrimalRows],
        weights: Floats,
        gamma: float,
        preconditioner: Preconditioner,
    ) -> None:
        self.problem, self.rows, self.layout = problem, problem.rows, problem.rows.layout
        self.weights, self.preconditioner = weights, preconditioner
        self.gradient, self.scratch = self.layout.empty(), self.layout.empty()
        self._minus_one = np.full(1, -1.0)
        self.damping: Floats = np.zeros(1)  # by problem, a curvature that a method adds
        self.n_passes = 0.0  # the work so far, in passes over the rows
        self.begin_stage(gamma)

    def begin_stage(self, gamma: float) -> None:
        self.gain_left: Floats = np.full(1, np.inf)  # if a method has a guess
        self._absorb(*self.rows.begin_stage(self.weights, gamma))

    def hessian_product(self, target: Floats, vector: Floats) -> None:
        self.n_passes += 1 + self.preconditioner.passes_to_apply
        self._penalise(target, vector, -self._minus_one, self.rows.hessian_product(vector))

    def _penalise(self, target: Floats, vector: Floats, factor: Floats, data_part: Floats) -> None:
        """Set target = the penalty's Hessian @ vector + factor * data_part."""
        self.layout.add_scaled(target, vector, factor, data_part)
        penalty = self.problem.intercept_penalty
        target[-1] = 0 if penalty == ABSENT else penalty * vector[-1] + factor * data_part[-1]

    def intercept_damping(self) -> Floats:
        """Give a free intercept curvature of its own, which fades as its gradient does."""
        layout = self.layout
        imbalance = layout.by_problem(np.abs(self.gradient[-1]))
        longest_step = 10 * (1 + layout.by_problem(np.abs(self.weights[-1])))
        return layout.by_column(imbalance / longest_step)

    def update_preconditioner(self) -> None:
        self.n_passes += self.preconditioner.update(
            self.layout.by_column(self.damping), self.intercept_damping(), self.n_passes
        )

    def descend(self, direction: Floats, flatness: float) -> Floats:
        """Move along the direction as far as a line search says; return the steps."""
        layout, rows = self.layout, self.rows
        rows.aim(direction)
        across = self._penalty_inner(self.weights, direction)
        along = self._penalty_inner(direction, direction)

        def evaluate(steps: Floats) -> tuple[Floats, Floats]:
            loss = rows.probe(layout.by_column(steps))
            penalty = self._penalty + steps * (across + 0.5 * steps * along)
            slope = across + steps * along + layout.by_problem(loss.slope)
            return penalty + layout.by_problem(loss.value), slope

        steps = search_line(evaluate, self.value, layout.inner(self.gradient, direction), flatness)
        layout.add_scaled(self.weights, self.weights, steps, direction)
        self._absorb(*rows.advance(layout.by_column(steps)))
        return steps

    def _penalty_inner(self, left: Floats, right: Floats) -> Floats:
        inner = self.layout.inner(left[:-1], right[:-1])
        if (penalty := self.problem.intercept_penalty) not in (FREE, ABSENT):
            inner = inner + penalty * self.layout.by_problem(left[-1] * right[-1])
        return inner

    def _absorb(self, loss: Response, dual_weights: Floats) -> None:
        layout, problem = self.layout, self.problem
        self.n_passes += _PASSES_PER_MOVE
        self._penalise(self.gradient, self.weights, self._minus_one, dual_weights)
        self._penalty = 0.5 * self._penalty_inner(self.weights, self.weights)
        self.value = self._penalty + layout.by_problem(loss.value)
        self.smoothing_gap = np.maximum(layout.by_problem(loss.smoothing_gap), 0)
        # About the true objective. The smoothed value alone can be negative.
        self.size = np.abs(self.value) + self.smoothing_gap
        self.stage_gap = 0.5 * layout.inner(self.gradient[:-1], self.gradient[:-1])
        if problem.intercept_penalty != ABSENT:  # roughly what balancing the duals will cost
            scale = problem.mean_squared_norm + problem.loss.typical_curvature / self.size
            self.stage_gap += 0.5 * scale * layout.by_problem(self.gradient[-1] ** 2)
            if problem.loss.has_corner and problem.intercept_penalty == FREE:
                self.stage_gap += 0.5 * layout.by_problem(np.abs(self.gradient[-1]))


class Method(Protocol):
    """A way to choose directions."""

    name: str
    diagonal_share: float  # and the most blocks, of its `Preconditioner`
    most_blocks: Blocks
    check_interval: int  # iterations between certificates, at most
    patience: int  # iterations that may pass without progress, at least
    quick_stage: int  # a stage this short shows that gamma may rise fast

    def __init__(self, point: Point) -> None: ...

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
    ) -> None:
        problem.rows.set_precision(is_float32=False)
        layout = problem.rows.layout
        weights = layout.zeros() if start is None else layout.copy_of(start)
        self._monitor, self._method_type = monitor, method_type
        self._stages = Stages(problem, method_type.quick_stage)
        preconditioner = Preconditioner(
            problem, method_type.diagonal_share, method_type.most_blocks
        )
        self._point = Point(problem, weights, self._stages.gamma, preconditioner)
        self._method: Method | None = None
        self._patience, self._optimism = Patience(method_type.patience, counts_objective=True), 1.0
        self._n_iter = self._last_check = 0
        is_distributed = problem.rows.summary.n_workers > 1
        self._check_interval = max(
            method_type.check_interval, _ROUNDS_CHECK_INTERVAL * is_distributed
        )

    def run(self, n_passes: float = math.inf) -> bool:
        """Go on until done or stalled, or for `n_passes`; return whether there is progress."""
        monitor, stages, point = self._monitor, self._stages, self._point
        monitor.solver = self._method_type.name
        last_pass = point.n_passes + n_passes
        while point.n_passes < last_pass:
            self._method = self._method or self._method_type(point)
            self._method.iterate()
            self._n_iter += 1
            estimate = point.stage_gap + point.smoothing_gap
            monitor.count_iteration(float((estimate / point.size).max()))
            goal = monitor.goal(point.size)
            is_promising = stages.can_finish and (estimate <= self._optimism * goal).all()
            is_overdue = self._n_iter - self._last_check >= self._check_interval
            if is_promising or is_overdue or monitor.is_exhausted:
                monitor.check(point.weights)
                self._last_check = self._n_iter
                if monitor.is_done or self._patience.has_run_out(monitor, self._n_iter):
                    return False
                if is_promising:
                    self._optimism /= 2
            stage_gap = point.stage_gap
            if (point.smoothing_gap > _FAR_FROM_GOAL * goal).any():  # no stage needs a proof yet
                stage_gap = np.minimum(stage_gap, point.gain_left)
            if stages.move_on(stage_gap, point.smoothing_gap, point.size, goal):
                point.begin_stage(stages.gamma)
                self._method = None
        return not self._patience.is_stalled
