"""`fit` as an estimator."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from .._problem.options import OPTIONS
from .._reporting import train_models
from .._types import Matrix
from ..model import Model
from ._base import ConvergenceWarning, ModelEstimator


class MMLRClassifier(ModelEstimator):
    """A linear classifier for sparse text, in the place of ``LinearSVC``.

    The parameters are the options of `mmlr_fast.fit`, and:

    Parameters
    ----------
    random_state : int, RandomState or None
        Seeds the order of the rows.
    warm_start : bool
        Start each fit from the last one's weights. The classes and features must be the same.

    Attributes
    ----------
    model_ : Model
        The fitted model, with `save`, `top_features` and the fit's history.
    coef_, intercept_, classes_, n_iter_, duality_gap_, validation_, min_probability_
        Those of `model_`.
    n_features_in_ : int
    feature_names_in_ : array
        Only after a fit on a data frame whose columns have names.
    """

    def __init__(
        self,
        *,
        loss: str = "mmlr",
        C: float | str = 1.0,
        gamma: float | None = None,
        multi_class: str = "auto",
        l1_ratio: float = 0.0,
        solver: str = "auto",
        fit_intercept: bool = True,
        class_weight: Mapping[Any, float] | str | None = None,
        tol: float = 1e-4,
        max_iter: int | None = None,
        calibrate: bool = False,
        folds: int | str = "auto",
        min_precision: float | None = None,
        prune: float | str = 0.0,
        min_labels: int | str = "auto",
        tune_thresholds: str | None = None,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
        verbose: bool | None = None,
    ) -> None:
        self.loss = loss
        self.C = C
        self.gamma = gamma
        self.multi_class = multi_class
        self.l1_ratio = l1_ratio
        self.solver = solver
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter
        self.calibrate = calibrate
        self.folds = folds
        self.min_precision = min_precision
        self.prune = prune
        self.min_labels = min_labels
        self.tune_thresholds = tune_thresholds
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    @classmethod
    def from_model(cls, model: Model) -> Self:
        """Wrap a model, such as a loaded one, as a fitted estimator with the model's options."""
        if not isinstance(model, Model):
            raise ValueError(f"model must be a Model, not a {type(model).__name__}")
        estimator = cls(**{name: getattr(model.options, name) for name in OPTIONS})
        estimator._adopt(model)
        return estimator

    def fit(self, X: Matrix, y: Any, sample_weight: Any = None) -> MMLRClassifier:
        """Train on a label for each row, a set of labels for each, or a 0/1 matrix of those."""
        if self.warm_start not in (False, True):
            raise ValueError(f"warm_start is {self.warm_start!r}, but must be True or False")
        init = getattr(self, "model_", None) if self.warm_start else None
        trainer = self._trainer(X, y, sample_weight)
        self._adopt(train_models(trainer, [trainer.options], init, category=ConvergenceWarning)[0])
        return self
