"""The proximal loop around coordinate ascent.

Features that many rows share make plain passes slow: the intercept always, and large or
frequent columns on raw counts. Such a feature is held near a centre,

    weight = step * (the duals' weight) + (1 - step) * centre,

which makes it small to each row's step. Between passes the centre moves to the weight, so the
optimum does not change. For a free intercept this is the augmented Lagrangian method.
"""

import numpy as np

from .._types import Floats
from .problem import ABSENT, Problem

_INTERCEPT_SHARE = 0.01  # of a row's squared norm; more would slow every other feature
_INTERCEPT_SPEED = 7.5  # e-foldings of the intercept's error in a pass, at least


class Centres:
    """Holds the intercept and, with a positive `hold`, every feature.

    A feature's step is 1 / (1 + hold * its column's sum of squares).
    """

    def __init__(self, problem: Problem, weights: Floats | None, hold: float) -> None:
        rows, layout = problem.rows, problem.rows.layout
        self._layout, self.hold = layout, hold
        self.feature_steps: Floats | None = None
        self.squared_norm = problem.mean_squared_norm
        if hold > 0:
            self.feature_steps = 1 / (1 + hold * rows.column_squares())
            self.squared_norm = rows.scale_features(self.feature_steps) / rows.summary.total_cost
            self._features = layout.zeros() if weights is None else layout.copy_of(weights)
        self._intercept = np.zeros(layout.width)
        self.intercept_step = self._intercept_hold = 0.0
        if problem.intercept_penalty != ABSENT:
            least = _INTERCEPT_SPEED / (problem.sharpness * problem.C * rows.summary.total_cost)
            step = max(_INTERCEPT_SHARE * self.squared_norm, least)
            self.intercept_step = 1 / max(1 / step, problem.intercept_penalty)
            self._intercept_hold = 1 - self.intercept_step * problem.intercept_penalty
            if weights is not None:
                self._intercept[: layout.n_columns] = weights[-1, : layout.n_columns]

    def held(self, dual_weights: Floats) -> Floats:
        """Return the weights that belong to these centres and the duals."""
        weights = self._layout.copy_of(dual_weights)
        weights[-1] = self.intercept_step * weights[-1] + self._intercept_hold * self._intercept
        if self.feature_steps is not None:
            features, centres = weights[:-1], self._features[:-1]
            features -= centres
            features *= self.feature_steps[:, None]
            features += centres
        return weights

    def move_intercept(self, weights: Floats) -> None:
        intercept = weights[-1].astype(np.float64)
        weights[-1] += self._intercept_hold * (intercept - self._intercept)
        self._intercept = intercept

    def move_features(self, weights: Floats) -> Floats:
        """Move the centres, and return the part of each problem's gap that holding had cost."""
        assert self.feature_steps is not None
        layout = self._layout
        moved = layout.kernels.recentre(layout.team, weights, self._features, self.feature_steps)
        return 0.5 * layout.by_problem(moved)
