"""The state of dual coordinate ascent between passes, and the settings of each pass."""

import math

import numpy as np

from ..._rows.interface import DualRows, SweepPlan, SweepReport
from ..._types import Array, Floats
from ..monitor import Monitor
from ..problem import TINY, Problem
from .drift import Drift
from .proximal import ProximalFeatures, ProximalIntercept

_SEED_SPACING = 0x9E3779B97F4A7C15
_NEVER = 1e30
_FEWEST_INDEPENDENT_ROWS = 12  # in a batch
_SWEEPS_BEFORE_CREEPING = 3

# Shrinking.
_REACH = 0.45  # times the mean movement of a score by its own row's step
_LEAST_REACH = 1e-12
_LEAST_SHRINK = 8  # passes that a row may be skipped for,
_SWEEPS_PER_LONGER_SHRINK = 4  # and one more after each so many

# The replay.
_UNSETTLED = 1.4  # times the last pass's mean squared movement
_REPLAY_SHARE = 0.5

# The estimates.
_RISES_BEFORE_CAUTION = 2  # passes in which every problem's gap grew
_MOST_OBJECTIVE_ERROR = 3  # the factor by which the estimate from the mass may fall short
_FASTEST_RATE = 0.1  # the factor on the gap that one pass is believed to achieve
_RATE_POWER_OF_MANY_COLUMNS = 0.75  # they achieve a little less than the last pass did
_LAGGING_SHARE = 0.3  # of the rows' gap


