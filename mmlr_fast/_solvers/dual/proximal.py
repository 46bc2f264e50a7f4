"""The proximal loop around coordinate ascent.

Features that many rows share make plain passes slow: the intercept always, and large or
frequent features on raw counts. Such a weight w gets the term ½ (1 / scale − 1) (w − centre)², so

    w = scale · (its dual weight) + (1 − scale) · centre,

which makes the feature small to each row's step. Between passes the centre moves to the weight, so
the optimum does not change. For a free intercept this is the augmented Lagrangian method.
"""

import numpy as np

from ..._rows.interface import DualRows
from ..._types import Array, Floats
from ..problem import ABSENT, TINY, Problem

_INTERCEPT_SHARE = 0.01  # of a row's squared norm; more would slow every other feature
_INTERCEPT_SPEED = 4.0  # how far the rows' curvature must outweigh the intercept's proximal term
# A rare label's few rows can mimic its intercept with their features, which slows it. So it gets
# up to this share, at this many times that speed; but only if all columns are rare, since batches
# are sized by the heaviest and would be too large for it.
_RARE_SHARE, _RARE_HASTE = 0.15, 8.0
# The part of an imbalance that outlasts a pass, and the factor that this puts on the scale.
_BOOST_BY_RATE = ((0.1, 0.3, 0.6), (0.8, 2.0, 4.0))
_MOST_BOOST = 1e4


class ProximalIntercept:
    """The intercept's scale and centre, and the duals' signed mass, by column.

    That mass is kept here, in float64, since the swept intercept is rounded after each pass.
    """

    def __init__(
        self, problem: Problem[DualRows], squared_norm: float, centre: Floats | None
    ) -> None:
        self._problem, self._layout = problem, problem.rows.layout
        self._squared_norm = squared_norm
        # Where the loss's own curvature limits a row's step, a larger share costs nothing.
        self._share = _INTERCEPT_SHARE * (1 + 0.5 / max(problem.conditioning, 0.05))
        self._centre: Floats = np.zeros(self._layout.width)
        self._last_imbalance: Floats = np.zeros(self._layout.width)
        self._boost: Floats = np.ones(1)
        self.signed_mass: Floats = np.zeros(self._layout.width)
        self.is_absent = problem.intercept_penalty == ABSENT
        self.scales: Floats = np.zeros(self._layout.width)
        if not self.is_absent:
            summary, n_columns = problem.rows.summary, self._layout.n_columns
            self._most_mass = problem.C * summary.total_cost / 2
            mass = self._most_mass
            if not self._layout.is_joint:  # the rarer side's duals, and as much to balance them
                rarer = np.minimum(summary.own_costs, summary.other_costs)
                mass = min(mass, 2 * problem.C * float(rarer.max()))
            self.scales = self._scales_for(np.full(1, mass))
            if centre is None:
                centre = problem.featureless_intercept()
            self._centre[:n_columns] = centre[:n_columns]

    @property
    def value(self) -> Floats:
        """The intercept that belongs to the centre and the signed mass."""
        if self.is_absent:
            return self._centre
        resistance = self._problem.intercept_penalty * self._centre
        return self._centre + self.scales * (self.signed_mass - resistance)

    @property
    def imbalance(self) -> Floats:
        """The part of the signed mass that nothing but the proximal term resists."""
        if self.is_absent:
            return np.zeros_like(self.signed_mass)
        return self.signed_mass - self._problem.intercept_penalty * self.value

    def move(self, mass: Floats, is_lagging: Array) -> None:
        """Move the centre to the intercept, and suit the scale to the duals' mass.

        `is_lagging` says, by problem, whether the imbalance is a fair part of the gap.
        """
        if self.is_absent:
            return
        # An imbalance that persists shows a flatter loss than the mass suggests. Otherwise the
        # scale falls, since a large one slows the features.
        layout, imbalance = self._layout, self.imbalance
        before = layout.by_problem(self._last_imbalance**2) + TINY
        rate = layout.by_problem(imbalance * self._last_imbalance) / before
        boost = self._boost * np.interp(rate * is_lagging, *_BOOST_BY_RATE)
        self._boost = np.minimum(boost, _MOST_BOOST)
        self._centre, self._last_imbalance = self.value, imbalance
        self.scales = np.minimum(self._scales_for(mass), 4 * self.scales)

    def _scales_for(self, mass: Floats) -> Floats:
        problem, layout = self._problem, self._layout
        if layout.is_joint:  # each unit of mass lies between two classes
            mass = mass * (2 / layout.n_columns)
        least = _INTERCEPT_SPEED / (
            problem.loss.typical_curvature * np.maximum(mass, 1e-9 * self._most_mass)
        )
        free = self._share * self._squared_norm
        if not layout.is_joint:
            free = max(
                free, min(_RARE_SHARE * self._squared_norm, _RARE_HASTE * float(least.min()))
            )
        usual = np.maximum(free, least)
        self._boost = np.maximum(self._boost, np.maximum(free / usual, 1 / _MOST_BOOST))
        scales = self._boost * usual
        return layout.by_column(1 / np.maximum(1 / scales, problem.intercept_penalty))


class ProximalFeatures:
    """Every feature's scale and centre."""

    def __init__(self, problem: Problem[DualRows], scales: Floats, centres: Floats) -> None:
        rows = problem.rows
        self._layout, self.scales, self._centres = rows.layout, scales, rows.layout.copy_of(centres)
        self.squared_norm = rows.scale_features(scales) / rows.summary.total_cost

    def apply(self, dual_weights: Floats) -> None:
        """Turn the duals' weights into those that belong to the centres too."""
        features, centres = dual_weights[:-1], self._centres[:-1]
        features -= centres
        features *= self.scales[:, None]
        features += centres

    def move(self, weights: Floats) -> Floats:
        """Move the centres, and return the part of each problem's gap that the term had cost."""
        layout = self._layout
        moved = layout.kernels.recentre(layout.team, weights, self._centres, self.scales)
        return 0.5 * layout.by_problem(moved)
