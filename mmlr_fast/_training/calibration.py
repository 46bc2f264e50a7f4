"""Fits a model's probabilities and thresholds to out-of-fold scores.

Sample weights count. Class weights shape the scores but not the probabilities, which match the
rows' own frequencies; they come back in the decisions.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from .._kernels.machine import Team
from .._prediction.calibration import Calibration
from .._prediction.fitted import Fitted
from .._problem.options import Options
from .._types import Floats
from .columns import CERTAIN, ClassTotals
from .cross_validation import (
    N_FOLDS,
    Fold,
    cross_validate,
    default_folds,
    fold_bytes,
    for_folds,
)
from .curves import Curves, fit_curves
from .held_out import HeldOut
from .local_set import LocalSet
from .out_of_fold import Moments, OutOfFoldScores, gather
from .thresholds import best_cuts
from .trainer import Trainer

# The sample on which every model's scores are standardised.
_SAMPLE_ROWS = (1 << 10, 1 << 12)
_SAMPLE_SCORES = 1 << 20
_LEAST_UNIT = 1e-4  # of the heaviest class's mean weight; float32 would lose a lighter class
# Folds whose out-of-fold scores can stand for all have this many rows, and this mix of classes.
_PILOT_ROWS, _PILOT_SKEW = 2000, 0.05


def validate[Result](
    trainer: Trainer[LocalSet],
    folds: Sequence[Fold],
    settings: Sequence[Options],
    judge: Callable[[HeldOut, OutOfFoldScores | None], Result],
    judges_ranks_only: bool = False,
) -> list[list[Result]]:
    """As `cross_validate`, but calibrate the folds' models if the options ask for that."""
    if not trainer.options.needs_folds:
        return cross_validate(trainer, folds, settings, lambda held_out: judge(held_out, None))
    calibrator = Calibrator(trainer)
    if trainer.options.calibrate or not judges_ranks_only:
        return cross_validate(trainer, folds, settings, calibrator.judging(folds, settings, judge))

    def judge_as_it_is(held_out: HeldOut) -> Result:  # since thresholds change no rank
        return judge(held_out, calibrator.scores_from(held_out))

    return cross_validate(trainer, folds, settings, judge_as_it_is)


class _Findings(NamedTuple):
    """For the standardised scores of the live columns, if there are any."""

    curves: Curves | None
    cuts: Floats | None


