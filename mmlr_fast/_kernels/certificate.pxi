# The passes behind the duality gap. They run in float64, whatever the solver's precision.

cdef enum:
    PULL_UP, PULL_DOWN

cdef enum:
    LOSS, ROW_GAP, NET_PULL, REPAIR_LENGTH, WORST_VIOLATION


@cython.final
cdef class Balance(ExamplePass):
    cdef Bytes duals

    cdef void visit(self, Py_ssize_t index, Row* row, Lanes* tallies) noexcept nogil:
        cdef int b, blocks = blocks_of(row)
        cdef Lanes pull
        read_duals(self.duals, index, row)
        self.examples.loss.make_feasible(row)
        for b in range(blocks):
            pull = row.signed_costs[b] * row.duals[b]
            tallies[PULL_UP * blocks + b] += magnitude(pull) * row.own[b]
            tallies[PULL_DOWN * blocks + b] += magnitude(pull) * (1 - row.own[b])


def intercept_pulls(Examples examples, duals):
    """Return how hard the duals pull each intercept up, and how hard down."""
    cdef Balance job = Balance()
    job.duals = blocks_in(duals)
    return np.add.reduce(job.traverse(examples, None)[:, :2])


@cython.final
cdef class Certify(ExamplePass):
    cdef Bytes duals
    cdef Span[Lanes] keep_up, keep_down, shares, negligible_gaps
    cdef Span[uint8_t] shrunk_for

    cdef inline void repair(self, Row* row) noexcept nogil:
        """Scale down the duals on each intercept's heavier side, so that its pulls cancel."""
        cdef int b, blocks = blocks_of(row)
        cdef Lanes removed = 0
        self.examples.loss.make_feasible(row)
        for b in range(blocks):
            removed += (1 - row.own[b]) * (1 - self.keep_down[b]) * row.duals[b]
            row.duals[b] = row.duals[b] * (row.own[b] * self.keep_up[b]
                                           + (1 - row.own[b]) * self.keep_down[b])
        if LANE_COUNT > 1 and self.examples.loss.is_joint:
            removed = sum_across(removed)
            for b in range(blocks):
                row.duals[b] += removed * self.shares[b]
            close_duals(row, row.duals)

    cdef inline void allow_for_rounding(self, Row* row, Lanes* dual_values) noexcept nogil:
        """At a hinge's corner a score's last bits count C times over, however small the dual."""
        cdef int b
        cdef Lanes doubt
        for b in range(blocks_of(row)):
            doubt = 2 * ROUNDING * (1 + magnitude(row.scores[b]))
            if self.examples.loss.is_joint:
                doubt = doubt * (1 - row.own[b])
            dual_values[b] += if_less(magnitude(row.violations[b]), 1e-9, -doubt, 0)

    cdef void visit(self, Py_ssize_t index, Row* row, Lanes* tallies) noexcept nogil:
        cdef int b, blocks = blocks_of(row)
        cdef double length = sqrt(self.examples.norms[index])
        cdef Lanes cost
        cdef Lanes* gaps = row.other_spare
        self.examples.find_violations(index, row)
        self.examples.loss.evaluate(row)
        read_duals(self.duals, index, row)
        self.repair(row)
        for b in range(blocks):
            gaps[b] = row.duals[b] * row.violations[b]
        self.examples.loss.subtract_conjugate(row, gaps)
        if self.examples.loss.has_corner:
            self.allow_for_rounding(row, gaps)
        for b in range(blocks):
            cost = magnitude(row.signed_costs[b])
            gaps[b] = cost * (row.terms[b] - gaps[b])
            row.scores[b] = row.signed_costs[b] * row.duals[b]
            tallies[LOSS * blocks + b] += cost * row.terms[b]
            tallies[ROW_GAP * blocks + b] += gaps[b]
            tallies[NET_PULL * blocks + b] += row.scores[b]
            tallies[REPAIR_LENGTH * blocks + b] += length * cost * magnitude(
                row.duals[b] - block_at(self.duals, index * blocks + b))
            tallies[WORST_VIOLATION * blocks + b] = greater(
                tallies[WORST_VIOLATION * blocks + b], row.violations[b])
        if self.shrunk_for.data != NULL and self.shrunk_for[index]:
            self.examples.pool(row, gaps)
            for b in range(blocks):
                if any_less(self.negligible_gaps[b], gaps[b]):
                    self.shrunk_for[index] = 0


def certify(Examples examples, weights, duals, repair, sums, shrunk_for, negligible_gaps):
    """Measure the weights against the repaired duals; unshrink rows whose gap matters.

    `repair` has three rows: the part kept of each upward pull, of each downward pull, and each
    class's share of what joint rows give up. With `sums`, the duals' weights go to sums[0].
    Returns the summed tallies, and each column's worst violation.
    """
    cdef Certify job = Certify()
    cdef int blocks = examples.blocks
    settings = aligned_empty((4, examples.width), dtype)
    settings[:3], settings[3] = repair, negligible_gaps
    cdef Span[Lanes] lanes = lanes_of(settings)
    job.keep_up, job.keep_down = lanes.slice(0, blocks), lanes.slice(blocks, blocks)
    job.shares = lanes.slice(2 * blocks, blocks)
    job.negligible_gaps = lanes.slice(3 * blocks, blocks)
    job.weights, job.duals = blocks_in(weights), blocks_in(duals)
    job.shrunk_for = uint8s_of(shrunk_for)
    tallies = job.traverse(examples, sums)
    return np.add.reduce(tallies[:, :WORST_VIOLATION]), tallies[:, WORST_VIOLATION].max(axis=0)
