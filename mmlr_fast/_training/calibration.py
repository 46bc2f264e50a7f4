"""Fits a model's probabilities and thresholds to out-of-fold scores.

Sample weights count. Class weights shape the scores but not the probabilities, which match the
rows' own frequencies; they come back in the decisions.
"""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from .._kernels.machine import Team
from .._prediction.calibration import Calibration
from .._prediction.fitted import Fitted
from .._prediction.rule import Rule
from .._prediction.validation import Validation
from .._problem.options import Options
from .._rows.data import Stored
from .._types import Floats
from .columns import ClassTotals, balancing_factors
from .cross_validation import cross_validate, fold_bytes, for_calibration, kept_bytes
from .curves import Curves, fit_curves
from .doubt import doubting_weak_scores
from .folds import Fold, default_folds
from .held_out import HeldOut
from .judging import Candidate, favours_for_rare_classes, least_probability, validation_of
from .local_set import LocalSet
from .out_of_fold import Moments, OutOfFoldScores, Sample, gather, stratified_sample
from .thresholds import best_cuts
from .trainer import Trainer

_SAMPLE_ROWS = 1024  # on which every model's scores are standardised
_LEAST_UNIT = 1e-4  # of the heaviest class's mean weight; float32 would lose a lighter class
# Folds whose out-of-fold scores can stand for all have this many rows, and this mix of classes.
_PILOT_ROWS, _PILOT_SKEW = 2000, 0.05


def validate[Result](
    trainer: Trainer[LocalSet],
    folds: Sequence[Fold],
    settings: Sequence[Options],
    judge: Callable[[HeldOut], Result],
    judges_ranks_only: bool = False,
) -> list[list[Result]]:
    """As `cross_validate`, but calibrate the folds' models if the options ask for that."""
    options = trainer.options
    if options.calibrate or (options.needs_folds and not judges_ranks_only):
        judge = Calibrator(trainer).judging(folds, settings, judge)
    return cross_validate(trainer, folds, settings, judge)


class Trial(NamedTuple):
    """What is kept of a fold's fit."""

    held_out: HeldOut
    moments: Moments
    scores: OutOfFoldScores


