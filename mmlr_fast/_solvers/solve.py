"""Runs the solver that was asked for, or lets measured progress choose."""

from typing import NamedTuple

import numpy as np

from .._checks.options import Options
from .._types import Floats
from .cd import DualAscent
from .gd import QuasiNewton
from .monitor import Monitor, OnProgress, Progress
from .newton import Newton
from .primal import solve_primal
from .problem import FREE, Problem


class Start(NamedTuple):
    weights: Floats
    dual_C: float | None  # the C to which the rows' duals belong, if they hold any


class Solution(NamedTuple):
    weights: Floats  # float64, (features + 1, columns)
    objective: float
    gap: float
    has_converged: bool
    n_iter: int
    solver: str
    history: list[Progress]
    dual_C: float

    @classmethod
    def without_columns(cls, n_features: int) -> "Solution":
        return cls(np.zeros((n_features + 1, 0)), 0.0, 0.0, True, 0, "none", [], 1.0)


def solve(
    problem: Problem, options: Options, start: Start | None, on_progress: OnProgress | None
) -> Solution:
    monitor = Monitor(problem, options.tol, options.max_iter, on_progress)
    rows = problem.rows
    with np.errstate(all="ignore"):
        if options.solver in ("cd", "auto"):
            DualAscent(
                problem, monitor, options.random_state, start.weights if start else None
            ).run()
        else:
            rows.set_precision(is_narrow=False)
            weights = rows.layout.zeros() if start is None else rows.layout.copy_of(start.weights)
            solve_primal(
                problem, monitor, weights, Newton if options.solver == "newton" else QuasiNewton
            )
    weights = monitor.weights
    if problem.loss.is_joint and problem.intercept_penalty == FREE:
        weights[-1] -= weights[-1].mean()
    return Solution(
        weights,
        float(monitor.objective.sum()),
        monitor.relative_gap,
        monitor.has_converged,
        monitor.n_iter,
        monitor.solver,
        monitor.history,
        problem.C,
    )
