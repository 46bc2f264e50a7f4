"""A bound on how far rounding has carried swept weights from those of their duals.

With it the certificate needs only to score the rows. The distance enters the gap squared, so
even a crude bound costs little.
"""

import numpy as np

from ..._rows.interface import MeasuredRows, SweepReport
from ..._types import Floats

_TALLY_ALLOWANCE = 1.25  # float32 tallies fall short by less than this
_ROUNDINGS_IN_A_STEP = 8  # in forming amount * value, before it is added


class Drift:
    """Follows sweeps that start from zero."""

    def __init__(self, rows: MeasuredRows) -> None:
        layout, summary = rows.layout, rows.summary
        self._is_float32 = layout.is_float32
        self._unit = _TALLY_ALLOWANCE * float(np.finfo(layout.kernels.dtype).eps) / 2
        # Entries of one feature may cancel, and then round by more than the row's norm shows.
        # Dense rows and workers' weights are combined where no tally follows them.
        self._holds = not (summary.has_duplicates or summary.is_dense) and summary.n_workers == 1
        self._longest: Floats = np.zeros(layout.width)  # no replica's column has ever been longer
        self._stored_squares: Floats = np.zeros(layout.width)
        self._bound: Floats = np.zeros(layout.width)

    @property
    def bound(self) -> Floats | None:
        """By column, if there is one."""
        return self._bound if self._holds else None

    def add(self, sweep: SweepReport) -> None:
        self._longest = self._longest + sweep.n_replicas * sweep.path_length
        # Each write is off by at most a unit of what it wrote, and a step writes a weight once.
        if self._is_float32:  # by Cauchy-Schwarz over the writes to each weight
            writes = np.sqrt(sweep.n_writes * sweep.stored_squares) / sweep.n_replicas
            # No weight is larger than the largest that was ever stored in its place.
            self._stored_squares = self._stored_squares + sweep.stored_squares
            self._longest = np.minimum(self._longest, self._stored_squares**0.5)
        else:
            writes = sweep.n_writes * self._longest
        merges = (sweep.n_replicas > 1) * (sweep.n_replicas + 1) * sweep.n_merges * self._longest
        steps = _ROUNDINGS_IN_A_STEP * sweep.path_length
        self._bound = self._bound + self._unit * (writes + merges + steps)
