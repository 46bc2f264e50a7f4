"""The hard-margin SVM, as the limit of soft ones.

    minimise ½‖W‖² + ½ intercept_penalty ‖b‖²  such that every row's violation is at most 0

Any soft problem's dual bound is a bound for the hard one. Weights that separate the rows,
divided by their smallest margin, are feasible. So C rises until the two meet.
"""

import dataclasses
from collections.abc import Callable

import numpy as np

from .._rows.interface import Rows
from .._wording import Message, option
from .monitor import Monitor
from .problem import Problem, Start

_FIRST_CONDITIONING = 1e3
_C_GROWTH = 30.0
_NEGLIGIBLE_MARGIN = 1e-10  # of a row's length
_SEARCH_TOL = 1e-2  # until the rows are separated


def solve_hard_margin(
    hard: Problem[Rows],
    monitor: Monitor,
    minimise: Callable[[Problem[Rows], Start | None], None],
    start: Start | None,
) -> None:
    """Leave feasible weights in the monitor, or raise ValueError if none were found."""
    rows, tol = hard.rows, monitor.tol
    length = max(hard.mean_squared_norm, 1e-40) ** 0.5
    C = _FIRST_CONDITIONING * rows.summary.n_rows / (rows.summary.total_cost * length**2)
    monitor.tol = _SEARCH_TOL
    last_violations, n_stalls = np.inf, 0
    while True:
        rows.set_objective(hard.loss, C)
        monitor.forget_weights(soft := dataclasses.replace(hard, C=C))
        minimise(soft, start)
        assert monitor.weights is not None
        start = Start(monitor.weights, C)
        margin = 1 - monitor.worst_violation
        is_stuck = monitor.is_exhausted or not monitor.has_converged
        if (margin > 0).all():
            objective = monitor.penalty / margin**2
            if (
                is_stuck
                or monitor.tol < 1e-13
                or (objective - monitor.bound <= tol * objective).all()
            ):
                monitor.tol = tol
                monitor.replace_best(monitor.weights / margin, objective)
                return
            if monitor.worst_violation.max() > monitor.tol:
                C *= _C_GROWTH
            monitor.tol = min(monitor.tol / 10, tol / 2)
            continue
        # On separable rows the total violation falls as C rises; otherwise it has a floor.
        violations = float((monitor.objective - monitor.penalty)[margin <= 0].sum()) / C
        n_stalls = n_stalls + 1 if violations > (1 - 2 * _SEARCH_TOL) * last_violations else 0
        last_violations = violations
        widest = float((2 * monitor.bound.max()) ** -0.5)
        if monitor.is_exhausted:
            raise ValueError(
                Message(
                    t"{option(C=np.inf)} found no hyperplane that separates the classes in time: "
                    t"raise {option('max_iter')}, or use a finite C"
                )
            )
        if is_stuck or n_stalls == 3 or widest < _NEGLIGIBLE_MARGIN * length:
            raise ValueError(
                Message(
                    t"{option(C=np.inf)} needs classes that a hyperplane separates, and none was "
                    t"found: any such hyperplane has a margin below {widest:.2g}. Use a finite C"
                )
            )
        C *= _C_GROWTH
