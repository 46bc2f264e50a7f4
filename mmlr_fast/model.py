"""A trained linear classifier."""

import dataclasses
import itertools
from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter
from typing import Any

import numpy as np

from ._checks.matrix import as_stored
from ._checks.tables import column_names
from ._kernels.machine import Team
from ._machine.cpus import available_thread_count
from ._prediction.accuracy import accuracy
from ._prediction.calibration import Calibration
from ._prediction.fitted import Fitted
from ._prediction.rule import largest
from ._prediction.sparse_weights import SparseWeights, pruned, thresholds_for, weights_of
from ._prediction.validation import Validation
from ._prediction.weights import Weights
from ._problem.options import Options
from ._rows.data import Stored
from ._rows.schedule import threads_that_pay
from ._solvers.monitor import Progress
from ._sparse import is_sparse
from ._types import Array, Floats, Matrix
from .formats import weight_sections
from .formats.models import PathOrFile, save_model


class _Field[Value]:
    """An attribute that lies at this path in the model's `Fitted`, which is never changed."""

    def __init__(self, path: str) -> None:
        self._get, self._names = attrgetter(f"_fitted.{path}"), path.split(".")

    def __get__(self, model: Model | None, owner: type) -> Value:
        return self if model is None else self._get(model)  # type: ignore[return-value]

    def __set__(self, model: Model, value: Value) -> None:
        model._fitted = _replaced(model._fitted, self._names, value)


def _replaced(record: Any, names: list[str], value: Any) -> Any:
    first, *others = names
    return record._replace(
        **{first: _replaced(getattr(record, first), others, value) if others else value}
    )


