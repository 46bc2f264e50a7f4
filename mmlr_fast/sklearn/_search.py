"""An estimator that picks C and gamma by cross-validation."""

import dataclasses
import numbers
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.stats
from sklearn.metrics import get_scorer
from sklearn.model_selection import check_cv
from sklearn.utils import _safe_indexing, indexable
from sklearn.utils.metaestimators import available_if

from .._checks.options import Options
from .._training.calibration import Evidence, calibrate_on, evidence_of
from .._training.cross_validation import Fold, HeldOut, cross_validate
from .._training.result import progress_bar, warn_if_short
from .._training.trainer import Trainer
from .._types import Floats, Matrix
from ._base import ConvergenceWarning, ModelEstimator
from ._classifier import MMLRClassifier

_C_RANGE = (0.01, 100.0)


class MMLRClassifierCV(ModelEstimator):
    """`MMLRClassifier` with C, and gamma, chosen by cross-validation and then refitted.

    Each fold fits the Cs in rising order, each from the last. The folds run side by side on
    threads, and all train on the one X. The parameters are those of `MMLRClassifier`, and:

    Parameters
    ----------
    Cs : int or list of floats
        The values to try, or how many, on a logarithmic scale from 0.01 to 100.
    gammas : list of floats, optional
        By default only the loss's own.
    cv : int, splitter or iterable of (train, test) rows
        As in ``GridSearchCV``. A group splitter takes its `groups` from `fit`.
    scoring : str or callable, optional
        A scikit-learn scorer or its name. By default, accuracy.
    cv_tol : float
        The `tol` of the folds' fits, which only have to rank the settings.

    Attributes
    ----------
    C_, gamma_ : float
        The best setting; of equals, the smallest. `gamma_` is None for a hinge.
    best_score_ : float
        Its mean score over the folds.
    cv_results_ : dict
        As in ``GridSearchCV``: ``params``, ``param_C``, ``param_gamma``, ``split0_test_score``
        and so on, ``mean_test_score``, ``std_test_score`` and ``rank_test_score``.
    model_ : Model
        The refitted model. The other attributes of `MMLRClassifier` are here too.
    """

    def __init__(
        self,
        *,
        Cs: int | Iterable[float] = 9,
        gammas: Iterable[float] | None = None,
        cv: Any = 5,
        scoring: str | Callable[..., float] | None = None,
        cv_tol: float = 1e-2,
        loss: str = "mmlr",
        multi_class: str = "auto",
        solver: str = "auto",
        fit_intercept: bool = True,
        class_weight: Mapping[Any, float] | str | None = None,
        tol: float = 1e-4,
        max_iter: int | None = None,
        calibrate: bool = False,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
        verbose: bool = False,
    ) -> None:
        self.Cs = Cs
        self.gammas = gammas
        self.cv = cv
        self.scoring = scoring
        self.cv_tol = cv_tol
        self.loss = loss
        self.multi_class = multi_class
        self.solver = solver
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter
        self.calibrate = calibrate
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self, X: Matrix, y: Any, sample_weight: Any = None, groups: Any = None
    ) -> "MMLRClassifierCV":
        """Search, then train on every row. `sample_weight` weighs the folds' scores too."""
        trainer = self._trainer(X, y, sample_weight)
        paths = self._paths(trainer.options)
        X, y = indexable(X, y)
        if not trainer.targets.is_multilabel:
            y = trainer.targets.classes[trainer.targets.labels]
        judge = _Judge(trainer, X, y, self.scoring, is_weighted=sample_weight is not None)
        folds = _split(self.cv, X, y, groups, trainer.sample_weight)

        settings = [setting for path in paths for setting in path]
        verdicts = [
            by_fold
            for path in paths
            for by_fold in zip(*cross_validate(trainer, folds, path, judge), strict=True)
        ]
        results = _tabulate(settings, np.array([[v.score for v in row] for row in verdicts]))
        best = int(results["rank_test_score"].argmin())
        with progress_bar(self.verbose) as on_progress:
            model = trainer.fit(
                dataclasses.replace(settings[best], tol=self.tol), on_progress=on_progress
            )
        if self.calibrate:
            calibrate_on(model, [v.evidence for v in verdicts[best] if v.evidence is not None])

        self._adopt(model)
        self.cv_results_ = results
        self.best_score_ = float(results["mean_test_score"][best])
        self.C_, self.gamma_ = model.options.C, model.options.effective_gamma
        _warn_of_short_folds(settings, verdicts)
        warn_if_short(model, ConvergenceWarning)
        return self

    def _paths(self, options: Options) -> list[list[Options]]:
        """List the settings: for each gamma, the Cs in rising order."""
        if not (isinstance(self.cv_tol, numbers.Real) and 0 <= self.cv_tol < 1):
            raise ValueError(f"cv_tol is {self.cv_tol!r}, but must be at least 0 and below 1")
        Cs = self.Cs
        if isinstance(Cs, int | np.integer) and Cs > 1:
            Cs = np.geomspace(*_C_RANGE, Cs)
        gammas = [None] if self.gammas is None else _rising("gammas", self.gammas)
        return [
            [
                dataclasses.replace(options, C=C, gamma=gamma, tol=self.cv_tol)
                for C in _rising("Cs", Cs, ", or a count of 2 or more")
            ]
            for gamma in gammas
        ]


