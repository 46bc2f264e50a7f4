"""The state of dual coordinate ascent between passes, and the settings of each pass."""

import numpy as np

from ..._rows.interface import DualRows, SweepPlan, SweepReport
from ..._types import Floats
from ..monitor import Monitor
from ..problem import TINY, Problem
from .by_column import Drift, Forecast, ProximalIntercept
from .proximal import ProximalFeatures

_SEED_SPACING = 0x9E3779B97F4A7C15
_FEWEST_INDEPENDENT_ROWS = 12  # in a batch
_SWEEPS_BEFORE_CREEPING = 3
_LEAST_SHRINK = 8  # passes that a row may be skipped for,
_SWEEPS_PER_LONGER_SHRINK = 4  # and one more after each so many
_REPLAY_SHARE = 0.5
_RISES_BEFORE_CAUTION = 2  # passes in which every problem's gap grew


class Ascent:
    """Sweeps from the rows' duals, with `centres` for the proximal terms, or else from zero."""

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
        self._drift, self.forecast = Drift(self._rows), Forecast(problem, monitor)
        if centres is not None:
            self._absorb(*self._rows.rebuild())
            if self._features is not None:
                self._features.apply(self.weights)
        self._negligible_gaps: Floats = np.zeros(layout.width)
        self.has_correlated_rows = False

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
        repair = np.abs(self._intercept.imbalances) * self._squared_norm**0.5
        repair *= 2 if self._layout.is_joint else 1  # what one class gives up, others take
        cost = 0.5 * self._layout.by_problem((bound + repair) ** 2)
        return bound if (cost < allowance).all() else None

    def sweep(self, seed: int) -> float:
        """Make a pass, and return its work as a part of a full one."""
        if self._n_sweeps:
            self._move_centres()
        forecast, (intercept, intercept_scales) = self.forecast, self._intercept.value_and_scales()
        is_cautious = forecast.n_rises >= _RISES_BEFORE_CAUTION
        plan = SweepPlan(
            seed=(seed * _SEED_SPACING + self._monitor.n_iter) % 2**64,
            intercept=intercept,
            intercept_scales=intercept_scales,
            feature_scales=None if self._features is None else self._features.scales,
            negligible_gaps=self._negligible_gaps,
            unsettled_squares=forecast.unsettled_squares,
            replay_share=_REPLAY_SHARE,
            reach=forecast.reach,
            typical_norm=self._squared_norm,
            longest_shrink=_LEAST_SHRINK + self._n_sweeps // _SWEEPS_PER_LONGER_SHRINK,
            is_cautious=is_cautious,
            most_replicas=self._most_replicas(),
        )
        weights, report = self._rows.sweep(self._weights, plan)
        self._n_sweeps += 1
        self._absorb(weights, report)
        self.has_correlated_rows = report.batch_rows < _FEWEST_INDEPENDENT_ROWS
        share = report.work / self._rows.summary.work
        forecast.learn_from(report, share, self._intercept)
        self._monitor.count_iteration(forecast.relative_gap)
        return share

    def _most_replicas(self) -> int | None:
        """Replicas cost passes where rows interact strongly, and their noise spoils the centres."""
        is_first = self._n_sweeps == 0  # which finds out whether they do
        may_be_correlated = self.has_correlated_rows or (self.is_hard and is_first)
        if self._features is None and may_be_correlated:
            return 1
        is_unsteady = self._features is not None and self.forecast.n_rises >= _RISES_BEFORE_CAUTION
        if is_unsteady and not self._rows.summary.is_dense:  # as repeated rows make it
            return 1
        return 2 if self.is_hard or is_first or self._is_creeping else None

    def _absorb(self, weights: Floats, report: SweepReport) -> None:
        self._weights = weights
        self._drift.add(report)
        self._intercept.add(report)
        self.forecast.add(report)

    def _move_centres(self) -> None:
        forecast = self.forecast
        self._intercept.move(forecast)
        if self._features is not None:
            forecast.proximal_gap[:] = self._features.move(self.weights)
        aim = np.minimum(self._monitor.goal(forecast.objective), forecast.gap)
        self._negligible_gaps = self._monitor.negligible_gaps(aim)
