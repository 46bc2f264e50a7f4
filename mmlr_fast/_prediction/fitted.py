"""All that a model consists of. Training makes it, formats store it, and `Model` shows it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._checks.targets import Targets
from .._kernels.machine import Team
from .._problem.options import Options
from .._rows.data import Stored
from .._rows.interface import RowDuals
from .._solvers.monitor import Progress
from .._terms.vocabulary import Vocabulary
from .._types import Array, Floats
from .rule import Rule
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

    def decisions(self, stored: Stored, team: Team) -> Floats:
        decisions = self.rule.decisions(self.weights.scores(stored, team))
        return decisions[:, 0] if decisions.shape[1] == 1 else decisions

    def probabilities(self, stored: Stored, team: Team) -> Floats:
        if not self.rule.has_probabilities:
            raise ValueError(
                f"the scores of loss={self.options.loss!r} are margins, not probabilities: "
                "fit with calibrate=True, or use loss='logistic'"
            )
        probabilities, start = np.empty((stored.shape[0], len(self.rule.classes))), 0
        for scores in self.weights.batches_of_scores(stored, team):  # so temporaries stay in cache
            probabilities[start : start + len(scores)] = self.rule.probabilities(scores)
            start += len(scores)
        return probabilities

    def answers(self, stored: Stored, team: Team, rows: Array | None = None) -> Targets:
        """Predict all rows, or those listed as int64."""
        batches = self.weights.batches_of_scores(stored, team, rows)
        return Targets.stacked([self.rule.answers(scores) for scores in batches])

    def top_k(
        self, k: int, stored: Stored, team: Team, rows: Array | None = None
    ) -> tuple[Array, Floats]:
        batches = self.weights.batches_of_scores(stored, team, rows)
        best = [self.rule.top_k(scores, k, team) for scores in batches]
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

    def check(self) -> None:
        """Refuse parts that disagree, so that whatever is saved also loads and predicts."""
        weights, rule = self.weights, self.rule
        n_classes, n_features = rule.classes.size, weights.n_features
        if n_classes < 1:
            raise ValueError("the model has no classes")
        if not 0 <= rule.min_labels <= n_classes or isinstance(self.options.C, str):
            raise ValueError("the model's min_labels or C is impossible")
        parts: Sequence[tuple[str, Array | Weights | None, tuple[int, ...], bool]] = (
            ("classes_", rule.classes, (n_classes,), False),
            ("coef_", weights, (rule.n_columns, n_features), True),
            ("intercept_", weights.intercept, (rule.n_columns,), True),
            ("thresholds_", rule.thresholds, (rule.n_columns,), True),
            ("feature_names_in_", self.feature_names, (n_features,), False),
            *(("calibration_", part, (rule.n_columns,), True) for part in rule.calibration or ()),
        )
        for name, array, shape, is_real in parts:
            if array is None:
                continue
            values = array.stored_values if isinstance(array, Weights) else np.asarray(array)
            if (found := getattr(array, "shape", values.shape)) != shape:
                raise ValueError(f"the model's {name} has the shape {found}, but needs {shape}")
            if is_real and not np.isfinite([values.min(initial=0), values.max(initial=0)]).all():
                raise ValueError(f"the model's {name} holds NaN or infinity")
        if self.text is not None and self.text.vocabulary.n_features != n_features:
            raise ValueError("the model's vocabulary does not match its weights")
        order = rule.label_order
        if order is not None and not np.array_equal(np.sort(order), np.arange(n_classes)):
            raise ValueError("the model's label_order does not list each class once")