class Findings(NamedTuple):
    """What the folds show. The first three are for the standardised scores of the live columns.

    Attributes
    ----------
    favours : array or None
        By column, what to add to the logits for the sake of rare classes.
    """

    curves: Curves | None = None
    cuts: Floats | None = None
    weak_scores: Floats | None = None
    favours: Floats | None = None
    validation: Validation | None = None
    min_probability: float | None = None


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
        # Chance in the classes' shares of this sample would pass for differences in their spreads.
        strata, n_strata = np.zeros_like(self._rows), 1
        if not data.is_multilabel:
            strata = np.searchsorted(columns.live, data.targets.labels[self._rows])
            n_strata = len(columns.live)
        drawn, self._sample_weights = stratified_sample(
            strata, self._weights[self._rows], n_strata, _SAMPLE_ROWS, self._seed
        )
        self._sample = self._rows[drawn]
        is_one_of_many = columns.n_model_columns > 1 and not data.is_multilabel
        # No threshold on a raw score can decide among many classes.
        self._tunes_classes = is_one_of_many and trainer.options.tune_thresholds is not None

    @functools.cached_property
    def folds(self) -> Sequence[Fold]:
        """The default ones. There are none if every prediction is fixed."""
        trainer = self._trainer
        return default_folds(trainer.data, self._rows, trainer.options) if len(self._live) else []

    def check_memory(self, n_settings: int) -> None:
        """Refuse now, and not after some of the fits."""
        trainer, n_scored = self._trainer, max((len(fold.test) for fold in self.folds), default=0)
        footprint = trainer.footprint(1 + n_settings, is_path=n_settings > 1)
        n_bytes = fold_bytes(trainer, footprint, n_scored)
        n_bytes += n_settings * len(self.folds) * kept_bytes(trainer, n_scored)
        footprint.check(n_bytes, trainer.data.n_features, trainer.columns.n_model_columns)

    def cross_validate(
        self, settings: Sequence[Options], folds: Sequence[Fold] | None = None
    ) -> list[Findings]:
        """Fit the folds for each setting. A fit on text then goes on from a single fold."""
        if not len(self._live):
            return [Findings() for _ in settings]
        folds, loose = folds or self.folds, list(map(for_calibration, settings))
        hands_over = self._trainer.decides_for_text and len(folds) == len(settings) == 1
        by_fold = cross_validate(self._trainer, folds, loose, self.trial_of, hands_over)
        return [self.findings(trials) for trials in zip(*by_fold, strict=True)]

    def trial_of(self, held_out: HeldOut) -> Trial:
        moments = self._moments_of(held_out.fitted, held_out.stored, held_out.team)
        rows = held_out.rows[self._is_counted[held_out.rows]]
        targets, weights = self._trainer.data.targets.of_rows(rows), self._weights[rows]
        held_out = held_out._replace(rows=rows).to_keep()
        scores = gather(held_out, moments, targets, weights, self._live, self._seed)
        return Trial(held_out._replace(team=Team(1)), moments, scores)

    def findings(self, trials: Sequence[Trial]) -> Findings:
        if not trials:
            return Findings()
        data, precision = self._trainer.data, self._trainer.options.min_precision
        findings = self._fit_rule(trials, is_shared=False)
        validation = validation_of(self._candidates(trials, findings), data)
        least = precision and least_probability(validation, data, precision)
        return findings._replace(validation=validation, min_probability=least)

    def calibrate(self, fitted: Fitted, findings: Findings, stored: Stored | None = None) -> Fitted:
        """`stored` has the training rows in the model's features, if those are not the set's."""
        data = self._trainer.data
        moments = self._moments_of(fitted, stored or data.stored, data.team)
        rule = self._rule_for(fitted, moments, findings)
        return fitted._replace(rule=rule, validation=findings.validation)

    def judging[Result](
        self, folds: Sequence[Fold], settings: Sequence[Options], judge: Callable[[HeldOut], Result]
    ) -> Callable[[HeldOut], Result]:
        """Let a judge of these folds see models that predict as calibrated ones do.

        Curves fitted to a small fold would know its labels. So a pilot run, on enough of the
        folds to stand for all, fits only the few numbers that every class shares.
        """
        findings = [Findings() for _ in settings]
        if len(self._live):
            pilot = cross_validate(self._trainer, self._pilot_folds(folds), settings, self.trial_of)
            findings = [self._fit_rule(each, is_shared=True) for each in zip(*pilot, strict=True)]

        def judge_calibrated(held_out: HeldOut) -> Result:
            fitted = held_out.fitted
            moments = self._moments_of(fitted, held_out.stored, held_out.team)
            rule = self._rule_for(fitted, moments, findings[settings.index(fitted.options)])
            return judge(held_out._replace(fitted=fitted._replace(rule=rule)))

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

    def _fit_rule(self, trials: Sequence[Trial], is_shared: bool) -> Findings:
        trainer, out_of_fold = self._trainer, [trial.scores for trial in trials]
        curves, weak_scores = fit_curves(out_of_fold, is_shared), None
        samples = [part for part in out_of_fold if isinstance(part, Sample)]
        if samples and trainer.decides_for_text:
            curves, weak_scores = doubting_weak_scores(curves, samples)
        findings, score = Findings(curves, None, weak_scores), trainer.options.tune_thresholds
        if score is not None and not self._tunes_classes:
            cuts = best_cuts(out_of_fold, curves, score, trainer.data.is_multilabel)
            return findings._replace(cuts=cuts)
        if self._tunes_classes or trainer.balances_decisions:
            candidates, rarities = self._candidates(trials, findings), self._rarities()
            favours = favours_for_rare_classes(candidates, trainer.data, rarities, bool(score))
            return findings._replace(favours=favours)
        return findings

    def _candidates(self, trials: Sequence[Trial], findings: Findings) -> list[Candidate]:
        candidates = []
        for held_out, moments, _ in trials:
            rule = self._rule_for(held_out.fitted, moments, findings)
            calibrated = rule._replace(calibration=self._calibration_for(moments, findings))
            candidates.append(Candidate(held_out, rule, calibrated))
        return candidates

    def _rule_for(self, fitted: Fitted, moments: Moments, findings: Findings) -> Rule:
        rule, live = fitted.rule._replace(min_probability=findings.min_probability), self._live
        if self._trainer.options.calibrate or self._tunes_classes:
            rule = rule._replace(calibration=self._calibration_for(moments, findings))
        if findings.cuts is not None:
            scores, thresholds = np.zeros((2, len(moments.means)))
            scores[live] = moments.means[live] + moments.deviations[live] * findings.cuts
            thresholds[live] = rule.decisions(scores[None])[0, live]
            return rule._replace(thresholds=thresholds)
        if self._tunes_classes and findings.favours is not None:
            return rule._replace(thresholds=self._log_class_weights() - findings.favours)
        return rule

    def _calibration_for(self, moments: Moments, findings: Findings) -> Calibration:
        (means, deviations), curves, live = moments, findings.curves, self._live
        knees, slopes = deviations.copy(), np.ones_like(means)
        offsets = self._trainer.columns.fixed_intercepts()
        if curves is not None:
            slopes[live], offsets[live] = curves.slopes, curves.offsets
            knees[live] *= curves.knees
        log_class_weights, weak_scores = self._log_class_weights(), None
        if findings.favours is not None and not self._tunes_classes:
            log_class_weights = findings.favours
        if findings.weak_scores is not None:
            level, spread = moments.typical(live)
            weak_scores = level + spread * findings.weak_scores
            weak_scores = weak_scores if weak_scores[0] < weak_scores[1] else None
        return Calibration(means, knees, slopes, offsets, log_class_weights, weak_scores)

    def _moments_of(self, fitted: Fitted, stored: Stored, team: Team) -> Moments:
        weights, columns = self._sample_weights, np.arange(fitted.weights.n_columns)
        batches = fitted.weights.scores_by_column(stored, team, self._sample, columns)
        parts = [Moments.of(scores, weights) for _, scores in batches]
        return Moments(*map(np.concatenate, zip(*parts, strict=True))).without_noise()

    def _log_class_weights(self) -> Floats:
        return self._as_logits(*self._trainer.columns.class_factors)

    def _rarities(self) -> Floats:
        """Give what balanced class weights would add to the logits."""
        data = self._trainer.data
        return self._as_logits(*balancing_factors(data.totals, data.is_multilabel))

    def _as_logits(self, *factors: Floats) -> Floats:
        on, off = (np.log(np.where(side > 0, side, 1)) for side in factors)
        return np.diff(on) if self._trainer.columns.n_model_columns == 1 else on - off


def _unit_of_weight(data: LocalSet) -> float:
    """Give the weight that counts as one row against the priors: the lightest class's mean.

    So a rare class is not drowned by them when the common ones' rows each stand for many.
    """
    weights = data.sample_weight
    counts = np.concatenate(ClassTotals.of(data.targets, (weights > 0).astype(np.float64)))
    totals = np.concatenate(data.totals)
    means = totals[counts >= 1] / counts[counts >= 1]
    return float(max(means.min(), _LEAST_UNIT * means.max()))
