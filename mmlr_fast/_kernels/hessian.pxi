# The passes over the loss's second derivative at the duals.

cdef enum Form:
    SHARED = 1, BY_COLUMN, WHOLE  # as in `Blocks`

cdef double DRAW_SHIFT = 0.7548776662  # irrational, so that each Gram matrix has rows of its own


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

    cdef void visit(self, Tile* tile, Lanes* tallies) noexcept nogil:
        cdef int k
        read_rows(tile, self.duals, tile.duals)
        self.examples.loss.curvature(tile, tile.scores)
        for k in range(tile.n_columns):
            tile.scores[k] = tile.scores[k] * magnitude(signed_cost_of(tile, k))

    cdef void add(self, Batch batch, Real* amounts, Weights[Real] sums) noexcept nogil:
        add_squared_rows(self.matrix, batch, amounts, sums)


def hessian_diagonal(Examples examples, duals, is_flat, sums):
    """Put the diagonal of the loss's Hessian at the duals in sums[0]."""
    cdef HessianDiagonal job = HessianDiagonal()
    job.duals, job.is_skipped = reals_or_float32s_of(duals, examples.by_row), uint8s_of(is_flat)
    job.traverse(examples, sums, 0)


cdef Square square_in(Span[Real] stack, Shape shape, Py_ssize_t at) noexcept nogil:
    cdef Square square
    square.size, square.stride = shape.n_rows, shape.width
    square.values = stack.slice(at * shape.n_rows * shape.width, shape.n_rows * shape.width)
    return square


