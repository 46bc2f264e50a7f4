"""The memory that a fit adds to its input, and the threads that what is available allows.

The counts of arrays here follow `Shard` and the solvers; tests hold them against measured peaks.
"""

import enum
from dataclasses import dataclass

from .._checks.memory import ALWAYS_FITS, available_memory, describe_shortage
from .._kernels import kernels_for
from .._rows.data import Csr
from .._rows.schedule import accumulators_that_pay, replicas_that_pay
from .._solvers import gd, newton
from .._solvers.problem import Allowance

_BYTES_PER_ROW = (
    64  # costs, labels, shrunk_for, scaled norms, a sweep's order and their temporaries
)
_BYTES_PER_FEATURE = 40  # with proximal features: their scales, squares and temporaries
_BYTES_PER_THREAD_AND_CLASS = 1400  # a kernel's tallies and its batch of rows
_BYTES_PER_CLASS = 600  # a solver's arrays by class
_ALIGNMENT_BYTES = 1 << 21  # by which a large array is rounded up


class Phase(enum.IntEnum):
    """The forms that a fit may pass through, from the smallest."""

    ASCENT_FLOAT32 = 0
    ASCENT_FLOAT64 = 1
    ASCENT_WITH_CENTRES = 2
    DESCENT = 3


@dataclass(frozen=True)
class Footprint:
    """The sizes of one fit.

    Attributes
    ----------
    result_bytes : int
        What is made of the solved weights afterwards, and lives beside the solver's state.
    has_init, is_path : bool
        Whether it starts from a given model; whether it goes on to other settings.
    """

    csr: Csr
    n_columns: int
    solver: str
    result_bytes: int = 0
    has_init: bool = False
    is_path: bool = False

    def n_bytes(self, phase: Phase, n_threads: int) -> int:
        n_rows, n_features = self.csr.shape
        weights32, weights = (self._array_bytes(n_features + 1, size) for size in (4, 8))
        duals32, duals = (self._array_bytes(n_rows, size) for size in (4, 8))
        n_replicas = replicas_that_pay(self.csr, n_threads)
        total = self.result_bytes + _BYTES_PER_ROW * n_rows
        total += (_BYTES_PER_CLASS + _BYTES_PER_THREAD_AND_CLASS * n_threads) * self.n_columns
        total += (1 + accumulators_that_pay(self.csr, n_threads)) * weights  # the best, and sums
        if self.has_init:  # the start in two forms, and the duals with their scores
            total += 2 * weights + 3 * duals
        if self.is_path:  # the last weights and the earlier duals
            total += weights + (duals32 if phase == Phase.ASCENT_FLOAT32 else duals)
        if self.solver in ("auto", "cd"):  # a restart holds the old arrays beside the new
            total += n_replicas * weights32 + duals32
            if phase >= Phase.ASCENT_FLOAT64:
                total += n_replicas * weights + duals
            if phase >= Phase.ASCENT_WITH_CENTRES:
                total += 2 * weights + duals32 + _BYTES_PER_FEATURE * n_features
        if phase == Phase.DESCENT and self.solver == "gd":
            total += gd.N_WEIGHT_ARRAYS * weights + 4 * duals
        elif phase == Phase.DESCENT:
            total += newton.N_WEIGHT_ARRAYS * weights + (3 if self.solver == "auto" else 4) * duals
            total += newton.exact_solve_bytes(n_features + 1, self._width(8))
        return total

    def plan(self, n_threads: int, available: int | None = None) -> tuple[int, Allowance]:
        """Give up threads first, then the larger phases; refuse if the smallest is too large."""
        if available is None:
            if self.n_bytes(self._phases[0], n_threads) <= ALWAYS_FITS:
                return n_threads, Allowance()
            available = available_memory()
        phase = self.largest_phase(available)
        while n_threads > 1 and self.n_bytes(phase, n_threads) > available:
            n_threads -= 1
        refusal = None
        if phase < Phase.ASCENT_FLOAT64:
            refusal = self._describe(Phase.ASCENT_FLOAT64, available)
        return n_threads, Allowance(
            refusal, phase >= Phase.ASCENT_WITH_CENTRES, phase == Phase.DESCENT
        )

    def largest_phase(self, available: int) -> Phase:
        for phase in self._phases:
            if self.n_bytes(phase, 1) <= max(available, ALWAYS_FITS):
                return phase
        raise MemoryError(self._describe(self._phases[-1], available))

    @property
    def _phases(self) -> list[Phase]:
        """Those that the solver may end in, from the largest."""
        if self.solver in ("gd", "newton"):
            return [Phase.DESCENT]
        return sorted(Phase, reverse=True)[self.solver == "cd" :]

    def _describe(self, phase: Phase, available: int) -> str:
        n_rows, n_features = self.csr.shape
        what = f"{n_rows:,} rows of {n_features:,} columns × {self.n_columns:,} classes"
        message = describe_shortage(what, self.n_bytes(phase, 1), available)
        return message + ("; solver='auto' needs far less" if phase == Phase.DESCENT else "")

    def _width(self, item_size: int) -> int:
        lanes = kernels_for(self.n_columns, item_size).lane_count
        return -(-self.n_columns // lanes) * lanes

    def _array_bytes(self, length: int, item_size: int) -> int:
        n_bytes = length * self._width(item_size) * item_size
        return n_bytes + min(_ALIGNMENT_BYTES, 3 * n_bytes)
