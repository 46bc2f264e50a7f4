"""Precision, recall and F1 by class, gathered a batch of rows at a time."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._checks.targets import Targets
from .._types import Array, Floats
from .accuracy import are_right


class Scores(NamedTuple):
    precision: Floats
    recall: Floats
    f1: Floats

    @classmethod
    def of(cls, n_right: Array, n_given: Array, n_true: Array) -> Scores:
        """What has nothing to be measured on scores zero."""
        wholes = n_given, n_true, (n_given + n_true) / 2
        return cls(*(n_right / np.maximum(whole, 0.5) for whole in wholes))


class Scorecard:
    """Numbers the classes as the model does, and then those that only the truth has.

    Attributes
    ----------
    counts : array of shape (3, classes)
        The rows that were rightly given each class, that were given it, and that have it.
    hits : array
        By rank, the rows whose label of that rank is true.
    """

    def __init__(self, classes: Sequence[Any], n_ranks: int) -> None:
        self.positions = {label: position for position, label in enumerate(classes)}
        self.n_rows = self.n_right = 0
        self.counts: Array = np.zeros((3, len(classes)), np.int64)
        self.hits: Array = np.zeros(n_ranks, np.int64)

    def add(self, answers: Targets, truth: Targets, best: Array | None) -> None:
        """`best` holds the positions of each row's first labels, for `hits`."""
        positions = self.positions
        places = [positions.setdefault(label, len(positions)) for label in truth.classes.tolist()]
        every_class = np.arange(len(positions))
        labels = np.array(places, np.int64)[truth.labels]
        truth = Targets(every_class, labels, truth.label_starts)
        answers = answers._replace(classes=every_class)
        is_found = answers.has(truth.label_rows(), labels)
        counts = [
            np.bincount(some, minlength=len(positions))
            for some in (labels[is_found], answers.labels, labels)
        ]
        self.counts = np.pad(self.counts, ((0, 0), (0, len(positions) - self.counts.shape[1])))
        self.counts += counts
        self.n_rows += truth.n_rows
        self.n_right += int(are_right(answers, truth).sum())
        if best is not None:
            self.hits += truth.has(np.arange(len(best))[:, None], best).sum(axis=0)

    @property
    def occurring(self) -> Array:
        """List the classes that some row has or was given."""
        return np.flatnonzero(self.counts.any(axis=0))

    def by_class(self) -> Scores:
        return Scores.of(*self.counts[:, self.occurring])

    def micro(self) -> Scores:
        return Scores.of(*self.counts.sum(axis=1))

    def precisions_at_ranks(self) -> Floats:
        return np.cumsum(self.hits) / np.arange(1, len(self.hits) + 1) / self.n_rows
