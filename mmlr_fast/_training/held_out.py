"""A fold's model, with the rows that it did not see."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._checks.targets import Targets
from .._kernels.machine import Team
from .._prediction.accuracy import are_right
from .._prediction.fitted import Fitted
from .._prediction.weights import DenseWeights
from .._rows.data import Csr, Stored
from .._types import Array, Floats


class HeldOut(NamedTuple):
    """`stored` has all rows of the training set, unless it `is_compact` and has only these."""

    rows: Array
    fitted: Fitted
    stored: Stored
    team: Team
    is_compact: bool = False

    @property
    def places(self) -> Array:
        """Of these rows in `stored`."""
        return np.arange(len(self.rows)) if self.is_compact else self.rows

    def batches_of_scores(self) -> Iterator[tuple[Array, Floats]]:
        """Yield some rows at a time, with their scores."""
        start = 0
        for scores in self.fitted.weights.batches_of_scores(self.stored, self.team, self.places):
            yield self.rows[start : start + len(scores)], scores
            start += len(scores)

    def answers(self) -> Targets:
        rule = self.fitted.rule
        return Targets.stacked([rule.answers(scores) for _, scores in self.batches_of_scores()])

    def are_right(self, targets: Targets) -> Array:
        return are_right(self.answers(), targets.of_rows(self.rows))

    def have_right_first_label(self, targets: Targets) -> Array:
        top_k = self.fitted.rule.top_k
        best = [top_k(scores, 1, self.team)[0][:, 0] for _, scores in self.batches_of_scores()]
        return targets.of_rows(self.rows).has(np.arange(len(self.rows)), np.concatenate(best))

    def to_keep(self) -> HeldOut:
        """Give the same scores from as little memory as can be.

        If they are smaller than the weights, they become the weights of a feature for each row.
        """
        weights, n_rows = self.fitted.weights, len(self.rows)
        if weights.stored_values.size < n_rows * weights.n_columns:
            return self
        scores = weights.scores(self.stored, self.team, self.rows)
        fitted = self.fitted._replace(weights=DenseWeights(scores, np.zeros(weights.n_columns)))
        numbers = np.arange(n_rows + 1)
        identity = Csr(np.ones(n_rows), numbers[:-1], numbers, (n_rows, n_rows))
        return HeldOut(self.rows, fitted, identity, self.team, is_compact=True)