cdef Shape padded_square(Py_ssize_t size) except *:
    if IS_FLOAT32:  # whose registers are wider than the padding
        raise TypeError("the Hessian's blocks need float64")
    return Shape(size, (size + STRIP - 1) // STRIP * STRIP)


@cython.final
cdef class Grams(ExamplePass):
    cdef Bytes duals, last_scores
    cdef Span[double] rarities, rates, radii
    cdef Span[Real] grams
    cdef Shape shape
    cdef Form form
    cdef Py_ssize_t n_grams
    cdef double constant, typical_size
    cdef bint is_sparse
    cdef ByPart panels
    cdef vector[WeightedRows] waiting  # by part, then by Gram matrix

    cdef void work(self, int part, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef Span[Real] own = part_of(self.grams, part, self.parts)
        cdef Py_ssize_t at
        if self.current_slice == 0:
            memset(own.data, 0, own.size * sizeof(Real))
        ExamplePass.work(self, part, start, stop)
        if self.current_slice == self.n_slices - 1:
            for at in range(part * self.n_grams, (part + 1) * self.n_grams):
                self.flush(part, at)
                if self.is_sparse:
                    fold(square_in(self.grams, self.shape, at))

    cdef void visit(self, Tile* tile, Lanes* tallies) noexcept nogil:
        cdef int k, other
        cdef Py_ssize_t at = tile.part * self.n_grams
        cdef Lanes share, rate, cost = tile.costs[0], draws = golden_fractions(tile.rows)
        cdef Lanes* curvatures = tile.scores
        self.weigh(tile, curvatures)
        if self.form == WHOLE:
            share, rate = 1 / sum_of(tile, curvatures), self.rate_of(tile, 0)
            for k in range(tile.n_columns):
                for other in range(k + 1, tile.n_columns):
                    self.draw(tile, 0, at, curvatures[k] * share * curvatures[other], cost, rate,
                              &draws)
                    at += 1
            return
        if self.form == SHARED:
            share = 0
            for k in range(tile.n_columns):
                share += curvatures[k] * magnitude(signed_cost_of(tile, k))
            self.draw(tile, 0, at, share / greater(cost * tile.n_columns, NEGLIGIBLE), cost,
                      self.rate_of(tile, 0), &draws)
            return
        for k in range(tile.n_columns):
            self.draw(tile, group_of(tile, k), at + column_of(tile, k), curvatures[k],
                      magnitude(signed_cost_of(tile, k)), self.rate_of(tile, k), &draws)

    cdef inline void weigh(self, Tile* tile, Lanes* curvatures) noexcept nogil:
        """For the whole Hessian, give the classes' weights in the curvature."""
        if self.radii.data != NULL:
            read_rows(tile, self.last_scores, tile.scores)
            self.examples.find_violations(tile)
            self.examples.loss.blur(tile, self.radii, curvatures)
            return
        read_rows(tile, self.duals, tile.duals)
        if self.form == WHOLE:
            (<SimplexLoss>self.examples.loss).weigh_classes(tile, curvatures)
        else:
            self.examples.loss.curvature(tile, curvatures)

    cdef inline Lanes rate_of(self, Tile* tile, int k) noexcept nogil:
        cdef int group = group_of(tile, k)
        cdef Lanes rate = self.rates[min(column_of(tile, k), self.rates.size - 1)]
        if self.rarities.data != NULL:
            return rate * tile.costs[group] * gather(self.rarities, tile.rows, group, 1)
        cdef Lanes cost = tile.costs[0] if self.form == SHARED else signed_cost_of(tile, k)
        cdef Lanes size = magnitude(cost) * (gather(self.examples.norms, tile.rows, group, 1) + 1)
        return rate * greater(size * (1 / self.typical_size), 1)

    cdef inline void draw(self, Tile* tile, int group, Py_ssize_t at, Lanes curvature, Lanes cost,
                          Lanes rate, Lanes* draws) noexcept nogil:
        """Take each row with the chance curvature * rate, to stand for those that are left."""
        cdef WeightedRows* waiting = &self.waiting[at]
        cdef unsigned chosen = lanes_less(draws[0], curvature * rate) & every_row(tile)
        cdef int lane, count = waiting.count
        draws[0] = draws[0] + if_less(draws[0], 1 - DRAW_SHIFT, DRAW_SHIFT, DRAW_SHIFT - 1)
        if not chosen:
            return
        cdef Lanes roots = square_root(cost * greater(curvature, 1 / rate))
        while chosen:
            lane, chosen = lowest_bit(chosen), chosen & (chosen - 1)
            waiting.rows[count] = tile.rows[lane] + group * LANE_COUNT
            waiting.roots[count] = numbers_in(&roots)[lane]
            count += 1
        waiting.count = count
        if count > DEPTH - LANE_COUNT:
            self.flush(tile.part, at)

    cdef void flush(self, int part, Py_ssize_t at) noexcept nogil:
        cdef Square gram = square_in(self.grams, self.shape, at)
        if self.is_sparse:
            add_outer_entries(self.matrix, self.waiting[at], self.constant, gram)
        elif self.waiting[at].count:
            add_outer_panel(
                self.matrix, self.waiting[at], self.constant, self.panels.of(part), gram)
        self.waiting[at].count = 0


def hessian_grams(Examples examples, scores, duals, is_flat, plan, rarities, int parts):
    """Return the Gram matrices of a `BlockPlan`, as padded upper triangles.

    A row's chance of being drawn is its second derivative times its rate. With `rarities`, that is
    times its cost and rarity. Without, it is raised for a row that is larger than is typical.
    """
    cdef Grams job = Grams()
    cdef Matrix matrix = examples.matrix
    job.duals = reals_or_float32s_of(duals, examples.by_row)
    job.last_scores, job.radii = table_of(scores, examples.by_row), examples.by_column(plan.radii)
    job.is_skipped = uint8s_of(is_flat if plan.radii is None else None)
    job.rarities, job.rates = float64s_of(rarities), float64s_of(plan.rates)
    job.form = plan.blocks if examples.n_columns > 1 else BY_COLUMN
    job.constant, job.typical_size = plan.has_intercept, plan.typical_size
    if job.form == WHOLE and not examples.loss.is_joint:
        raise TypeError("only a joint loss couples its classes")
    job.n_grams = plan.blocks.n_grams(examples.n_columns)
    job.shape = padded_square(matrix.n_features + 1)
    job.is_sparse = not matrix.is_dense() and (
        3.0 * matrix.n_indices() < <double>matrix.n_rows * matrix.n_features)
    grams = aligned_empty((parts, job.n_grams, job.shape.n_rows, job.shape.width), dtype)
    job.grams = reals_of(grams, job.shape)
    job.panels = ByPart(parts, 0 if job.is_sparse else DEPTH * job.shape.width)
    job.waiting.resize(parts * job.n_grams)
    job.traverse(examples, None, 0, parts, 1 + job.n_grams * job.shape.n_rows / 256.0)
    if parts == 1:
        return grams[0]
    merge(examples.team, grams, parts, 1, 1)
    return grams[0].copy()
