"""The few weights that an L1 penalty leaves in play, as flat arrays."""

from typing import NamedTuple

import numpy as np

from .._types import Array, Floats
from .layout import Layout


class WorkingSet(NamedTuple):
    """Coordinates: column after column, its features rising, and its intercept last if it has one.

    Attributes
    ----------
    starts : int64 array
        Where each column's coordinates start, and where the last end.
    places : int64 array
        Where each lies in a flattened array of weights.
    scales : float64 array
        The multiple of each weight that is penalised: 1, but 0 for a free intercept.
    """

    layout: Layout
    starts: Array
    features: Array
    places: Array
    scales: Floats

    @classmethod
    def choose(
        cls,
        layout: Layout,
        weights: Floats,
        dual_weights: Floats,
        least: Floats,
        quotas: Array,
        intercept_scale: float,
    ) -> WorkingSet:
        """Take every weight that is not zero, and in each column its quota of the others whose
        dual weights are largest and above its `least`.

        An infinite scale leaves the intercepts out.
        """
        has_intercept = bool(np.isfinite(intercept_scale))
        starts, features = layout.kernels.choose_features(
            layout.team, weights, dual_weights, least, quotas, has_intercept
        )
        places = features * layout.width + np.repeat(np.arange(layout.n_columns), np.diff(starts))
        scales = np.ones(len(features))
        if has_intercept:
            scales[starts[1:] - 1] = intercept_scale
        return cls(layout, starts, features, places, scales)

    def of(self, table: Floats) -> Floats:
        return table.take(self.places)

    def put(self, table: Floats, values: Floats) -> None:
        table.put(self.places, values)

    def by_column(self, values: Array, reduction: np.ufunc = np.add) -> Floats:
        """Reduce each column's values; one with none gives zero."""
        if len(self.starts) == 2 and len(values):  # one column, for which this is far quicker
            return reduction.reduce(values, dtype=np.float64, keepdims=True)
        starts, is_filled = self.starts[:-1], np.diff(self.starts) > 0
        reduced = np.zeros(self.layout.n_columns)
        reduced[is_filled] = reduction.reduceat(values, starts[is_filled], dtype=np.float64)
        return reduced

    def by_problem(self, values: Array, reduction: np.ufunc = np.add) -> Floats:
        by_column = self.by_column(values, reduction)
        return reduction.reduce(by_column, keepdims=True) if self.layout.is_joint else by_column

    def spread(self, by_problem: Floats) -> Floats:
        """Give each coordinate its problem's value."""
        return by_problem if len(by_problem) == 1 else np.repeat(by_problem, np.diff(self.starts))
