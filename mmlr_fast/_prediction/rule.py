"""The rule that turns scores, of shape (rows, columns), into labels and probabilities."""

from typing import NamedTuple

import numpy as np

from .._checks.targets import Targets
from .._problem.options import Options
from .._types import Array, Floats
from .._wording import brief
from .calibration import Calibration

_TEXT = {"U", "S"}  # NumPy's kinds for str and bytes, which equal no other kind


class Rule(NamedTuple):
    """Everything that decides an answer, apart from the weights.

    Attributes
    ----------
    logit_factor : float or None
        The factor that makes uncalibrated scores logits, if the loss is a likelihood.
    label_order : array or None
        Positions in `classes`, in the order of a LIBLINEAR model's labels, which settles ties.
    """

    classes: Array
    is_joint: bool = False
    is_multilabel: bool = False
    logit_factor: float | None = None
    calibration: Calibration | None = None
    label_order: Array | None = None

    @classmethod
    def of(cls, options: Options, classes: Array, is_joint: bool, is_multilabel: bool) -> "Rule":
        loss = options.loss_function()
        return cls(classes, is_joint, is_multilabel, loss.gamma if loss.is_likelihood else None)

    @property
    def n_columns(self) -> int:
        """Two classes share one, in which a positive score means the second."""
        return 1 if self._is_pair else len(self.classes)

    @property
    def has_probabilities(self) -> bool:
        return self.calibration is not None or self.logit_factor is not None

    def decisions(self, scores: Floats) -> Floats:
        """Give what the labels follow: the scores, unless a calibration reorders them."""
        return scores if self.calibration is None else self.calibration.decisions(scores)

    def labels(self, scores: Floats) -> Array:
        decisions, order = self.decisions(scores), self.label_order
        if self.is_multilabel:
            return (decisions > 0).astype(np.int64)
        if self._is_pair:  # LIBLINEAR gives a tie to its second label
            takes_ties = order is not None and order[1] == 1
            best: Array = decisions[:, 0] >= 0 if takes_ties else decisions[:, 0] > 0
        else:
            best = decisions.argmax(1) if order is None else order[decisions[:, order].argmax(1)]
        return self.classes.take(best)

    def top_k(self, scores: Floats, k: int) -> tuple[Array, Floats]:
        order: Array | slice = slice(None)
        if self.label_order is not None:  # ties fall as in `labels`
            order = self.label_order[::-1] if self._is_pair else self.label_order
        positions, best = largest(self.by_class(self.decisions(scores))[:, order], k)
        return self.classes[order][positions], best

    def probabilities(self, scores: Floats) -> Floats:
        if self.calibration is not None:
            logits = self.calibration.logits(scores)
            is_softmax = not (self._is_pair or self.is_multilabel)
        else:
            assert self.logit_factor is not None
            logits, is_softmax = self.logit_factor * scores, self.is_joint
        if not is_softmax:
            logits = -np.logaddexp(0, -self.by_class(logits))
        if self.is_multilabel:
            return np.exp(logits)
        odds: Floats = np.exp(logits - logits.max(axis=1, keepdims=True))
        odds /= odds.sum(axis=1, keepdims=True)
        return odds

    def are_right(self, labels: Array, truth: Targets) -> Array:
        """Say of each row whether its label, or its whole set of labels, is the true one."""
        width = len(truth.classes) if truth.is_multilabel else 1
        if width != (len(self.classes) if self.is_multilabel else 1):
            raise ValueError(f"y has {width} column(s), unlike the y that the model was fitted on")
        kinds = {truth.classes.dtype.kind, self.classes.dtype.kind}
        if truth.is_multilabel:
            if kinds <= _TEXT and not np.array_equal(truth.classes, self.classes):
                raise ValueError(
                    f"y has the columns {brief(truth.classes)}, not the model's "
                    f"{brief(self.classes)} in their order"
                )
            return (labels == truth.as_given().toarray()).all(axis=1)
        if len(kinds) > 1 and kinds & _TEXT:
            raise ValueError(
                f"y holds {brief(truth.classes)}, but the model predicts {brief(self.classes)}"
            )
        return labels == truth.as_given()

    def by_class(self, values: Floats) -> Floats:
        """Give the one column of two classes its mirror image."""
        return np.hstack([-values, values]) if self._is_pair else values

    @property
    def _is_pair(self) -> bool:
        return len(self.classes) == 2 and not self.is_multilabel


def largest(values: Floats, k: int) -> tuple[Array, Floats]:
    """Find each row's k largest entries, in order. Of equal ones the first comes first."""
    kth = np.partition(values, -k, axis=1)[:, [-k]]
    is_above, is_tied = values > kth, values == kth
    room = k - is_above.sum(axis=1, keepdims=True)
    positions: Array = np.nonzero(is_above | (is_tied & (is_tied.cumsum(axis=1) <= room)))[1]
    positions = positions.reshape(len(values), k)
    order = np.argsort(-np.take_along_axis(values, positions, axis=1), axis=1, kind="stable")
    positions = np.take_along_axis(positions, order, axis=1)
    return positions, np.take_along_axis(values, positions, axis=1)
