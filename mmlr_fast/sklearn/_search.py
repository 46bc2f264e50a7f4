"""An estimator that picks C and gamma by cross-validation."""

import dataclasses
import math
import numbers
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import scipy.stats
from sklearn.model_selection import check_cv
from sklearn.utils import indexable

from .._problem.options import Options
from .._reporting import train_models
from .._training.calibration import validate
from .._training.cross_validation import Fold
from .._training.local_set import LocalSet
from .._training.trainer import Trainer
from .._types import Floats, Matrix
from .._wording import brief
from ._base import ConvergenceWarning, ModelEstimator
from ._judging import Judge, Verdict

_C_RANGE = (0.01, 100.0)
_WIDENING = 10.0  # the factor by which an end of that grid moves at a time
_WIDEST_C_RANGE = (1e-12, 1e12)


class MMLRClassifierCV(ModelEstimator):
    """`MMLRClassifier` with C, and gamma, chosen by cross-validation and then refitted.

    Each fold fits the Cs in rising order, each from the last. The folds run side by side on
    threads, and all train on the one X. The parameters are those of `MMLRClassifier` but for `C`,
    `gamma` and `warm_start`, and:

    Parameters
    ----------
    Cs : int or list of floats
        The values to try, or how many, on a logarithmic scale from 0.01 to 100. A counted grid
        is continued for as long as the score rises at one of its ends.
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
        verbose: bool | None = None,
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
        Cs: Any = self.Cs
        is_count = isinstance(Cs, int | np.integer) and Cs > 1
        paths = self._paths(trainer.options, np.geomspace(*_C_RANGE, Cs) if is_count else Cs)
        X, y = indexable(X, y)
        if not trainer.data.targets.is_multilabel:
            y = trainer.data.targets.as_given()
        judge = Judge(trainer, X, y, self.scoring, is_weighted=sample_weight is not None)
        search = _Search(trainer, _split(self.cv, X, y, groups, trainer.data.sample_weight), judge)
        search.run(paths)
        while is_count and (Cs := search.further_Cs()):
            search.run(self._paths(trainer.options, Cs))

        settings, verdicts, results = search.settings, search.verdicts, search.results()
        best = int(results["rank_test_score"].argmin())
        evidence = [v.evidence for v in verdicts[best] if v.evidence is not None]
        refit = dataclasses.replace(settings[best], tol=self.tol)
        (model,) = train_models(trainer, [refit], evidence=[evidence], category=ConvergenceWarning)

        self._adopt(model)
        self.cv_results_ = results
        self.best_score_ = float(results["mean_test_score"][best])
        self.C_, self.gamma_ = model.options.C, model.options.effective_gamma
        _warn_of_short_folds(settings, verdicts)
        return self

    def _paths(self, options: Options, Cs: Any) -> list[list[Options]]:
        """List the settings: for each gamma, the Cs in rising order."""
        if not (isinstance(self.cv_tol, numbers.Real) and 0 <= self.cv_tol < 1):
            raise ValueError(f"cv_tol is {self.cv_tol!r}, but must be at least 0 and below 1")
        gammas = [None] if self.gammas is None else _rising("gammas", self.gammas)
        return [
            [
                dataclasses.replace(options, C=C, gamma=gamma, tol=self.cv_tol)
                for C in _rising("Cs", Cs, ", or a count of 2 or more")
            ]
            for gamma in gammas
        ]


class _Search:
    """The verdicts on each setting that has been tried, by fold."""

    def __init__(self, trainer: Trainer[LocalSet], folds: list[Fold], judge: Judge) -> None:
        self._trainer, self._folds, self._judge = trainer, folds, judge
        self._tried: list[tuple[Options, Sequence[Verdict]]] = []

    @property
    def settings(self) -> list[Options]:
        """For each gamma, the Cs in rising order."""
        return [setting for setting, _ in self._tried]

    @property
    def verdicts(self) -> list[Sequence[Verdict]]:
        return [by_fold for _, by_fold in self._tried]

    def run(self, paths: list[list[Options]]) -> None:
        for path in paths:
            by_fold = validate(self._trainer, self._folds, path, self._judge)
            self._tried += zip(path, zip(*by_fold, strict=True), strict=True)
        self._tried.sort(key=lambda tried: (tried[0].gamma or 0, tried[0].C))

    def results(self) -> dict[str, Any]:
        scores = np.array([[verdict.score for verdict in row] for row in self.verdicts])
        return _tabulate(self.settings, scores)

    def further_Cs(self) -> list[float]:
        """Continue the grid at an end where the score still rises, if there is one."""
        results = self.results()
        Cs, means = (
            np.unique(results["param_C"]),
            np.nan_to_num(results["mean_test_score"], nan=-np.inf),
        )
        best = np.array([means[results["param_C"] == C].max() for C in Cs])
        ratio = min(Cs[1] / Cs[0], _WIDENING)
        factors = ratio ** np.arange(1, round(math.log(_WIDENING, ratio)) + 1)
        # With tiny features every C so far may have been too small to change a prediction.
        data = self._trainer.data
        mean_squared_norm = (data.matrix.squared_norms * data.sample_weight).mean()
        is_flat = best[-1] == best.max() and Cs[-1] * mean_squared_norm < 1
        if best[-1] > best[:-1].max() or is_flat:
            further = Cs[-1] * factors
        elif best[0] > best[1:].max():
            further = Cs[0] / factors
        else:
            return []
        low, high = _WIDEST_C_RANGE
        return [C for C in further.tolist() if low <= C <= high]


def _rising(name: str, values: Any, alternative: str = "") -> list[Any]:
    array = np.asarray(values)
    if array.ndim != 1 or array.size == 0 or array.dtype.kind not in "iuf":
        raise ValueError(f"{name} is {brief(values)}, but must be a list of numbers{alternative}")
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
    is_scored = ~np.isnan(scores).all(axis=0)  # a fold may lack a class that the metric needs
    if not is_scored.any() or np.isnan(means := scores[:, is_scored].mean(axis=1)).all():
        raise ValueError(
            "every setting scored NaN on some fold, as when a fold lacks a class that the "
            "scoring needs: choose another scoring, or fewer folds"
        )
    ranks = scipy.stats.rankdata(np.where(np.isnan(means), np.inf, -means), method="min")
    return {
        "params": [{"C": setting.C, "gamma": setting.effective_gamma} for setting in settings],
        "param_C": np.array([setting.C for setting in settings]),
        "param_gamma": np.array([setting.effective_gamma for setting in settings]),
        **{f"split{fold}_test_score": column for fold, column in enumerate(scores.T)},
        "mean_test_score": means,
        "std_test_score": scores[:, is_scored].std(axis=1),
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
