"""Gives each worker one partition of the rows, alike in size and in its mix of classes."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from dask.delayed import delayed

from .._checks.targets import check_targets
from .._training.columns import ClassTotals
from .._types import Array
from ._partitions import Survey, join, joined_labels, share_of, survey
from ._workers import Workers, dealt

_MOST_EXCESS_WORK = 1.5  # of the largest partition over the mean; every round waits for that one
_MOST_SKEW = 0.05  # of a partition's weight, that would have to change class to match the rest


class Placement(NamedTuple):
    partitions: list[Any]  # futures
    classes: Array
    is_multilabel: bool
    unlabelled_share: float
    totals: ClassTotals
    n_values: int
    n_rows: int
    is_redealt: bool


def place(workers: Workers, blocks: list[Any]) -> Placement:
    """Join each worker's blocks and, if the results are unlike, deal their rows out once."""
    partitions = [
        workers.compute(number, delayed(join, pure=False)(*hand))
        for number, hand in enumerate(dealt(blocks, len(workers)))
    ]
    surveys: list[Survey] = workers.client.gather(
        [
            workers.submit(number, "survey", survey, partition)
            for number, partition in enumerate(partitions)
        ]
    )
    seen = joined_labels([found.classes for found in surveys])
    classes = check_targets(seen, len(seen)).classes
    on, off = np.stack([_totals_among(classes, found) for found in surveys], axis=1)
    is_redealt = len(partitions) > 1 and (_is_uneven(surveys) or _is_skewed(on))
    total_weight = sum(found.total_weight for found in surveys)
    return Placement(
        _redeal(workers, partitions, surveys) if is_redealt else partitions,
        classes,
        surveys[0].is_multilabel,
        sum(found.unlabelled_weight for found in surveys) / (total_weight or 1),
        ClassTotals(on.sum(axis=0), off.sum(axis=0)),
        sum(found.n_values for found in surveys),
        sum(found.n_rows for found in surveys),
        is_redealt,
    )


def _totals_among(classes: Array, found: Survey) -> Array:
    totals = np.zeros((2, len(classes)))
    totals[1] = found.total_weight
    totals[:, np.searchsorted(classes, found.classes)] = found.totals
    return totals


def _is_uneven(surveys: list[Survey]) -> bool:
    work = np.array([found.work for found in surveys])
    return bool(work.max() > _MOST_EXCESS_WORK * work.mean())


def _is_skewed(class_weights: Array) -> bool:
    """Say whether a partition's classes differ from all, which can triple the rounds."""
    partition_weights, overall = class_weights.sum(axis=1), class_weights.sum(axis=0)
    if not overall.any():
        return False
    expected = np.outer(partition_weights, overall / overall.sum())
    misplaced = np.abs(class_weights - expected).sum(axis=1) / 2
    return bool((misplaced > _MOST_SKEW * partition_weights).any())


def _redeal(workers: Workers, partitions: list[Any], surveys: list[Survey]) -> list[Any]:
    n_partitions = len(partitions)
    # Each deal goes on where the last one's stopped, so that nobody is left without a row.
    n_dealt = np.cumsum([0, *(found.n_rows for found in surveys)]).tolist()

    def share(source: int, target: int) -> Any:
        take = partial(
            share_of, first=(target - n_dealt[source]) % n_partitions, n_shares=n_partitions
        )
        return workers.submit(source, "share", take, partitions[source])

    return [
        workers.submit(
            target, "join", join, *(share(source, target) for source in range(n_partitions))
        )
        for target in range(n_partitions)
    ]
