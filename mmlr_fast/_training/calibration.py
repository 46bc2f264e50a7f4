"""Calibrates a model on out-of-fold scores.

Sample weights count. Class weights shape the scores but not the probabilities, which match the
rows' own frequencies; they come back in the decisions.
"""

import dataclasses
from collections.abc import Sequence

import numpy as np

from .._kernels.machine import Team
from .._prediction.calibration import Calibration
from .._prediction.fitted import Fitted
from .._problem.options import Options
from .._types import Floats
from .columns import CERTAIN
from .cross_validation import HeldOut, cross_validate, fold_footprint, stratified_folds
from .curves import fit_curves
from .evidence import Evidence, Moments, gather
from .local_set import LocalSet
from .trainer import Trainer

_N_FOLDS = 5
_FOLD_TOL = 1e-2
# The sample on which every model's scores are standardised.
_SAMPLE_ROWS = (1 << 10, 1 << 12)
_SAMPLE_SCORES = 1 << 20


class Calibrator:
    """Calibrates the models of one training set. Any fold's thread may call it."""

    def __init__(self, trainer: Trainer[LocalSet]) -> None:
        self._trainer, self._seed = trainer, trainer.options.random_state
        data, columns = trainer.data, trainer.columns
        self._is_counted = data.sample_weight > 0
        if not data.is_multilabel:
            self._is_counted &= np.isin(data.targets.labels, columns.live)
        self._rows = np.flatnonzero(self._is_counted)
        # The weights add up to the effective number of rows, whatever their unit.
        weights = data.sample_weight / data.sample_weight[self._rows].max()
        self._weights = weights * (weights[self._rows].sum() / (weights[self._rows] ** 2).sum())
        self._live = columns.live_model_columns
        size = min(
            np.clip(_SAMPLE_SCORES // columns.n_model_columns, *_SAMPLE_ROWS), len(self._rows)
        )
        self._sample = np.sort(np.random.default_rng(self._seed).choice(self._rows, size, False))

    def check_memory(self, n_settings: int) -> None:
        """Refuse now, and not after the fits, if no fold could follow them."""
        fold_footprint(self._trainer, n_settings, len(self._rows) // _N_FOLDS, n_settings).plan(1)

    def cross_validate(self, settings: Sequence[Options]) -> list[Sequence[Evidence]]:
        """Return each setting's evidence, by fold."""
        if not len(self._live):
            return [() for _ in settings]
        n_folds = min(_N_FOLDS, len(self._rows))
        folds = stratified_folds(self._trainer.data.targets, n_folds, self._seed, self._rows)
        rough = [dataclasses.replace(s, tol=max(s.tol, _FOLD_TOL)) for s in settings]
        by_fold = cross_validate(
            self._trainer,
            folds,
            rough,
            lambda held: self._gather(held, self._moments_of(held.fitted)),
        )
        return list(zip(*by_fold, strict=True))

    def calibrate(self, fitted: Fitted, evidence: Sequence[Evidence]) -> Fitted:
        return self._calibrated(fitted, self._moments_of(fitted), evidence, is_shared=False)

    def calibrate_fold(self, held_out: HeldOut) -> tuple[HeldOut, Evidence]:
        """Let a fold's model predict as a calibrated one does, and give its evidence too."""
        moments = self._moments_of(held_out.fitted)
        evidence = self._gather(held_out, moments)
        # The few shared numbers cannot flatter the rows that they were fitted on.
        fitted = self._calibrated(held_out.fitted, moments, [evidence], is_shared=True)
        return held_out._replace(fitted=fitted), evidence

    def _gather(self, held_out: HeldOut, moments: Moments) -> Evidence:
        rows, scores = held_out.rows, held_out.scores
        if not (is_counted := self._is_counted[rows]).all():
            rows, scores = rows[is_counted], scores[is_counted]
        targets = self._trainer.data.targets.of_rows(rows)
        return gather(scores, moments, targets, self._weights[rows], self._live, self._seed)

    def _calibrated(
        self, fitted: Fitted, moments: Moments, evidence: Sequence[Evidence], is_shared: bool
    ) -> Fitted:
        means, knees = moments.means, moments.deviations.copy()
        slopes, offsets = np.ones_like(means), np.sign(fitted.weights.intercept) * CERTAIN
        if len(self._live):
            curves = fit_curves(evidence, is_shared)
            slopes[self._live], offsets[self._live] = curves.slopes, curves.offsets
            knees[self._live] *= curves.knees
        return fitted.calibrated(
            Calibration(means, knees, slopes, offsets, self._log_class_weights())
        )

    def _moments_of(self, fitted: Fitted) -> Moments:
        scores = fitted.weights.scores(self._trainer.data.csr, Team(1), self._sample)
        return Moments.of(scores, self._weights[self._sample])

    def _log_class_weights(self) -> Floats:
        columns = self._trainer.columns
        on, off = (np.log(np.where(factors > 0, factors, 1)) for factors in columns.class_factors)
        return np.diff(on) if columns.n_model_columns == 1 else on - off
