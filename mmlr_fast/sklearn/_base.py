"""What both estimators share: a fitted `Model` behind scikit-learn's interface."""

import dataclasses
import warnings
from typing import Any, Self

import numpy as np
from sklearn import exceptions
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from .. import _reporting
from .._checks.tables import column_labels
from .._prediction.sparse_weights import densified, pruned
from .._problem.losses import LOSSES
from .._problem.options import OPTIONS, Options
from .._sparse import is_sparse
from .._training.local_set import LocalSet
from .._training.trainer import Trainer
from .._types import Array, Floats, Matrix
from ..model import Model, fitted_of


class ConvergenceWarning(_reporting.ConvergenceWarning, exceptions.ConvergenceWarning):
    """Caught by a filter on either library's warning."""


class _OfModel:
    """An attribute that lives on `model_`, so that changing it changes the predictions."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, estimator: ModelEstimator | None, owner: type) -> Any:
        return self if estimator is None else getattr(estimator._fitted_model(), self._name)

    def __set__(self, estimator: ModelEstimator, value: Any) -> None:
        setattr(estimator._fitted_model(), self._name, value)


def _has_probabilities(estimator: ModelEstimator) -> bool:
    if hasattr(estimator, "model_"):
        is_valid = estimator.model_.has_probabilities
    else:
        is_valid = estimator.calibrate or any(
            estimator.loss == name and loss.is_likelihood for name, loss in LOSSES.items()
        )
    if not is_valid:
        raise AttributeError("probabilities need a fit with calibrate=True or loss='logistic'")
    return True


class ModelEstimator(ClassifierMixin, BaseEstimator):
    """Predicts with `model_`. Subclasses have the parameters, and fit it."""

    model_: Model
    coef_ = _OfModel()
    intercept_ = _OfModel()
    classes_ = _OfModel()
    n_iter_ = _OfModel()
    duality_gap_ = _OfModel()
    validation_ = _OfModel()
    min_probability_ = _OfModel()

    @property
    def penalty(self) -> str:
        """Its name in scikit-learn, from which ``SelectFromModel`` takes its default threshold."""
        return {0: "l2", 1: "l1"}.get(self.l1_ratio, "elasticnet")

    def decision_function(self, X: Matrix) -> Floats:
        """Score each row: shape (rows,) for two classes, else (rows, classes)."""
        return self._model_for(X).decision_function(X)

    def predict(self, X: Matrix) -> Matrix:
        """Return each row's label or, after a multi-label fit, a matrix of 0 and 1."""
        return self._model_for(X).predict(X)

    def predict_top_k(
        self, X: Matrix, k: int, *, probabilities: bool = False
    ) -> tuple[Array, Floats]:
        """Return each row's k best labels, best first, with their scores or probabilities."""
        return self._model_for(X).predict_top_k(X, k, probabilities=probabilities)

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Matrix) -> Floats:
        """Return each class's probability. Exists with ``calibrate=True`` or the logistic loss."""
        return self._model_for(X).predict_proba(X)

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Matrix) -> Floats:
        """Return the logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            logarithms: Floats = np.log(self.predict_proba(X))
        return logarithms

    def score(self, X: Matrix, y: Any, sample_weight: Any = None) -> float:
        """Return the share of rows whose label, or whole label set, is predicted right."""
        return self._model_for(X).score(X, y, sample_weight)

    def sparsify(self) -> Self:
        """Store `coef_` as a CSR array of its non-zeros. No weight changes; `prune` drops some."""
        self._fitted_model()._store_weights_as(pruned)
        return self

    def densify(self) -> Self:
        """Store `coef_` as a dense array."""
        self._fitted_model()._store_weights_as(densified)
        return self

    def set_params(self, **params: Any) -> Self:
        """Set parameters. Only `n_jobs` also reaches a model that is already fitted."""
        super().set_params(**params)
        if "n_jobs" in params and hasattr(self, "model_"):
            self._pass_on_n_jobs()
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_label = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _options(self) -> Options:
        given = self.get_params(deep=False)
        options = {name: given[name] for name in OPTIONS if name in given}
        if self.random_state is None or isinstance(self.random_state, np.random.RandomState):
            options["random_state"] = check_random_state(self.random_state).randint(2**31 - 1)
        return Options(**options)

    def _trainer(self, X: Matrix, y: Any, sample_weight: Any) -> Trainer[LocalSet]:
        options = self._options()
        trainer = Trainer(LocalSet(X, y, sample_weight, options.n_jobs), options)
        if getattr(y, "shape", ())[1:] == (1,):
            warnings.warn(
                "A column-vector y was passed when a 1d array was expected. Use y.ravel().",
                exceptions.DataConversionWarning,
                stacklevel=3,
            )
        return trainer

    def _adopt(self, model: Model) -> None:
        self.model_ = model
        self.n_features_in_ = fitted_of(model).weights.n_features
        if model.feature_names_in_ is not None:
            self.feature_names_in_ = model.feature_names_in_
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_

    def _pass_on_n_jobs(self) -> None:
        if self.model_.options.n_jobs != self.n_jobs:
            self.model_.options = dataclasses.replace(self.model_.options, n_jobs=self.n_jobs)

    def _fitted_model(self) -> Model:
        if not hasattr(self, "model_"):
            check_is_fitted(self)
        return self.model_

    def _model_for(self, X: Matrix) -> Model:
        """Give scikit-learn's own messages on names and width, but only where those differ.

        It does not see the names of every kind of table that a fit takes.
        """
        model = self._fitted_model()
        self._pass_on_n_jobs()
        labels, names = () if is_sparse(X) else column_labels(X) or (), model.feature_names_in_
        has_same_names = not labels if names is None else list(map(str, labels)) == names.tolist()
        if has_same_names and getattr(X, "shape", ())[1:] == (self.n_features_in_,):
            return model
        # scikit-learn refuses names of mixed types, which the model checks as text.
        if all(type(label) is str for label in labels):
            is_table = getattr(X, "ndim", None) == 2  # the model explains anything else better
            validate_data(self, X, reset=False, skip_check_array=True, ensure_2d=is_table)
        return model
