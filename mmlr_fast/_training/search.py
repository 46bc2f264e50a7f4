"""Chooses among settings by cross-validation."""

import dataclasses
import functools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from .._prediction.scorecard import class_counts, macro_f1
from .._problem.options import N_FOLDS, Options
from .._types import Floats
from .._wording import Message, option
from .calibration import validate
from .cross_validation import for_search
from .folds import Fold, default_folds
from .grids import WIDEST_C_RANGE, auto_grid, scale_of_rows
from .held_out import HeldOut
from .local_set import LocalSet
from .trainer import Trainer

_WIDENING = 10.0  # the factor by which an end of a grid moves at a time


class Verdict(NamedTuple):
    score: float
    has_converged: bool


class Search:
    """The verdicts on each setting that has been tried, by fold.

    `score` judges a fold's model, on that fold's thread.
    """

    def __init__(
        self,
        trainer: Trainer[LocalSet],
        folds: Sequence[Fold],
        score: Callable[[HeldOut], float],
        judges_ranks_only: bool = False,
    ) -> None:
        self._validate = functools.partial(validate, judges_ranks_only=judges_ranks_only)
        self._trainer, self._folds, self._score = trainer, folds, score
        self._tried: list[tuple[Options, Sequence[Verdict]]] = []

    @property
    def settings(self) -> list[Options]:
        """For each gamma, the Cs in rising order."""
        return [setting for setting, _ in self._tried]

    @property
    def verdicts(self) -> list[Sequence[Verdict]]:
        return [by_fold for _, by_fold in self._tried]

    def run(self, bases: Sequence[Options], Cs: Sequence[float], widens: bool) -> None:
        """Try each base at each C and, if it `widens`, beyond an end where the score rises."""
        while Cs:
            for base in bases:
                path = [dataclasses.replace(base, C=C) for C in sorted(Cs)]
                by_fold = self._validate(self._trainer, self._folds, path, self._judge)
                self._tried += zip(path, zip(*by_fold, strict=True), strict=True)
            self._tried.sort(key=lambda tried: (tried[0].gamma or 0, tried[0].C))
            Cs = self._further_Cs() if widens else []

    def scores(self) -> Floats:
        """Give the shape (settings, folds)."""
        return np.array([[verdict.score for verdict in row] for row in self.verdicts])

    def usable_scores(self) -> Floats:
        """Leave out the folds that lack a class which the metric needs."""
        scores = self.scores()
        usable: Floats = scores[:, ~np.isnan(scores).all(axis=0)]
        if not usable.size or np.isnan(usable).any(axis=1).all():
            raise ValueError(
                "every setting scored NaN on some fold, as when a fold lacks a class that the "
                "scoring needs: choose another scoring, or fewer folds"
            )
        return usable

    def best(self) -> int:
        """Of equal settings, find the first."""
        return int(self._means().argmax())

    def _judge(self, held_out: HeldOut) -> Verdict:
        return Verdict(self._score(held_out), held_out.fitted.report.converged)

    def _means(self) -> Floats:
        means = self.usable_scores().mean(axis=1)
        return np.where(np.isnan(means), -np.inf, means)

    def _further_Cs(self) -> list[float]:
        tried, means = np.array([setting.C for setting in self.settings]), self._means()
        Cs = np.unique(tried)
        best = np.array([means[tried == C].max() for C in Cs])
        ratio = min(Cs[1] / Cs[0], _WIDENING)
        factors = ratio ** np.arange(1, round(math.log(_WIDENING, ratio)) + 1)
        # With tiny features every C so far may have been too small to change a prediction.
        is_flat = best[-1] == best.max() and Cs[-1] * scale_of_rows(self._trainer.data) < 1
        if best[-1] > best[:-1].max() or is_flat:
            further = Cs[-1] * factors
        elif best[0] > best[1:].max() and not self._trainer.options.l1_ratio:
            further = Cs[0] / factors
        else:
            return []
        low, high = WIDEST_C_RANGE
        return [C for C in further.tolist() if low <= C <= high]


def choose_C(trainer: Trainer[LocalSet], setting: Options) -> Options:
    """Settle ``C="auto"`` by accuracy and macro-F1 or, for multi-label rows, by precision at 1.

    With unequal classes, accuracy alone may prefer a model that always gives the largest.
    """
    data = trainer.data
    targets, weights = data.targets, data.sample_weight
    rows = np.flatnonzero(weights)
    if len(rows) < 2:
        raise ValueError(
            Message(t"{option(C='auto')} needs at least 2 rows with a weight above zero")
        )
    folds = default_folds(data, rows, dataclasses.replace(setting, folds=N_FOLDS))

    def score(held_out: HeldOut) -> float:
        own = weights[held_out.rows]
        if data.is_multilabel:
            return float(own[held_out.have_right_first_label(targets)].sum())
        counts = class_counts(held_out.answers(), targets.of_rows(held_out.rows), own)
        return float(counts[0].sum() + macro_f1(counts) * own.sum())

    search = Search(trainer, folds, score, judges_ranks_only=data.is_multilabel)
    base = for_search(setting)
    Cs, centre = auto_grid(trainer, base)
    search.run([base], Cs, widens=True)
    chosen = search.best()
    if data.is_multilabel:
        # A small C ranks about as well, but few of its scores pass zero. So it must be better by
        # more than a standard error.
        hits, unit = search.scores().sum(axis=1), (weights**2).sum() / weights.sum()
        doubt = math.sqrt(unit * (unit + max(weights.sum() - hits[chosen], 0)))
        is_central = np.array([tried.C for tried in search.settings]) <= centre
        chosen = max([chosen, *np.flatnonzero(is_central & (hits >= hits[chosen] - doubt))])
    return dataclasses.replace(search.settings[chosen], tol=setting.tol)
