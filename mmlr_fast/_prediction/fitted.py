"""All that a model consists of. Training makes it, formats store it, and `Model` shows it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._checks.targets import Targets
from .._kernels.machine import Team
from .._problem.options import Options, is_number
from .._rows.data import Stored
from .._rows.interface import RowDuals
from .._solvers.monitor import Progress
from .._terms.vocabulary import Vocabulary
from .._types import Array, Floats
from .._wording import brief
from .rule import Rule
from .validation import Validation
from .weights import Weights


class Report(NamedTuple):
    """What a fit reached, and how."""

    objective: float = np.nan
    duality_gap: float = np.nan
    converged: bool = False
    n_iter: int = 0
    solver: str = "none"
    history: Sequence[Progress] = ()
    short_columns: Sequence[int] = ()  # of several problems, those whose gap is above `tol`


class Duals(NamedTuple):
    """They only speed up a refit, and are never pickled or saved."""

    of_rows: RowDuals
    C: float | None


class FileLayout(NamedTuple):
    """How `read_text` found the training file's texts and labels, by the names of its options."""

    text: tuple[str, ...] = ()
    label: tuple[str, ...] = ()
    label_case: str | None = None


class TextPart(NamedTuple):
    vocabulary: Vocabulary
    layout: FileLayout = FileLayout()


class Fitted(NamedTuple):
    """`Model` describes these parts."""

    weights: Weights
    rule: Rule
    options: Options
    report: Report = Report()
    feature_names: Array | None = None
    zero_based: bool | None = None
    intercept_scaling: float | None = None
    duals: Duals | None = None
    text: TextPart | None = None
    validation: Validation | None = None

    def decisions(self, stored: Stored, team: Team) -> Floats:
        decisions = self.rule.decisions(self.weights.scores(stored, team))
        return decisions[:, 0] if decisions.shape[1] == 1 else decisions

    def check_probabilities(self) -> None:
        if not self.rule.has_probabilities:
            raise ValueError(
                f"the scores of loss={self.options.loss!r} are margins, not probabilities: "
                "fit with calibrate=True, or use loss='logistic'"
            )

    def probabilities(self, stored: Stored, team: Team) -> Floats:
        self.check_probabilities()
        probabilities, start = np.empty((stored.shape[0], len(self.rule.classes))), 0
        for scores in self.weights.batches_of_scores(stored, team):  # so temporaries stay in cache
            probabilities[start : start + len(scores)] = self.rule.probabilities(scores)
            start += len(scores)
        return probabilities

    def answers(self, stored: Stored, team: Team, may_abstain: bool = False) -> Targets:
        answers_for = self.rule.sure_answers if may_abstain else self.rule.answers
        return Targets.stacked(list(map(answers_for, self.weights.batches_of_scores(stored, team))))

    def top_k(
        self, k: int, stored: Stored, team: Team, gives_probabilities: bool = False
    ) -> tuple[Array, Floats]:
        if gives_probabilities:
            self.check_probabilities()
        batches = self.weights.batches_of_scores(stored, team)
        best = [self.rule.top_k(scores, k, team, gives_probabilities) for scores in batches]
        positions, decisions = map(np.concatenate, zip(*best, strict=True))
        return positions, decisions

    def check_feature_names(self, names: Array | None) -> None:
        """Refuse a table whose columns are not those of the fit, in their order."""
        if names is None or self.feature_names is None:
            return
        for position, (name, expected) in enumerate(zip(names, self.feature_names, strict=False)):
            if name != expected:
                raise ValueError(
                    f"column {position} of X is {name!r}, but the model was fitted with "
                    f"{expected!r} there"
                )

    def check_min_probability(self) -> None:
        if (least := self.rule.min_probability) is None:
            return
        if not (is_number(least) and 0 <= least <= 1):
            raise ValueError(f"min_probability_ is {brief(least)}, but must be None or from 0 to 1")
        if self.rule.is_multilabel:
            raise ValueError("a multi-label model takes no min_probability_; see its thresholds_")
        self.check_probabilities()

    def check(self) -> None:
        """Refuse parts that disagree, so that whatever is saved also loads and predicts."""
        weights, rule = self.weights, self.rule
        n_classes, n_features = rule.classes.size, weights.n_features
        if n_classes < 1:
            raise ValueError("the model has no classes")
        if not 0 <= rule.min_labels <= n_classes or isinstance(self.options.C, str):
            raise ValueError("the model's min_labels or C is impossible")
        *curves, weak_scores = rule.calibration or [None]
        parts: Sequence[tuple[str, Array | Weights | None, tuple[int, ...], bool]] = (
            ("classes_", rule.classes, (n_classes,), False),
            ("coef_", weights, (rule.n_columns, n_features), True),
            ("intercept_", weights.intercept, (rule.n_columns,), True),
            ("thresholds_", rule.thresholds, (rule.n_columns,), True),
            ("feature_names_in_", self.feature_names, (n_features,), False),
            *(("calibration_", part, (rule.n_columns,), True) for part in curves),
            ("calibration_", weak_scores, (2,), True),
        )
        for name, array, shape, is_real in parts:
            if array is None:
                continue
            values = array.stored_values if isinstance(array, Weights) else np.asarray(array)
            if (found := getattr(array, "shape", values.shape)) != shape:
                raise ValueError(f"the model's {name} has the shape {found}, but needs {shape}")
            if is_real and not np.isfinite([values.min(initial=0), values.max(initial=0)]).all():
                raise ValueError(f"the model's {name} holds NaN or infinity")
        if weak_scores is not None and not weak_scores[0] < weak_scores[1]:
            raise ValueError("the model's calibration_ has weak scores that do not rise")
        if self.validation is not None:
            self.validation.check()
        self.check_min_probability()
        if self.text is not None and self.text.vocabulary.n_features != n_features:
            raise ValueError("the model's vocabulary does not match its weights")
        order = rule.label_order
        if order is not None and not np.array_equal(np.sort(order), np.arange(n_classes)):
            raise ValueError("the model's label_order does not list each class once")
