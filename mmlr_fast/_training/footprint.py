"""The memory that a fit adds to its input, and the threads that what is available allows.

The counts of arrays here follow `Shard` and the solvers; tests hold them against measured peaks.
"""

import dataclasses
import enum
import functools
import math
from dataclasses import dataclass
from typing import NamedTuple

from .._checks.memory import ALWAYS_FITS, SMALLER_PROBLEM, available_memory, describe_shortage
from .._kernels import load_kernels
from .._rows.data import Stored
from .._rows.factor import FEWEST_FACTOR_BYTES, factor_bytes
from .._rows.interface import Blocks
from .._rows.schedule import accumulators_that_pay, bytes_of_owners, replicas_that_pay
from .._solvers import gd, newton
from .._solvers.preconditioner import block_bytes
from .._solvers.problem import Allowance
from .._solvers.sparse_steps import BYTES_PER_COORDINATE

PROXIMAL = "proximal"  # the solver of every L1 penalty, whichever was asked for
LARGEST_KEPT_BY_MALLOC = 1 << 25  # glibc may hold on to an array that an earlier block freed

_BYTES_PER_ROW = 64  # costs, labels, shrinking, scaled norms, a sweep's order and their temporaries
_BYTES_PER_FEATURE = 40  # with proximal features: their scales, squares and temporaries
_BYTES_PER_THREAD_AND_CLASS = 5600  # the kernels' tallies and tiles, and a batch of rows
_COPIES_IN_TRANSIT = 6  # of an answer, while a cluster adds them up
_BYTES_PER_CLASS = 600  # a solver's arrays by class
_USUAL_WORKING_SET = 2000  # features of a column
_ALIGNMENT_BYTES = 1 << 21  # by which a large array is rounded up


class Phase(enum.IntEnum):
    """The forms that a fit may pass through, from the smallest."""

    ASCENT_FLOAT32 = 0
    ASCENT_FLOAT64 = 1
    ASCENT_WITH_CENTRES = 2
    PRIMAL = 3


class Needs(NamedTuple):
    """What a fit's memory depends on, beyond the sizes of its data.

    Attributes
    ----------
    result_bytes : int
        What is made of the solved weights afterwards, and lives beside the solver's state.
    has_init, is_path : bool
        Whether it starts from a given model; whether it goes on to other settings.
    n_classes, remedy
        For the message if there is too little: the model's columns, and what to advise.
    """

    solver: str
    result_bytes: int = 0
    has_init: bool = False
    is_path: bool = False
    is_pruned: bool = False
    n_classes: int | None = None
    remedy: str = SMALLER_PROBLEM