class Model:
    """What `fit` returns. Its methods may be called from several threads at once.

    Attributes
    ----------
    coef_ : array of shape (1, features) for two classes, else (classes, features)
        After pruning, a read-only SciPy CSR array. Either kind may be assigned.
    intercept_ : array of shape (1,) or (classes,)
    classes_ : array
        The labels, sorted; with two, a positive score means the second. Or a multi-label y's
        columns, by name or by number.
    options : Options
        The options of the fit, by name.
    is_joint, is_multilabel : bool
        Whether three or more classes were trained as one problem; whether rows have label sets.
    feature_names_in_ : array or None
        The column names, if X was a table.
    objective_ : float
        The objective at these weights; for one-vs-rest, the sum over the classes.
    duality_gap_ : float
        A proven bound on (objective - optimum) / objective; for one-vs-rest, the largest.
    converged_ : bool
    n_iter_ : int
        Passes of coordinate ascent, plus iterations of the other solvers.
    solver_ : str
        The solver that finished the fit.
    history_ : list
        Tuples of ``n_iter, seconds, solver, gap, is_proven``.
    calibration_ : Calibration or None
        The curves that turn scores into logits, if the model was calibrated.
    thresholds_ : array or None
        After ``tune_thresholds``, the `decision_function` above which `predict` gives each label.
        Of three or more classes it gives the one that is furthest above.
    validation_ : Validation or None
        The scores on held-out rows, if the fit used folds.
    min_probability_ : float or None
        `predict` gives None in place of a less likely label. ``min_precision`` sets it, and it may
        be assigned.
    min_labels_ : int
        The fewest labels that a multi-label `predict` gives a row.
    zero_based : bool or None
        Whether the training file's indices started at 0, if the command trained the model.
    intercept_scaling : float or None
        LIBLINEAR's ``-B``, if the intercept was penalised.
    label_order : array or None
        Positions in `classes_`, in the order of a LIBLINEAR model's labels, which settles ties.
    """

    classes_ = _Field[Array]("rule.classes")
    options = _Field[Options]("options")
    is_joint = _Field[bool]("rule.is_joint")
    is_multilabel = _Field[bool]("rule.is_multilabel")
    feature_names_in_ = _Field[Array | None]("feature_names")
    objective_ = _Field[float]("report.objective")
    duality_gap_ = _Field[float]("report.duality_gap")
    converged_ = _Field[bool]("report.converged")
    n_iter_ = _Field[int]("report.n_iter")
    solver_ = _Field[str]("report.solver")
    history_ = _Field[Sequence[Progress]]("report.history")
    calibration_ = _Field[Calibration | None]("rule.calibration")
    thresholds_ = _Field[Floats | None]("rule.thresholds")
    validation_ = _Field[Validation | None]("validation")
    min_labels_ = _Field[int]("rule.min_labels")
    zero_based = _Field[bool | None]("zero_based")
    intercept_scaling = _Field[float | None]("intercept_scaling")
    label_order = _Field[Array | None]("rule.label_order")

    def __init__(self, fitted: Fitted) -> None:
        self._fitted = fitted

    def __copy__(self) -> Model:
        """Share the weights, which pickling would pack and unpack."""
        other = type(self).__new__(type(self))
        vars(other).update(vars(self))
        return other

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the weights in the smallest exact form, as a file has them."""
        weights, fields = self._fitted.weights, self._fitted._asdict() | {"duals": None}
        sections = weight_sections.to_sections(weights)
        is_pruned = isinstance(weights, SparseWeights)
        fields["weights"] = sections, weights.n_features, weights.intercept, is_pruned
        return {**vars(self), "_fitted": fields}

    def __setstate__(self, state: dict[str, Any]) -> None:
        fields = state["_fitted"]
        weights = weight_sections.from_sections(*fields["weights"])
        vars(self).update(state, _fitted=Fitted(**fields | {"weights": weights}))

    @property
    def coef_(self) -> Matrix:
        return self._fitted.weights.coef

    @coef_.setter
    def coef_(self, coef: Matrix) -> None:
        self._store_weights_as(lambda weights: weights_of(coef, weights.intercept))

    @property
    def intercept_(self) -> Floats:
        return self._fitted.weights.intercept

    @intercept_.setter
    def intercept_(self, intercept: Floats) -> None:
        self._store_weights_as(lambda weights: weights.with_intercept(np.asarray(intercept)))

    @property
    def min_probability_(self) -> float | None:
        return self._fitted.rule.min_probability

    @min_probability_.setter
    def min_probability_(self, least: float | None) -> None:
        fitted = _replaced(self._fitted, ["rule", "min_probability"], least)
        fitted.check_min_probability()
        self._fitted = fitted

    def __repr__(self) -> str:
        options, weights = self.options, self._fitted.weights
        gamma = "" if options.effective_gamma is None else f", gamma={options.effective_gamma:g}"
        l1_ratio = f", l1_ratio={options.l1_ratio:g}" if options.l1_ratio else ""
        kind = "labels" if self.is_multilabel else "classes"
        if weights.n_columns > 1 and not self.is_multilabel:
            kind += " (joint)" if self.is_joint else " (one-vs-rest)"
        calibrated = "" if self.calibration_ is None else ", calibrated"
        kept = f", {len(weights.values):,} weights" if isinstance(weights, SparseWeights) else ""
        gap = "" if np.isnan(self.duality_gap_) else f", gap {self.duality_gap_:.1e}"
        return (
            f"<Model loss={options.loss!r}, C={options.C:g}{l1_ratio}{gamma}: "
            f"{len(self.classes_)} {kind}, {weights.n_features:,} features{kept}{calibrated}{gap}>"
        )

    @property
    def has_probabilities(self) -> bool:
        """Whether `predict_proba` works: the loss is logistic, or the model was calibrated."""
        return self._fitted.rule.has_probabilities

    def decision_function(self, X: Matrix) -> Floats:
        """Score each row: shape (rows,) for two classes, else (rows, classes)."""
        return self._fitted.decisions(*self._admit(X))

    def predict(self, X: Matrix) -> Matrix:
        """Return each row's label or, for a multi-label model, a matrix of 0 and 1.

        That has a column for each of `classes_`, and is a CSR array if the fit's `y` was sparse.
        With a `min_probability_` the labels are objects, and None where the model is unsure.
        """
        fitted = self._fitted
        answers = fitted.answers(*self._admit(X), may_abstain=True)
        if answers.label_starts is None:
            return answers.as_given()
        if fitted.rule.gives_sparse:
            return answers.as_given().astype(np.int64)
        matrix = np.zeros((answers.n_rows, len(answers.classes)), np.int64)
        matrix[answers.label_rows(), answers.labels] = 1
        return matrix

    def predict_proba(self, X: Matrix) -> Floats:
        """Return each class's probability, shape (rows, classes), if `has_probabilities`."""
        return self._fitted.probabilities(*self._admit(X))

    def score(self, X: Matrix, y: Any, sample_weight: Any = None) -> float:
        """Return the share of rows whose label, or whole label set, is predicted right."""
        return accuracy(self._fitted.answers(*self._admit(X)), y, sample_weight)

    def predict_top_k(
        self, X: Matrix, k: int, *, probabilities: bool = False
    ) -> tuple[Array, Floats]:
        """Return each row's k best labels and their scores, best first, as (rows, k) arrays.

        With two classes the first class's score is minus the second's. With `probabilities`, those
        take the place of the scores.
        """
        check_k(k, len(self.classes_), "classes")
        positions, decisions = self._fitted.top_k(k, *self._admit(X), probabilities)
        return self.classes_.take(positions), decisions

    def top_features(
        self, names: Sequence[str] | Array | None = None, k: int = 10
    ) -> dict[Any, list[tuple[Any, float]]]:
        """Map each class to the k (name, weight) pairs that speak most for it, heaviest first.

        `names` defaults to the data frame's columns, or else to the column numbers. A pruned
        model lists only the weights that it kept.
        """
        listed = self._names_of_features(names)
        check_k(k, np.inf, "features")
        top = {}
        for label, (features, weights) in zip(
            self.classes_.tolist(), self._by_class(), strict=True
        ):
            pairs = []
            if len(weights):
                (best,), (heaviest,) = largest(weights[None], min(k, len(weights)), Team(1))
                pairs = list(zip(features[best].tolist(), heaviest.tolist(), strict=True))
            top[label] = [(listed[feature], weight) for feature, weight in pairs]
        return top

    def prune(self, threshold: float | str) -> Model:
        """Drop the weights that are smaller than this, in place, and return the model.

        It may be ``"auto"``, as in `fit`. `coef_` becomes a CSR array. With no rows to measure
        them on, `objective_` and `duality_gap_` become NaN.
        """
        fitted = self._fitted
        options = dataclasses.replace(fitted.options, prune=threshold)
        old, new = fitted.options.prune, options.prune
        is_looser = not new or ("auto" not in (old, new) and float(new) < float(old))
        self._fitted = fitted._replace(
            weights=pruned(fitted.weights, thresholds_for(fitted.weights, new)),
            options=fitted.options if is_looser else options,
            report=fitted.report._replace(objective=np.nan, duality_gap=np.nan),
            duals=None,
        )
        return self

    def save(self, path: PathOrFile, format: str = "mmlr") -> None:
        """Write to a path or a binary file, in our format or as ``"liblinear"`` text."""
        save_model(self._fitted, path, format)

    def _store_weights_as(self, form: Callable[[Weights], Weights]) -> None:
        self._fitted = self._fitted._replace(weights=form(self._fitted.weights))

    def _names_of_features(self, names: Sequence[str] | Array | None) -> Sequence[Any] | Array:
        n_features = self._fitted.weights.n_features
        if names is None:
            names = self.feature_names_in_
        elif np.ndim(names := np.asarray(names, dtype=object)) != 1:
            raise ValueError("names must list the features in order, as get_feature_names_out does")
        listed = range(n_features) if names is None else names
        if len(listed) != n_features:
            raise ValueError(f"there are {len(listed)} names for {n_features} features")
        return listed

    def _by_class(self) -> Iterator[tuple[Array, Floats]]:
        """Yield each class's stored weights, after their features."""
        coef, signs = self.coef_, self._fitted.rule.by_class(np.ones((1, 1)))[0]
        every_feature = None if is_sparse(coef) else np.arange(coef.shape[1])
        for column, sign in itertools.product(range(coef.shape[0]), signs):
            if every_feature is None:
                entries = slice(*coef.indptr[column : column + 2])
                yield coef.indices[entries], sign * coef.data[entries]
            else:
                yield every_feature, sign * coef[column]

    def _admit(self, X: Matrix) -> tuple[Stored, Team]:
        fitted = self._fitted
        if fitted.feature_names is not None:
            fitted.check_feature_names(column_names(X))
        stored = as_stored(X)
        useful = threads_that_pay(stored, fitted.weights.n_columns) // 2  # a fit has many passes
        return stored, Team(available_thread_count(fitted.options.n_jobs, useful))


def check_k(k: int, most: float, things: str) -> None:
    if not isinstance(k, int | np.integer) or not 1 <= k <= most:
        raise ValueError(f"k is {k!r}, but must be a whole number from 1 to the number of {things}")


def fitted_of(model: Model) -> Fitted:
    """Give the rest of the package the plain data that a model shows."""
    return model._fitted
