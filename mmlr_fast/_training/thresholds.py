"""The thresholds that give the best F1, judged on out-of-fold scores.

A row raises F1 exactly if its probability is above half of that F1. So thresholds are found as
probabilities, from the calibration's curves. Those let a rare label borrow from the others, where a
cut at its own few rows would only fit noise.
"""

from collections.abc import Sequence

import numpy as np

from .._prediction.calibration import Calibration
from .._types import Floats
from .curves import Curves
from .out_of_fold import OutOfFoldScores

_ROUNDS = 12  # of Dinkelbach's method, which takes about five
# A label that cannot be predicted has its best F1, next to nothing, when it is given to every row.
_LEAST_SHARE = 0.1  # of the probability that suits all labels together
_SUREST = 1e-9


def best_cuts(
    out_of_fold: Sequence[OutOfFoldScores], curves: Curves, score: str, is_multilabel: bool
) -> Floats:
    """Give each column's threshold, as a standardised score."""
    zeros = np.zeros_like(curves.knees)
    calibration = Calibration(zeros, *curves, log_class_weights=zeros)
    counts = _Counts(out_of_fold, calibration)
    least = np.full(len(curves.knees), 0.5)
    if is_multilabel:
        for _ in range(_ROUNDS):
            n_right, n_given = counts.above(least)
            least.fill(n_right.sum() / (n_given + counts.n_on).sum())
    if score == "f1_macro":
        floor = _LEAST_SHARE * least if is_multilabel else 0
        for _ in range(_ROUNDS):
            least = np.maximum(floor, _break_even(counts, least, not is_multilabel))
    least = np.clip(least, _SUREST, 1 - _SUREST)
    return calibration.scores_for(np.log(least / (1 - least)))


class _Counts:
    """The rows that each label is expected to be on, by weight."""

    def __init__(self, out_of_fold: Sequence[OutOfFoldScores], calibration: Calibration) -> None:
        self._parts = []
        for part in out_of_fold:
            logits = np.maximum(calibration.logits(part.scores.T).T, -60)
            self._parts.append((1 / (1 + np.exp(-logits, dtype=np.float32)), part.weights))
        self.n_on, self.n_rows = self.above(np.full(len(calibration.knees), -1.0))

    def above(self, least: Floats) -> Floats:
        """Count those among the rows with a larger probability, and all such rows."""
        totals = np.zeros((2, len(least)))
        for probabilities, weights in self._parts:
            given = weights * (probabilities > least[:, None])
            totals += np.einsum("kn,kn->k", given, probabilities, dtype=float), given.sum(1, float)
        return totals


def _break_even(counts: _Counts, least: Floats, counts_both_sides: bool) -> Floats:
    """Find the probability at which one more row leaves each label's F1 as it is."""
    n_right, n_given = counts.above(least)
    size = n_given + counts.n_on + _SUREST
    if not counts_both_sides:
        half: Floats = n_right / size
        return half
    # With two classes the other's F1 counts too, and loses what this one is given.
    other_size = 2 * counts.n_rows - size
    other_half = (counts.n_rows - size + n_right) / other_size
    even: Floats = (n_right / size * other_size + (1 - other_half) * size) / (size + other_size)
    return even
