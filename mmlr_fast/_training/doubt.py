"""Lowers the probabilities of a text whose best score is weak, as that of no class is.

Training rows cannot show how such a text scores, so the held-out rows with the weakest scores mark
where doubt begins. It changes no row's order of classes.
"""

from collections.abc import Sequence

import numpy as np

from .._prediction.calibration import LEAST_TRUST
from .._types import Floats
from .curves import Curves
from .minimiser import minimise
from .out_of_fold import Sample, Totals

_DOUBTED_SHARE = 0.1  # of the held-out rows
_WEAKEST = 1 / 3  # of the best of their scores: where trust would reach zero
# Of the logarithm of the factor: the precision of a normal prior, and about that of one row.
_PRIOR, _INFORMATION = 25.0, 0.2
_TOLERANCE = 0.1  # in standard errors


def doubting_weak_scores(curves: Curves, samples: Sequence[Sample]) -> tuple[Curves, Floats | None]:
    """Give the curves, made steeper to allow for the doubt, and the standardised weak scores."""
    strengths = np.concatenate([sample.strengths for sample in samples])
    order = np.argsort(strengths)
    totals = np.concatenate([sample.weights for sample in samples])[order].cumsum()
    sound = strengths[order[np.searchsorted(totals, _DOUBTED_SHARE * totals[-1])]]
    if not sound > 0:
        return curves, None
    weak_scores = np.array([_WEAKEST * sound, sound])
    factor = _best_factor(samples, [_logits(curves, each, weak_scores) for each in samples])
    return Curves(curves.knees, factor * curves.slopes, factor * curves.offsets), weak_scores


def _logits(curves: Curves, sample: Sample, weak_scores: Floats) -> Floats:
    knees, slopes, offsets = np.array(curves, np.float32)[..., None]
    trusts = np.interp(sample.strengths, weak_scores, [0, 1]).clip(LEAST_TRUST).astype(np.float32)
    logits: Floats = trusts * (slopes * np.arcsinh(sample.scores / knees) + offsets)
    return logits


def _best_factor(samples: Sequence[Sample], by_sample: Sequence[Floats]) -> float:
    whole = Totals(*np.sum([sample.totals() for sample in samples], axis=0))

    def objective(point: Floats) -> tuple[float, Floats]:
        factor, total, slope = float(np.exp(point.item())), 0.0, 0.0
        for sample, logits in zip(samples, by_sample, strict=True):
            loss, gradients, _ = sample.log_loss(factor * logits, whole, needs_curvatures=False)
            total, slope = total + loss, slope + np.einsum("kn,kn", gradients, logits, dtype=float)
        return total + 0.5 * _PRIOR * point.item() ** 2, factor * slope + _PRIOR * point

    variance = 1 / (_INFORMATION * whole.on.sum() + _PRIOR)
    best = minimise(objective, np.zeros((1, 1)), lambda slope: variance * slope, _TOLERANCE)
    return max(1.0, float(np.exp(best.item())))
