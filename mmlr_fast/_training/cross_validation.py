"""Cross-validation over one shared matrix. A fold leaves rows out by giving them no weight."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar

import numpy as np

from .._checks.memory import ALWAYS_FITS, available_memory
from .._checks.targets import Targets
from .._prediction.fitted import Fitted
from .._problem.options import Options
from .._threads import thread_count
from .._types import Array, Floats
from .evidence import most_bytes
from .footprint import Footprint, Phase
from .local_set import LocalSet
from .trainer import Trainer

Result = TypeVar("Result")

_COPIES_OF_SCORES = 3  # while a fold's are judged


class Fold(NamedTuple):
    """Row numbers, as int64. A row listed twice for training counts twice."""

    train: Array
    test: Array


class HeldOut(NamedTuple):
    """One setting's model from one fold, with its scores on the rows that it did not see."""

    rows: Array
    scores: Floats  # always two-dimensional
    fitted: Fitted

    def are_right(self, targets: Targets) -> Array:
        rule = self.fitted.rule
        return rule.are_right(rule.labels(self.scores), targets.of_rows(self.rows))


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
    n_at_once, memory = _share_memory(trainer, folds, len(settings), n_threads)
    is_cancelled = threading.Event()

    def run(fold: Fold) -> list[Result]:
        weights = data.sample_weight * np.bincount(fold.train, minlength=len(data.sample_weight))
        own = trainer.over(data.for_fold(weights, n_threads // n_at_once, memory, is_cancelled))

        def held_out(setting: Options) -> HeldOut:
            fitted = own.fit(setting, own.needs(is_path=is_path))
            return HeldOut(
                fold.test, fitted.weights.scores(data.stored, own.data.team, fold.test), fitted
            )

        return [judge(held_out(setting)) for setting in settings]

    with ThreadPoolExecutor(n_at_once) as pool:
        try:
            return list(pool.map(run, folds))
        finally:
            is_cancelled.set()


def fold_footprint(
    trainer: Trainer[LocalSet], n_settings: int, n_scored: int, n_other_models: int = 0
) -> Footprint:
    """Size one fold, with the scores of its held-out rows."""
    needs = trainer.needs(1 + n_other_models, is_path=n_settings > 1)
    needs = needs._replace(result_bytes=needs.result_bytes + _score_bytes(trainer, n_scored))
    return Footprint(trainer.data.matrix.stored, max(1, trainer.columns.n_solved), needs)


def _score_bytes(trainer: Trainer[LocalSet], n_scored: int) -> int:
    return _COPIES_OF_SCORES * 8 * n_scored * trainer.columns.n_model_columns


def _share_memory(
    trainer: Trainer[LocalSet], folds: Sequence[Fold], n_settings: int, n_threads: int
) -> tuple[int, int | None]:
    """Count the folds that may run at once, and the bytes that each one's fit may take."""
    n_at_once, n_scored = min(n_threads, len(folds)), max(len(fold.test) for fold in folds)
    footprint = fold_footprint(trainer, n_settings, n_scored)
    if n_at_once * footprint.n_bytes(Phase.PRIMAL, n_threads) <= ALWAYS_FITS:
        return n_at_once, None
    available = available_memory()
    if trainer.options.calibrate:
        available -= len(folds) * n_settings * most_bytes(n_scored, footprint.n_columns)
    each = footprint.n_bytes(footprint.largest_phase(available), 1)
    n_at_once = max(1, min(n_at_once, available // each))
    return n_at_once, available // n_at_once - _score_bytes(trainer, n_scored)
