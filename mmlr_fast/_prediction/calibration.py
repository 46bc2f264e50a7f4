"""A fitted map from scores to logits."""

from typing import NamedTuple

import numpy as np

from .._kernels import load_kernels
from .._kernels.interface import Curves
from .._types import Floats

# So wide that asinh is straight to the last bit for any score, and a power of two.
_STRAIGHT = 2.0**400
LEAST_TRUST = 0.5  # less would reject little more, and doubt short texts far too much


class Calibration(NamedTuple):
    """logit = trust · (slope · asinh((score − mean) / knee) + offset), with each value by class.

    Margins have heavier tails than logits, which asinh draws in.

    Attributes
    ----------
    log_class_weights : array or None
        Added to the logits, they give what predictions follow. With None those follow the scores.
    weak_scores : array of shape (2,) or None
        A row's trust rises from 0 to 1 as its best score goes from the first to the second, but
        is at least `LEAST_TRUST`. A softmax alone would ignore how low that score is.
    """

    means: Floats
    knees: Floats
    slopes: Floats
    offsets: Floats
    log_class_weights: Floats | None = None
    weak_scores: Floats | None = None

    @classmethod
    def linear(cls, slopes: Floats, offsets: Floats) -> Calibration:
        """Give logit = slope · score + offset, and leave the predictions to the scores."""
        knees = np.full(len(slopes), _STRAIGHT)
        return cls(np.zeros(len(slopes)), knees, slopes * _STRAIGHT, offsets)

    def compiled(self) -> Curves:
        return load_kernels().Curves(self, LEAST_TRUST)

    def logits(self, scores: Floats) -> Floats:
        """Take the shape (rows, columns)."""
        return self.compiled().logits(scores)

    def decisions(self, scores: Floats) -> Floats:
        if self.log_class_weights is None:
            return scores
        decisions = self.logits(scores)
        decisions += self.log_class_weights
        return decisions

    def scores_for(self, decisions: Floats | float) -> Floats:
        """Undo `decisions`, for a calibration that they follow with full trust."""
        assert self.log_class_weights is not None
        crossings = (decisions - self.offsets - self.log_class_weights) / self.slopes
        scores: Floats = self.means + self.knees * np.sinh(np.clip(crossings, -200, 200))
        return scores
