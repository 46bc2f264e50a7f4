"""Scores a fold's model as a scikit-learn scorer would."""

import contextlib
import dataclasses
import inspect
import warnings
from typing import Any

import numpy as np
from sklearn import config_context, get_config
from sklearn.metrics import check_scoring, get_scorer
from sklearn.utils import _safe_indexing

from .._training.held_out import HeldOut
from .._training.local_set import LocalSet
from .._training.trainer import Trainer
from .._types import Array, Matrix
from .._wording import brief
from ..model import Model
from ._classifier import MMLRClassifier


class Judge:
    """Called on each fold's thread."""

    def __init__(
        self, trainer: Trainer[LocalSet], X: Matrix, y: Any, scoring: Any, is_weighted: bool
    ) -> None:
        if not (scoring is None or isinstance(scoring, str) or callable(scoring)):
            raise ValueError(
                f"scoring is {brief(scoring)}, but must be one scorer, its name, or None"
            )
        self._data, self._X, self._y = trainer.data, X, y
        # The first explains a wrong name, and the second a metric in the place of a scorer.
        self._scorer = check_scoring(scoring=get_scorer(scoring), allow_none=True)
        self._config = get_config()  # which belongs to a thread
        self._takes_weights = self._scorer is not None and _takes_weights(self._scorer, is_weighted)
        self._is_weighted = is_weighted and self._takes_weights

    def __call__(self, held_out: HeldOut) -> float:
        rows, fitted, weights = held_out.rows, held_out.fitted, self._data.sample_weight
        if self._scorer is None:
            return float(np.average(held_out.are_right(self._data.targets), weights=weights[rows]))
        options = dataclasses.replace(fitted.options, n_jobs=1)  # other folds are running
        estimator = MMLRClassifier.from_model(Model(fitted._replace(options=options)))
        if self._data.is_multilabel:  # a scorer would take two names for two classes
            estimator.classes_ = np.arange(len(estimator.classes_))
        rows = rows[weights[rows] > 0]
        try:
            return self._apply(estimator, rows, weights[rows] if self._is_weighted else None)
        except ValueError:
            # A metric of probabilities or scores wants to see every class. Show it, at no weight.
            stand_ins = self._rows_of_classes_missing_from(rows)
            if not len(stand_ins):
                raise
        padded = np.append(weights[rows], np.zeros(len(stand_ins)))
        with contextlib.suppress(ValueError):  # some metrics refuse weights only when they get them
            if self._takes_weights:
                return self._apply(estimator, np.append(rows, stand_ins), padded)
        return np.nan

    def _apply(self, estimator: MMLRClassifier, rows: Array, weights: Array | None) -> float:
        X, y = _safe_indexing(self._X, rows), _safe_indexing(self._y, rows)
        if self._data.targets.has_tags:  # as the predictions are; some metrics take no other
            y = y.toarray()
        weighting = {} if weights is None else {"sample_weight": weights}
        try:
            with config_context(**self._config):
                return float(self._scorer(estimator, X, y, **weighting))
        except AttributeError as error:
            if "predict_proba" not in str(error):
                raise
            raise ValueError(
                "this scoring needs probabilities: use calibrate=True or loss='logistic'"
            ) from error

    def _rows_of_classes_missing_from(self, rows: Array) -> Array:
        targets = self._data.targets
        if targets.is_multilabel:
            return rows[:0]
        classes, first_rows = np.unique(targets.labels, return_index=True)
        return first_rows[~np.isin(classes, targets.labels[rows])]


def _takes_weights(scorer: Any, is_weighted: bool) -> bool:
    """Ask as ``GridSearchCV`` does, and warn as it does if the weights cannot be used."""
    if get_config()["enable_metadata_routing"] and hasattr(scorer, "get_metadata_routing"):
        requests = getattr(getattr(scorer.get_metadata_routing(), "score", None), "requests", {})
        if requests.get("sample_weight") is False:
            return False
    metric = getattr(scorer, "_score_func", scorer)  # what `make_scorer` was given
    parameters = inspect.signature(metric).parameters.values()
    is_taken = any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in parameters)
    if is_weighted and not is_taken:
        warnings.warn(
            "The scoring takes no sample_weight, so the folds are fitted with the weights but "
            "scored without them.",
            stacklevel=4,
        )
    return is_taken
