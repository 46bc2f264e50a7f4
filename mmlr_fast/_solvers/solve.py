"""Runs the solver that was asked for, or lets measured progress choose."""

import functools
import math
from typing import NamedTuple, cast

import numpy as np

from .._problem.options import Options
from .._rows.interface import Rows
from .._rows.shard import Shard
from .._types import Floats
from .auto import solve_auto
from .block_costs import BlockCosts
from .dual.cd import CoordinateAscent
from .hard_margin import solve_hard_margin
from .l1.path import PathState
from .monitor import Monitor, OnProgress, Progress
from .primal.descent import Descent
from .primal.gd import QuasiNewton
from .primal.newton import Newton
from .problem import ABSENT, Problem, Start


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
    l1_path: PathState | None


def solve(
    problem: Problem[Rows],
    options: Options,
    start: Start | None,
    on_progress: OnProgress | None,
    may_borrow: bool = False,
    l1_path: PathState | None = None,
) -> Solution:
    """Minimise the problem, whose C may be infinite. A caller that borrows must not solve again.

    `l1_path` is that of the solution from which `start` comes.
    """
    if start is not None and problem.intercept_penalty == ABSENT and start.weights[-1].any():
        start = start._replace(weights=start.weights.copy())
        start.weights[-1] = 0
    may_borrow = may_borrow and math.isfinite(problem.C)
    monitor = Monitor(problem, options.tol, options.max_iter, on_progress, may_borrow)
    minimise = functools.partial(_minimise, monitor, options.solver, int(options.random_state))
    # Whatever overflows on the way, only weights with a finite certificate are kept.
    with np.errstate(all="ignore"):
        if not problem.penalty.is_quadratic:
            local = cast(Problem[Shard], problem)  # since a cluster refuses the penalty
            l1_path = l1_path or PathState(local.rows)
            l1_path.solve(local, monitor, options.random_state, start.weights if start else None)
        elif math.isinf(problem.C):
            solve_hard_margin(problem, monitor, minimise, start)
        else:
            minimise(problem, start)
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
        l1_path,
    )


def _minimise(
    monitor: Monitor, solver: str, seed: int, problem: Problem[Rows], start: Start | None
) -> None:
    monitor.solver = "cd" if solver == "auto" else solver
    weights = None if start is None else _resume(problem, monitor, start)
    if monitor.is_done:
        return
    if solver == "auto":
        solve_auto(problem, monitor, seed, weights)
    elif solver == "cd":
        CoordinateAscent(problem, monitor, seed, weights).run()
    else:
        method = QuasiNewton if solver == "gd" else Newton
        Descent(problem, monitor, weights, method, BlockCosts(problem)).run()


def _resume(problem: Problem[Rows], monitor: Monitor, start: Start) -> Floats | None:
    """Give the rows duals that suit the start; return its weights, unless it is no help."""
    rows = problem.rows
    if start.dual_C is not None and start.dual_C != problem.C:
        rows.carry_duals(start.dual_C)
        return start.weights
    if start.is_near:
        return start.weights
    problem.rows.set_precision(is_float32=False)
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
