# The passes of the primal solvers: the loss with its gradient, and its second derivative.

cdef enum:
    VALUE, SLOPE, SMOOTHING_GAP


@cython.final
cdef class Respond(ExamplePass):
    cdef Bytes weights                  # the scores come from these if given,
    cdef Span[Lanes] scores, direction  # else from scores + steps * direction
    cdef Span[Lanes] steps, duals
    cdef Bytes centres

    cdef bint reads_entries(self) noexcept nogil:
        return self.all_sums.size > 0

    cdef void visit(self, Py_ssize_t index, Row* row, Lanes* tallies,
                    Span[Lanes] sums) noexcept nogil:
        cdef int b, blocks = blocks_of(row)
        if self.weights.data != NULL:
            self.examples.score(index, self.weights.view[Lanes](), row)
        else:
            for b in range(blocks):
                row.scores[b] = (self.scores[index * blocks + b]
                                 + self.steps[b] * self.direction[index * blocks + b])
        self.examples.find_violations(index, row)
        if self.centres.data != NULL:
            read_duals(self.centres, index, row)
        self.examples.loss.respond(row)
        for b in range(blocks):
            row.spare[b] = row.pulls[b] * row.fresh[b]
            tallies[VALUE * blocks + b] += magnitude(row.pulls[b]) * row.terms[b]
            if self.direction.data != NULL:
                tallies[SLOPE * blocks + b] += -row.spare[b] * self.direction[index * blocks + b]
        if sums.size:
            self.examples.accumulate(index, sums, row.spare)
        if self.duals.data != NULL:
            self.commit(index, row, tallies)

    cdef inline void commit(self, Py_ssize_t index, Row* row, Lanes* tallies) noexcept nogil:
        cdef int b, blocks = blocks_of(row)
        for b in range(blocks):
            self.duals[index * blocks + b] = row.fresh[b]
            self.scores[index * blocks + b] = row.scores[b]
        if self.centres.data != NULL:
            self.examples.loss.evaluate(row)
            for b in range(blocks):
                tallies[SMOOTHING_GAP * blocks + b] += magnitude(row.pulls[b]) * (
                    row.terms[b] - row.fresh[b] * row.violations[b])


def respond(Examples examples, *, weights=None, scores=None, direction=None,
            steps=0.0, centres=None, duals=None, sums=None):
    """Evaluate the loss at the weights or at a point along a direction.

    With `sums`, minus the loss's gradient goes to sums[0]. With `duals`, the derivatives go
    there and the point's scores to `scores`. A hinge is smoothed around `centres`, or zero.
    Returns the loss, its slope along the direction and the gap left by smoothing, as rows.
    """
    cdef Respond job = Respond()
    column_steps = aligned_empty((examples.width,), dtype)
    column_steps[:] = steps
    job.weights, job.centres = memory_of(weights), memory_of(centres)
    job.scores, job.direction = lanes_of(scores), lanes_of(direction)
    job.steps, job.duals = lanes_of(column_steps), lanes_of(duals)
    return np.add.reduce(job.traverse(examples, sums)[:, :3])


@cython.final
cdef class Curve(ExamplePass):
    cdef Bytes direction, duals
    cdef Span[uint8_t] is_flat

    cdef void visit(self, Py_ssize_t index, Row* row, Lanes* tallies,
                    Span[Lanes] sums) noexcept nogil:
        read_duals(self.duals, index, row)
        if self.direction.data == NULL:
            self.add_diagonal(index, row, sums)
        else:
            self.add_product(index, row, sums)

    cdef inline void add_product(self, Py_ssize_t index, Row* row,
                                 Span[Lanes] sums) noexcept nogil:
        cdef int b
        self.examples.score(index, self.direction.view[Lanes](), row)
        self.examples.loss.curve(row, row.scores)
        for b in range(blocks_of(row)):
            row.scores[b] = row.scores[b] * magnitude(row.pulls[b])
        self.examples.accumulate(index, sums, row.scores)

    cdef inline void add_diagonal(self, Py_ssize_t index, Row* row,
                                  Span[Lanes] sums) noexcept nogil:
        cdef int b, blocks = blocks_of(row)
        cdef Lanes most = 0
        self.examples.loss.curvature(row)
        for b in range(blocks):
            row.terms[b] = row.terms[b] * magnitude(row.pulls[b])
            most = greater(most, row.terms[b])
            sums[sums.size - blocks + b] += row.terms[b]
        # A row whose curvature is nothing beside the penalty's is left out of the products.
        self.is_flat[index] = lane_max(most) * (self.examples.norms[index] + 1) < 1e-9
        if not self.is_flat[index]:
            add_squared_row(self.matrix, index, sums, blocks, row.terms)


def curve(Examples examples, duals, is_flat, direction, sums):
    """Put the loss's Hessian at the duals, times the direction, in sums[0].

    With no direction, put its diagonal there, and mark the rows that products may skip.
    """
    cdef Curve job = Curve()
    job.direction, job.duals = memory_of(direction), memory_of(duals)
    job.is_flat = memory_of(is_flat).view[uint8_t]()
    if direction is not None:
        job.is_skipped = job.is_flat
    job.traverse(examples, sums)
