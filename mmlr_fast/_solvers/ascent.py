"""The state of dual coordinate ascent between passes, and the settings of each pass."""

import math

import numpy as np

from .._rows.interface import SweepPlan, SweepReport
from .._types import Array, Floats
from .centres import HeldFeatures, HeldIntercept
from .drift import Drift
from .monitor import Monitor
from .problem import TINY, Problem

_GUARD = 0.7  # times the mean movement of a score by its own row's step
_STUBBORN = 1.7  # times the last pass's mean squared movement
_REPLAY_SHARE = 0.5
_LEAST_REST = 8
_LAGGING_SHARE = 0.3  # of the rows' gap
_NEVER = 1e30
_SEED_SPACING = 0x9E3779B97F4A7C15


class Ascent:
    """Sweeps from the rows' duals, with `centres` for whatever is held, or else from zero.

    Attributes
    ----------
    forecast, holding_gap, objective : by problem
        Estimates: of the gap now, of the part of it that holding costs, and of the objective.
    mass : by problem
        The sum of cost * dual.
    """

    def __init__(
        self,
        problem: Problem,
        monitor: Monitor,
        centres: Floats | None,
        feature_steps: Floats | None = None,
    ) -> None:
        self._problem, self._rows, self._monitor = problem, problem.rows, monitor
        layout = self._layout = problem.rows.layout
        self.is_narrow = layout.is_narrow
        self._features: HeldFeatures | None = None
        squared_norm = problem.mean_squared_norm
        if centres is not None and feature_steps is not None:
            self._features = HeldFeatures(problem, feature_steps, centres)
            squared_norm = self._features.squared_norm
        self._intercept = HeldIntercept(
            problem, squared_norm, None if centres is None else centres[-1]
        )
        self._squared_norm, self._n_sweeps = squared_norm + TINY, 0
        self._weights: Floats | None = None
        self.mass: Floats = np.zeros(1)
        self._drift = Drift(self._rows)
        if centres is not None:
            weights, report = self._rows.rebuild()
            self._drift.add_rebuild(report)
            self._absorb(weights, report)
            if self._features is not None:
                self._features.hold(self.weights)
        self._negligible_gaps: Floats = np.zeros(layout.width)
        self._stubborn_squares: Floats = np.full(layout.width, _NEVER)
        self._guard = math.inf
        self._row_gap: Floats | None = None
        self._n_rises = 0
        self._is_intercept_lagging: Array = np.zeros(1, np.bool_)
        self.holding_gap: Floats = np.zeros(1)

    @property
    def weights(self) -> Floats:
        assert self._weights is not None
        return self._weights

    def distance_bound(self, allowance: Floats) -> Floats | None:
        """Bound each column's distance from the duals' weights, if that costs this little gap."""
        bound = self._drift.bound
        if bound is None or self._features is not None:
            return None
        repair = np.abs(self._intercept.imbalance) * self._squared_norm**0.5
        repair *= 2 if self._layout.is_joint else 1  # what one class gives up, others take
        cost = 0.5 * self._layout.by_problem((bound + repair) ** 2)
        return bound if (cost < allowance).all() else None

    def sweep(self, seed: int) -> float:
        """Make a pass, and return its work as a part of a full one."""
        if self._row_gap is not None:
            self._move_centres()
        plan = SweepPlan(
            seed=(seed * _SEED_SPACING + self._monitor.n_iter) % 2**64,
            intercept=self._intercept.value,
            intercept_steps=self._intercept.steps,
            feature_steps=None if self._features is None else self._features.steps,
            negligible_gaps=self._negligible_gaps,
            stubborn_squares=self._stubborn_squares,
            replay_share=_REPLAY_SHARE,
            guard=self._guard,
            typical_norm=self._squared_norm,
            longest_rest=_LEAST_REST + self._n_sweeps // 4,
            is_cautious=self._n_rises >= 2,
            is_edited=self._features is not None,
        )
        weights, report = self._rows.sweep(self._weights, plan)
        self._n_sweeps += 1
        self._drift.add(report)
        self._absorb(weights, report)
        share = report.work / self._rows.summary.work
        self._learn_from(report, share)
        self._monitor.count_iteration(float((self.forecast / self.objective).max()))
        return share

    def _absorb(self, weights: Floats, report: SweepReport) -> None:
        self._weights = weights
        self._intercept.pull += report.pull_change
        self.mass = self.mass + self._layout.by_problem(report.mass_change)

    def _move_centres(self) -> None:
        self._intercept.move(self.mass, self._is_intercept_lagging)
        if self._features is not None:
            self.holding_gap = self._features.move(self.weights)
        aim = np.minimum(self._monitor.goal(self.objective), self.forecast)
        self._negligible_gaps = self._monitor.negligible_gaps(aim)

    def _learn_from(self, report: SweepReport, share: float) -> None:
        layout, summary = self._layout, self._rows.summary
        self.objective = np.maximum(self._objective_per_mass() * self.mass, TINY)
        if self._monitor.weights is not None:
            self.objective = np.minimum(self._monitor.objective, 3 * self.objective)

        # Rows were met at their stalest, so the gap now is about one pass's progress lower;
        # a little less than that with many columns.
        gap = np.maximum(layout.by_problem(report.gap), TINY)
        rates = gap / (gap if self._row_gap is None else self._row_gap)
        self._row_gap = gap
        self._n_rises += bool(rates.min() > 1)
        rates = np.minimum(np.maximum(rates, 0.1), 1) ** (1 if layout.n_columns == 1 else 0.75)
        imbalance = layout.by_problem(np.abs(self._intercept.imbalance))
        repair_gap = self._repair_cost() * imbalance
        gap_that_matters = np.maximum(gap, _LAGGING_SHARE * self._monitor.goal(self.objective))
        self._is_intercept_lagging = repair_gap > _LAGGING_SHARE * gap_that_matters
        self.forecast = gap * rates + self.holding_gap + repair_gap

        self._guard = _GUARD * float(report.movement.sum() / max(report.n_moved.sum(), 1)) + 1e-12
        mean_square = layout.by_problem(report.squared_movement) / max(share * summary.n_rows, 1)
        n_chances = len(mean_square)  # any one problem can make a row stubborn
        stubborn = _STUBBORN * n_chances * mean_square
        self._stubborn_squares = layout.by_column(stubborn + 1 / _NEVER)

    def _repair_cost(self) -> float:
        """About what balancing the duals adds to the gap, for each unit of imbalance, on text."""
        loss = self._problem.loss
        return 0.03 if loss.family == "squared_hinge" else 0.03 + 0.15 * loss.margin

    def _objective_per_mass(self) -> float:
        """Near the optimum the objective is a steady multiple of the duals' mass.

        It is exactly 1/2 for the squared hinge; the others are right to a fifth on text.
        """
        loss, layout = self._problem.loss, self._layout
        if loss.family != "softplus":
            return 0.6 if loss.family == "hinge" else 0.5
        n_classes = layout.n_columns if loss.is_joint else 2
        return 0.5 * loss.margin + (1.3 + 0.45 * math.log(n_classes)) / loss.gamma
