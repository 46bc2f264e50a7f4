# A bound on how far rounding has carried swept weights from those of their duals.
#
# With it the certificate needs only to score the rows. The distance enters the gap squared, so
# even a crude bound costs little.

cdef double TALLY_ALLOWANCE = 1.25  # float32 tallies fall short by less than this
cdef double ROUNDINGS_IN_A_STEP = 8  # in forming amount * value, before it is added


@cython.final
cdef class Drift:
    """Follows sweeps that start from zero."""

    cdef bint is_float32, holds
    cdef double unit
    cdef vector[double] longest  # no replica's column has ever been longer
    cdef vector[double] stored_squares, bounds

    def __init__(self, rows):
        layout, summary = rows.layout, rows.summary
        self.is_float32 = layout.is_float32
        self.unit = TALLY_ALLOWANCE * float(np.finfo(layout.kernels.dtype).eps) / 2
        # Entries of one feature may cancel, and then round by more than the row's norm shows.
        # Dense rows and workers' weights are combined where no tally follows them.
        self.holds = not (summary.has_duplicates or summary.is_dense) and summary.n_workers == 1
        self.longest = self.stored_squares = self.bounds = vector[double](<int>layout.width)

    @property
    def bound(self):
        """By column, if there is one."""
        return np.array(self.bounds) if self.holds else None

    def add(self, sweep):
        cdef const double[::1] paths = sweep.path_length, n_writes = sweep.n_writes
        cdef const double[::1] stored = sweep.stored_squares
        cdef double writes, n_replicas = sweep.n_replicas, n_merges = sweep.n_merges
        cdef double roundings_in_merges = (n_replicas > 1) * (n_replicas + 1) * n_merges
        cdef size_t k
        for k in range(self.bounds.size()):
            self.longest[k] += n_replicas * paths[k]
            # Each write is off by at most a unit of what it wrote, and a step writes a weight once.
            writes = n_writes[k] * self.longest[k]
            if self.is_float32:  # by Cauchy-Schwarz over the writes to each weight
                writes = sqrt(n_writes[k] * stored[k]) / n_replicas
                # No weight is larger than the largest that was ever stored in its place.
                self.stored_squares[k] += stored[k]
                self.longest[k] = min(self.longest[k], sqrt(self.stored_squares[k]))
            self.bounds[k] += self.unit * (
                writes + roundings_in_merges * self.longest[k] + ROUNDINGS_IN_A_STEP * paths[k])
