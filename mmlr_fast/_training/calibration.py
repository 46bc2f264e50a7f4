"""Calibrates a model on out-of-fold scores.

Sample weights count. Class weights shape the scores but not the probabilities, which match the
rows' own frequencies; they come back in the decisions.
"""

import dataclasses
from collections.abc import Sequence

import numpy as np

from .._kernels.machine import Team
from .._prediction.calibration import Calibration
from .._types import Floats
from ..model import Model
from .columns import CERTAIN
from .cross_validation import HeldOut, cross_validate, stratified_folds
from .curves import fit_curves
from .evidence import Evidence, Moments, gather
from .trainer import Trainer

_N_FOLDS = 5
_FOLD_TOL = 1e-2
# The sample on which every model's scores are standardised.
_SAMPLE_ROWS = (1 << 10, 1 << 12)
_SAMPLE_SCORES = 1 << 20


def calibrate(trainer: Trainer, models: Sequence[Model]) -> None:
    """Set the `calibration_` of models that the trainer fitted, in the order of their path."""
    calibrator = Calibrator(trainer)
    by_fold: list[list[Evidence]] = []
    if models and trainer.columns.n_solved > 0:
        rows, seed = calibrator.counted_rows, trainer.options.random_state
        folds = stratified_folds(trainer.targets, min(_N_FOLDS, len(rows)), seed, rows)
        settings = [
            dataclasses.replace(model.options, tol=max(model.options.tol, _FOLD_TOL))
            for model in models
        ]
        by_fold = cross_validate(trainer, folds, settings, calibrator.evidence_of)
    for setting, model in enumerate(models):
        model.calibration_ = calibrator.fit(model, [fold[setting] for fold in by_fold])


class Calibrator:
    """Calibrates the models of one training set. Any fold's thread may call it."""

    def __init__(self, trainer: Trainer) -> None:
        self._trainer = trainer
        targets, columns = trainer.targets, trainer.columns
        self._is_counted = trainer.sample_weight > 0
        if not targets.is_multilabel:
            self._is_counted &= np.isin(targets.labels, columns.live)
        self.counted_rows = np.flatnonzero(self._is_counted)
        weights = trainer.sample_weight / trainer.sample_weight[self.counted_rows].max()
        self._weights = weights * (
            weights[self._is_counted].sum() / (weights[self._is_counted] ** 2).sum()
        )
        self._live = columns.live_model_columns
        size = np.clip(_SAMPLE_SCORES // columns.n_model_columns, *_SAMPLE_ROWS)
        generator = np.random.default_rng(trainer.options.random_state)
        size = min(size, len(self.counted_rows))
        self._sample = np.sort(generator.choice(self.counted_rows, size, replace=False))

    def evidence_of(self, held_out: HeldOut) -> Evidence:
        rows, scores = held_out.rows, held_out.scores
        if not (is_counted := self._is_counted[rows]).all():
            rows, scores = rows[is_counted], scores[is_counted]
        targets, seed = self._trainer.targets.of_rows(rows), self._trainer.options.random_state
        moments = self._moments_of(held_out.model)
        return gather(scores, moments, targets, self._weights[rows], self._live, seed)

    def calibrate_fold(self, held_out: HeldOut) -> Evidence:
        """Let a fold's model predict as a calibrated one does, and return its evidence."""
        evidence = self.evidence_of(held_out)
        # The few shared numbers cannot flatter the rows that they were fitted on.
        held_out.model.calibration_ = self.fit(held_out.model, [evidence], is_shared=True)
        return evidence

    def fit(
        self, model: Model, evidence: Sequence[Evidence], is_shared: bool = False
    ) -> Calibration:
        """With `is_shared`, fit only the few numbers that all classes have in common."""
        means, knees = self._moments_of(model)
        slopes, offsets = np.ones_like(means), np.sign(model.intercept_) * CERTAIN
        if len(self._live):
            curves = fit_curves(evidence, is_shared)
            slopes[self._live], offsets[self._live] = curves.slopes, curves.offsets
            knees[self._live] *= curves.knees
        return Calibration(means, knees, slopes, offsets, self._log_class_weights())

    def _moments_of(self, model: Model) -> Moments:
        scores = model.score_rows(self._trainer.csr, Team(1), self._sample)
        return Moments.of(scores, self._weights[self._sample])

    def _log_class_weights(self) -> Floats:
        columns = self._trainer.columns
        on, off = (np.log(np.where(factors > 0, factors, 1)) for factors in columns.class_factors)
        return np.diff(on) if columns.n_model_columns == 1 else on - off