class _Verdict(NamedTuple):
    score: float
    has_converged: bool
    evidence: Evidence | None


class _FoldClassifier(MMLRClassifier):
    """A fold's model, calibrated on its held-out rows only if a scorer asks for probabilities."""

    evidence: Evidence | None = None

    def _can_give_probabilities(self) -> bool:
        return self.evidence is not None or self.model_.has_probabilities

    @available_if(_can_give_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Matrix) -> Floats:
        if self.evidence is not None and self.model_.calibration_ is None:
            calibrate_on(self.model_, [self.evidence])
        return self.model_.predict_proba(X)


class _Judge:
    """Scores a fold's model, on the fold's thread."""

    def __init__(
        self, trainer: Trainer, X: Matrix, y: Any, scoring: Any, is_weighted: bool
    ) -> None:
        if not (scoring is None or isinstance(scoring, str) or callable(scoring)):
            raise ValueError(f"scoring is {scoring!r}, but must be one scorer, its name, or None")
        self._trainer, self._X, self._y, self._is_weighted = trainer, X, y, is_weighted
        self._scorer = get_scorer(scoring)

    def __call__(self, held_out: HeldOut) -> _Verdict:
        trainer = self._trainer
        evidence = evidence_of(trainer, held_out) if trainer.options.calibrate else None
        return _Verdict(self._score(held_out, evidence), held_out.model.converged_, evidence)

    def _score(self, held_out: HeldOut, evidence: Evidence | None) -> float:
        _, rows, scores, model = held_out
        y, weights = _safe_indexing(self._y, rows), self._trainer.sample_weight[rows]
        if self._scorer is None:
            return model.accuracy_of(model.labels_of(scores), y, weights)
        model.options = dataclasses.replace(model.options, n_jobs=1)  # other folds are running
        estimator = _FoldClassifier.from_model(model)
        estimator.evidence = evidence
        weighting = {"sample_weight": weights} if self._is_weighted else {}
        try:
            return float(self._scorer(estimator, _safe_indexing(self._X, rows), y, **weighting))
        except AttributeError as error:
            if "predict_proba" not in str(error):
                raise
            raise ValueError(
                "this scoring needs probabilities: use calibrate=True or loss='logistic'"
            ) from error


def _rising(name: str, values: Any, alternative: str = "") -> list[Any]:
    array = np.asarray(values)
    if array.ndim != 1 or array.size == 0 or array.dtype.kind not in "iuf":
        raise ValueError(f"{name} is {values!r}, but must be a list of numbers{alternative}")
    return list(np.unique(array.astype(np.float64)).tolist())


def _split(cv: Any, X: Matrix, y: Any, groups: Any, sample_weight: Floats) -> list[Fold]:
    """List the folds that have something to test on."""
    rows = np.arange(len(sample_weight), dtype=np.int64)
    splits = check_cv(cv, y, classifier=True).split(X, y, groups)
    folds = [Fold(rows[train], rows[test]) for train, test in splits]
    folds = [fold for fold in folds if sample_weight[fold.test].any()]
    if not folds:
        raise ValueError("cv gave no fold with a test row whose weight is above zero")
    return folds


def _tabulate(settings: Sequence[Options], scores: Floats) -> dict[str, Any]:
    """Lay out scores of shape (settings, folds) as ``GridSearchCV`` does."""
    means = scores.mean(axis=1)
    if np.isnan(means).all():
        raise ValueError("every setting scored NaN on some fold: choose another scoring or cv")
    ranks = scipy.stats.rankdata(np.where(np.isnan(means), np.inf, -means), method="min")
    return {
        "params": [{"C": setting.C, "gamma": setting.effective_gamma} for setting in settings],
        "param_C": np.array([setting.C for setting in settings]),
        "param_gamma": np.array([setting.effective_gamma for setting in settings]),
        **{f"split{fold}_test_score": column for fold, column in enumerate(scores.T)},
        "mean_test_score": means,
        "std_test_score": scores.std(axis=1),
        "rank_test_score": ranks.astype(np.int32),
    }


def _warn_of_short_folds(
    settings: Sequence[Options], verdicts: Sequence[Sequence[_Verdict]]
) -> None:
    short = {
        setting.C
        for setting, by_fold in zip(settings, verdicts, strict=True)
        if not all(verdict.has_converged for verdict in by_fold)
    }
    if short:
        warnings.warn(
            f"Some folds stopped above cv_tol={settings[0].tol:g} at C = "
            f"{', '.join(f'{C:g}' for C in sorted(short))}, so those scores may be off. "
            "Raise max_iter, rescale the features, or leave out those Cs.",
            ConvergenceWarning,
            stacklevel=3,
        )