@dataclass(frozen=True)
class Footprint:
    """One process's share of a fit. On a cluster the rows and the solver are in different ones."""

    stored: Stored
    n_columns: int
    needs: Needs
    copies_of_rows: int = 1  # of their state
    has_solver: bool = True

    def n_bytes(self, phase: Phase, n_threads: int) -> int:
        of_rows = self.copies_of_rows * self._bytes_of_rows(phase, n_threads)
        return of_rows + self.has_solver * self._bytes_of_solver(phase)

    def plan(
        self, n_threads: int, available: int | None = None, fewest_threads: int = 1
    ) -> tuple[int, Allowance]:
        """Give up threads first, then the larger phases; refuse if the smallest is too large."""
        if available is None:
            if self.n_bytes(self._phases[0], n_threads) + self._block_bytes <= ALWAYS_FITS:
                return n_threads, Allowance()
            available = available_memory()
        phase = self.largest_phase(available, fewest_threads)
        while n_threads > fewest_threads and self.n_bytes(phase, n_threads) > available:
            n_threads -= 1
        float64, primal = (
            None if phase >= needed else self._describe(needed, n_threads, available)
            for needed in (Phase.ASCENT_FLOAT64, Phase.PRIMAL)
        )
        spare = max(available, ALWAYS_FITS) - self.n_bytes(phase, n_threads)
        spare += self._least_working_bytes
        return n_threads, Allowance(
            float64, phase >= Phase.ASCENT_WITH_CENTRES, primal, spare / self._copies_of_blocks
        )

    def share(
        self, most_at_once: int, n_threads: int, reserved: int, available: int | None = None
    ) -> tuple[int, int | None]:
        """Count the fits like this that may run at once, and the bytes that each may take."""
        if available is None:
            each = self.n_bytes(Phase.PRIMAL, n_threads) + self._working_bytes
            if most_at_once * each + reserved <= ALWAYS_FITS:
                return most_at_once, None
            available = available_memory()
        with_reserved = self.needs._replace(result_bytes=self.needs.result_bytes + reserved)
        phase = dataclasses.replace(self, needs=with_reserved).largest_phase(available)
        spare = max(available, ALWAYS_FITS) - reserved
        n_at_once = max(
            1, min(most_at_once, spare // (self.n_bytes(phase, 1) + self._working_bytes))
        )
        return n_at_once, spare // n_at_once

    def largest_phase(self, available: int, n_threads: int = 1) -> Phase:
        for phase in self._phases:
            if self.n_bytes(phase, n_threads) <= max(available, ALWAYS_FITS):
                return phase
        raise MemoryError(self._describe(self._phases[-1], n_threads, available))

    def _bytes_of_rows(self, phase: Phase, n_threads: int) -> int:
        (n_rows, n_features), needs = self.stored.shape, self.needs
        weights32, weights = (self._array_bytes(n_features + 1, size) for size in (4, 8))
        duals32, duals = (self._array_bytes(n_rows, size) for size in (4, 8))
        n_replicas = replicas_that_pay(self.stored, self.n_columns, n_threads)
        total = _BYTES_PER_ROW * n_rows + _BYTES_PER_THREAD_AND_CLASS * n_threads * self.n_columns
        total += accumulators_that_pay(self.stored, n_threads) * weights
        if needs.solver == PROXIMAL:  # the duals, the scores and a direction's
            return total + 3 * duals
        if needs.has_init:  # the duals, and the scores that they are derived from
            total += 3 * duals
        if needs.is_path:  # the earlier duals
            total += duals32 if phase == Phase.ASCENT_FLOAT32 else duals
        if needs.solver in ("auto", "cd"):  # a restart has the old arrays beside the new
            total += n_replicas * weights32 + duals32
            total += bytes_of_owners(self.stored, self.n_columns, n_threads)
            total += (phase >= Phase.ASCENT_FLOAT64) * (n_replicas * weights + duals)
            total += (phase >= Phase.ASCENT_WITH_CENTRES) * duals32
        if phase == Phase.PRIMAL:
            total += (3 if needs.solver == "auto" else 4) * duals
        return total

    def _bytes_of_solver(self, phase: Phase) -> int:
        n_features, needs = self.stored.shape[1], self.needs
        # The best weights, the start, and those that are left to measure after pruning.
        n_arrays = 1 + 2 * needs.has_init + needs.is_path + needs.is_pruned
        total = needs.result_bytes + _BYTES_PER_CLASS * self.n_columns
        if needs.solver in ("auto", "cd") and phase >= Phase.ASCENT_WITH_CENTRES:
            n_arrays += 2
            total += _BYTES_PER_FEATURE * n_features
        if needs.solver == PROXIMAL:
            n_arrays += 1
            total += self._least_working_bytes
        elif phase == Phase.PRIMAL:
            n_arrays += (gd if needs.solver == "gd" else newton).N_WEIGHT_ARRAYS
        return total + n_arrays * self._array_bytes(n_features + 1, 8)

    @property
    def _least_working_bytes(self) -> int:
        n_weights = min(self.stored.shape[1] + 1, _USUAL_WORKING_SET) * self.n_columns
        least = FEWEST_FACTOR_BYTES + BYTES_PER_COORDINATE * n_weights
        return least if self.needs.solver == PROXIMAL else 0

    @property
    def _working_bytes(self) -> int:
        """What a fit would be slow without."""
        return factor_bytes(self.stored, self.n_columns) if self.needs.solver == PROXIMAL else 0

    @property
    def _copies_of_blocks(self) -> int:
        return 1 if self.has_solver and self.copies_of_rows == 1 else _COPIES_IN_TRANSIT

    @property
    def _block_bytes(self) -> float:
        """The most that a preconditioner or a factor could use. They make do with what is spare."""
        if self.needs.solver == PROXIMAL:
            n_weights = (self.stored.shape[1] + 1) * self.n_columns
            return self._working_bytes + BYTES_PER_COORDINATE * n_weights
        sizes = (block_bytes(blocks, *self.stored.shape, self.n_columns) for blocks in Blocks)
        return max(filter(math.isfinite, sizes), default=0)

    @property
    def _phases(self) -> list[Phase]:
        """Those that the solver may end in, from the largest."""
        if self.needs.solver in ("gd", "newton", PROXIMAL):
            return [Phase.PRIMAL]
        return sorted(Phase, reverse=True)[self.needs.solver == "cd" :]

    def _describe(self, phase: Phase, n_threads: int, available: int) -> str:
        n_rows, n_features = self.stored.shape
        n_classes = self.needs.n_classes or self.n_columns
        what = f"{n_rows:,} rows of {n_features:,} columns × {n_classes:,} classes"
        message = describe_shortage(
            what, self.n_bytes(phase, n_threads), available, self.needs.remedy
        )
        return message + "; solver='auto' needs far less" * (self.needs.solver in ("gd", "newton"))

    @functools.cached_property
    def _widths(self) -> dict[int, int]:
        """The columns with their padding, by the bytes of a number."""
        return {size: load_kernels(size == 4).width_for(self.n_columns) for size in (4, 8)}

    def _array_bytes(self, length: int, item_size: int) -> int:
        n_bytes = length * self._widths[item_size] * item_size
        return n_bytes + min(_ALIGNMENT_BYTES, 3 * n_bytes)