class Calibrator:
    """Calibrates the models of one training set. Any fold's thread may call it."""

    def __init__(self, trainer: Trainer[LocalSet]) -> None:
        self._trainer, self._seed = trainer, trainer.options.random_state
        data, columns = trainer.data, trainer.columns
        self._is_counted = data.sample_weight > 0
        if not data.is_multilabel:
            self._is_counted &= np.isin(data.targets.labels, columns.live)
        self._rows = np.flatnonzero(self._is_counted)
        self._weights = data.sample_weight / _unit_of_weight(data)
        self._live = columns.live_model_columns
        size = min(
            np.clip(_SAMPLE_SCORES // columns.n_model_columns, *_SAMPLE_ROWS), len(self._rows)
        )
        self._sample = np.sort(np.random.default_rng(self._seed).choice(self._rows, size, False))

    def check_memory(self, n_settings: int) -> None:
        """Refuse now, and not after the fits, if no fold could follow them."""
        trainer = self._trainer
        footprint = trainer.footprint(1 + n_settings, is_path=n_settings > 1)
        n_bytes = fold_bytes(trainer, footprint, len(self._rows) // N_FOLDS)
        footprint.check(n_bytes, trainer.data.n_features, trainer.columns.n_model_columns)

    def cross_validate(self, settings: Sequence[Options]) -> list[Sequence[OutOfFoldScores]]:
        """Return each setting's out-of-fold scores, by fold."""
        if not len(self._live):
            return [() for _ in settings]
        folds = default_folds(self._trainer.data.targets, self._rows, self._seed)
        return self._out_of_fold(folds, list(map(for_folds, settings)))

    def calibrate(self, fitted: Fitted, out_of_fold: Sequence[OutOfFoldScores]) -> Fitted:
        return self._calibrated(
            fitted, self._moments_of(fitted, Team(1)), self._findings(out_of_fold)
        )

    def scores_from(self, held_out: HeldOut) -> OutOfFoldScores:
        return self._gather(held_out, self._moments_of(held_out.fitted, held_out.team))

    def judging[Result](
        self,
        folds: Sequence[Fold],
        settings: Sequence[Options],
        judge: Callable[[HeldOut, OutOfFoldScores], Result],
    ) -> Callable[[HeldOut], Result]:
        """Let a judge of these folds see models that predict as calibrated ones do.

        Curves fitted to a small fold would know its labels. So a pilot run, on enough of the
        folds to stand for all, fits only the few numbers that every class shares.
        """
        pilot = self._out_of_fold(self._pilot_folds(folds), settings)
        findings = [self._findings(by_fold, is_shared=True) for by_fold in pilot]

        def judge_calibrated(held_out: HeldOut) -> Result:
            fitted = held_out.fitted
            moments = self._moments_of(fitted, held_out.team)
            calibrated = self._calibrated(fitted, moments, findings[settings.index(fitted.options)])
            return judge(held_out._replace(fitted=calibrated), self._gather(held_out, moments))

        return judge_calibrated

    def _pilot_folds(self, folds: Sequence[Fold]) -> Sequence[Fold]:
        data, rows = self._trainer.data, np.empty(0, np.int64)
        for count, fold in enumerate(folds, 1):
            rows = np.append(rows, fold.test[self._is_counted[fold.test]])
            if len(rows) >= _PILOT_ROWS:
                weights = data.sample_weight[rows]
                shares = data.targets.of_rows(rows).class_totals(weights) / weights.sum()
                overall = data.totals.on / data.sample_weight.sum()
                if np.abs(shares - overall).sum() <= 2 * _PILOT_SKEW * overall.sum():
                    return folds[:count]
        return folds

    def _out_of_fold(
        self, folds: Sequence[Fold], settings: Sequence[Options]
    ) -> list[Sequence[OutOfFoldScores]]:
        by_fold = cross_validate(self._trainer, folds, settings, self.scores_from)
        return list(zip(*by_fold, strict=True))

    def _gather(self, held_out: HeldOut, moments: Moments) -> OutOfFoldScores:
        rows = held_out.rows[self._is_counted[held_out.rows]]
        targets, weights = self._trainer.data.targets.of_rows(rows), self._weights[rows]
        return gather(
            held_out._replace(rows=rows), moments, targets, weights, self._live, self._seed
        )

    def _findings(
        self, out_of_fold: Sequence[OutOfFoldScores], is_shared: bool = False
    ) -> _Findings:
        if not len(self._live):
            return _Findings(None, None)
        curves, score = fit_curves(out_of_fold, is_shared), self._trainer.options.tune_thresholds
        if score is None:
            return _Findings(curves, None)
        return _Findings(
            curves, best_cuts(out_of_fold, curves, score, self._trainer.data.is_multilabel)
        )

    def _calibrated(self, fitted: Fitted, moments: Moments, findings: _Findings) -> Fitted:
        (means, deviations), (curves, cuts) = moments, findings
        live, rule = self._live, fitted.rule
        if self._trainer.options.calibrate:
            knees = deviations.copy()
            slopes, offsets = np.ones_like(means), np.sign(fitted.weights.intercept) * CERTAIN
            if curves is not None:
                slopes[live], offsets[live] = curves.slopes, curves.offsets
                knees[live] *= curves.knees
            calibration = Calibration(means, knees, slopes, offsets, self._log_class_weights())
            rule = rule._replace(calibration=calibration)
        if cuts is not None:
            scores, thresholds = np.zeros((2, len(means)))
            scores[live] = means[live] + deviations[live] * cuts
            thresholds[live] = rule.decisions(scores)[live]
            rule = rule._replace(thresholds=thresholds)
        return fitted._replace(rule=rule)

    def _moments_of(self, fitted: Fitted, team: Team) -> Moments:
        weights, columns = self._weights[self._sample], np.arange(fitted.weights.n_columns)
        batches = fitted.weights.scores_by_column(
            self._trainer.data.stored, team, self._sample, columns
        )
        parts = [Moments.of(scores, weights) for _, scores in batches]
        return Moments(*map(np.concatenate, zip(*parts, strict=True))).without_noise()

    def _log_class_weights(self) -> Floats:
        columns = self._trainer.columns
        on, off = (np.log(np.where(factors > 0, factors, 1)) for factors in columns.class_factors)
        return np.diff(on) if columns.n_model_columns == 1 else on - off


def _unit_of_weight(data: LocalSet) -> float:
    """Give the weight that counts as one row against the priors: the lightest class's mean.

    So a rare class is not drowned by them when the common ones' rows each stand for many.
    """
    weights = data.sample_weight
    counts = np.concatenate(ClassTotals.of(data.targets, (weights > 0).astype(np.float64)))
    totals = np.concatenate(data.totals)
    means = totals[counts >= 1] / counts[counts >= 1]
    return float(max(means.min(), _LEAST_UNIT * means.max()))
