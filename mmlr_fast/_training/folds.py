"""Which rows are held out together, and how many are held out at all."""

from typing import NamedTuple

import numpy as np

from .._checks.targets import Targets
from .._problem.options import N_FOLDS, Options
from .._types import Array, Floats
from .local_set import LocalSet

# `folds="auto"` holds out about so many rows, which measure an accuracy to half a point, and more
# if too few of them would lie outside the largest class.
_ENOUGH_ROWS, _ENOUGH_MINORITY_ROWS = 5000, 1000


class Fold(NamedTuple):
    """Row numbers, as int64. A row listed twice for training counts twice."""

    train: Array
    test: Array

    def weights(self, data: LocalSet) -> Floats:
        return data.sample_weight * np.bincount(self.train, minlength=len(data.sample_weight))


def stratified_folds(
    targets: Targets,
    n_folds: int,
    seed: int,
    rows: Array | None = None,
    wordings: Array | None = None,
    n_wanted: int | None = None,
) -> list[Fold]:
    """Shuffle all rows, or those listed, and deal them out, class by class if each has one.

    Rows with equal `wordings` go together, if that leaves something for every fold.
    """
    if rows is None:
        rows = np.arange(targets.n_rows)
    if not 2 <= n_folds <= len(rows):
        raise ValueError(f"there must be from 2 to {len(rows)} folds, one a row, not {n_folds}")
    leaders, group_of = rows, np.arange(len(rows))
    if wordings is not None:
        _, first, inverse = np.unique(wordings[rows], return_index=True, return_inverse=True)
        if len(first) >= n_folds:  # groups are numbered by their first rows, whatever the hashes
            leaders, group_of = rows[np.sort(first)], np.argsort(np.argsort(first))[inverse]
    order = np.random.default_rng(seed).permutation(len(leaders))
    if not targets.is_multilabel:
        order = order[np.argsort(targets.labels[leaders[order]], kind="stable")]
    fold_of = np.empty(len(leaders), np.int64)
    fold_of[order] = np.arange(len(leaders)) % n_folds
    fold_of = fold_of[group_of]
    return [Fold(rows[fold_of != k], rows[fold_of == k]) for k in range(n_wanted or n_folds)]


def default_folds(data: LocalSet, rows: Array, options: Options) -> list[Fold]:
    """Give those of the folds over these rows that the options ask for."""
    distinct = rows
    if data.wordings is not None:
        distinct = rows[np.unique(data.wordings[rows], return_index=True)[1]]
    n_folds = min(N_FOLDS, len(distinct) if len(distinct) > 1 else len(rows))
    if isinstance(n_wanted := options.folds, str):
        share = _share_to_hold_out(data.targets.of_rows(distinct))
        n_folds = max(n_folds, round(1 / share))
        n_wanted = max(1, round(share * n_folds))
    return stratified_folds(
        data.targets, n_folds, options.random_state, rows, data.wordings, min(n_wanted, n_folds)
    )


def _share_to_hold_out(targets: Targets) -> float:
    n_minority = len(targets.labels)
    if not targets.is_multilabel:
        n_minority -= int(np.bincount(targets.labels).max())
    return min(1.0, max(_ENOUGH_ROWS / targets.n_rows, _ENOUGH_MINORITY_ROWS / max(n_minority, 1)))
