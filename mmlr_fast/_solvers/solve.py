"""Runs the solver that was asked for, or lets measured progress choose."""

import functools
import math
from typing import NamedTuple

import numpy as np

from .._problem.options import Options
from .._types import Floats
from .auto import solve_auto
from .cd import CoordinateAscent
from .gd import QuasiNewton
from .hard_margin import solve_hard_margin
from .monitor import Monitor, OnProgress, Progress
from .newton import Newton
from .primal import Descent
from .problem import ABSENT, Problem, Start
from .trail import Trail


class Solution(NamedTuple):
    weights: Floats  # float64, (features + 1, columns); if borrowed, as the solver had them
    objective: float
    duality_gap: float
    converged: bool
    n_iter: int
    solver: str
    history: list[Progress]
    short_columns: list[int]
    dual_C: float  # the C to which the rows' duals now belong
    bounds: Floats  # by problem: no objective is lower
    trail: Trail | None


def solve(
    problem: Problem,
    options: Options,
    start: Start | None,
    on_progress: OnProgress | None,
    may_borrow: bool = False,
) -> Solution:
    """Minimise the problem, whose C may be infinite. A caller that borrows must not solve again."""
    if start is not None and problem.intercept_penalty == ABSENT and start.weights[-1].any():
        start = start._replace(weights=start.weights.copy())
        start.weights[-1] = 0
    trail, may_borrow = None, may_borrow and math.isfinite(problem.C)
    monitor = Monitor(problem, options.tol, options.max_iter, on_progress, may_borrow)
    minimise = functools.partial(_minimise, monitor, options.solver, int(options.random_state))
    # Whatever overflows on the way, only weights with a finite certificate are kept.
    with np.errstate(all="ignore"):
        if not problem.penalty.is_quadratic:
            trail = start.trail if start and start.trail else Trail(problem)
            trail.solve(monitor, int(options.random_state), start.weights if start else None)
        elif math.isinf(problem.C):
            solve_hard_margin(monitor, minimise, start)
        else:
            minimise(start)
    weights = monitor.weights
    if weights is None or not np.isfinite(monitor.objective).all():
        raise ValueError("the objective overflows at this scale: rescale X, or lower C or gamma")
    return Solution(
        weights,
        float(monitor.objective.sum()),
        monitor.relative_gap,
        monitor.has_converged,
        monitor.n_iter,
        monitor.solver,
        monitor.history,
        monitor.short_problems,
        monitor.problem.C,
        monitor.bound,
        trail,
    )


def _minimise(monitor: Monitor, solver: str, seed: int, start: Start | None) -> None:
    problem = monitor.problem
    monitor.solver = "cd" if solver == "auto" else solver
    weights = None if start is None else _resume(monitor, start)
    if monitor.is_done:
        return
    if solver == "auto":
        solve_auto(monitor, seed, weights)
    elif solver == "cd":
        CoordinateAscent(problem, monitor, seed, weights).run()
    else:
        Descent(problem, monitor, weights, QuasiNewton if solver == "gd" else Newton).run()


def _resume(monitor: Monitor, start: Start) -> Floats | None:
    """Give the rows duals that suit the start; return its weights, unless it is no help."""
    problem, rows = monitor.problem, monitor.problem.rows
    if start.dual_C is not None and start.dual_C != problem.C:
        rows.carry_duals(start.dual_C)
        return start.weights
    problem.set_precision(is_float32=False)
    weights = rows.layout.copy_of(start.weights)
    if start.dual_C is None:
        rows.forget_duals()
        rows.begin_stage(weights, problem.loss.gamma)
    found = monitor.check(weights)
    if not found.gap.sum() < 0.9 * found.objective.sum():  # these duals prove next to nothing,
        rows.forget_duals()
        monitor.check(rows.layout.zeros())  # and weights of zero may be better too
        return monitor.weights
    return weights
