# Rows with their labels and costs, and the pass that visits them in order.

cdef enum:
    N_ROW_ARRAYS = 10
    N_TALLIES = 13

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
    loss : LossFunction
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
    cdef Lanes* own_pulls
    cdef Lanes* other_pulls
    cdef Lanes* padding  # far below zero in the columns that stand for no class
    cdef int blocks
    cdef object data, columns, workspace
    cdef Span[Lanes] scratch

    def __init__(self, Team team, data, loss, double C, int width):
        self.team, self.data, self.width, self.blocks = team, data, width, width // LANE_COUNT
        self.C = C
        self.loss = LOSSES[loss.family, loss.is_joint]()
        self.loss.margin, self.loss.gamma = loss.margin, loss.gamma
        self.loss.has_corner = loss.family == "hinge"
        self.matrix = csr_of(data.matrix.csr)
        self.norms = memory_of(data.matrix.squared_norms).view[double]()
        self.labels = memory_of(data.labels).view[int32_t]()
        self.label_starts = memory_of(data.label_starts).view[int64_t]()
        self.costs = memory_of(data.costs).view[double]()

        self.columns = aligned_empty((3, width), dtype)
        self.columns.fill(0)
        self.columns[0, :data.n_columns] = -C if loss.is_joint else C * data.positive_weights
        self.columns[1, :data.n_columns] = -C if loss.is_joint else -C * data.negative_weights
        self.columns[2, data.n_columns:] = -ENORMOUS
        self.own_pulls = lanes_of(self.columns).data
        self.other_pulls = self.own_pulls + self.blocks
        self.padding = self.other_pulls + self.blocks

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
        row.pulls = row.own + blocks
        row.scores = row.pulls + blocks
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
        cdef double cost = self.costs[index]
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
            row.pulls[b] = cost * (row.own[b] * self.own_pulls[b]
                                   + (1 - row.own[b]) * self.other_pulls[b])

    cdef inline void score(self, Py_ssize_t index, Span[Lanes] weights, Row* row) noexcept nogil:
        cdef int b, blocks = blocks_of(row)
        score_row(self.matrix, index, reals_of(weights), self.width, <Real*>row.scores)
        for b in range(blocks):
            row.scores[b] += weights[weights.size - blocks + b]

    cdef inline void score_widened(self, Py_ssize_t index, Bytes weights, Row* row) noexcept nogil:
        """Score with weights that may be float32 in a float64 build."""
        cdef int b
        if IS_FLOAT32 or weights.item_size == sizeof(Real):
            self.score(index, weights.view[Lanes](), row)
            return
        score_row(self.matrix, index, weights.view[float](), self.width, <Real*>row.scores)
        for b in range(blocks_of(row)):
            row.scores[b] += block_at(weights, self.matrix.n_columns * blocks_of(row) + b)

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

    cdef inline void accumulate(self, Py_ssize_t index, Span[Lanes] sums, Lanes* amounts,
                                Lanes* stored_squares=NULL) noexcept nogil:
        """Add the row, with its intercept's 1, to weight-shaped sums."""
        cdef int b, blocks = block_count(self.blocks)
        cdef Py_ssize_t following = -1
        if index + 1 < self.matrix.n_rows and outgrow_cache(sums):
            following = index + 1
        prefetch_weights(self.matrix, following, sums, blocks)
        add_row(self.matrix, index, following, sums, blocks, amounts, stored_squares)
        for b in range(blocks):
            sums[self.matrix.n_columns * blocks + b] += amounts[b]

    cdef inline void pool(self, Row* row, Lanes* gaps) noexcept nogil:
        """Give every column of a joint loss the whole row's gap."""
        cdef Lanes total
        cdef int b
        if LANE_COUNT > 1 and self.loss.is_joint:
            total = sum_of(row, gaps)
            for b in range(blocks_of(row)):
                gaps[b] = total


cdef inline void read_duals(Bytes duals, Py_ssize_t index, Row* row) noexcept nogil:
    cdef int b
    for b in range(blocks_of(row)):
        row.duals[b] = block_at(duals, index * blocks_of(row) + b)


cdef class ExamplePass(RowJob):
    """Visits each row that has a cost, and may add rows to weight-shaped sums."""

    cdef Examples examples
    cdef Span[uint8_t] is_skipped  # optional
    cdef Span[Lanes] all_sums      # optional: one array for each part

    cdef void visit(self, Py_ssize_t index, Row* row, Lanes* tallies,
                    Span[Lanes] sums) noexcept nogil:
        pass

    cdef bint reads_entries(self) noexcept nogil:
        return True

    cdef inline Py_ssize_t next_row(self, Py_ssize_t index, Py_ssize_t stop) noexcept nogil:
        while index < stop and (self.examples.costs[index] == 0 or (
                self.is_skipped.data != NULL and self.is_skipped[index])):
            index += 1
        return index

    cdef void work(self, int part, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef Row row
        cdef Lanes* tallies = self.examples.open_part(part, &row)
        cdef Py_ssize_t size = self.all_sums.size // self.parts
        cdef Span[Lanes] sums = self.all_sums.slice(part * size, size)
        cdef Py_ssize_t index = self.next_row(start, stop), following
        if size and self.current_slice == 0:
            memset(<void*>sums.data, 0, size * sizeof(Lanes))
        while index < stop:
            following = self.next_row(index + 1, stop)
            if self.reads_entries() and following + 1 < stop:
                prefetch_row(self.matrix, self.next_row(following + 1, stop - 1))
            self.examples.read_labels(index, &row)
            self.visit(index, &row, tallies, sums)
            index = following

    cdef traverse(self, Examples examples, sums, int n_copies=1):
        """Make the pass and return each part's tallies. The total is left in the first sums."""
        cdef int parts = examples.team.size if sums is None else len(sums)
        self.examples, self.matrix, self.all_sums = examples, examples.matrix, lanes_of(sums)
        examples.clear_tallies()
        self.run_rows(examples.team, parts, examples.blocks)
        if sums is not None and parts > 1:
            merge(examples.team, sums, parts, n_copies, 1)
        return examples.tallies()
