"""Holds the folds' answers against the labels: the scores, the suspects and the cuts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._checks.targets import Targets
from .._prediction.accuracy import are_right
from .._prediction.rule import Rule
from .._prediction.scorecard import class_counts, macro_f1
from .._prediction.validation import CUTS, Validation, Verdicts
from .._types import Array, Floats
from .._wording import Message, option
from .held_out import HeldOut
from .local_set import LocalSet

_POWERS = np.linspace(0, 1, 21)
_NEGLIGIBLE_F1, _AFFORDABLE_F1 = 0.0025, 0.01
_FEWEST_ANSWERS = 20  # whose precision is believed


class Candidate(NamedTuple):
    """A fold's model, with the rule that it predicts by, and one that gives probabilities."""

    held_out: HeldOut
    rule: Rule
    calibrated: Rule


def validation_of(candidates: Sequence[Candidate], data: LocalSet) -> Validation:
    verdicts = _verdicts(candidates, data.targets)
    rows, truth, answers, probabilities, _ = verdicts
    weights, is_right = _weights_of(data, rows), are_right(answers, truth)
    accuracy, counts = np.average(is_right, weights=weights), class_counts(answers, truth, weights)
    errors = above_cuts = None
    if not truth.is_multilabel:
        n_classes = len(truth.classes)
        pairs = (truth.labels.astype(np.int64) * n_classes + answers.labels)[~is_right]
        kinds, kind_of = np.unique(pairs, return_inverse=True)
        sizes = np.bincount(kind_of, weights[~is_right], len(kinds))
        errors = _whole_if_so(np.array([*np.divmod(kinds, n_classes), sizes]))
        bins = np.searchsorted(CUTS, probabilities, "right") - 1
        by_bin = [np.bincount(bins, some, len(CUTS)) for some in (weights * is_right, weights)]
        above_cuts = _whole_if_so(np.cumsum(np.flip(by_bin, 1), axis=1)[:, ::-1])
    counts = _whole_if_so(counts)
    return Validation(
        data.classes, len(rows), float(accuracy), counts, errors, above_cuts, verdicts
    )


def least_probability(validation: Validation, data: LocalSet, precision: float) -> float:
    """Find the lowest cut at which the held-out answers have this precision."""
    assert validation._verdicts is not None
    rows, truth, answers, probabilities, _ = validation._verdicts
    order = np.argsort(-probabilities, kind="stable")
    weights, falling = _weights_of(data, rows)[order], probabilities[order]
    precisions = np.cumsum(weights * are_right(answers, truth)[order]) / np.cumsum(weights)
    is_cut = np.append(falling[1:] < falling[:-1], True)
    is_cut[: min(_FEWEST_ANSWERS, len(rows)) - 1] = False
    if not len(reaching := np.flatnonzero(is_cut & (precisions >= precision))):
        best = np.floor(1000 * precisions[is_cut].max()) / 1000
        raise ValueError(
            Message(
                t"{option(min_precision=precision)} cannot be reached: the best precision on the "
                t"held-out rows is {best:g}. Ask for no more than that, or train on more rows"
            )
        )
    # If every answer is needed and good enough, no row was too unsure.
    return float(falling[reaching[-1]]) if reaching[-1] + 1 < len(rows) else 0.0


def favours_for_rare_classes(
    candidates: Sequence[Candidate], data: LocalSet, rarities: Floats, seeks_best: bool
) -> Floats:
    """Give the multiple of `rarities`, up to 1, that is best added to the logits.

    It has the best macro-F1, or else is the largest that falls at most a point short of that.
    """
    counts = np.zeros((len(_POWERS), 3, len(data.classes)))
    for held_out, _, rule in candidates:
        assert rule.calibration is not None
        for rows, scores in held_out.batches_of_scores():
            logits, truth = rule.calibration.logits(scores), data.targets.of_rows(rows)
            for at, power in enumerate(_POWERS):
                answers = rule._replace(calibration=None, thresholds=-power * rarities).answers
                counts[at] += class_counts(answers(logits), truth, data.sample_weight[rows])
    f1s = np.array(list(map(macro_f1, counts)))
    # Neighbours are averaged in, since a single peak is mostly luck.
    smooth = np.convolve(np.pad(f1s, 2, "edge"), np.array([1, 2, 3, 2, 1]) / 9, "valid")
    if seeks_best:
        chosen = np.flatnonzero(smooth >= smooth.max() - _NEGLIGIBLE_F1)[0]
    else:
        is_affordable = f1s >= max(f1s[0], smooth.max()) - _AFFORDABLE_F1
        chosen = np.flatnonzero(is_affordable)[-1]
    favours: Floats = _POWERS[chosen] * rarities
    return favours


def _verdicts(candidates: Sequence[Candidate], targets: Targets) -> Verdicts:
    by_row, all_answers = [], []
    for held_out, rule, calibrated in candidates:
        for rows, scores in held_out.batches_of_scores():
            answers, chances = rule.answers(scores), calibrated.probabilities(scores)
            by_row.append((rows, *_weigh_up(chances, answers, targets.of_rows(rows))))
            all_answers.append(answers)
    rows, probabilities, doubts = (np.concatenate(parts) for parts in zip(*by_row, strict=True))
    answers = Targets.stacked(all_answers)
    return Verdicts(rows, targets.of_rows(rows), answers, probabilities, doubts)


def _weigh_up(chances: Floats, answers: Targets, truth: Targets) -> tuple[Floats, Floats]:
    """Give each answer's probability, and the doubt of the truth. `chances` is overwritten."""
    given, true = ((each.label_rows(), each.labels) for each in (answers, truth))
    if truth.is_multilabel:  # a set of labels is as doubtful as its worst one
        agreement = 1 - chances
        agreement[given] = chances[given]
        chances[true] = 1 - chances[true]
        return agreement.prod(axis=1), 2 * chances.max(axis=1) - 1
    of_answer, of_truth = chances[given], chances[true]
    chances[true] = 0
    return of_answer, chances.max(axis=1) - of_truth


def _weights_of(data: LocalSet, rows: Array) -> Floats:
    """Scale them to add up to the number of rows."""
    weights = data.sample_weight[rows]
    return np.ones(len(rows)) if np.ptp(weights) == 0 else weights / weights.mean()


def _whole_if_so(counts: Floats) -> Array:
    return counts.astype(np.int64) if (counts % 1 == 0).all() else counts
