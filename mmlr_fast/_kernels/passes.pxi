# The pass that visits the rows in order.
#
# It takes a batch of rows through each stage in turn: scoring, arithmetic, adding to sums.


cdef class ExamplePass(RowJob):
    """Visits each row that has a cost, and may score it before and add it to sums after."""

    cdef Examples examples
    cdef Bytes weights             # optional, and perhaps float32 in a float64 build
    cdef Span[Real] all_sums       # optional: one weight-shaped array for each part
    cdef Span[uint8_t] is_skipped  # optional
    cdef vector[double] totals
    cdef int n_tallies
    cdef bint checks_rows, has_failed

    cdef void visit(self, Tile* tile, Lanes* tallies) noexcept nogil:
        """If there are sums, replace the rows' scores by the multiples of them that those gain."""

    cdef void add(self, Batch batch, Real* amounts, Weights[Real] sums) noexcept nogil:
        add_rows(self.matrix, batch, amounts, sums)

    cdef void work(self, int part, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef int64_t rows[PASS_ROWS]
        cdef Batch batch = Batch(&rows[0], 0, False)
        cdef Span[Real] sums = part_of(self.all_sums, part, self.parts)
        cdef Py_ssize_t first, width = self.examples.width
        if sums.size and self.current_slice == 0:
            memset(sums.data, 0, sums.size * sizeof(Real))
        while start < stop:
            first = start
            batch.count = self.choose_rows(&start, stop, rows)
            if self.checks_rows and not rows_are_in_range(self.matrix, first, start):
                self.has_failed = True
                return
            if batch.count:
                self.work_on_batch(part, batch, sums)
        self.examples.bank(
            part, self.n_tallies, self.totals.data() + part * self.n_tallies * width)

    cdef inline int choose_rows(self, Py_ssize_t* next_row, Py_ssize_t stop,
                                int64_t* rows) noexcept nogil:
        """Fill most of a batch from the next row on. A thinned pass takes runs of half one."""
        cdef Py_ssize_t start = next_row[0], end, period = PASS_ROWS // 2 * self.examples.thinning
        cdef int count = 0
        while start < stop and count <= PASS_ROWS * 3 // 4:
            end = min(start + PASS_ROWS - count, stop)
            if self.examples.thinning > 1:
                end = min(end, start - start % period + PASS_ROWS // 2)
            if end > start:
                count += list_rows(start, end, self.examples.costs, self.is_skipped, rows + count)
            start = end if end > start else start + period - start % period
        next_row[0] = start
        return count

    cdef inline void work_on_batch(self, int part, Batch batch, Span[Real] sums) noexcept nogil:
        cdef Tile tile
        cdef Span[Real] scores = self.examples.batch_scores.of(part)
        cdef int first, stop = 0, width = self.examples.width
        self.examples.open_part(part, &tile)
        if self.weights.data != NULL and holds_reals(self.weights):
            score_rows(
                self.matrix, batch, weights_in(self.weights.view[Real](), width), scores.data)
        elif self.weights.data != NULL:
            score_rows(
                self.matrix, batch, weights_in(self.weights.view[float](), width), scores.data)
        while stop < batch.count:
            first = stop
            stop += self.examples.fill_in_order(&tile, batch.rows + first, batch.count - first)
            if self.weights.data != NULL:
                read_scores(&tile, share_of(&tile, scores, first))
            self.visit(&tile, self.examples.tallies_of(part))
            if sums.size:
                write_amounts(&tile, tile.scores, share_of(&tile, scores, first))
        if sums.size:
            self.add(batch, scores.data, weights_in(sums, width))

    cdef traverse(self, Examples examples, sums, int n_tallies, int parts=0, double effort=1):
        """Make the pass and return its first tallies. The total is left in the first sums.

        `effort` is the most that a stored value may cost, beside one that is merely scored.
        """
        parts = parts or (examples.team.size if sums is None else len(sums))
        cdef Py_ssize_t at, part, size = n_tallies * examples.width
        self.examples, self.matrix = examples, examples.matrix
        self.all_sums = reals_of(sums, examples.by_feature)
        self.n_tallies = n_tallies
        self.totals.resize(parts * size)
        examples.clear_tallies()
        self.run(examples.team, parts, self.matrix.n_rows,
                 effort * work_of(self.matrix) * packets_in(examples.width) / examples.thinning)
        if sums is not None and parts > 1:
            merge(examples.team, sums, parts, 1, 1)
        if n_tallies == 0:
            return None
        tallies = zeros((n_tallies, examples.width))
        cdef Span[double] total = float64s_of(tallies)
        for part in range(parts):
            for at in range(size):
                total[at] += self.totals[part * size + at]
        return tallies
