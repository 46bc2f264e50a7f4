"""What ``solver="auto"`` means for several peers, where rounds are the cost.

Coordinate ascent gains most in its first passes. Then it crawls, since dual mass crosses between
peers very slowly along the directions that all rows share. Those are the first that conjugate
gradients settle, in a number of rounds that does not depend on the number of peers.
"""

import dataclasses
import math

from .._checks.options import Options
from .._solvers.monitor import OnProgress
from .._solvers.problem import Problem, Start
from .._solvers.solve import Solution, solve

_SMOOTH_PASSES = 8
_HINGE_PASSES = 40  # its Newton steps take far more rounds


def solve_in_few_rounds(
    problem: Problem, options: Options, start: Start | None, on_progress: OnProgress | None
) -> Solution:
    passes = _HINGE_PASSES if problem.loss.family == "hinge" else _SMOOTH_PASSES
    if (
        options.solver != "auto"
        or math.isinf(problem.C)
        or passes >= (options.max_iter or math.inf)
    ):
        return solve(problem, options, start, on_progress)
    opening = dataclasses.replace(options, solver="cd", max_iter=passes)
    first = solve(problem, opening, start, on_progress)
    if first.has_converged and first.n_iter < passes:
        return first
    left = None if options.max_iter is None else options.max_iter - first.n_iter
    closing = dataclasses.replace(options, solver="newton", max_iter=left)
    second = solve(problem, closing, Start(first.weights, first.dual_C), on_progress)
    elapsed = first.history[-1].seconds
    later = [
        entry._replace(n_iter=first.n_iter + entry.n_iter, seconds=elapsed + entry.seconds)
        for entry in second.history
    ]
    return second._replace(
        n_iter=first.n_iter + second.n_iter,
        solver=second.solver if second.n_iter else first.solver,
        history=first.history + later,
    )
