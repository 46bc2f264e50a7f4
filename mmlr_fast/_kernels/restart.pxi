# The passes that let coordinate ascent start from duals other than zero.


@cython.final
cdef class Extrapolate(ExamplePass):
    cdef Span[Lanes] duals, earlier
    cdef double factor, earlier_factor

    cdef void visit(self, Py_ssize_t index, Row* row, Lanes* tallies) noexcept nogil:
        cdef int b, blocks = blocks_of(row)
        row.duals = self.earlier.slice(index * blocks, blocks).data
        for b in range(blocks):
            row.duals[b] = (self.factor * self.duals[index * blocks + b]
                            + self.earlier_factor * row.duals[b])
        self.examples.loss.make_feasible(row)


def extrapolate(Examples examples, duals, double factor, earlier, double earlier_factor):
    """Overwrite `earlier` with feasible duals near factor * duals + earlier_factor * earlier."""
    cdef Extrapolate job = Extrapolate()
    job.duals, job.earlier = lanes_of(duals), lanes_of(earlier)
    job.factor, job.earlier_factor = factor, earlier_factor
    job.traverse(examples, None)


@cython.final
cdef class Rebuild(ExamplePass):
    """Steps each row from zero to its duals, tallied as in a sweep."""

    cdef Span[Lanes] duals
    cdef Span[double] totals

    cdef void work(self, int part, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        ExamplePass.work(self, part, start, stop)
        self.examples.bank(part, self.totals)

    cdef void visit(self, Py_ssize_t index, Row* row, Lanes* tallies) noexcept nogil:
        cdef int b, blocks = blocks_of(row)
        cdef Lanes dual, length = sqrt(self.examples.norms[index])
        for b in range(blocks):
            dual = self.duals[index * blocks + b]
            row.scores[b] = row.signed_costs[b] * dual
            tallies[MASS_CHANGE * blocks + b] += magnitude(row.signed_costs[b]) * greater(dual, 0)
            tallies[PULL_CHANGE * blocks + b] += row.scores[b]
            tallies[PATH_LENGTH * blocks + b] += magnitude(row.scores[b]) * length
            tallies[N_WRITES * blocks + b] += if_equal(row.scores[b], 0, 0, 1)

    cdef void add(self, Py_ssize_t index, Py_ssize_t following, Lanes* amounts, Lanes* tallies,
                  Span[Lanes] sums) noexcept nogil:
        cdef int blocks = self.examples.blocks
        add_row(self.matrix, index, following, sums, blocks, amounts,
                tallies + STORED_SQUARES * blocks)
        allow_for_length(self.matrix.length(index), tallies, blocks)


def rebuild(Examples examples, duals, replicas):
    """Set every replica to the duals' weights, and return a sweep's tallies."""
    cdef Rebuild job = Rebuild()
    totals = np.zeros((len(replicas), N_REPORTED, examples.width))
    job.duals, job.totals = lanes_of(duals), float64s_of(totals)
    job.traverse(examples, replicas, len(replicas))
    return np.add.reduce(totals)
