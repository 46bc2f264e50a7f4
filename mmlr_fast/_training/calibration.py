"""Turns scores into probabilities with one temperature, fitted on out-of-fold scores.

One positive factor, with no offset, is what keeps the ranking of classes and every prediction.
Rows count as they do in the fit, class weights included, since no factor could undo their shift.
"""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._types import Floats
from ..model import Model
from .columns import CERTAIN
from .cross_validation import HeldOut, cross_validate, stratified_folds
from .trainer import Trainer

_N_FOLDS = 5
# One number needs neither tight fits nor every row.
_FOLD_TOL = 1e-2
_SCORES_PER_FOLD = 1 << 17
_LEAST_ROWS_PER_FOLD = 500
# Of the factor times a typical lead. The low end is for scores that carry no information.
_FACTOR_RANGE = (1e-3, 1e4)


class Evidence(NamedTuple):
    """Choices among classes that a model made on rows it had not seen."""

    leads: Floats  # (classes, choices): each class's score less the right class's
    weights: Floats


def calibrate(trainer: Trainer, models: Sequence[Model]) -> None:
    """Set the `calibration_` of models that the trainer fitted, in the order of their path."""
    targets = trainer.targets
    is_counted = trainer.sample_weight > 0
    if models and not targets.is_multilabel and len(targets.classes) > 2:
        is_counted &= (models[0].intercept_ > -CERTAIN)[targets.labels]
    rows = np.flatnonzero(is_counted)
    by_fold: list[list[Evidence]] = []
    if models and trainer.columns.n_solved > 0:
        seed = trainer.options.random_state
        folds = stratified_folds(targets, min(_N_FOLDS, len(rows)), seed, rows)
        settings = [
            dataclasses.replace(model.options, tol=max(model.options.tol, _FOLD_TOL))
            for model in models
        ]
        by_fold = cross_validate(trainer, folds, settings, lambda held: evidence_of(trainer, held))
    for setting, model in enumerate(models):
        calibrate_on(model, [fold[setting] for fold in by_fold])


def evidence_of(trainer: Trainer, held_out: HeldOut) -> Evidence:
    """Keep what `calibrate_on` needs of a fold: a sample of bounded size."""
    targets, n_columns = trainer.targets, held_out.scores.shape[1]
    kept = np.flatnonzero(trainer.sample_weight[held_out.rows] > 0)
    most = max(_LEAST_ROWS_PER_FOLD, _SCORES_PER_FOLD // n_columns)
    if len(kept) > most:
        kept = np.random.default_rng(trainer.options.random_state).choice(kept, most, replace=False)
    rows, scores = held_out.rows[kept], held_out.scores[kept]
    weights, (on, off) = trainer.sample_weight[rows], trainer.columns.class_factors
    if targets.is_multilabel:  # each label of each row is a choice between two classes
        labels = targets.as_given()[rows].toarray()
        weights = (weights[:, None] * np.where(labels, on, off)).ravel()
        scores, labels = scores.reshape(-1, 1), labels.ravel()
    else:
        labels = targets.labels[rows]
        weights = weights * on[labels]
    by_class = np.vstack([np.zeros(len(scores)), scores.T]) if scores.shape[1] == 1 else scores.T
    own = by_class[labels, np.arange(len(labels))]
    # A class that the fold's training rows lacked says nothing about the scale of scores.
    is_informative = (own > -CERTAIN) & (by_class.max(axis=0) < CERTAIN)
    if scores.shape[1] == 1:
        is_informative &= scores[:, 0] > -CERTAIN
    return Evidence((by_class - own)[:, is_informative], weights[is_informative])


def calibrate_on(model: Model, evidence: Sequence[Evidence]) -> None:
    """Set the model's `calibration_` to the factor with the least log-loss on the evidence."""
    factor = 1.0
    if informative := [part for part in evidence if len(part.weights)]:
        factor = _best_factor(*map(np.hstack, zip(*informative, strict=True)))
    model.calibration_ = np.repeat([[factor], [0.0]], len(model.coef_), axis=1)


def _best_factor(leads: Floats, weights: Floats) -> float:
    from scipy.optimize import brentq  # imported late, since it is slow to import

    weights = weights / weights.sum()
    is_possible = leads > -CERTAIN / 2
    possible_leads = np.where(is_possible, leads, 0)
    shares = weights / is_possible.sum(axis=0)
    scale = float((np.abs(possible_leads) * shares).sum())
    if scale == 0:
        return 1.0
    # As in Platt's scaling the targets are softened, so that flawless scores get a finite factor.
    target_lead = 2 / (len(weights) + 2) * (possible_leads * shares).sum()
    shifted = (leads - leads.max(axis=0)) / scale

    def slope(log_factor: float) -> float:
        odds = np.exp(np.exp(log_factor) * shifted)
        expected_leads = np.einsum("kn,kn->n", odds, possible_leads) / odds.sum(axis=0)
        return float((expected_leads * weights).sum() - target_lead) / scale

    low, high = np.log(_FACTOR_RANGE)
    if slope(low) >= 0:
        return _FACTOR_RANGE[0] / scale
    if slope(high) <= 0:
        return _FACTOR_RANGE[1] / scale
    return float(np.exp(brentq(slope, low, high, xtol=1e-3))) / scale
