"""An estimate of the memory that a fit adds to its input. Tests hold it against measured peaks.

It refuses a fit and caps how many run at once, and never changes how one is solved. A hard problem
may later take further arrays, as an L1 solver's sample does, each of which is checked when it is
allocated.
"""

from typing import NamedTuple

from .._kernels import load_kernels
from .._machine.memory import ALWAYS_FITS, SMALLER_PROBLEM, available_memory, check_fits
from .._problem.options import Options
from .._rows.data import Stored
from .._rows.schedule import accumulators_that_pay, replicas_that_pay
from .._solvers.dual.cd import FLOAT32_GAP
from .._solvers.primal import gd, newton
from .._wording import Message, option
from .columns import Columns

_MANY_CLASSES = 100
_BYTES_PER_ROW = 48  # costs, labels, shrinking, norms and a sweep's order
_BYTES_PER_THREAD_AND_CLASS = 5600  # the kernels' tallies and tiles, and a batch of rows
_PRUNING_SHARE = 0.5  # of the dense weights: a guess at those that are kept
_ROOM_TO_GROW = 4  # times the estimate, for each of the fits that run at once


class Footprint(NamedTuple):
    """What a fit's memory depends on, beyond the sizes of its data.

    Attributes
    ----------
    result_bytes : int
        What is made of the solved weights afterwards, and lives beside the solver's state.
    has_init, is_path : bool
        Whether it starts from a given model; whether it goes on to other settings.
    """

    options: Options
    result_bytes: int = 0
    has_init: bool = False
    is_path: bool = False
    remedy: str = SMALLER_PROBLEM

    def n_bytes(self, stored: Stored, n_columns: int, n_threads: int) -> int:
        of_rows = self.bytes_of_rows(stored, n_columns, n_threads)
        return of_rows + self.bytes_of_solver(stored.shape[1], n_columns)

    def bytes_of_rows(self, stored: Stored, n_columns: int, n_threads: int) -> int:
        """Count what a `Shard` holds."""
        (n_rows, n_features), options = stored.shape, self.options
        line = _line_bytes(n_columns, is_float32=False)
        total = _BYTES_PER_ROW * n_rows + _BYTES_PER_THREAD_AND_CLASS * n_threads * n_columns
        total += accumulators_that_pay(stored, n_threads) * n_features * line  # the duals' weights
        if not self._is_dual:  # the duals, the scores, a direction's and a hinge's multipliers
            n_arrays = 3 + options.loss_function().has_corner
            n_arrays *= 1 + (self.is_path and options.l1_ratio > 0)  # a screen has its own
            return total + n_arrays * n_rows * line
        n_lines = replicas_that_pay(stored, n_columns, n_threads) * n_features
        n_lines += (1 + self.is_path) * n_rows
        total += n_lines * _line_bytes(n_columns, is_float32=options.tol >= FLOAT32_GAP)
        return total + self.has_init * 3 * n_rows * line  # to derive the duals

    def bytes_of_solver(self, n_features: int, n_columns: int) -> int:
        """Count the arrays of the weights' size, which on a cluster stay with the client."""
        options = self.options
        # The best weights, unless pruning reads the solver's own; and a start.
        n_arrays = (_PRUNING_SHARE + self.is_path if options.prune else 1) + 2 * self.has_init
        if options.l1_ratio:
            n_arrays += 1
        elif not self._is_dual:
            n_arrays += (gd if options.solver == "gd" else newton).N_WEIGHT_ARRAYS
        array_bytes = n_features * _line_bytes(n_columns, is_float32=False)
        return self.result_bytes + int(n_arrays * array_bytes)

    def check(self, n_bytes: int, n_features: int, n_columns: int) -> None:
        is_primal = not (self._is_dual or self.options.l1_ratio)
        what = f"the arrays for {n_features:,} columns × {n_columns:,} classes"
        check_fits(
            what, n_bytes, Message("Use ", option(solver="auto")) if is_primal else self.remedy
        )

    @property
    def _is_dual(self) -> bool:
        return self.options.solver in ("auto", "cd") and not self.options.l1_ratio


def remedy_for(columns: Columns, options: Options) -> str:
    if columns.n_solved < _MANY_CLASSES:
        return SMALLER_PROBLEM
    pruning = t"{option(prune=0.1)} (for rows of length 1), so that memory follows what is kept"
    if columns.is_joint:
        return Message(t"Pass {option(multi_class='ovr')} and {pruning}")
    return SMALLER_PROBLEM if options.prune else Message("Pass ", pruning)


def most_at_once(wanted: int, bytes_of_each: int, reserved: int = 0) -> int:
    """Count the fits that may run side by side, which is at least one."""
    if wanted == 1 or wanted * bytes_of_each <= ALWAYS_FITS:
        return wanted
    return max(1, min(wanted, (available_memory() - reserved) // (_ROOM_TO_GROW * bytes_of_each)))


def _line_bytes(n_columns: int, is_float32: bool) -> int:
    """Of one feature's weights, or one row's duals, with their padding."""
    return load_kernels(is_float32).width_for(n_columns) * (4 if is_float32 else 8)
