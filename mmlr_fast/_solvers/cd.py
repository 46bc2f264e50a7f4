"""Dual coordinate ascent (Hsieh et al., 2008; Shalev-Shwartz and Zhang, 2013).

A pass steps each waking row's duals to their best value, and estimates the gap as it goes. The
estimate only decides when a certificate is worth its cost.
"""

import math

import numpy as np

from .._rows.interface import SweepPlan, SweepReport
from .._types import Floats
from .centres import Centres
from .certificate import certify
from .drift import Drift
from .monitor import Monitor, Patience
from .problem import Problem

_NARROW_TOL = 2e-5  # float32 weights reach this gap
_HOLDING_STIFFNESS = 30.0
_HOLD = 25.0
_GUARD = 2.0
_LAZY = 0.0
_TINY = 1e-300


class DualAscent:
    """Starts from the rows' duals, with these weights as centres, or with neither."""

    def __init__(self, problem: Problem, monitor: Monitor, seed: int, start: Floats | None) -> None:
        self._problem, self._rows, self._monitor, self._seed = problem, problem.rows, monitor, seed
        is_stiff = problem.stiffness > _HOLDING_STIFFNESS
        is_moderate = 1e-6 < problem.mean_cost < 1e6 and problem.stiffness > 1e-3
        self._rows.set_precision(is_moderate and not is_stiff and monitor.tol >= _NARROW_TOL)
        total = self._rows.summary.total_cost * problem.mean_squared_norm
        self._restart(start, _HOLD / total if is_stiff else 0.0)
        self._is_cautious = False
        self._optimism = 1.0
        self._work = 0.0

    def run(self) -> None:
        monitor = self._monitor
        monitor.solver = "cd"
        patience = Patience(2000)
        last_check = 0.0
        while True:
            forecast = self._sweep()
            is_promising = (forecast <= self._optimism * monitor.goal(self._objective)).all()
            is_overdue = self._work - last_check > max(20, 0.3 * self._work)
            if is_promising or is_overdue or monitor.is_exhausted:
                last_check = self._work
                gap = self._check()
                if monitor.is_done or patience.has_run_out(monitor):
                    return
                if is_promising:
                    self._optimism *= float(
                        np.clip((forecast / gap).min() / self._optimism, 0.3, 0.9)
                    )
            self._prepare_next(forecast)

    def _restart(self, centres: Floats | None, hold: float) -> None:
        """Derive the weights afresh from the duals."""
        problem, layout = self._problem, self._rows.layout
        self._centres = Centres(problem, centres, hold)
        self._weights: Floats | None = None
        self._mass: Floats = np.zeros(1)
        norms = np.zeros(layout.width)
        if centres is not None:
            found = certify(
                problem, layout.copy_of(centres), layout.by_column(np.inf), repairs=False
            )
            self._weights, self._mass = self._centres.held(found.dual_weights), found.dual_mass
            norms = layout.by_column(4 * np.sqrt(layout.inner(self._weights, self._weights)))
        self._drift = Drift(self._rows, norms)
        self._negligible_gaps, self._guard = np.zeros(layout.width), math.inf
        self._is_edited = True
        self._last_gap: Floats | None = None
        self._holding_gap: Floats = np.zeros(1)

    def _sweep(self) -> Floats:
        """Make a pass, and forecast each problem's gap after it."""
        rows, monitor, centres = self._rows, self._monitor, self._centres
        plan = SweepPlan(
            (int(self._seed) * 0x9E3779B97F4A7C15 + monitor.n_iter) % 2**64,
            centres.intercept_step,
            centres.feature_steps,
            self._negligible_gaps,
            self._guard,
            self._is_cautious,
            self._is_edited,
        )
        self._weights, report = rows.sweep(self._weights, plan)
        self._work += report.work / rows.summary.work + 0.05
        self._drift.add(report)
        self._estimate_objective(report)
        self._guard = _GUARD * float(report.movement.sum() / max(report.n_moved.sum(), 1)) + 1e-12
        gap = np.maximum(rows.layout.by_problem(report.gap), _TINY)
        rate = 1.0 if self._last_gap is None else np.clip(gap / self._last_gap, 0.1, 1)
        self._last_gap = gap
        forecast: Floats = gap * rate + self._holding_gap
        monitor.count_iteration(float((forecast / self._objective).max()))
        return forecast

    def _estimate_objective(self, report: SweepReport) -> None:
        """Near the optimum the objective is a steady multiple of the duals' mass."""
        loss, layout = self._problem.loss, self._rows.layout
        per_mass = 0.6 * loss.margin
        if loss.family == "softplus":
            per_mass += (1 + math.log(layout.n_columns if loss.is_joint else 2)) / loss.gamma
        self._mass = self._mass + layout.by_problem(report.mass_change)
        self._objective = np.maximum(per_mass * self._mass, _TINY)
        if self._monitor.weights is not None:
            self._objective = np.minimum(self._monitor.objective, 3 * self._objective)

    def _check(self) -> Floats:
        monitor = self._monitor
        assert self._weights is not None
        bound = self._drift.bound if self._centres.feature_steps is None else None
        found = monitor.check(self._weights, bound)
        is_bound_loose = (found.row_gap < monitor.target).all() and (
            found.distance_gap > 0.5 * monitor.target
        ).any()
        if bound is not None and is_bound_loose and not monitor.is_done:
            found = monitor.check(self._weights)
        return found.gap

    def _prepare_next(self, forecast: Floats) -> None:
        assert self._weights is not None
        goal = self._monitor.goal(self._objective)
        self._negligible_gaps = self._monitor.negligible_gaps(
            np.maximum(np.minimum(goal, forecast), _LAZY * forecast)
        )
        self._centres.move_intercept(self._weights)
        self._is_edited = self._centres.feature_steps is not None
        if self._is_edited:
            self._holding_gap = self._centres.move_features(self._weights)
