# The passes of the primal solvers: the loss with its gradient, and its second derivative.

cdef enum:
    VALUE, SLOPE, SMOOTHING_GAP


cdef class Respond(ExamplePass):
    # With no weights, the point is last_scores + steps * direction.
    cdef Bytes last_scores, direction, multipliers
    cdef Span[Real] duals
    cdef Span[double] steps

    cdef void visit(self, Tile* tile, Lanes* tallies) noexcept nogil:
        cdef int k, problem, width = tile.width
        cdef Lanes* direction = tile.other_spare
        if self.weights.data == NULL:
            read_rows(tile, self.last_scores, tile.scores)
            read_rows(tile, self.direction, direction)
            for k in range(tile.n_columns):
                tile.scores[k] += self.steps[k] * direction[k]
        self.examples.find_violations(tile)
        if self.multipliers.data != NULL:
            read_rows(tile, self.multipliers, tile.duals)
        self.examples.loss.respond(tile)
        for problem in range(tile.n_problems):
            tallies[VALUE * width + problem] += (
                magnitude(tile.signed_costs[problem]) * tile.terms[problem])
            if self.weights.data == NULL:
                tallies[SLOPE * width + problem] += (
                    -tile.signed_costs[problem] * dot_in(tile, problem, tile.fresh, direction))
        if self.duals.data != NULL:
            self.commit(tile, tallies)
        for k in range(tile.n_columns):
            tile.scores[k] = signed_cost_of(tile, k) * tile.fresh[k]

    cdef inline void commit(self, Tile* tile, Lanes* tallies) noexcept nogil:
        cdef int problem
        write_rows(tile, tile.fresh, every_row(tile), self.duals)
        write_rows(tile, tile.scores, every_row(tile), self.last_scores.view[Real]())
        if self.multipliers.data != NULL:
            self.examples.loss.evaluate(tile)
            for problem in range(tile.n_problems):
                tallies[SMOOTHING_GAP * tile.width + problem] += (
                    magnitude(tile.signed_costs[problem])
                    * (tile.terms[problem] - dot_in(tile, problem, tile.fresh, tile.violations)))


def respond(Examples examples, *, weights=None, scores=None, direction=None,
            steps=None, multipliers=None, duals=None, sums=None):
    """Evaluate the loss at the weights or at a point along a direction.

    With `sums`, minus the loss's gradient goes to sums[0]. With `duals`, the derivatives go
    there and the point's scores to `scores`. A hinge is smoothed around `multipliers`, or zero.
    Returns the loss, its slope along the direction and the gap left by smoothing, as rows.
    """
    cdef Respond job = Respond()
    job.weights = reals_or_float32s_of(weights, examples.by_feature)
    job.multipliers = reals_or_float32s_of(multipliers, examples.by_row)
    job.last_scores = table_of(scores, examples.by_row)
    job.direction = table_of(direction, examples.by_row)
    job.steps, job.duals = examples.by_column(steps), reals_of(duals, examples.by_row)
    return job.traverse(examples, sums, 3)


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
        if not isfinite(lane_sum(0 * tile.scores[0])):  # any NaN or infinity shows in every score
            self.has_failed = True
        Respond.visit(self, tile, tallies)


@cython.final
cdef class HessianProduct(ExamplePass):
    cdef Bytes duals

    cdef void visit(self, Tile* tile, Lanes* tallies) noexcept nogil:
        cdef int k
        read_rows(tile, self.duals, tile.duals)
        self.examples.loss.curve(tile, tile.scores)
        for k in range(tile.n_columns):
            tile.scores[k] = tile.scores[k] * magnitude(signed_cost_of(tile, k))


def hessian_product(Examples examples, duals, is_flat, direction, sums):
    """Put the loss's Hessian at the duals, times the direction, in sums[0]."""
    cdef HessianProduct job = HessianProduct()
    job.weights = reals_or_float32s_of(direction, examples.by_feature)
    job.duals, job.is_skipped = reals_or_float32s_of(duals, examples.by_row), uint8s_of(is_flat)
    job.traverse(examples, sums, 0)


@cython.final
cdef class HessianDiagonal(ExamplePass):
    cdef Bytes duals
    cdef Span[uint8_t] is_flat

    cdef void visit(self, Tile* tile, Lanes* tallies) noexcept nogil:
        cdef int k, lane
        cdef Lanes most = 0
        read_rows(tile, self.duals, tile.duals)
        self.examples.loss.curvature(tile, tile.scores)
        for k in range(tile.n_columns):
            tile.scores[k] = tile.scores[k] * magnitude(signed_cost_of(tile, k))
            most = greater(most, tile.scores[k])
        # A row whose curvature is nothing beside the penalty's is left out of the products.
        most = most * (gather(self.examples.norms, tile.rows, 1) + 1)
        for k in range(tile.n_columns):
            tile.scores[k] = if_less(most, 1e-9, 0, tile.scores[k])
        for lane in range(tile.n_rows):
            self.is_flat[tile.rows[lane]] = numbers_in(&most)[lane] < 1e-9

    cdef void add(self, Batch batch, Real* amounts, Weights[Real] sums) noexcept nogil:
        add_squared_rows(self.matrix, batch, amounts, sums)


def hessian_diagonal(Examples examples, duals, is_flat, sums):
    """Mark the rows that products may skip. With `sums`, put the Hessian's diagonal in sums[0]."""
    cdef HessianDiagonal job = HessianDiagonal()
    job.duals, job.is_flat = reals_or_float32s_of(duals, examples.by_row), uint8s_of(is_flat)
    job.traverse(examples, sums, 0)


@cython.final
cdef class RowHessians(ExamplePass):
    cdef Bytes duals
    cdef Span[Real] by_row
    cdef int column

    cdef void visit(self, Tile* tile, Lanes* tallies) noexcept nogil:
        cdef int k
        read_rows(tile, self.duals, tile.duals)
        if self.column < 0:
            self.examples.loss.curvature(tile, tile.scores)
        else:
            for k in range(tile.n_columns):
                tile.scores[k] = k == self.column
            self.examples.loss.curve(tile, tile.scores)
        for k in range(tile.n_columns):
            tile.scores[k] = tile.scores[k] * magnitude(signed_cost_of(tile, k))
        write_rows(tile, tile.scores, every_row(tile), self.by_row)


def row_hessians(Examples examples, duals, is_flat, column, by_row):
    """Write one column of each row's Hessian in its scores, or with None its diagonal."""
    cdef RowHessians job = RowHessians()
    clear(examples.team, by_row)
    job.duals, job.is_skipped = reals_or_float32s_of(duals, examples.by_row), uint8s_of(is_flat)
    job.by_row, job.column = reals_of(by_row, examples.by_row), -1 if column is None else column
    job.traverse(examples, None, 0)
