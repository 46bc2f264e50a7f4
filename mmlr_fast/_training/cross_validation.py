"""Cross-validation over one shared matrix. A fold leaves rows out by giving them no weight."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar

import numpy as np

from .._checks.memory import ALWAYS_FITS, available_memory
from .._checks.targets import Targets
from .._problem.options import Options
from .._threads import thread_count
from .._types import Array, Floats
from ..model import Model
from .evidence import most_bytes
from .footprint import Phase
from .trainer import Trainer

Result = TypeVar("Result")


class Fold(NamedTuple):
    """Row numbers, as int64. A row listed twice for training counts twice."""

    train: Array
    test: Array


class HeldOut(NamedTuple):
    """One setting's model from one fold, with its scores on the rows that it did not see."""

    setting: int
    rows: Array
    scores: Floats  # always two-dimensional
    model: Model


def stratified_folds(
    targets: Targets, n_folds: int, seed: int, rows: Array | None = None
) -> list[Fold]:
    """Shuffle all rows, or those listed, and deal them out, class by class if each has one."""
    starts = targets.label_starts
    if rows is None:
        rows = np.arange(len(targets.labels) if starts is None else len(starts) - 1)
    n_rows = len(rows)
    if not 2 <= n_folds <= n_rows:
        raise ValueError(f"there must be from 2 to {n_rows} folds, one a row, not {n_folds}")
    order = np.random.default_rng(seed).permutation(n_rows)
    if starts is None:
        order = order[np.argsort(targets.labels[rows[order]], kind="stable")]
    fold_of = np.empty(n_rows, np.int64)
    fold_of[order] = np.arange(n_rows) % n_folds
    return [Fold(rows[fold_of != fold], rows[fold_of == fold]) for fold in range(n_folds)]


def cross_validate(
    trainer: Trainer,
    folds: Sequence[Fold],
    settings: Sequence[Options],
    judge: Callable[[HeldOut], Result],
) -> list[list[Result]]:
    """Fit the settings in turn, each from the last, on every fold; return ``[fold][setting]``.

    Folds run side by side, and `judge` is called on their threads.
    """
    trainer.release()
    n_threads = thread_count(trainer.options.n_jobs, trainer.team.size * len(folds))
    n_at_once, memory = _share_memory(trainer, folds, len(settings), min(n_threads, len(folds)))
    is_cancelled = threading.Event()

    def run(fold: Fold) -> list[Result]:
        weights = trainer.sample_weight * np.bincount(
            fold.train, minlength=len(trainer.sample_weight)
        )
        part = trainer.for_fold(
            weights, n_threads // n_at_once, len(settings), memory, is_cancelled
        )
        results = []
        for setting, options in enumerate(settings):
            model = part.fit(options)
            scores = model.score_rows(trainer.csr, part.team, fold.test)
            results.append(judge(HeldOut(setting, fold.test, scores, model)))
            del model, scores
        return results

    with ThreadPoolExecutor(n_at_once) as pool:
        try:
            return list(pool.map(run, folds))
        finally:
            is_cancelled.set()


def _share_memory(
    trainer: Trainer, folds: Sequence[Fold], n_settings: int, most_at_once: int
) -> tuple[int, int | None]:
    """Count the folds that may run at once, and the bytes that each one's fit may take."""
    n_scored = max(len(fold.test) for fold in folds)
    footprint = trainer.footprint(1, is_path=n_settings > 1, n_scored=n_scored)
    if most_at_once * footprint.n_bytes(Phase.DESCENT, trainer.team.size) <= ALWAYS_FITS:
        return most_at_once, None
    available = available_memory()
    if trainer.options.calibrate:
        available -= len(folds) * n_settings * most_bytes(n_scored, footprint.n_columns)
    each = footprint.n_bytes(footprint.largest_phase(available), 1)
    n_at_once = max(1, min(most_at_once, available // each))
    scoring = footprint.result_bytes - trainer.footprint(1).result_bytes
    return n_at_once, available // n_at_once - scoring
