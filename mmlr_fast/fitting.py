"""Training: `fit` and `fit_path`."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ._problem.options import Options
from ._reporting import train_models
from ._training.local_set import LocalSet
from ._training.trainer import Trainer
from ._types import Matrix
from ._wording import brief
from .model import Model


def fit(
    X: Matrix,
    y: Any,
    *,
    loss: str = "mmlr",
    C: float | str = 1.0,
    l1_ratio: float = 0.0,
    gamma: float | None = None,
    multi_class: str = "auto",
    solver: str = "auto",
    fit_intercept: bool = True,
    sample_weight: Any = None,
    class_weight: Mapping[Any, float] | str | None = None,
    tol: float = 1e-4,
    max_iter: int | None = None,
    init: Model | None = None,
    calibrate: bool = False,
    folds: int | str = "auto",
    min_precision: float | None = None,
    prune: float | str = 0.0,
    min_labels: int | str = "auto",
    tune_thresholds: str | None = None,
    n_jobs: int | None = None,
    random_state: int = 0,
    verbose: bool | None = None,
) -> Model:
    """Train a linear classifier: minimise penalty(W) + C Σ weight · loss, with a free intercept.

    Parameters
    ----------
    X : sparse matrix, array or data frame of shape (rows, features)
        CSR, or an array in C order, with float32 or float64 values is used where it lies.
    y : labels of shape (rows,)
        Or, for rows with several: a 0/1 matrix of shape (rows, labels), or each row's set or list
        of strings.
    loss : {"mmlr", "logistic", "hinge", "squared_hinge"}
    C : float or "auto"
        The weight of the loss. ``math.inf`` with the hinge is the hard-margin SVM. ``"auto"``
        chooses by cross-validation, and leaves the choice in the model's ``options.C``.
    l1_ratio : float
        The penalty is ``l1_ratio ‖W‖₁ + (1 − l1_ratio) ½‖W‖²``. Above 0 it leaves most weights
        exactly zero; the hinge does not take that.
    gamma : float, optional
        Sharpens the bend of ``"mmlr"`` (default 10) or ``"logistic"`` (default 1).
    multi_class : {"auto", "crammer_singer", "ovr"}
        ``"auto"`` trains three or more classes jointly, except for the squared hinge.
    solver : {"auto", "cd", "gd", "newton"}
        ``"auto"`` starts with Newton's method on few features, and else with coordinate ascent.
    fit_intercept : bool
    sample_weight : array of shape (rows,), optional
    class_weight : "balanced" or dict from labels to weights, optional
    tol : float
        The relative duality gap to prove: the objective ends within this part of the optimum.
    max_iter : int, optional
        By default a fit goes on while it makes progress.
    init : Model, optional
        An earlier model to start from.
    calibrate : bool
        Also fit `Model.predict_proba`, on the rows that further fits hold out.
        Predictions then follow the probabilities, weighed by any class weights.
    folds : int or "auto"
        How many of five folds those fits hold out in turn, from 1 to 5. ``"auto"`` holds out about
        5,000 rows: all folds of a small set, and one small fold of a large one. A number
        gives `Model.validation_` even without calibration.
    min_precision : float, optional
        With `calibrate`, `Model.predict` gives None where it is too unsure for the held-out rows
        to have this precision.
    prune : float or "auto"
        Drop the weights that are smaller than this after the solve, and give a sparse `coef_`.
        ``"auto"``, for features of one scale, drops those that hold 2% of each class's ‖w‖²;
        with an `l1_ratio`, only zeros. `converged_` speaks of the solve; `objective_` and
        `duality_gap_`, of what is kept.
    min_labels : int or "auto"
        The fewest labels that a multi-label `Model.predict` gives a row. ``"auto"`` is 1 if 98% of
        the training rows have a label, and else 0.
    tune_thresholds : {"f1_micro", "f1_macro"}, optional
        Move the thresholds to suit this score, judged on the same held-out rows as calibration.
        Three or more classes take only ``"f1_macro"``, and are then calibrated too.
    n_jobs : int, optional
        The most threads to use; -1 is all. By default, those that the process may use.
    random_state : int
        Seeds the order of the rows. The same input, seed and `n_jobs` give the same bits.
    verbose : bool, optional
        Show a progress bar with the gap. By default a terminal or a notebook gets one once a
        fit has taken three seconds.

    Warns
    -----
    ConvergenceWarning
        If the fit stops before the gap reaches `tol`.
    """
    options = Options(
        loss=loss,
        C=C,
        l1_ratio=l1_ratio,
        gamma=gamma,
        multi_class=multi_class,
        solver=solver,
        fit_intercept=fit_intercept,
        class_weight=class_weight,
        tol=tol,
        max_iter=max_iter,
        calibrate=calibrate,
        folds=folds,
        min_precision=min_precision,
        prune=prune,
        min_labels=min_labels,
        tune_thresholds=tune_thresholds,
        n_jobs=n_jobs,
        random_state=random_state,
        verbose=verbose,
    )
    trainer = Trainer(LocalSet(X, y, sample_weight, options.n_jobs), options)
    return train_models(trainer, [options], init)[0]


def fit_path(
    X: Matrix,
    y: Any,
    *,
    Cs: Iterable[float] | None = None,
    gammas: Iterable[float] | None = None,
    sample_weight: Any = None,
    init: Model | None = None,
    **options: Any,
) -> list[Model]:
    """Fit a model for each C, or each gamma, in the order given and each from the last.

    Rising values are fastest. Rising `gammas` is Rennie's schedule towards the SVM. The other
    options are those of `fit`.
    """
    name, values = ("C", Cs) if gammas is None else ("gamma", gammas)
    if values is None or (Cs is not None and gammas is not None) or name in options:
        raise ValueError("give either Cs without C, or gammas without gamma")
    if not np.iterable(values):
        raise ValueError(f"{name}s is {brief(values)}, but must be a list of numbers")
    base = Options(**options)
    settings = [dataclasses.replace(base, **{name: value}) for value in list[Any](values)]
    if name == "C" and any(setting.chooses_C for setting in settings):
        raise ValueError("Cs must be numbers; `fit` takes C='auto'")
    return train_models(Trainer(LocalSet(X, y, sample_weight, base.n_jobs), base), settings, init)
