# The pass that visits the rows in order.
#
# It takes a batch of rows through each stage in turn: scoring, arithmetic, adding to sums. The
# arithmetic of one row is a long chain of waits, and this way those of several rows overlap.


cdef inline void read_duals(Bytes duals, Py_ssize_t index, Row* row) noexcept nogil:
    cdef int b
    for b in range(blocks_of(row)):
        row.duals[b] = block_at(duals, index * blocks_of(row) + b)


cdef class ExamplePass(RowJob):
    """Visits each row that has a cost, and may score it before and add it to sums after."""

    cdef Examples examples
    cdef Bytes weights             # optional, and perhaps float32 in a float64 build
    cdef Span[Lanes] all_sums      # optional: one weight-shaped array for each part
    cdef Span[uint8_t] is_skipped  # optional
    cdef Span[Lanes] all_batches
    cdef bint checks_rows, has_failed

    cdef void visit(self, Py_ssize_t index, Row* row, Lanes* tallies) noexcept nogil:
        """If there are sums, replace the row's scores by the multiples of it that they gain."""

    cdef void add(self, Py_ssize_t index, Py_ssize_t following, Lanes* amounts, Lanes* tallies,
                  Span[Lanes] sums) noexcept nogil:
        add_row(self.matrix, index, following, sums, self.examples.blocks, amounts, NULL)

    cdef void work(self, int part, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef Row row
        cdef Lanes* tallies = self.examples.open_part(part, &row)
        cdef Py_ssize_t size = self.all_sums.size // self.parts, end
        cdef Span[Lanes] sums = self.all_sums.slice(part * size, size)
        cdef Py_ssize_t indices[BATCH_ROWS]
        cdef int at, count, blocks = blocks_of(&row)
        size = self.all_batches.size // self.parts
        cdef Lanes* batch = self.all_batches.slice(part * size, size).data
        if sums.size and self.current_slice == 0:
            memset(<void*>sums.data, 0, sums.size * sizeof(Lanes))
        while start < stop:
            end = min(start + BATCH_ROWS, stop)
            if self.checks_rows and not rows_are_in_range(self.matrix, start, end):
                self.has_failed = True
                return
            count = self.list_rows(start, end, indices)
            if self.weights.data != NULL:
                for at in range(count):
                    self.score(indices[at], batch + at * blocks)
            for at in range(count):
                row.scores = batch + at * blocks
                self.examples.read_labels(indices[at], &row)
                self.visit(indices[at], &row, tallies)
            if sums.size:
                self.add_batch(indices, count, batch, tallies, sums)
            start = end

    cdef inline int list_rows(self, Py_ssize_t start, Py_ssize_t stop,
                              Py_ssize_t* indices) noexcept nogil:
        cdef Py_ssize_t index
        cdef int count = 0
        for index in range(start, stop):
            indices[count] = index
            count += (self.examples.costs[index] != 0) & (
                self.is_skipped.data == NULL or not self.is_skipped[index])
        return count

    cdef inline void score(self, Py_ssize_t index, Lanes* scores) noexcept nogil:
        cdef int b, width = self.examples.width, blocks = block_count(self.examples.blocks)
        if IS_FLOAT32 or self.weights.item_size == sizeof(Real):
            score_row(self.matrix, index, self.weights.view[Real](), width, <Real*>scores)
        else:
            score_row(self.matrix, index, self.weights.view[float](), width, <Real*>scores)
        for b in range(blocks):
            scores[b] += block_at(self.weights, self.matrix.n_features * blocks + b)

    cdef inline void add_batch(self, Py_ssize_t* indices, int count, Lanes* amounts,
                               Lanes* tallies, Span[Lanes] sums) noexcept nogil:
        cdef int at, b, blocks = block_count(self.examples.blocks)
        cdef Py_ssize_t following
        for at in range(count):
            following = indices[at + 1] if at + 1 < count and outgrow_cache(sums) else -1
            prefetch_weights(self.matrix, following, sums, blocks)
            self.add(indices[at], following, amounts + at * blocks, tallies, sums)
            for b in range(blocks):  # the intercept's feature is 1
                sums[sums.size - blocks + b] += amounts[at * blocks + b]

    cdef traverse(self, Examples examples, sums, int n_copies=1):
        """Make the pass and return each part's tallies. The total is left in the first sums."""
        cdef int parts = examples.team.size if sums is None else len(sums)
        batches = aligned_empty(
            (parts, padded_blocks(BATCH_ROWS * examples.blocks) * LANE_COUNT), dtype)
        self.examples, self.matrix = examples, examples.matrix
        self.all_sums, self.all_batches = lanes_of(sums), lanes_of(batches)
        examples.clear_tallies()
        self.run_rows(examples.team, parts, examples.blocks)
        if sums is not None and parts > 1:
            merge(examples.team, sums, parts, n_copies, 1)
        return examples.tallies()
