# The passes of the primal solvers: the loss with its gradient, and its second derivative.

cdef enum:
    VALUE, SLOPE, SMOOTHING_GAP


cdef class Respond(ExamplePass):
    cdef Span[Lanes] scores, direction  # with no weights, the point is scores + steps * direction
    cdef Span[Lanes] steps, duals
    cdef Bytes multipliers

    cdef void visit(self, Py_ssize_t index, Row* row, Lanes* tallies) noexcept nogil:
        cdef int b, blocks = blocks_of(row)
        if self.weights.data == NULL:
            for b in range(blocks):
                row.scores[b] = (self.scores[index * blocks + b]
                                 + self.steps[b] * self.direction[index * blocks + b])
        self.examples.find_violations(index, row)
        if self.multipliers.data != NULL:
            read_duals(self.multipliers, index, row)
        self.examples.loss.respond(row)
        for b in range(blocks):
            tallies[VALUE * blocks + b] += magnitude(row.signed_costs[b]) * row.terms[b]
            if self.direction.data != NULL:
                tallies[SLOPE * blocks + b] += (
                    -row.signed_costs[b] * row.fresh[b] * self.direction[index * blocks + b])
        if self.duals.data != NULL:
            self.commit(index, row, tallies)
        for b in range(blocks):
            row.scores[b] = row.signed_costs[b] * row.fresh[b]

    cdef inline void commit(self, Py_ssize_t index, Row* row, Lanes* tallies) noexcept nogil:
        cdef int b, blocks = blocks_of(row)
        for b in range(blocks):
            self.duals[index * blocks + b] = row.fresh[b]
            self.scores[index * blocks + b] = row.scores[b]
        if self.multipliers.data != NULL:
            self.examples.loss.evaluate(row)
            for b in range(blocks):
                tallies[SMOOTHING_GAP * blocks + b] += magnitude(row.signed_costs[b]) * (
                    row.terms[b] - row.fresh[b] * row.violations[b])


def respond(Examples examples, *, weights=None, scores=None, direction=None,
            steps=0.0, multipliers=None, duals=None, sums=None):
    """Evaluate the loss at the weights or at a point along a direction.

    With `sums`, minus the loss's gradient goes to sums[0]. With `duals`, the derivatives go
    there and the point's scores to `scores`. A hinge is smoothed around `multipliers`, or zero.
    Returns the loss, its slope along the direction and the gap left by smoothing, as rows.
    """
    cdef Respond job = Respond()
    column_steps = aligned_empty((examples.width,), dtype)
    column_steps[:] = steps
    job.weights, job.multipliers = blocks_in(weights), blocks_in(multipliers)
    job.scores, job.direction = lanes_of(scores), lanes_of(direction)
    job.steps, job.duals = lanes_of(column_steps), lanes_of(duals)
    return np.add.reduce(job.traverse(examples, sums)[:, :3])


def loss_and_dual_weights(Examples examples, weights, sums):
    """As `respond` with weights and sums, for rows that nobody has checked.

    Returns each column's loss, or None if a row is malformed or a score is not a number.
    """
    cdef CheckedRespond job = CheckedRespond()
    job.weights, job.checks_rows = blocks_in(weights), True
    tallies = job.traverse(examples, sums)
    return None if job.has_failed else np.add.reduce(tallies[:, VALUE])


@cython.final
cdef class CheckedRespond(Respond):
    cdef void visit(self, Py_ssize_t index, Row* row, Lanes* tallies) noexcept nogil:
        if not isfinite((<Real*>row.scores)[0]):  # any NaN or infinity shows in every score
            self.has_failed = True
        Respond.visit(self, index, row, tallies)


@cython.final
cdef class HessianProduct(ExamplePass):
    cdef Bytes duals

    cdef void visit(self, Py_ssize_t index, Row* row, Lanes* tallies) noexcept nogil:
        cdef int b
        read_duals(self.duals, index, row)
        self.examples.loss.curve(row, row.scores)
        for b in range(blocks_of(row)):
            row.scores[b] = row.scores[b] * magnitude(row.signed_costs[b])


def hessian_product(Examples examples, duals, is_flat, direction, sums):
    """Put the loss's Hessian at the duals, times the direction, in sums[0]."""
    cdef HessianProduct job = HessianProduct()
    job.weights, job.duals = blocks_in(direction), blocks_in(duals)
    job.is_skipped = uint8s_of(is_flat)
    job.traverse(examples, sums)


@cython.final
cdef class HessianDiagonal(ExamplePass):
    cdef Bytes duals
    cdef Span[uint8_t] is_flat

    cdef void visit(self, Py_ssize_t index, Row* row, Lanes* tallies) noexcept nogil:
        cdef int b
        cdef Lanes most = 0
        read_duals(self.duals, index, row)
        self.examples.loss.curvature(row)
        for b in range(blocks_of(row)):
            row.scores[b] = row.terms[b] * magnitude(row.signed_costs[b])
            most = greater(most, row.scores[b])
        # A row whose curvature is nothing beside the penalty's is left out of the products.
        self.is_flat[index] = lane_max(most) * (self.examples.norms[index] + 1) < 1e-9

    cdef void add(self, Py_ssize_t index, Py_ssize_t following, Lanes* amounts, Lanes* tallies,
                  Span[Lanes] sums) noexcept nogil:
        if not self.is_flat[index]:
            add_squared_row(self.matrix, index, sums, self.examples.blocks, amounts)


def hessian_diagonal(Examples examples, duals, is_flat, sums):
    """Put the diagonal of that Hessian in sums[0], and mark the rows that products may skip."""
    cdef HessianDiagonal job = HessianDiagonal()
    job.duals, job.is_flat = blocks_in(duals), uint8s_of(is_flat)
    job.traverse(examples, sums)
