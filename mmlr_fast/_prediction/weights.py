"""A model's weights, and the scoring of rows with them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._checks.matrix import refuse_rows
from .._kernels import load_kernels
from .._kernels.machine import Team
from .._rows.data import Stored
from .._types import Array, Floats

_SCORES_PER_BATCH = 1 << 20


class Weights(NamedTuple):
    coef: Floats  # (columns, features), and fastest with the columns adjacent in memory
    intercept: Floats

    @classmethod
    def from_table(cls, table: Floats) -> "Weights":
        """View the solvers' form, of shape (features + 1, columns) with the intercept last."""
        return cls(table[:-1].T, table[-1].copy())

    def table(self) -> Floats:
        return np.vstack([self.coef.T, self.intercept])

    @property
    def n_columns(self) -> int:
        return len(self.coef)

    @property
    def n_features(self) -> int:
        return int(self.coef.shape[1])

    def scores(self, stored: Stored, team: Team, rows: Array | None = None) -> Floats:
        """Score all rows, or those listed as int64, giving the shape (rows, columns)."""
        weights = np.require(self.coef.T, np.float64, ("C", "A"))
        intercepts = np.require(self.intercept, np.float64, ("C", "A"))
        if intercepts.ndim != 1 or weights.shape != (stored.shape[1], len(intercepts)):
            raise ValueError(
                f"X has {stored.shape[1]} features, but the model has coef_ of shape "
                f"{self.coef.shape} and intercept_ of shape {intercepts.shape}"
            )
        scores = np.empty((stored.shape[0] if rows is None else len(rows), len(intercepts)))
        if not load_kernels().score(team, stored, weights, intercepts, scores, False, rows):
            refuse_rows(stored, team)
        return scores

    def batches_of_scores(self, stored: Stored, team: Team) -> Iterator[Floats]:
        """Score a batch of rows at a time, so that many classes need no (rows, classes) array."""
        n_rows, size = stored.shape[0], max(1, _SCORES_PER_BATCH // self.n_columns)
        if n_rows <= size:
            yield self.scores(stored, team)
            return
        for start in range(0, n_rows, size):
            yield self.scores(
                stored, team, np.arange(start, min(start + size, n_rows), dtype=np.int64)
            )
