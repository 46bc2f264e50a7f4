"""The rule that turns scores, of shape (rows, columns), into labels and probabilities."""

from typing import Any, NamedTuple

import numpy as np

from .._checks.targets import Targets
from .._kernels import load_kernels
from .._kernels.machine import Team
from .._problem.options import Options
from .._types import Array, Floats
from .calibration import Calibration


class Rule(NamedTuple):
    """Everything that decides an answer, apart from the weights.

    Attributes
    ----------
    logit_factor : float or None
        The factor that makes uncalibrated scores logits, if the loss is a likelihood.
    label_order : array or None
        Positions in `classes`, in the order of a LIBLINEAR model's labels, which settles ties.
    thresholds : array or None
        By column, the decision above which a label is on, if that is not zero. Of three or more
        classes, the one that is furthest above its own is predicted.
    min_labels : int
        A row with fewer labels gets the best of the others.
    gives_sparse : bool
        Whether users get label sets as a sparse matrix.
    min_probability : float or None
        Users get no label that is less likely than this.
    """

    classes: Array
    is_joint: bool = False
    is_multilabel: bool = False
    logit_factor: float | None = None
    calibration: Calibration | None = None
    label_order: Array | None = None
    thresholds: Floats | None = None
    min_labels: int = 0
    gives_sparse: bool = False
    min_probability: float | None = None

    @classmethod
    def of(cls, options: Options, classes: Array, is_joint: bool, is_multilabel: bool) -> Rule:
        loss = options.loss_function()
        return cls(classes, is_joint, is_multilabel, loss.gamma if loss.is_likelihood else None)

    @property
    def n_columns(self) -> int:
        """Two classes share one, in which a positive score means the second."""
        return 1 if self._is_pair else len(self.classes)

    @property
    def has_probabilities(self) -> bool:
        return self.calibration is not None or self.logit_factor is not None

    @property
    def is_plain(self) -> bool:
        """Whether the answer is simply the class with the largest decision."""
        has_cuts = self.thresholds is not None or self.min_probability is not None
        return not (self.is_multilabel or has_cuts or self.label_order is not None)

    def decisions(self, scores: Floats) -> Floats:
        """Give what the labels follow: the scores, unless a calibration reorders them."""
        return scores if self.calibration is None else self.calibration.decisions(scores)

    def answers(self, scores: Floats) -> Targets:
        decisions, order = self.decisions(scores), self.label_order
        if self.is_multilabel:
            return self._label_sets(decisions)
        if self._is_pair:  # LIBLINEAR gives a tie to its second label
            takes_ties = order is not None and order[1] == 1
            is_second = (np.greater_equal if takes_ties else np.greater)(
                decisions[:, 0], self._cuts
            )
            best: Array = is_second.view(np.uint8)
        else:
            leads = self._leads(decisions)
            best = leads.argmax(1) if order is None else order[leads[:, order].argmax(1)]
        return Targets(self.classes, best)

    def are_sure(self, scores: Floats, answers: Targets) -> Array:
        """Say of each answer whether it reaches `min_probability`."""
        chances = self.probabilities(scores)[answers.label_rows(), answers.labels]
        is_sure: Array = chances >= (self.min_probability or 0)
        return is_sure

    def sure_answers(self, scores: Floats) -> Targets:
        """Give `answers`, but with a last class of None for those that are not sure."""
        answers = self.answers(scores)
        if self.min_probability is None:
            return answers
        classes = np.append(self.classes.astype(object), np.array(None))
        labels = answers.labels.astype(np.intp)
        return Targets(classes, np.where(self.are_sure(scores, answers), labels, len(classes) - 1))

    def answer(self, scores: Floats) -> Any:
        """Give one row's label, or its list of labels.

        The plain case is a shortcut past `answers`, whose arrays would slow down a short text.
        """
        if not self.is_plain:
            answers = self.sure_answers(scores)
            return answers.by_row(answers.classes)[0]
        decisions = scores if self.calibration is None else self.decisions(scores)
        return self.classes.item(
            decisions.argmax() if decisions.size > 1 else int(decisions.item() > 0)
        )

    def top_k(
        self, scores: Floats, k: int, team: Team, gives_probabilities: bool = False
    ) -> tuple[Array, Floats]:
        """Return the best classes' positions, and their decisions or probabilities."""
        decisions, order = self.by_class(self.decisions(scores)), self.label_order
        leads = decisions if self._is_pair or self.is_multilabel else self._leads(decisions)
        if order is None:
            positions, best = largest(leads, k, team)
        else:
            order = order[::-1] if self._is_pair else order  # as ties fall above
            positions, best = largest(leads[:, order], k, team)
            positions = order[positions]
        if gives_probabilities or leads is not decisions:
            values = self.probabilities(scores) if gives_probabilities else decisions
            best = np.take_along_axis(values, positions, axis=1)
        return positions, best

    def probabilities(self, scores: Floats) -> Floats:
        if self.calibration is not None:
            logits, is_softmax = self.calibration.logits(scores), True
        else:
            assert self.logit_factor is not None
            logits, is_softmax = self.logit_factor * scores, self.is_joint
        if self._is_pair or self.is_multilabel:
            return load_kernels().sigmoids(logits, self._is_pair)
        if not is_softmax:  # the logarithm of each class's own sigmoid
            logits = np.minimum(logits, 0) - np.log1p(np.exp(-np.abs(logits)))
        return load_kernels().softmax_in_place(logits)

    def by_class(self, values: Floats) -> Floats:
        """Give the one column of two classes its mirror image."""
        return np.hstack([-values, values]) if self._is_pair else values

    @property
    def _is_pair(self) -> bool:
        return len(self.classes) == 2 and not self.is_multilabel

    @property
    def _cuts(self) -> Floats | float:
        return 0.0 if self.thresholds is None else self.thresholds

    def _leads(self, decisions: Floats) -> Floats:
        return decisions if self.thresholds is None else decisions - self.thresholds

    def _label_sets(self, decisions: Floats) -> Targets:
        is_on = decisions > self._cuts
        n_missing = self.min_labels - np.count_nonzero(is_on, axis=1)
        if len(short := np.flatnonzero(n_missing > 0)):
            others = np.where(is_on[short], -np.inf, decisions[short])
            best, _ = largest(others, self.min_labels, Team(1))
            rows, ranks = np.nonzero(np.arange(self.min_labels) < n_missing[short, None])
            is_on[short[rows], best[rows, ranks]] = True
        rows, labels = np.divmod(np.flatnonzero(is_on), len(self.classes))
        starts = np.searchsorted(rows, np.arange(len(decisions) + 1))
        return Targets(self.classes, labels.astype(np.int32), starts)


def largest(values: Floats, k: int, team: Team) -> tuple[Array, Floats]:
    """Find each row's k largest entries, in order. Of equal ones the first comes first."""
    return load_kernels().largest(team, np.require(values, np.float64, ("C", "A")), k)
