"""The proximal loop around coordinate ascent.

Features that many rows share make plain passes slow: the intercept always, and large or
frequent features on raw counts. Such a weight w gets the term ½ (1 / scale − 1) (w − centre)², so

    w = scale · (its dual weight) + (1 − scale) · centre,

which makes the feature small to each row's step. Between passes the centre moves to the weight, so
the optimum does not change. For a free intercept this is the augmented Lagrangian method,
and is in ``intercept.pxi``.
"""

from ..._rows.interface import DualRows
from ..._types import Floats
from ..problem import Problem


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
