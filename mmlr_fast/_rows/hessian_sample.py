"""A sparse square root of the Hessian on a working set, from a sample of the rows.

The gradient stays exact, so a sample costs Newton's method some steps but no accuracy. It bounds
the memory and the time of a step, whatever the number of rows.
"""

from typing import NamedTuple

import numpy as np

from .._kernels.interface import Examples
from .._machine.memory import FEWER_WEIGHTS, check_fits
from .._types import Array, Floats
from .data import Csr, Stored
from .interface import Summary
from .schedule import work_of
from .working_set import WorkingSet

ENTRY = np.dtype([("value", np.float32), ("row", np.int32)])  # as in ``runs.hpp``
_BYTES_PER_ENTRY = ENTRY.itemsize
_BYTES_PER_DRAWN_ROW = 48
_MOST_BYTES = _BYTES_PER_DRAWN_ROW << 30  # an entry's row is an int32
_ROOM_TO_GROW = 32  # only what is written takes memory, and a new array would take fresh pages
_SAFE_SHARE = 0.9  # of the memory, to aim a sample at
_TINY = 1e-150
# The parts of the draws that go by curvature and by the duals. The latter finds the rows of a rare
# class before they have curvature, and rows far on the wrong side, which a rare feature may need.
_MIXTURE = np.array([[0.6], [0.4]])
# What a sample may take beside the matrix. A two-class fit of a large one promises to add little.
_BYTES_PER_WORK, _ENOUGH_BYTES = 64, 1 << 30
_LARGE_MATRIX, _SHARE_OF_LARGE = 1 << 28, 0.035
_FEWEST_BYTES = 1 << 22


def sample_bytes(stored: Stored, n_columns: int) -> int:
    """Give the most memory that a sample should take."""
    size = stored.data.nbytes + (stored.indices.nbytes if isinstance(stored, Csr) else 0)
    if n_columns == 1 and size > _LARGE_MATRIX:
        return int(_SHARE_OF_LARGE * size)
    wanted = _BYTES_PER_WORK * work_of(stored) * min(n_columns, 4)
    return max(min(wanted, _ENOUGH_BYTES), _FEWEST_BYTES)


class SamplingPlan(NamedTuple):
    working_set: WorkingSet
    radii: Floats  # by column: how far scores may move, over which the curvature is averaged
    n_draws: Floats  # by column. A row that would get several is just taken whole
    most_bytes: float
    seed: int


class RowState(NamedTuple):
    """The rows at their present scores, and two arrays to work in."""

    examples: Examples
    scores: Floats
    duals: Floats
    by_row: Floats
    sums: Floats


class DrawnRows(NamedTuple):
    """As `draw_rows` gives it."""

    starts: Array
    rows: Array
    roots: Floats
    couplings: Floats | None


class HessianSample(NamedTuple):
    """The drawn rows, each times the root of its curvature, in a run for each coordinate."""

    drawn: DrawnRows
    starts: Array
    entries: Array
    unit: float  # of the entries' values, which are float32
    has_duplicates: bool
    typical_value: float  # of the matrix
    total_curvature: Floats  # by column: of all rows, in their scores
    bars: Floats  # by column: the curvature below which a row may have been left out
    diagonal: Floats | None  # of the whole Hessian, if memory made the sample thin


class Quadratic(NamedTuple):
    """The loss near these weights, by coordinate, and by problem how well to minimise it."""

    weights: Floats
    gradient: Floats
    caution: Floats  # the curvature to add, for each unit of a feature's typical value
    l1: Floats  # the penalty is l1 |w| + ½ l2 w²
    l2: Floats
    forcing: Floats  # the part of the first round's steps that may be left; 1 skips the problem
    deepest: Floats  # no true fall is larger, so a model that promises more is left
    most_rounds: Floats
    seed: int


class HessianSampler:
    """Keeps its memory, and what it learns of a sample's size, from one sample to the next."""

    def __init__(self, summary: Summary) -> None:
        self._summary = summary
        self._typical_norm = max(summary.total_squared_norm / summary.total_cost, _TINY)
        self._entries, self._most_entries = np.empty(0, np.int64), 0
        self._bytes_per_draw = _BYTES_PER_DRAWN_ROW + summary.work / summary.n_rows

    def draw(self, plan: SamplingPlan, state: RowState) -> HessianSample:
        """The sample is valid until the next."""
        chosen, summary, kernels = plan.working_set, self._summary, plan.working_set.layout.kernels
        examples, scores, duals, by_row, sums = state
        most_bytes, n_draws = min(plan.most_bytes, _MOST_BYTES), float(plan.n_draws.sum())
        longest = max(summary.largest_squared_norm**0.5, 1e-30)
        while True:
            share = min(1, _SAFE_SHARE * most_bytes / (self._bytes_per_draw * n_draws))
            diagonals = sums if share < 1 else None
            totals = kernels.blur(
                examples, scores, duals, plan.radii, self._typical_norm, by_row, diagonals
            )[:, : len(plan.n_draws)]
            rates = _MIXTURE * share * plan.n_draws / np.maximum(totals, _TINY)
            sample = DrawnRows(
                *kernels.draw_rows(examples, by_row, duals, rates, self._typical_norm, plan.seed)
            )
            unit = float(sample.roots.max(initial=_TINY)) * longest
            # Entries are staged in the back half, unless a thin sample will need all of it.
            n_kept = len(self._entries) // 2 if share == 1 else len(self._entries)
            transposition = kernels.Transposition(
                examples, chosen, sample, unit, spare=self._entries[n_kept:]
            )
            n_entries = int(transposition.starts[-1])
            n_bytes = _BYTES_PER_ENTRY * n_entries + _BYTES_PER_DRAWN_ROW * len(sample.rows)
            self._bytes_per_draw = (n_bytes + 1) / (share * n_draws)
            if n_bytes <= most_bytes:
                break
            self._bytes_per_draw *= n_bytes / most_bytes  # since heavy rows stay as draws fall
        if n_entries > n_kept:
            transposition.forget_staged()
        if n_entries > len(self._entries):
            room = min(_ROOM_TO_GROW * n_entries, int(most_bytes) // _BYTES_PER_ENTRY)
            del self._entries
            self._entries = np.empty(room, np.int64)
        n_fresh = max(n_entries - self._most_entries, 0)
        check_fits("the sampled rows", _BYTES_PER_ENTRY * n_fresh, FEWER_WEIGHTS)
        self._most_entries += n_fresh
        transposition.fill(self._entries)
        return HessianSample(
            sample,
            transposition.starts,
            self._entries,
            unit,
            summary.has_duplicates,
            (self._typical_norm * summary.n_rows / summary.work) ** 0.5,
            totals[0],
            1 / rates[0],
            None if diagonals is None else chosen.of(diagonals[0]),
        )
