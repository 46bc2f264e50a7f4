# The pass that visits the rows in order.
#
# It takes a batch of rows through each stage in turn: scoring, arithmetic, adding to sums.


cdef class ExamplePass(RowJob):
    """Visits each row that has a cost, and may score it before and add it to sums after."""

    cdef Examples examples
    cdef Bytes weights             # optional, and perhaps float32 in a float64 build
    cdef Span[Real] all_sums       # optional: one weight-shaped array for each part
    cdef Span[uint8_t] is_skipped  # optional
    cdef ByPart scores
    cdef Span[double] totals
    cdef int n_tallies
    cdef bint checks_rows, has_failed

    cdef void visit(self, Tile* tile, Lanes* tallies) noexcept nogil:
        """If there are sums, replace the rows' scores by the multiples of them that those gain."""

    cdef void add(self, Batch batch, Real* amounts, Weights[Real] sums) noexcept nogil:
        add_rows(self.matrix, batch, amounts, sums)

    cdef void work(self, int part, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef int64_t rows[BATCH_ROWS]
        cdef Batch batch = Batch(&rows[0], 0, False)
        cdef Span[Real] sums = part_of(self.all_sums, part, self.parts)
        cdef Py_ssize_t first, width = self.examples.width
        if sums.size and self.current_slice == 0:
            memset(sums.data, 0, sums.size * sizeof(Real))
        while start < stop:
            first, batch.count = start, 0
            while start < stop and batch.count < BATCH_ROWS:
                rows[batch.count] = start
                batch.count += (self.examples.costs[start] != 0) & (
                    self.is_skipped.data == NULL or not self.is_skipped[start])
                start += 1
            if self.checks_rows and not rows_are_in_range(self.matrix, first, start):
                self.has_failed = True
                return
            if batch.count:
                self.work_on_batch(part, batch, sums)
        self.examples.bank(
            part, self.n_tallies, self.totals.data + part * self.n_tallies * width)

    cdef inline void work_on_batch(self, int part, Batch batch, Span[Real] sums) noexcept nogil:
        cdef Tile tile
        cdef Span[Real] scores = self.scores.of(part)
        cdef int first, width = self.examples.width
        self.examples.open_part(part, &tile)
        if self.weights.data != NULL and holds_reals(self.weights):
            score_rows(
                self.matrix, batch, weights_in(self.weights.view[Real](), width), scores.data)
        elif self.weights.data != NULL:
            score_rows(
                self.matrix, batch, weights_in(self.weights.view[float](), width), scores.data)
        for first from 0 <= first < batch.count by LANE_COUNT:
            self.examples.fill(&tile, batch.rows + first, batch.count - first)
            if self.weights.data != NULL:
                read_scores(&tile, share_of(&tile, scores, first))
            self.visit(&tile, self.examples.tallies_of(part))
            if sums.size:
                write_amounts(&tile, tile.scores, share_of(&tile, scores, first))
        if sums.size:
            self.add(batch, scores.data, weights_in(sums, width))

    cdef traverse(self, Examples examples, sums, int n_tallies):
        """Make the pass and return its first tallies. The total is left in the first sums."""
        cdef int parts = examples.team.size if sums is None else len(sums)
        totals = np.zeros((parts, n_tallies, examples.width))
        self.examples, self.matrix = examples, examples.matrix
        self.all_sums = reals_of(sums, examples.by_feature)
        self.scores = ByPart(parts, BATCH_ROWS * examples.width)
        self.totals, self.n_tallies = float64s_of(totals), n_tallies
        examples.scratch.cleared()
        self.run_rows(examples.team, parts, examples.width)
        if sums is not None:
            merge(examples.team, sums, parts, 1, 1)
        return np.add.reduce(totals)
