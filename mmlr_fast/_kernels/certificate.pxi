# The passes behind the duality gap. They run in float64, whatever the solver's precision.

cdef enum:
    POSITIVE_MASS, NEGATIVE_MASS

cdef enum:
    LOSS, ROW_GAP, SIGNED_MASS, REPAIR_LENGTH, WORST_VIOLATION


@cython.final
cdef class Balance(ExamplePass):
    cdef Bytes duals

    cdef void visit(self, Tile* tile, Lanes* tallies) noexcept nogil:
        cdef int k
        cdef Lanes mass
        read_rows(tile, self.duals, tile.duals)
        self.examples.loss.make_feasible(tile)
        for k in range(tile.n_columns):
            mass = magnitude(signed_cost_of(tile, k) * tile.duals[k])
            tally(tile, tallies, POSITIVE_MASS, k, mass * tile.own[k])
            tally(tile, tallies, NEGATIVE_MASS, k, mass * (1 - tile.own[k]))


def mass_by_sign(Examples examples, duals):
    """Return each column's mass of a positive sign, and that of a negative one."""
    cdef Balance job = Balance()
    job.duals = reals_or_float32s_of(duals, examples.by_row)
    return job.traverse(examples, None, 2)


@cython.final
cdef class Certify(ExamplePass):
    cdef Bytes duals
    cdef Span[double] keep_up, keep_down, shares, scales, negligible_gaps, doubt
    cdef Span[uint8_t] shrunk_for

    cdef inline void repair(self, Tile* tile) noexcept nogil:
        """Scale down the duals on each column's heavier side, so that its signed mass is zero."""
        cdef int k, column
        cdef Lanes removed = 0
        self.examples.loss.make_feasible(tile)
        for k in range(tile.n_columns):
            column = column_of(tile, k)
            removed += (1 - tile.own[k]) * (1 - self.keep_down[column]) * tile.duals[k]
            tile.duals[k] = tile.duals[k] * if_less(
                0, tile.own[k], self.keep_up[column], self.keep_down[column])
        if self.examples.loss.is_joint:
            for k in range(tile.n_columns):
                tile.duals[k] += removed * self.shares[k]
            close_duals(tile, tile.duals)
        for k in range(tile.n_columns):
            tile.duals[k] = tile.duals[k] * self.scales[column_of(tile, k)]

    cdef inline Lanes rounding_at_corner(self, Tile* tile, int problem) noexcept nogil:
        """At a hinge's corner a score's last bits count C times over, however small the dual."""
        cdef int k
        cdef Lanes doubt, total = 0
        for k in range(problem, problem + tile.problem_size):
            doubt = 2 * ROUNDING * (1 + magnitude(tile.scores[k])) + self.doubt[column_of(tile, k)]
            if self.examples.loss.is_joint:
                doubt = doubt * (1 - tile.own[k])
            total += if_less(magnitude(tile.violations[k]), 1e-9 + 1e3 * doubt, doubt, 0)
        return total

    cdef void visit(self, Tile* tile, Lanes* tallies) noexcept nogil:
        cdef int k, problem
        cdef Lanes cost, gap, length = 0
        cdef Lanes* worst = tallies + WORST_VIOLATION * tile.width
        cdef Lanes* unrepaired = tile.fresh
        cdef Lanes* dual_values = tile.other_spare
        cdef unsigned matters
        self.examples.find_violations(tile)
        self.examples.loss.evaluate(tile)
        read_rows(tile, self.duals, tile.duals)
        for k in range(tile.n_columns):
            unrepaired[k] = tile.duals[k]
        self.repair(tile)
        for problem in range(tile.n_problems):
            dual_values[problem] = dot_in(tile, problem, tile.duals, tile.violations)
            if self.examples.loss.has_corner:
                dual_values[problem] += -self.rounding_at_corner(tile, problem)
        self.examples.loss.subtract_conjugate(tile, dual_values)
        for problem in range(tile.n_problems):
            cost = magnitude(tile.signed_costs[problem])
            gap = cost * (tile.terms[problem] - dual_values[problem])
            if column_of(tile, problem) == 0:  # the first of these rows
                length = square_root(
                    gather(self.examples.norms, tile.rows, group_of(tile, problem), 1))
            tally(tile, tallies, LOSS, problem, cost * tile.terms[problem])
            tally(tile, tallies, ROW_GAP, problem, gap)
            for k in range(problem, problem + tile.problem_size):
                tile.scores[k] = tile.signed_costs[problem] * tile.duals[k]
                tally(tile, tallies, SIGNED_MASS, k, tile.scores[k])
                tally(tile, tallies, REPAIR_LENGTH, k,
                      length * cost * magnitude(tile.duals[k] - unrepaired[k]))
                worst[column_of(tile, k)] = greater(worst[column_of(tile, k)], tile.violations[k])
            matters = lanes_less(self.negligible_gaps[column_of(tile, problem)], gap)
            clear_flags(matters, tile.rows, group_of(tile, problem), self.shrunk_for)


def certify(Examples examples, weights, duals, repair, sums, shrunk_for, negligible_gaps, doubt):
    """Measure the weights against the repaired duals; unshrink rows whose gap matters.

    `repair` has four rows: the part kept of positive mass, that of negative mass, each class's
    share of what joint rows give up, and the part then kept of all. With `sums`, the duals' weights
    go to sums[0]. Returns the summed tallies, and each column's worst violation.
    """
    cdef Certify job = Certify()
    cdef Py_ssize_t part, at, size = examples.width * LANE_COUNT
    job.keep_up, job.keep_down = examples.by_column(repair[0]), examples.by_column(repair[1])
    job.shares, job.scales = examples.by_column(repair[2]), examples.by_column(repair[3])
    job.negligible_gaps = examples.by_column(negligible_gaps)
    job.weights = reals_or_float32s_of(weights, examples.by_feature)
    job.duals = reals_or_float32s_of(duals, examples.by_row)
    job.shrunk_for, job.doubt = uint8s_of(shrunk_for), examples.by_column(doubt)
    totals = job.traverse(examples, sums, WORST_VIOLATION)
    worst = np.zeros(examples.width)
    cdef Span[double] by_column = float64s_of(worst)
    for part in range(job.parts):
        for at in range(size):
            by_column[at // LANE_COUNT] = fmax(
                by_column[at // LANE_COUNT], examples.scratch.of(part)[WORST_VIOLATION * size + at])
    return totals, worst


@cython.final
cdef class Evaluate(ExamplePass):
    cdef void visit(self, Tile* tile, Lanes* tallies) noexcept nogil:
        cdef int problem
        self.examples.find_violations(tile)
        self.examples.loss.evaluate(tile)
        for problem in range(tile.n_problems):
            tally(tile, tallies, 0, problem,
                  magnitude(tile.signed_costs[problem]) * tile.terms[problem])


def loss_at(Examples examples, weights):
    """Return the loss at the weights, by column."""
    cdef Evaluate job = Evaluate()
    job.weights = reals_or_float32s_of(weights, examples.by_feature)
    return job.traverse(examples, None, 1)[0]
