"""Cross-validation over one shared matrix. A fold leaves rows out by giving them no weight."""

import dataclasses
import itertools
import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from .._checks.targets import Targets
from .._machine.cpus import thread_count
from .._machine.threads import Cancellation, side_by_side
from .._prediction.weights import FEWEST_COLUMNS_PER_BATCH, SCORES_PER_BATCH
from .._problem.options import Options
from .._types import Array
from .footprint import Footprint, most_at_once
from .held_out import HeldOut
from .local_set import LocalSet
from .out_of_fold import most_bytes
from .trainer import Trainer
from .watching import Count

N_FOLDS, _FOLD_TOL = 5, 1e-2  # where the user gives none
_COPIES_OF_SCORES = 3  # while a fold's are judged


class Fold(NamedTuple):
    """Row numbers, as int64. A row listed twice for training counts twice."""

    train: Array
    test: Array


def stratified_folds(
    targets: Targets, n_folds: int, seed: int, rows: Array | None = None
) -> list[Fold]:
    """Shuffle all rows, or those listed, and deal them out, class by class if each has one."""
    if rows is None:
        rows = np.arange(targets.n_rows)
    n_rows = len(rows)
    if not 2 <= n_folds <= n_rows:
        raise ValueError(f"there must be from 2 to {n_rows} folds, one a row, not {n_folds}")
    order = np.random.default_rng(seed).permutation(n_rows)
    if not targets.is_multilabel:
        order = order[np.argsort(targets.labels[rows[order]], kind="stable")]
    fold_of = np.empty(n_rows, np.int64)
    fold_of[order] = np.arange(n_rows) % n_folds
    return [Fold(rows[fold_of != fold], rows[fold_of == fold]) for fold in range(n_folds)]


def default_folds(targets: Targets, rows: Array, seed: int) -> list[Fold]:
    return stratified_folds(targets, min(N_FOLDS, len(rows)), seed, rows)


def for_folds(setting: Options) -> Options:
    """Loosen `tol`, since only the held-out scores of these fits are used."""
    return dataclasses.replace(setting, tol=max(setting.tol, _FOLD_TOL))


def cross_validate[Result](
    trainer: Trainer[LocalSet],
    folds: Sequence[Fold],
    settings: Sequence[Options],
    judge: Callable[[HeldOut], Result],
) -> list[list[Result]]:
    """Fit the settings in turn, each from the last, on every fold; return ``[fold][setting]``.

    Folds run side by side, and `judge` is called on their threads.
    """
    data, is_path = trainer.data, len(settings) > 1
    useful = data.n_threads(trainer.columns.n_solved) * len(folds)
    n_threads = thread_count(trainer.options.n_jobs, useful)
    n_wanted, n_fits = min(n_threads, len(folds)), len(folds) * len(settings)
    n_scored, n_each = max(len(fold.test) for fold in folds), n_threads // n_wanted
    kept_bytes = n_fits * most_bytes(n_scored, trainer.columns.n_solved, data.is_multilabel)
    n_bytes = fold_bytes(trainer, trainer.footprint(is_path=is_path), n_scored, n_each)
    n_at_once = most_at_once(n_wanted, n_bytes, kept_bytes * trainer.options.needs_folds)
    n_done, lock = itertools.count(1), threading.Lock()

    def run(fold: Fold, cancellation: Cancellation) -> list[Result]:
        weights = data.sample_weight * np.bincount(fold.train, minlength=len(data.sample_weight))
        own = trainer.over(data.for_fold(weights, n_each, cancellation))

        def verdict_on(setting: Options) -> Result:
            fitted = own.fit(setting, own.footprint(is_path=is_path))
            verdict = judge(HeldOut(fold.test, fitted, data.stored, own.data.team))
            with lock:
                if trainer.watcher is not None:
                    trainer.watcher(Count(next(n_done), n_fits, "fits of folds"))
            return verdict

        return [verdict_on(setting) for setting in settings]

    return side_by_side(run, folds, n_at_once, None)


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
