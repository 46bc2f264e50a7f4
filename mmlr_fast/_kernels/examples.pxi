# Rows with their labels and costs.

cdef enum:
    N_ROW_ARRAYS = 10

cdef enum:
    # A sweep's tallies, in the order of `SweepReport`. No other pass keeps as many.
    GAP, MOVEMENT, SQUARED_MOVEMENT, N_MOVED
    N_ESTIMATES
    MASS_CHANGE = N_ESTIMATES
    PULL_CHANGE, N_WRITES, PATH_LENGTH, STORED_SQUARES
    N_REPORTED
    N_TALLIES = N_REPORTED + N_ESTIMATES  # a replay's estimates go unreported

LOSSES = {
    ("hinge", False): Hinge,
    ("squared_hinge", False): SquaredHinge,
    ("softplus", False): Softplus,
    ("hinge", True): JointHinge,
    ("softplus", True): JointSoftplus,
}


@cython.final
cdef class Examples:
    """A checked training set, as the kernels see it.

    Parameters
    ----------
    data : TrainingData
    loss : _problem.losses.Loss
    C : float
    width : int
        The columns of the weights, padding included.
    """

    cdef readonly Team team
    cdef readonly int width
    cdef Loss loss
    cdef double C
    cdef Csr matrix
    cdef Span[int32_t] labels
    cdef Span[int64_t] label_starts  # null if each row has one label
    cdef Span[double] costs, norms
    cdef Lanes* own_factors
    cdef Lanes* other_factors
    cdef Lanes* padding  # far below zero in the columns that stand for no class
    cdef int blocks
    cdef object data, columns, workspace
    cdef Span[Lanes] scratch

    def __init__(self, Team team, data, loss, double C, int width):
        self.team, self.data, self.width, self.blocks = team, data, width, width // LANE_COUNT
        self.C = C
        self.loss = LOSSES[loss.kernel, loss.is_joint]()
        self.loss.margin, self.loss.gamma = loss.margin, loss.gamma
        self.loss.has_corner = loss.has_corner
        self.matrix = csr_of(data.matrix.csr)
        self.norms = float64s_of(data.matrix.squared_norms)
        self.labels = memory_of(data.labels, SIGNED, 4).view[int32_t]()
        self.label_starts = int64s_of(data.label_starts)
        self.costs = float64s_of(data.costs)

        self.columns = aligned_empty((3, width), dtype)
        self.columns.fill(0)
        self.columns[0, :data.n_columns] = -1 if loss.is_joint else data.positive_weights
        self.columns[1, :data.n_columns] = -1 if loss.is_joint else -data.negative_weights
        self.columns[2, data.n_columns:] = -ENORMOUS
        self.own_factors = lanes_of(self.columns).data
        self.other_factors = self.own_factors + self.blocks
        self.padding = self.other_factors + self.blocks

        per_part = padded_blocks((N_TALLIES + N_ROW_ARRAYS) * self.blocks) * LANE_COUNT
        self.workspace = aligned_empty((team.size, per_part), dtype)
        self.scratch = lanes_of(self.workspace)

    cdef inline Lanes* tallies_of(self, int part) noexcept nogil:
        return &self.scratch[part * (self.scratch.size // self.team.size)]

    cdef Lanes* open_part(self, int part, Row* row) noexcept nogil:
        """Point the row at this part's scratch space, and return the part's tallies."""
        cdef int blocks = self.blocks
        cdef Lanes* tallies = self.tallies_of(part)
        row.blocks = blocks
        row.own = tallies + N_TALLIES * blocks
        row.signed_costs = row.own + blocks
        row.scores = row.signed_costs + blocks
        row.violations = row.scores + blocks
        row.duals = row.violations + blocks
        row.stiffness = row.duals + blocks
        row.fresh = row.stiffness + blocks
        row.terms = row.fresh + blocks
        row.spare = row.terms + blocks
        row.other_spare = row.spare + blocks
        return tallies

    cdef clear_tallies(self):
        memset(<void*>self.scratch.data, 0, self.scratch.size * sizeof(Lanes))

    cdef void bank(self, int part, Span[double] totals) noexcept nogil:
        """Move a slice's reported tallies to its part's totals, before float32 loses terms."""
        cdef Real* tallies = <Real*>self.tallies_of(part)
        cdef Py_ssize_t at, size = N_REPORTED * self.width
        for at in range(size):
            totals[part * size + at] += tallies[at]
            tallies[at] = 0

    cdef tallies(self):
        """Return each part's tallies, shaped (parts, N_TALLIES, width)."""
        return self.workspace[:, :N_TALLIES * self.width].reshape(-1, N_TALLIES, self.width)

    cdef inline void read_labels(self, Py_ssize_t index, Row* row) noexcept nogil:
        cdef double cost = self.C * self.costs[index]  # either alone may be beyond float32
        cdef Py_ssize_t at
        cdef int b
        if self.label_starts.data == NULL:
            for b in range(blocks_of(row)):
                row.own[b] = if_equal(lane_numbers(b), self.labels[index], 1, 0)
        else:
            for b in range(blocks_of(row)):
                row.own[b] = 0
            for at in range(self.label_starts[index], self.label_starts[index + 1]):
                (<Real*>row.own)[self.labels[at]] = 1
        for b in range(blocks_of(row)):  # arithmetic, since a branch on the label is a coin toss
            row.signed_costs[b] = cost * (row.own[b] * self.own_factors[b]
                                          + (1 - row.own[b]) * self.other_factors[b])

    cdef inline void find_violations(self, Py_ssize_t index, Row* row) noexcept nogil:
        cdef Lanes margin = self.loss.margin, own_score
        cdef int b
        if LANE_COUNT > 1 and self.loss.is_joint:
            own_score = (<Real*>row.scores)[self.labels[index]]
            for b in range(blocks_of(row)):
                row.violations[b] = (row.scores[b] - own_score + margin * (1 - row.own[b])
                                     + self.padding[b])
        else:
            for b in range(blocks_of(row)):
                row.violations[b] = (margin + (1 - 2 * row.own[b]) * row.scores[b]
                                     + self.padding[b])

    cdef inline void pool(self, Row* row, Lanes* gaps) noexcept nogil:
        """Give every column of a joint loss the whole row's gap."""
        cdef Lanes total
        cdef int b
        if LANE_COUNT > 1 and self.loss.is_joint:
            total = sum_of(row, gaps)
            for b in range(blocks_of(row)):
                gaps[b] = total
