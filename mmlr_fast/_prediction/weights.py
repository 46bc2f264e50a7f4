"""A model's weights, and the scoring of rows with them."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from .._checks.matrix import refuse_rows
from .._kernels import load_kernels
from .._kernels.interface import Curves, RowScorer
from .._kernels.machine import Team
from .._rows.data import Stored
from .._types import Array, Floats, Matrix

SCORES_PER_BATCH = 1 << 20
FEWEST_COLUMNS_PER_BATCH = 16
WEIGHTS_PER_PIECE = 1 << 18  # a hashed model may have billions, nearly all zero
Operand = Floats | tuple[Array | None, Array, Array, Floats, int, Array, Floats]


class Weights(ABC):
    """A weight for each column and feature, and an intercept for each column."""

    intercept: Floats

    @property
    @abstractmethod
    def coef(self) -> Matrix:
        """As users see them, of shape (columns, features)."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]:
        """That of `coef`."""

    @property
    @abstractmethod
    def stored_values(self) -> Floats: ...

    @abstractmethod
    def of_columns(self, columns: slice | Array) -> Weights: ...

    @abstractmethod
    def of_features(self, features: Array) -> Floats:
        """Give these features, which must rise, as an array of shape (features, columns)."""

    @abstractmethod
    def squared_norms(self) -> Floats:
        """Give each column's."""

    @abstractmethod
    def _operand(self) -> Operand:
        """Give what the kernel reads."""

    @property
    def n_columns(self) -> int:
        return self.shape[0]

    @property
    def n_features(self) -> int:
        return self.shape[-1]

    def with_intercept(self, intercept: Floats) -> Self:
        return dataclasses.replace(self, intercept=intercept)  # type: ignore[type-var]

    def scores(self, stored: Stored, team: Team, rows: Array | None = None) -> Floats:
        """Score all rows, or those listed as int64, giving the shape (rows, columns)."""
        return self._scores(self._operand(), stored, team, rows)

    def row_scorer(self, curves: Curves | None) -> RowScorer | None:
        """Bind the weights once, for single rows; unless that would copy what users may change."""
        operand, intercepts = self._operand(), np.require(self.intercept, np.float64, ("C", "A"))
        is_copied = isinstance(self, DenseWeights) and operand is not self.by_feature
        if is_copied or intercepts is not self.intercept or intercepts.shape != self.shape[:1]:
            return None
        return load_kernels().RowScorer(operand, intercepts, self.n_features, curves)

    def batches_of_scores(
        self, stored: Stored, team: Team, rows: Array | None = None
    ) -> Iterator[Floats]:
        """Score a batch of rows at a time, so that many columns need no (rows, columns) array."""
        n_rows, operand = stored.shape[0] if rows is None else len(rows), self._operand()
        size = max(team.size, SCORES_PER_BATCH // max(self.n_columns, 1))
        if n_rows <= size:
            yield self._scores(operand, stored, team, rows)
            return
        for start in range(0, n_rows, size):
            batch = np.arange(start, min(start + size, n_rows), dtype=np.int64)
            yield self._scores(operand, stored, team, batch if rows is None else rows[batch])

    def scores_by_column(
        self, stored: Stored, team: Team, rows: Array, columns: Array
    ) -> Iterator[tuple[Array, Floats]]:
        """Score all these rows in a batch of the rising columns at a time; yield those too."""
        size = SCORES_PER_BATCH // max(len(rows), 1)
        if size < self.n_columns or len(columns) < self.n_columns:  # their weights are copied
            size = min(size, SCORES_PER_BATCH * self.n_columns // (self.stored_values.size + 1))
        size = max(size, FEWEST_COLUMNS_PER_BATCH)
        for start in range(0, len(columns), size):
            some = columns[start : start + size]
            weights = self if len(some) == self.n_columns else self.of_columns(as_slice(some))
            yield some, weights.scores(stored, team, rows)

    def _scores(self, operand: Operand, stored: Stored, team: Team, rows: Array | None) -> Floats:
        intercepts = np.require(self.intercept, np.float64, ("C", "A"))
        if intercepts.ndim != 1 or self.shape != (len(intercepts), stored.shape[1]):
            raise ValueError(
                f"X has {stored.shape[1]} features, but the model has coef_ of shape "
                f"{self.shape} and intercept_ of shape {intercepts.shape}"
            )
        scores = np.empty((stored.shape[0] if rows is None else len(rows), len(intercepts)))
        if not load_kernels().score(team, stored, operand, intercepts, scores, False, rows):
            refuse_rows(stored, team)
        return scores


def as_slice(numbers: Array) -> slice | Array:
    """Give a slice if the numbers count up, since that copies far faster, or not at all."""
    is_run = len(numbers) > 0 and (np.diff(numbers) == 1).all()
    return slice(numbers[0], numbers[-1] + 1) if is_run else numbers


@dataclass(frozen=True, eq=False)
class DenseWeights(Weights):
    by_feature: Floats  # (features, columns), and fastest in C order
    intercept: Floats

    @classmethod
    def from_table(cls, table: Floats) -> DenseWeights:
        """View the solvers' form, of shape (features + 1, columns) with the intercept last."""
        return cls(table[:-1], table[-1].astype(np.float64))

    @property
    def coef(self) -> Floats:
        return self.by_feature.T

    @property
    def shape(self) -> tuple[int, ...]:
        return self.by_feature.shape[::-1]

    @property
    def stored_values(self) -> Floats:
        return self.by_feature

    def of_columns(self, columns: slice | Array) -> DenseWeights:
        return DenseWeights(self.by_feature[:, columns], self.intercept[columns])

    def of_features(self, features: Array) -> Floats:
        return self.by_feature[features]

    def squared_norms(self) -> Floats:
        norms = np.zeros(self.n_columns)
        for _, rows in self.pieces():  # so that a float32 sum is short
            rows = rows if rows.dtype == np.float32 else rows.astype(float, copy=False)
            norms += np.einsum("jk,jk->k", rows, rows)
        return norms

    def pieces(self) -> Iterator[tuple[int, Floats]]:
        """Yield views of a few features at a time, after the first one's number; at least one."""
        size = max(1, WEIGHTS_PER_PIECE // max(self.n_columns, 1))
        for start in range(0, max(self.n_features, 1), size):
            yield start, self.by_feature[start : start + size]

    def _operand(self) -> Floats:
        return np.require(self.by_feature, np.float64, ("C", "A"))
