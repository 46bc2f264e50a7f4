"""An estimator that picks C and gamma by cross-validation."""

import dataclasses
import numbers
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, cast

import numpy as np
import scipy.stats
from sklearn.model_selection import check_cv
from sklearn.utils import indexable

from .._problem.options import Options
from .._reporting import train_models
from .._training.folds import Fold
from .._training.grids import counted_grid
from .._training.search import Search, Verdict
from .._types import Floats, Matrix
from .._wording import brief
from ._base import ConvergenceWarning, ModelEstimator
from ._judging import Judge


class MMLRClassifierCV(ModelEstimator):
    """`MMLRClassifier` with C, and gamma, chosen by cross-validation and then refitted.

    Each fold fits the Cs in rising order, each from the last. The folds run side by side on
    threads, and all train on the one X. The parameters are those of `MMLRClassifier` but for `C`,
    `gamma`, `folds` and `warm_start`, and:

    Parameters
    ----------
    Cs : int or list of floats
        The values to try, or how many, on a logarithmic scale from 0.01 to 100. With an
        `l1_ratio` it goes from the smallest C that gives a weight to 1,000 times that, or to 1. A
        counted grid is continued for as long as the score rises at one of its ends.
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
        l1_ratio: float = 0.0,
        solver: str = "auto",
        fit_intercept: bool = True,
        class_weight: Mapping[Any, float] | str | None = None,
        tol: float = 1e-4,
        max_iter: int | None = None,
        calibrate: bool = False,
        min_precision: float | None = None,
        prune: float | str = 0.0,
        min_labels: int | str = "auto",
        tune_thresholds: str | None = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
        verbose: bool | None = None,
    ) -> None:
        self.Cs = Cs
        self.gammas = gammas
        self.cv = cv
        self.scoring = scoring
        self.cv_tol = cv_tol
        self.loss = loss
        self.multi_class = multi_class
        self.l1_ratio = l1_ratio
        self.solver = solver
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter
        self.calibrate = calibrate
        self.min_precision = min_precision
        self.prune = prune
        self.min_labels = min_labels
        self.tune_thresholds = tune_thresholds
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self, X: Matrix, y: Any, sample_weight: Any = None, groups: Any = None
    ) -> MMLRClassifierCV:
        """Search, then train on every row. `sample_weight` weighs the folds' scores too."""
        trainer = self._trainer(X, y, sample_weight)
        targets, Cs = trainer.data.targets, self.Cs
        is_count = isinstance(Cs, int | np.integer) and Cs > 1
        bases = self._bases(trainer.options)
        grid = counted_grid(trainer, bases, cast(int, Cs)) if is_count else Cs
        rising = _rising("Cs", grid, ", or a count of 2 or more")
        X, y = indexable(X, targets.as_given())  # scikit-learn takes fewer forms of y
        if targets.is_multilabel and not (targets.is_sparse or targets.has_tags):
            y = y.toarray()
        judge = Judge(trainer, X, y, self.scoring, is_weighted=sample_weight is not None)
        folds = _split(self.cv, X, y, groups, trainer.data.sample_weight)
        search = Search(trainer, folds, judge)
        search.run(bases, rising, widens=bool(is_count))

        refit = dataclasses.replace(search.settings[search.best()], tol=self.tol)
        (model,) = train_models(trainer, [refit], folds=folds, category=ConvergenceWarning)

        self._adopt(model)
        self.cv_results_ = _tabulate(search)
        self.best_score_ = float(self.cv_results_["mean_test_score"][search.best()])
        self.C_, self.gamma_ = model.options.C, model.options.effective_gamma
        _warn_of_short_folds(search.settings, search.verdicts)
        return self

    def _bases(self, options: Options) -> list[Options]:
        """Give the folds' options for each gamma."""
        if not (isinstance(self.cv_tol, numbers.Real) and 0 <= self.cv_tol < 1):
            raise ValueError(f"cv_tol is {self.cv_tol!r}, but must be at least 0 and below 1")
        gammas = [None] if self.gammas is None else _rising("gammas", self.gammas)
        return [dataclasses.replace(options, gamma=gamma, tol=self.cv_tol) for gamma in gammas]


def _rising(name: str, values: Any, alternative: str = "") -> list[Any]:
    array = np.asarray(values)
    if array.ndim != 1 or array.size == 0 or array.dtype.kind not in "iuf":
        raise ValueError(f"{name} is {brief(values)}, but must be a list of numbers{alternative}")
    return list(np.unique(array.astype(np.float64)).tolist())


def _split(cv: Any, X: Matrix, y: Any, groups: Any, sample_weight: Floats) -> list[Fold]:
    """List the folds that have something to train on and to test on."""
    rows = np.arange(len(sample_weight), dtype=np.int64)
    splits = check_cv(cv, y, classifier=True).split(X, y, groups)
    folds = [Fold(rows[train], rows[test]) for train, test in splits]
    folds = [fold for fold in folds if all(sample_weight[side].any() for side in fold)]
    if not folds:
        raise ValueError("cv gave no fold with training and test rows whose weight is above zero")
    return folds


def _tabulate(search: Search) -> dict[str, Any]:
    """Lay out the scores as ``GridSearchCV`` does."""
    settings, scores, usable = search.settings, search.scores(), search.usable_scores()
    means = usable.mean(axis=1)
    ranks = scipy.stats.rankdata(np.where(np.isnan(means), np.inf, -means), method="min")
    return {
        "params": [{"C": setting.C, "gamma": setting.effective_gamma} for setting in settings],
        "param_C": np.array([setting.C for setting in settings]),
        "param_gamma": np.array([setting.effective_gamma for setting in settings]),
        **{f"split{fold}_test_score": column for fold, column in enumerate(scores.T)},
        "mean_test_score": means,
        "std_test_score": usable.std(axis=1),
        "rank_test_score": ranks.astype(np.int32),
    }


def _warn_of_short_folds(
    settings: Sequence[Options], verdicts: Sequence[Sequence[Verdict]]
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
