# The pass of the primal solvers: the loss with its gradient.

cdef enum:
    VALUE, SLOPE, SMOOTHING_GAP, CURVATURE, SQUARED_CURVATURE, N_RESPONSES

cdef double FLAT = 1e-9  # of the penalty's curvature: a row with less is left out of the Hessian


cdef class Respond(ExamplePass):
    # With no weights, the point is last_scores + steps * direction.
    cdef Bytes last_scores, direction, multipliers
    cdef Span[Real] duals
    cdef Span[double] steps
    cdef Span[uint8_t] is_flat

    cdef void visit(self, Tile* tile, Lanes* tallies) noexcept nogil:
        cdef int k, problem
        cdef Lanes* direction = tile.other_spare
        if self.weights.data == NULL:
            read_rows(tile, self.last_scores, tile.scores)
            read_rows(tile, self.direction, direction)
            for k in range(tile.n_columns):
                tile.scores[k] += self.steps[column_of(tile, k)] * direction[k]
        self.examples.find_violations(tile)
        if self.multipliers.data != NULL:
            read_rows(tile, self.multipliers, tile.duals)
        self.examples.loss.respond(tile)
        for problem in range(tile.n_problems):
            tally(tile, tallies, VALUE, problem,
                  magnitude(tile.signed_costs[problem]) * tile.terms[problem])
        if self.duals.data != NULL:
            self.commit(tile, tallies)
        elif self.weights.data == NULL:
            for k in range(tile.n_columns):
                tally(tile, tallies, SLOPE, k,
                      -signed_cost_of(tile, k) * tile.fresh[k] * direction[k])
            return
        for k in range(tile.n_columns):
            tile.scores[k] = signed_cost_of(tile, k) * tile.fresh[k]

    cdef inline void commit(self, Tile* tile, Lanes* tallies) noexcept nogil:
        cdef int problem
        write_rows(tile, tile.fresh, every_row(tile), self.duals)
        write_rows(tile, tile.scores, every_row(tile), self.last_scores.view[Real]())
        if self.multipliers.data != NULL:
            self.examples.loss.evaluate(tile)
            for problem in range(tile.n_problems):
                tally(tile, tallies, SMOOTHING_GAP, problem, magnitude(tile.signed_costs[problem])
                      * (tile.terms[problem] - dot_in(tile, problem, tile.fresh, tile.violations)))
        tile.duals, tile.fresh = tile.fresh, tile.duals
        self.survey_curvature(tile, tallies)
        tile.duals, tile.fresh = tile.fresh, tile.duals

    cdef inline void survey_curvature(self, Tile* tile, Lanes* tallies) noexcept nogil:
        cdef int group, k
        cdef Lanes most, curvature, cost
        self.examples.loss.curvature(tile, tile.scores)
        for group in range(tile.rows.n_groups):
            most = 0
            for k in range(group, group + self.examples.n_columns):
                cost = magnitude(signed_cost_of(tile, k))
                curvature = if_less(0, cost, tile.scores[k], 0)
                tally(tile, tallies, CURVATURE, k, curvature)
                tally(tile, tallies, SQUARED_CURVATURE, k, curvature * curvature)
                most = greater(most, cost * curvature)
            most = most * (gather(self.examples.norms, tile.rows, group, 1) + 1)
            write_flags(lanes_less(most, FLAT), tile.rows, group, self.is_flat)


def respond(Examples examples, *, weights=None, scores=None, direction=None,
            steps=None, multipliers=None, duals=None, is_flat=None, sums=None):
    """Evaluate the loss at the weights or at a point along a direction.

    With `sums`, minus the loss's gradient goes to sums[0]. With `duals`, the derivatives go there,
    the point's scores to `scores`, and `is_flat` marks the rows that have no curvature. A hinge is
    smoothed around `multipliers`, or zero. Returns the fields of a `Response`, as rows.
    """
    cdef Respond job = Respond()
    job.weights = reals_or_float32s_of(weights, examples.by_feature)
    job.multipliers = reals_or_float32s_of(multipliers, examples.by_row)
    job.last_scores = table_of(scores, examples.by_row)
    job.direction = table_of(direction, examples.by_row)
    job.steps, job.duals = examples.by_column(steps), reals_of(duals, examples.by_row)
    job.is_flat = uint8s_of(is_flat)
    return job.traverse(examples, sums, N_RESPONSES)


@cython.final
cdef class Aim(ExamplePass):
    cdef Span[Real] by_row

    cdef void visit(self, Tile* tile, Lanes* tallies) noexcept nogil:
        write_rows(tile, tile.scores, every_row(tile), self.by_row)


def aim(Examples examples, direction, scores):
    """Write the direction's scores, of the rows that count."""
    cdef Aim job = Aim()
    job.weights = table_of(direction, examples.by_feature)
    job.by_row = reals_of(scores, examples.by_row)
    job.traverse(examples, None, 0)


def loss_and_dual_weights(Examples examples, weights, sums):
    """As `respond` with weights and sums, for rows that nobody has checked.

    Returns each column's loss, or None if a row is malformed or a score is not a number.
    """
    cdef CheckedRespond job = CheckedRespond()
    job.weights, job.checks_rows = reals_or_float32s_of(weights, examples.by_feature), True
    losses, = job.traverse(examples, sums, 1)
    return None if job.has_failed else losses


@cython.final
cdef class CheckedRespond(Respond):
    cdef void visit(self, Tile* tile, Lanes* tallies) noexcept nogil:
        cdef int group
        for group in range(tile.rows.n_groups):  # any NaN or infinity shows in every score
            if not isfinite(lane_sum(0 * tile.scores[group])):
                self.has_failed = True
        Respond.visit(self, tile, tallies)
