"""How a model did on the rows that its folds held out."""

import dataclasses
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._checks.targets import Targets
from .._problem.options import is_whole
from .._types import Array, Floats
from .._wording import brief, spell_label
from .scorecard import macro_f1, table_of_scores

# The probabilities at which precision and coverage are kept.
CUTS = np.append(np.arange(20) / 20, [0.98, 0.99])


class Suspect(NamedTuple):
    """A training row, by its number from 0, and what a model that had not seen it predicted."""

    row: int
    label: Any
    predicted: Any
    probability: float  # of the prediction


class Verdicts(NamedTuple):
    """By held-out row."""

    rows: Array
    truth: Targets
    answers: Targets
    probabilities: Floats  # of the answer
    doubts: Floats  # how much likelier than the truth the best other answer is


@dataclass(frozen=True, eq=False)
class Validation:
    """Scores on held-out rows, each of which counts by its sample weight. ``print`` it.

    Attributes
    ----------
    classes : array
    n_rows : int
    accuracy : float
        The share of rows whose label, or whole set of labels, was right.
    counts : array of shape (3, classes)
        The rows that were rightly given each class, that were given it, and that have it.
    errors : array of shape (3, kinds of error), or None for a multi-label model
        The true class, the predicted one, and the number of such rows.
    above_cuts : array of shape (2, cuts), or None for a multi-label model
        The right answers, and all answers, with at least each of `CUTS` as their probability.
    """

    classes: Array
    n_rows: int
    accuracy: float
    counts: Array
    errors: Array | None = None
    above_cuts: Array | None = None
    _verdicts: Verdicts | None = None

    def __getstate__(self) -> dict[str, Any]:
        """Like a model's file, a pickle has nothing about single rows."""
        return vars(dataclasses.replace(self, _verdicts=None))

    def __repr__(self) -> str:
        return f"<Validation: {self.summary()}>"

    def __str__(self) -> str:
        names = list(map(spell_label, self.classes.tolist()))
        return "\n".join([*table_of_scores(self.counts, names), self.summary()])

    @property
    def f1_macro(self) -> float:
        """The mean F1 of the classes that some row has or was given."""
        return macro_f1(self.counts)

    @property
    def confusion(self) -> Array:
        """Counts by true class and then by predicted one; for multi-label, 2 × 2 for each label."""
        n_right, n_given, n_true = self.counts
        if self.errors is None:
            n_wrong, n_missed = n_given - n_right, n_true - n_right
            cells = self.n_rows - n_true - n_wrong, n_wrong, n_missed, n_right
            return np.stack(cells, axis=1).reshape(-1, 2, 2)
        matrix: Array = np.diag(n_right)
        matrix[tuple(self.errors[:2].astype(np.intp))] = self.errors[2]
        return matrix

    def summary(self) -> str:
        """Give the main scores in a line."""
        return (
            f"held-out accuracy {self.accuracy:.1%} and macro-F1 {self.f1_macro:.1%}, "
            f"on {self.n_rows:,} rows"
        )

    def suspects(self, k: int = 10) -> list[Suspect]:
        """List the k held-out rows that are most likely to be mislabelled, the likeliest first.

        A fit with ``folds=5`` holds out every row.
        """
        if not is_whole(k) or k < 1:
            raise ValueError(f"k is {brief(k)}, but must be a whole number above 0")
        if self._verdicts is None:
            raise ValueError(
                "a model that was saved, pickled or deeply copied has nothing about single rows: "
                "ask for suspects right after the fit"
            )
        rows, truth, answers, probabilities, doubts = self._verdicts
        order = np.argsort(-doubts, kind="stable")
        # A splitter of the user's may hold a row out more than once.
        first = order[np.sort(np.unique(rows[order], return_index=True)[1])[:k]]
        labels, predicted = (each.of_rows(first).by_row(self.classes) for each in (truth, answers))
        columns = rows[first].tolist(), labels, predicted, probabilities[first].tolist()
        return list(map(Suspect._make, zip(*columns, strict=True)))

    def check(self) -> None:
        """Refuse what a file may hold, but no fit could have made."""
        n_classes, errors, above_cuts = len(self.classes), self.errors, self.above_cuts
        arrays = [array for array in (self.counts, errors, above_cuts) if array is not None]
        if not (
            self.counts.shape == (3, n_classes)
            and all((np.isfinite(array) & (array >= 0)).all() for array in arrays)
            and (errors is None or (errors.shape[:-1] == (3,) and (errors[:2] < n_classes).all()))
            and (above_cuts is None or above_cuts.shape == (2, len(CUTS)))
        ):
            raise ValueError("the model's validation_ does not match its classes")
