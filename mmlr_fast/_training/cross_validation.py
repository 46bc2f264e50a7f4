"""Cross-validation over one shared matrix. A fold leaves rows out by giving them no weight."""

import dataclasses
import itertools
import threading
from collections.abc import Callable, Sequence

from .._machine.cpus import thread_count
from .._machine.threads import Cancellation, side_by_side
from .._prediction.weights import FEWEST_COLUMNS_PER_BATCH, SCORES_PER_BATCH
from .._problem.options import Options
from .folds import Fold
from .footprint import Footprint, most_at_once
from .held_out import HeldOut
from .local_set import LocalSet
from .out_of_fold import most_bytes
from .trainer import Trainer
from .watching import Count

_SEARCH_TOL, _LOOSEST_TOL, _LOOSENING = 1e-2, 0.15, 15
_COPIES_OF_SCORES = 3  # while a fold's are judged


def for_search(setting: Options) -> Options:
    """Loosen `tol`, since only the held-out scores of these fits are used."""
    return dataclasses.replace(setting, tol=max(setting.tol, _SEARCH_TOL))


def for_calibration(setting: Options) -> Options:
    """Standardised scores settle in the first passes, so a coarse fit's folds can be coarser."""
    tol = min(_LOOSENING * setting.tol, _LOOSEST_TOL)
    return dataclasses.replace(setting, tol=max(setting.tol, _SEARCH_TOL, tol))


def cross_validate[Result](
    trainer: Trainer[LocalSet],
    folds: Sequence[Fold],
    settings: Sequence[Options],
    judge: Callable[[HeldOut], Result],
    hands_over: bool = False,
) -> list[list[Result]]:
    """Fit the settings in turn, each from the last, on every fold; return ``[fold][setting]``.

    Folds run side by side, and `judge` is called on their threads. If a single fold
    `hands_over`, the trainer's next fit goes on from there.
    """
    data, is_path = trainer.data, len(settings) > 1
    useful = data.n_threads(trainer.columns.n_solved) * len(folds)
    n_threads = thread_count(trainer.options.n_jobs, useful)
    n_wanted, n_fits = min(n_threads, len(folds)), len(folds) * len(settings)
    n_scored, n_each = max(len(fold.test) for fold in folds), n_threads // n_wanted
    kept = n_fits * kept_bytes(trainer, n_scored) * trainer.options.uses_folds
    n_bytes = fold_bytes(trainer, trainer.footprint(is_path=is_path), n_scored, n_each)
    n_at_once = most_at_once(n_wanted, n_bytes, kept)
    n_done, lock = itertools.count(1), threading.Lock()

    def run(fold: Fold, cancellation: Cancellation) -> list[Result]:
        own = trainer.over(data.for_fold(fold.weights(data), n_each, cancellation))

        def verdict_on(setting: Options) -> Result:
            fitted = own.draft(setting, own.footprint(is_path=is_path))
            verdict = judge(HeldOut(fold.test, fitted, data.stored, own.data.team))
            with lock:
                if trainer.watcher is not None:
                    trainer.watcher(Count(next(n_done), n_fits, "fits of folds"))
            return verdict

        verdicts = list(map(verdict_on, settings))
        if hands_over:
            trainer.go_on_from(own, settings[-1])
        return verdicts

    return side_by_side(run, folds, n_at_once, None)


def kept_bytes(trainer: Trainer[LocalSet], n_scored: int) -> int:
    """Bound what calibration keeps of a fold. Pruned weights count as they come."""
    data, n_columns = trainer.data, trainer.columns.n_model_columns
    n_lines = 0 if trainer.options.prune else min(n_scored, data.n_features)
    return 8 * n_lines * n_columns + most_bytes(n_scored, n_columns, data.is_multilabel)


def fold_bytes(
    trainer: Trainer[LocalSet], footprint: Footprint, n_scored: int, n_threads: int = 1
) -> int:
    """Estimate one fold's memory, with the scores of its held-out rows."""
    n_columns = trainer.columns.n_model_columns
    n_scores = max(SCORES_PER_BATCH, FEWEST_COLUMNS_PER_BATCH * n_scored)
    if trainer.options.calibrate and not trainer.data.is_multilabel:  # a row of every class
        n_scores = max(n_scores, n_columns**2)
    score_bytes = _COPIES_OF_SCORES * 8 * min(n_scores, n_scored * n_columns)
    return score_bytes + footprint.n_bytes(
        trainer.data.matrix.stored, max(1, trainer.width), n_threads
    )