class Ascent:
    """Sweeps from the rows' duals, with `centres` for the proximal terms, or else from zero.

    Attributes
    ----------
    forecast, proximal_gap, objective : by problem
        Estimates: of the gap now, of the part of it that those terms cost, and of the objective.
    mass : by problem
        The sum of cost * dual.
    """

    def __init__(
        self,
        problem: Problem[DualRows],
        monitor: Monitor,
        centres: Floats | None,
        feature_scales: Floats | None = None,
    ) -> None:
        self._problem, self._rows, self._monitor = problem, problem.rows, monitor
        layout = self._layout = problem.rows.layout
        self.is_float32 = layout.is_float32
        self._features: ProximalFeatures | None = None
        squared_norm = problem.mean_squared_norm
        if centres is not None and feature_scales is not None:
            self._features = ProximalFeatures(problem, feature_scales, centres)
            squared_norm = self._features.squared_norm
        self._intercept = ProximalIntercept(
            problem, squared_norm, None if centres is None else centres[-1]
        )
        self._squared_norm, self._n_sweeps = squared_norm + TINY, 0
        self._weights: Floats | None = None
        self.mass: Floats = np.zeros(1)
        self._drift = Drift(self._rows)
        if centres is not None:
            weights, report = self._rows.rebuild()
            self._drift.add(report)
            self._absorb(weights, report)
            if self._features is not None:
                self._features.apply(self.weights)
        self._negligible_gaps: Floats = np.zeros(layout.width)
        self._unsettled_squares: Floats = np.full(layout.width, _NEVER)
        self._reach = math.inf
        self._row_gap: Floats | None = None
        self.forecast: Floats
        self._n_rises, self._last_share = 0, 1.0
        self.has_correlated_rows = False
        self._is_intercept_lagging: Array = np.zeros(1, np.bool_)
        self.proximal_gap: Floats = np.zeros(1)

    @property
    def weights(self) -> Floats:
        assert self._weights is not None
        return self._weights

    @property
    def is_hard(self) -> bool:
        return self._problem.is_hard or self._features is not None

    @property
    def _is_creeping(self) -> bool:
        """Once a corner's rows have found their sides, those on it move slowly and steadily."""
        return self._problem.loss.has_corner and self._n_sweeps >= _SWEEPS_BEFORE_CREEPING

    @property
    def most_drift_gap(self) -> Floats:
        """Bound, by problem, what the drift alone adds to the gap."""
        bound = self._drift.bound
        if bound is None or self._features is not None:
            return np.full(1, np.inf)
        return 0.5 * self._layout.by_problem(bound**2)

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
        is_cautious = self._n_rises >= _RISES_BEFORE_CAUTION
        plan = SweepPlan(
            seed=(seed * _SEED_SPACING + self._monitor.n_iter) % 2**64,
            intercept=self._intercept.value,
            intercept_scales=self._intercept.scales,
            feature_scales=None if self._features is None else self._features.scales,
            negligible_gaps=self._negligible_gaps,
            unsettled_squares=self._unsettled_squares,
            replay_share=_REPLAY_SHARE,
            reach=self._reach,
            typical_norm=self._squared_norm,
            longest_shrink=_LEAST_SHRINK + self._n_sweeps // _SWEEPS_PER_LONGER_SHRINK,
            is_cautious=is_cautious,
            most_replicas=self._most_replicas(),
            oversteps=self._is_creeping and not is_cautious,
        )
        weights, report = self._rows.sweep(self._weights, plan)
        self._n_sweeps += 1
        self._drift.add(report)
        self._absorb(weights, report)
        share = report.work / self._rows.summary.work
        self._learn_from(report, share)
        self._monitor.count_iteration(float((self.forecast / self.objective).max()))
        return share

    def _most_replicas(self) -> int | None:
        """Replicas cost passes where rows interact strongly, and their noise spoils the centres."""
        is_first = self._n_sweeps == 0  # which finds out whether they do
        may_be_correlated = self.has_correlated_rows or (self.is_hard and is_first)
        if self._features is None and may_be_correlated:
            return 1
        is_unsteady = self._features is not None and self._n_rises >= _RISES_BEFORE_CAUTION
        if is_unsteady and not self._rows.summary.is_dense:  # as repeated rows make it
            return 1
        return 2 if self.is_hard or is_first or self._is_creeping else None

    def _absorb(self, weights: Floats, report: SweepReport) -> None:
        self._weights = weights
        self._intercept.signed_mass += report.signed_mass_change
        self.mass = self.mass + self._layout.by_problem(report.mass_change)

    def _move_centres(self) -> None:
        self._intercept.move(self.mass, self._is_intercept_lagging)
        if self._features is not None:
            self.proximal_gap = self._features.move(self.weights)
        aim = np.minimum(self._monitor.goal(self.objective), self.forecast)
        self._negligible_gaps = self._monitor.negligible_gaps(aim)

    def _learn_from(self, report: SweepReport, share: float) -> None:
        layout, summary = self._layout, self._rows.summary
        loss = self._problem.loss
        self.has_correlated_rows = report.batch_rows < _FEWEST_INDEPENDENT_ROWS
        per_mass = loss.objective_per_mass(layout.n_columns if loss.is_joint else 2)
        self.objective = np.maximum(per_mass * self.mass, TINY)
        if self._monitor.weights is not None:
            self.objective = np.minimum(
                self._monitor.objective, _MOST_OBJECTIVE_ERROR * self.objective
            )

        # Rows were met at their stalest, so the gap now is about one pass's progress lower.
        gap = np.maximum(layout.by_problem(report.gap), TINY)
        rates = gap / (gap if self._row_gap is None else self._row_gap)
        self._row_gap = gap
        self._n_rises += bool(rates.min() > 1 and share < 2 * self._last_share)
        self._last_share = share
        power = 1 if layout.n_columns == 1 else _RATE_POWER_OF_MANY_COLUMNS
        rates = np.minimum(np.maximum(rates, _FASTEST_RATE), 1) ** power
        imbalance = layout.by_problem(np.abs(self._intercept.imbalance))
        repair_gap = loss.repair_cost * imbalance
        gap_that_matters = np.maximum(gap, _LAGGING_SHARE * self._monitor.goal(self.objective))
        self._is_intercept_lagging = repair_gap > _LAGGING_SHARE * gap_that_matters
        self.forecast = gap * rates + self.proximal_gap + repair_gap

        mean_movement = float(report.movement.sum() / np.maximum(report.n_moved.sum(), 1))
        self._reach = _REACH * mean_movement + _LEAST_REACH
        mean_square = layout.by_problem(report.squared_movement) / max(share * summary.n_rows, 1)
        n_chances = len(mean_square)  # any one problem can make a row unsettled
        unsettled = _UNSETTLED * n_chances * mean_square
        self._unsettled_squares = layout.by_column(unsettled + 1 / _NEVER)
