"""A trained linear classifier."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ._checks.matrix import as_csr, refuse_rows
from ._checks.tables import column_names
from ._checks.targets import check_sample_weight, check_targets
from ._kernels import kernels_for
from ._kernels.machine import Team
from ._prediction.calibration import Calibration
from ._problem.options import Options
from ._rows.data import Csr
from ._rows.schedule import threads_that_pay
from ._solvers.monitor import Progress
from ._threads import available_thread_count
from ._types import Array, Floats, Matrix
from ._wording import brief

_SCORES_PER_BATCH = 1 << 20
_TEXT = {"U", "S"}  # NumPy's kinds for str and bytes, which equal no other kind


@dataclass(eq=False, repr=False)
class Model:
    """What `fit` returns. Its methods may be called from several threads at once.

    Attributes
    ----------
    coef_ : array of shape (1, features) for two classes, else (classes, features)
    intercept_ : array of shape (1,) or (classes,)
    classes_ : array
        The labels, sorted. With two, a positive score means the second.
    options : Options
        The options of the fit, by name.
    is_joint, is_multilabel : bool
        Whether three or more classes were trained as one problem; whether rows have label sets.
    feature_names_in_ : array or None
        The column names, if X was a data frame.
    objective_ : float
        The objective at these weights; for one-vs-rest, the sum over the classes.
    duality_gap_ : float
        A proven bound on (objective - optimum) / objective; for one-vs-rest, the largest.
    converged_ : bool
    n_iter_ : int
        Passes of coordinate descent, plus iterations of the other solvers.
    solver_ : str
        The solver that finished the fit.
    history_ : list
        Tuples of ``n_iter, seconds, solver, gap, is_proven``.
    calibration_ : Calibration or None
        The curves that turn scores into logits, if the model was calibrated.
    zero_based : bool or None
        Whether the training file's indices started at 0, if the command trained the model.
    intercept_scaling : float or None
        LIBLINEAR's ``-B``, if the intercept was penalised.
    label_order : array or None
        Positions in `classes_`, in the order of a LIBLINEAR model's labels, which settles ties.
    """

    coef_: Floats
    intercept_: Floats
    classes_: Array
    options: Options
    is_joint: bool = False
    is_multilabel: bool = False
    feature_names_in_: Array | None = None
    objective_: float = np.nan
    duality_gap_: float = np.nan
    converged_: bool = False
    n_iter_: int = 0
    solver_: str = "none"
    history_: list[Progress] = field(default_factory=list)
    calibration_: Calibration | None = None
    zero_based: bool | None = None
    intercept_scaling: float | None = None
    label_order: Array | None = None
    # The duals, their C and labels. They only speed up a refit, and are never pickled or saved.
    duals_hint: tuple[Floats, float | None, Array] | None = field(default=None, init=False)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "duals_hint": None}

    def __repr__(self) -> str:
        options = self.options
        gamma = "" if options.effective_gamma is None else f", gamma={options.effective_gamma:g}"
        kind = "labels" if self.is_multilabel else "classes"
        if len(self.coef_) > 1 and not self.is_multilabel:
            kind += " (joint)" if self.is_joint else " (one-vs-rest)"
        calibrated = "" if self.calibration_ is None else ", calibrated"
        gap = "" if np.isnan(self.duality_gap_) else f", gap {self.duality_gap_:.1e}"
        return (
            f"<Model loss={options.loss!r}, C={options.C:g}{gamma}: {len(self.classes_)} {kind}, "
            f"{self.coef_.shape[1]:,} features{calibrated}{gap}>"
        )

    @property
    def has_probabilities(self) -> bool:
        """Whether `predict_proba` works: the loss is logistic, or the model was calibrated."""
        return self.calibration_ is not None or self.options.loss_function().is_likelihood

    def decision_function(self, X: Matrix) -> Floats:
        """Score each row: shape (rows,) for two classes, else (rows, classes)."""
        scores = self._decisions_of(self.score_rows(*self._admit(X)))
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Matrix) -> Array:
        """Return each row's label or, for a multi-label model, a matrix of 0 and 1."""
        batches = [self.labels_of(scores) for scores in self._batches(X)]
        return batches[0] if len(batches) == 1 else np.concatenate(batches)

    def predict_proba(self, X: Matrix) -> Floats:
        """Return each class's probability, shape (rows, classes), if `has_probabilities`."""
        if not self.has_probabilities:
            raise ValueError(
                f"the scores of loss={self.options.loss!r} are margins, not probabilities: "
                "fit with calibrate=True, or use loss='logistic'"
            )
        return self.probabilities_of(self.score_rows(*self._admit(X)))

    def score(self, X: Matrix, y: Any, sample_weight: Any = None) -> float:
        """Return the share of rows whose label, or whole label set, is predicted right."""
        return self.accuracy_of(self.predict(X), y, sample_weight)

    def predict_top_k(self, X: Matrix, k: int) -> tuple[Array, Floats]:
        """Return each row's k best labels and their scores, best first, as (rows, k) arrays.

        With two classes the first class's score is minus the second's.
        """
        _check_k(k, len(self.classes_), "classes")
        order: Array | slice = slice(None)
        if self.label_order is not None:  # ties fall as in `labels_of`
            order = self.label_order[::-1] if len(self.coef_) == 1 else self.label_order
        by_class = (self._by_class(self._decisions_of(scores)) for scores in self._batches(X))
        best = [_largest(scores[:, order], k) for scores in by_class]
        positions, scores = map(np.concatenate, zip(*best, strict=True))
        return self.classes_[order][positions], scores

    def top_features(
        self, names: Sequence[str] | Array | None = None, k: int = 10
    ) -> dict[Any, list[tuple[Any, float]]]:
        """Map each class to the k (name, weight) pairs that speak most for it, heaviest first.

        `names` defaults to the data frame's columns, or else to the column numbers.
        """
        n_features = self.coef_.shape[1]
        if names is None:
            names = self.feature_names_in_
        elif np.ndim(names := np.asarray(names, dtype=object)) != 1:
            raise ValueError("names must list the features in order, as get_feature_names_out does")
        listed = range(n_features) if names is None else names
        if len(listed) != n_features:
            raise ValueError(f"there are {len(listed)} names for {n_features} features")
        _check_k(k, np.inf, "features")
        top = {}
        for label, weights in zip(
            self.classes_.tolist(), self._by_class(self.coef_.T).T, strict=True
        ):
            (columns,), (heaviest,) = _largest(weights[None], min(k, n_features))
            top[label] = [(listed[j], float(w)) for j, w in zip(columns, heaviest, strict=True)]
        return top

    def save(self, path: str | os.PathLike[str], format: str = "mmlr") -> None:
        """Write a file for `mmlr_fast.load`, in our format or as ``"liblinear"`` text."""
        from .formats.models import save_model  # imported late, since the formats build Models

        save_model(self, path, format)

    def score_rows(self, csr: Csr, team: Team, rows: Array | None = None) -> Floats:
        """Score all rows, or those listed, of a matrix of the model's width, in two dimensions."""
        weights = np.require(self.coef_.T, np.float64, ("C", "A"))
        intercepts = np.require(self.intercept_, np.float64, ("C", "A"))
        if intercepts.ndim != 1 or weights.shape != (csr.shape[1], len(intercepts)):
            raise ValueError(
                f"X has {csr.shape[1]} features, but the model has coef_ of shape "
                f"{self.coef_.shape} and intercept_ of shape {intercepts.shape}"
            )
        scores = np.empty((csr.shape[0] if rows is None else len(rows), len(intercepts)))
        kernels = kernels_for(len(intercepts), is_padded=False)
        if not kernels.score(team, csr, weights, intercepts, scores, False, rows):
            refuse_rows(csr, team)
        return scores

    def labels_of(self, scores: Floats) -> Array:
        """Turn the result of `score_rows` into predictions."""
        scores = self._decisions_of(scores)
        if self.is_multilabel:
            return (scores > 0).astype(np.int64)
        order = self.label_order
        if len(self.classes_) == 2:  # LIBLINEAR gives a tie to its second label
            takes_ties = order is not None and order[1] == 1
            best: Array = scores[:, 0] >= 0 if takes_ties else scores[:, 0] > 0
        else:
            best = scores.argmax(axis=1) if order is None else order[scores[:, order].argmax(1)]
        return self.classes_.take(best)

    def probabilities_of(self, scores: Floats) -> Floats:
        """Turn the result of `score_rows` into probabilities."""
        if self.calibration_ is None:
            logits: Floats = (self.options.effective_gamma or 1.0) * scores
            is_softmax = self.is_joint
        else:
            logits = self.calibration_.logits(scores)
            is_softmax = scores.shape[1] > 1 and not self.is_multilabel
        if not is_softmax:
            logits = -np.logaddexp(0, -self._by_class(logits))
        if self.is_multilabel:
            return np.exp(logits)
        odds: Floats = np.exp(logits - logits.max(axis=1, keepdims=True))
        odds /= odds.sum(axis=1, keepdims=True)
        return odds

    def accuracy_of(self, predicted: Array, y: Any, sample_weight: Any = None) -> float:
        """Compare the result of `labels_of` with the truth."""
        if len(predicted) == 0:
            raise ValueError("X has no rows, so there is no accuracy")
        targets = check_targets(y, len(predicted))
        width = len(targets.classes) if targets.is_multilabel else 1
        if width != (len(self.classes_) if self.is_multilabel else 1):
            raise ValueError(f"y has {width} column(s), unlike the y that the model was fitted on")
        kinds = {targets.classes.dtype.kind, self.classes_.dtype.kind}
        if targets.is_multilabel:
            is_named = kinds <= _TEXT
            if is_named and not np.array_equal(targets.classes, self.classes_):
                raise ValueError(
                    f"y has the columns {brief(targets.classes)}, not the model's "
                    f"{brief(self.classes_)} in their order"
                )
            is_right = (predicted == targets.as_given().toarray()).all(axis=1)
        elif len(kinds) > 1 and kinds & _TEXT:
            raise ValueError(
                f"y holds {brief(targets.classes)}, but the model predicts {brief(self.classes_)}"
            )
        else:
            is_right = predicted == targets.as_given()
        weights = check_sample_weight(sample_weight, len(is_right))
        if not weights.any():
            raise ValueError("every row's weight is zero; at least one must be positive")
        return float(np.average(is_right, weights=weights))

    def check_feature_names(self, names: Array | None) -> None:
        """Refuse a data frame whose columns are not those of the fit, in their order."""
        known = self.feature_names_in_
        if names is None or known is None:
            return
        for position, (name, expected) in enumerate(zip(names, known, strict=False)):
            if name != expected:
                raise ValueError(
                    f"column {position} of X is {name!r}, but the model was fitted with "
                    f"{expected!r} there"
                )

    def _decisions_of(self, scores: Floats) -> Floats:
        return scores if self.calibration_ is None else self.calibration_.decisions(scores)

    def _by_class(self, values: Floats) -> Floats:
        """Give a two-class model's one column its mirror image."""
        return np.hstack([-values, values]) if values.shape[1] < len(self.classes_) else values

    def _admit(self, X: Matrix) -> tuple[Csr, Team]:
        if self.feature_names_in_ is not None:
            self.check_feature_names(column_names(X))
        csr = as_csr(X)
        useful = threads_that_pay(csr, len(self.coef_)) // 2  # for one pass, where a fit has many
        return csr, Team(available_thread_count(self.options.n_jobs, useful))

    def _batches(self, X: Matrix) -> Iterator[Floats]:
        """Score a batch of rows at a time, so that many classes need no (rows, classes) array."""
        csr, team = self._admit(X)
        n_rows, size = csr.shape[0], max(1, _SCORES_PER_BATCH // len(self.coef_))
        if n_rows <= size:
            yield self.score_rows(csr, team)
            return
        for start in range(0, n_rows, size):
            rows = np.arange(start, min(start + size, n_rows), dtype=np.int64)
            yield self.score_rows(csr, team, rows)


def _largest(values: Floats, k: int) -> tuple[Array, Floats]:
    """Find each row's k largest entries, in order. Of equal ones the first comes first."""
    kth = np.partition(values, -k, axis=1)[:, [-k]]
    is_above, is_tied = values > kth, values == kth
    room = k - is_above.sum(axis=1, keepdims=True)
    positions: Array = np.nonzero(is_above | (is_tied & (is_tied.cumsum(axis=1) <= room)))[1]
    positions = positions.reshape(len(values), k)
    order = np.argsort(-np.take_along_axis(values, positions, axis=1), axis=1, kind="stable")
    positions = np.take_along_axis(positions, order, axis=1)
    return positions, np.take_along_axis(values, positions, axis=1)


def _check_k(k: int, most: float, things: str) -> None:
    if not isinstance(k, int | np.integer) or not 1 <= k <= most:
        raise ValueError(f"k is {k!r}, but must be a whole number from 1 to the number of {things}")
