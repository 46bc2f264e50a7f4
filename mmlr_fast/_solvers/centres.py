"""The proximal loop around coordinate ascent.

Features that many rows share make plain passes slow: the intercept always, and large or
frequent columns on raw counts. Such a feature is held near a centre,

    weight = step * (the duals' weight) + (1 - step) * centre,

which makes it small to each row's step. Between passes the centre moves to the weight, so the
optimum does not change. For a free intercept this is the augmented Lagrangian method.
"""

import numpy as np

from .._types import Array, Floats
from .problem import ABSENT, Problem

_INTERCEPT_SHARE = 0.01  # of a row's squared norm; more would slow every other feature
_INTERCEPT_SPEED = 4.0  # how far the rows' curvature must outweigh the hold on the intercept
# The part of an imbalance that outlasts a pass, and the factor that this puts on the step.
_BOOST_BY_RATE = ((0.2, 0.45, 0.8), (0.7, 2.0, 4.0))
_TINY = 1e-300
_MOST_BOOST = 1e4


class HeldIntercept:
    """The intercept's step and centre, by column."""

    def __init__(self, problem: Problem, squared_norm: float, centre: Floats | None) -> None:
        self._problem, self._layout = problem, problem.rows.layout
        self._squared_norm = squared_norm
        self._centre = np.zeros(self._layout.width)
        self._imbalance: Floats = np.zeros(self._layout.width)
        self._boost: Floats = np.ones(1)
        self.is_absent = problem.intercept_penalty == ABSENT
        self.steps: Floats = np.zeros(self._layout.width)
        if not self.is_absent:
            self._most_mass = problem.C * problem.rows.summary.total_cost / 2
            self.steps = self._steps_for(np.full(1, self._most_mass))
            if centre is not None:
                self._centre[: self._layout.n_columns] = centre[: self._layout.n_columns]

    def held(self, pull: Floats) -> Floats:
        """Return the intercept that belongs to the centre and to this pull of the duals."""
        if self.is_absent:
            return self._centre
        return self._centre + self.steps * (pull - self._problem.intercept_penalty * self._centre)

    def move(self, weights: Floats, mass: Floats, is_lagging: Array) -> None:
        """Move the centre to the intercept, and suit the step to the duals' mass.

        `is_lagging` says, by problem, whether the imbalance is a fair part of the gap.
        """
        if self.is_absent:
            return
        intercept = weights[-1].astype(np.float64)
        imbalance = self.imbalance(weights)
        pull = imbalance + self._problem.intercept_penalty * intercept
        # An imbalance that persists shows a flatter loss than the mass suggests. Otherwise the
        # step shrinks, since a large one slows the features.
        layout = self._layout
        before = layout.by_problem(self._imbalance**2) + _TINY
        rate = layout.by_problem(imbalance * self._imbalance) / before
        boost = self._boost * np.interp(rate * is_lagging, *_BOOST_BY_RATE)
        self._boost = np.minimum(boost, _MOST_BOOST)
        self._centre, self._imbalance = intercept, imbalance
        self.steps = np.minimum(self._steps_for(mass), 4 * self.steps)
        weights[-1] = self.held(pull)

    def imbalance(self, weights: Floats) -> Floats:
        """Return, by column, the duals' pull on the intercept that nothing but the hold resists."""
        if self.is_absent:
            return self._imbalance
        distance: Floats = weights[-1] - self._centre
        return distance * (1 / self.steps - self._problem.intercept_penalty)

    def _steps_for(self, mass: Floats) -> Floats:
        problem, layout = self._problem, self._layout
        if layout.is_joint:  # each unit of mass lies between two classes
            mass = mass * (2 / layout.n_columns)
        least = _INTERCEPT_SPEED / (problem.sharpness * np.maximum(mass, 1e-9 * self._most_mass))
        free = _INTERCEPT_SHARE * self._squared_norm
        usual = np.maximum(free, least)
        self._boost = np.maximum(self._boost, np.maximum(free / usual, 1 / _MOST_BOOST))
        steps = self._boost * usual
        return layout.by_column(1 / np.maximum(1 / steps, problem.intercept_penalty))


class HeldFeatures:
    """Every feature's step and centre."""

    def __init__(self, problem: Problem, steps: Floats, centres: Floats) -> None:
        rows = problem.rows
        self._layout, self.steps, self._centres = rows.layout, steps, rows.layout.copy_of(centres)
        self.squared_norm = rows.scale_features(steps) / rows.summary.total_cost

    def hold(self, dual_weights: Floats) -> None:
        """Turn the duals' weights into those that belong to the centres too."""
        features, centres = dual_weights[:-1], self._centres[:-1]
        features -= centres
        features *= self.steps[:, None]
        features += centres

    def move(self, weights: Floats) -> Floats:
        """Move the centres, and return the part of each problem's gap that holding had cost."""
        layout = self._layout
        moved = layout.kernels.recentre(layout.team, weights, self._centres, self.steps)
        return 0.5 * layout.by_problem(moved)
