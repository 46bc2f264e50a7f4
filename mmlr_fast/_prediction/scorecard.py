"""Precision, recall and F1 by class, gathered a batch of rows at a time."""

from collections.abc import Iterator, Sequence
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
        return cls(*(n_right / np.where(whole > 0, whole, 1) for whole in wholes))


def class_counts(answers: Targets, truth: Targets, weights: Floats | None = None) -> Array:
    """Add up the rows that were rightly given each class, that were given it, and that have it."""
    rows = truth.label_rows()
    if truth.is_multilabel:
        is_found = answers.has(rows, truth.labels)
    else:
        is_found = answers.labels == truth.labels
    kinds = (
        (rows[is_found], truth.labels[is_found]),
        (answers.label_rows(), answers.labels),
        (rows, truth.labels),
    )
    return np.array(
        [
            np.bincount(labels, None if weights is None else weights[own], len(truth.classes))
            for own, labels in kinds
        ]
    )


def macro_f1(counts: Array) -> float:
    """Average over the classes that some row has or was given."""
    return float(Scores.of(*counts).f1.sum()) / max(int(counts.any(axis=0).sum()), 1)


def table_of_scores(counts: Array, names: Sequence[str], is_brief: bool = False) -> Iterator[str]:
    """Yield a line for each such class, and the averages. Only a name has no fixed width."""
    occurring, n_true = np.flatnonzero(counts.any(axis=0)), counts[2]
    scores = Scores.of(*counts[:, occurring])

    def line(values: Sequence[Any], n_rows: float, name: str) -> str:
        return "".join(f"{100 * value:9.2f}" for value in values) + f"{n_rows:10.0f}  {name}"

    yield f"{'precision':>9}{'recall':>9}{'F1':>9}{'rows':>10}  label"
    if not is_brief:
        for position, *values in zip(occurring.tolist(), *scores, strict=True):
            yield line(values, n_true[position], names[position])
        yield ""
    means = [values.sum() / max(len(values), 1) for values in scores]
    yield line(means, n_true.sum(), "(macro average)")
    yield line(Scores.of(*counts.sum(axis=1)), n_true.sum(), "(micro average)")


class Scorecard:
    """Numbers the classes as the model does, and then those that only the truth has.

    Attributes
    ----------
    counts : array of shape (3, classes)
        As `class_counts` gives them.
    n_sure, n_sure_right : int
        The rows whose answer reaches the model's least probability; those of them that are right.
    hits : array
        By rank, the rows whose label of that rank is true.
    """

    def __init__(self, classes: Sequence[Any], n_ranks: int) -> None:
        self.positions = {label: position for position, label in enumerate(classes)}
        self.n_rows = self.n_right = self.n_sure = self.n_sure_right = 0
        self.counts: Array = np.zeros((3, len(classes)), np.int64)
        self.hits: Array = np.zeros(n_ranks, np.int64)

    def add(
        self, answers: Targets, truth: Targets, best: Array | None, is_sure: Array | None = None
    ) -> None:
        """`best` holds the positions of each row's first labels, for `hits`."""
        positions = self.positions
        places = [positions.setdefault(label, len(positions)) for label in truth.classes.tolist()]
        every_class = np.arange(len(positions))
        labels = np.array(places, np.int64)[truth.labels]
        truth = Targets(every_class, labels, truth.label_starts)
        answers = answers._replace(classes=every_class)
        self.counts = np.pad(self.counts, ((0, 0), (0, len(positions) - self.counts.shape[1])))
        self.counts += class_counts(answers, truth)
        self.n_rows += truth.n_rows
        is_right = are_right(answers, truth)
        self.n_right += int(is_right.sum())
        if is_sure is not None:
            self.n_sure += int(is_sure.sum())
            self.n_sure_right += int(is_right[is_sure].sum())
        if best is not None:
            self.hits += truth.has(np.arange(len(best))[:, None], best).sum(axis=0)

    def precisions_at_ranks(self) -> Floats:
        return np.cumsum(self.hits) / np.arange(1, len(self.hits) + 1) / self.n_rows
