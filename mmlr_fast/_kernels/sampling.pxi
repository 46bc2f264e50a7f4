# Draws, for each column, the rows that stand in for all in the Hessian.
#
# A row's chance grows with its curvature, its dual and its length, up to 1. If it is drawn, it
# counts as its curvature over that chance.

cdef enum:
    RIVALS = 2  # that a drawn joint row keeps of its lesser classes, at least and on average


cdef inline double importance_of(double squared_norm, double typical_norm) noexcept nogil:
    return 0.5 + squared_norm * (0.5 / typical_norm)


@cython.final
cdef class Blur(ExamplePass):
    cdef Bytes last_scores, duals
    cdef Span[Real] by_row
    cdef Span[double] radii
    cdef double typical_norm

    cdef void visit(self, Tile* tile, Lanes* tallies) noexcept nogil:
        cdef int k
        cdef Lanes total, importance = 0
        cdef Lanes* weights = tile.scores
        read_rows(tile, self.last_scores, tile.scores)
        read_rows(tile, self.duals, tile.duals)
        self.examples.find_violations(tile)
        self.examples.loss.blur(tile, self.radii, weights)
        for k in range(tile.n_columns):
            weights[k] = weights[k] * magnitude(signed_cost_of(tile, k))
        write_rows(tile, weights, every_row(tile), self.by_row)
        if self.examples.loss.is_joint:
            total = greater(sum_of(tile, weights), NEGLIGIBLE)
            for k in range(tile.n_columns):
                weights[k] = weights[k] * (total - weights[k]) / total
        for k in range(tile.n_columns):
            if column_of(tile, k) == 0:  # the first of these rows
                importance = 0.5 + gather(
                    self.examples.norms, tile.rows, group_of(tile, k), 0.5 / self.typical_norm)
            tally(tile, tallies, 0, k, importance * weights[k])
            tally(tile, tallies, 1, k,
                  importance * tile.costs[group_of(tile, k)] * magnitude(tile.duals[k]))

    cdef void add(self, Batch batch, Real* amounts, Weights[Real] sums) noexcept nogil:
        add_squared_rows(self.matrix, batch, amounts, sums)


def blur(Examples examples, scores, duals, radii, double typical_norm, by_row, sums):
    """Write each row's blurred curvature, or its classes' weights in that, at these scores.

    With `sums`, the Hessian's diagonal goes to sums[0]. Returns each column's total curvature
    and its duals' total size, with each row counted by its importance.
    """
    cdef Blur job = Blur()
    job.last_scores, job.duals = table_of(scores, examples.by_row), table_of(duals, examples.by_row)
    job.by_row = reals_of(by_row, examples.by_row)
    job.radii, job.typical_norm = float64s_of(radii), typical_norm
    return job.traverse(examples, sums, 2)


@cython.final
cdef class Draw(Job):
    """Replaces the rows' curvatures by what they count as, and counts those that are drawn."""

    cdef Examples examples
    cdef Span[Real] by_row, duals
    cdef Span[double] by_curvature, by_dual  # each column's chances, for each unit of these
    cdef Span[int64_t] counts
    cdef ByPart chances
    cdef double typical_norm
    cdef uint64_t seed

    cdef void work(self, int part, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef int k, n_columns = self.examples.n_columns, width = self.examples.width
        cdef Span[int64_t] counts = part_of(self.counts, part, self.parts)
        cdef Span[Real] weights, duals, chances = self.chances.of(part)
        cdef Py_ssize_t row
        cdef uint64_t state
        cdef double lot, cost, importance
        for row in range(start, stop):
            weights, state = self.by_row.slice(row * width, n_columns), self.seed + row
            duals = self.duals.slice(row * width, n_columns)
            cost = self.examples.C * self.examples.costs[row]
            importance = importance_of(self.examples.norms[row], self.typical_norm)
            for k in range(n_columns):
                chances[k] = importance * (
                    weights[k] * self.by_curvature[k] + cost * fabs(duals[k]) * self.by_dual[k])
            if cost == 0 or (self.examples.loss.is_joint
                             and not draw_classes(weights, chances, &state)):
                memset(weights.data, 0, n_columns * sizeof(Real))
                continue
            if not self.examples.loss.is_joint:
                lot = random_fraction(&state)
                for k in range(n_columns):
                    weights[k] = weights[k] / min(chances[k], 1.0) if lot < chances[k] else 0
            for k in range(n_columns):
                counts[k] += weights[k] != 0


cdef inline bint draw_classes(Span[Real] weights, Span[Real] chances,
                              uint64_t* state) noexcept nogil:
    """Draw a joint row, and then rivals of its heaviest class; return whether it has any."""
    cdef Py_ssize_t k, top = 0
    cdef double heaviest = 0, rest = 0, of_row = 0, chance
    for k in range(weights.size):
        if weights[k] > heaviest:
            top, heaviest = k, weights[k]
    weights[top] = 0
    for k in range(weights.size):
        rest += weights[k]
    chances[top] *= rest / (rest + heaviest)
    for k in range(weights.size):
        of_row = max(of_row, chances[k])
    of_row = min(of_row, 1.0)
    if not random_fraction(state) < of_row:
        return False
    # Rivals are drawn at even steps along their running total, so that few rows get none.
    cdef double due = random_fraction(state), boost = 1 / of_row, by_share = RIVALS / rest
    rest = 0
    for k in range(weights.size):
        chance = min(max(chances[k] * boost, weights[k] * by_share), 1.0)
        due += chance
        if due >= 1:
            weights[k], due = weights[k] * boost / chance, due - 1
        else:
            weights[k] = 0
        rest += weights[k]
    weights[top] = heaviest * boost
    return rest > 1e3 * ROUNDING * weights[top]


@cython.final
cdef class ListDrawn(Job):
    cdef Span[Real] by_row
    cdef Span[double] roots, couplings
    cdef Span[int64_t] cursors, rows
    cdef int n_columns, width

    cdef void work(self, int part, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef Span[int64_t] cursors = part_of(self.cursors, part, self.parts)
        cdef Span[Real] weights
        cdef Py_ssize_t row, at, k
        cdef double weight, total
        for row in range(start, stop):
            weights, total = self.by_row.slice(row * self.width, self.n_columns), 0
            for k in range(weights.size):
                total += weights[k]
            for k in range(weights.size if total else 0):
                if weights[k] == 0:
                    continue
                at, weight = cursors[k], weights[k]
                cursors[k] += 1
                if self.couplings.data != NULL:
                    self.couplings[at] = sqrt(weight / (total - weight))
                    weight *= (total - weight) / total
                self.rows[at], self.roots[at] = row, sqrt(weight)


def draw_rows(Examples examples, by_row, duals, rates, double typical_norm, uint64_t seed):
    """Return where each column's drawn rows start, the rows, and their curvatures' roots.

    Last come a joint loss's couplings. With u = root * change of score, a row's second derivative
    is Σ u² + Σ (coupling u)² - (Σ coupling u)² over its classes. `by_row` is used up.
    """
    cdef Draw draw = Draw()
    cdef ListDrawn listing = ListDrawn()
    cdef int parts = examples.team.size
    counts = counters(parts, examples.n_columns)
    draw.examples, draw.typical_norm, draw.seed = examples, typical_norm, seed
    draw.by_curvature, draw.by_dual = float64s_of(rates[0]), float64s_of(rates[1])
    draw.duals, draw.chances = reals_of(duals, examples.by_row), ByPart(parts, examples.width)
    draw.by_row = listing.by_row = reals_of(by_row, examples.by_row)
    draw.counts = listing.cursors = int64s_of(counts)
    draw.gives_one_run = listing.gives_one_run = True
    draw.run(examples.team, parts, len(by_row), by_row.size)
    starts = starts_of_counted(counts, examples.n_columns)
    rows = np.empty(starts[examples.n_columns], np.int64)
    roots = np.empty(len(rows))
    couplings = np.empty(len(rows)) if examples.loss.is_joint else None
    listing.rows, listing.roots = int64s_of(rows), float64s_of(roots)
    listing.couplings = float64s_of(couplings)
    listing.n_columns, listing.width = examples.n_columns, examples.width
    listing.run(examples.team, parts, len(by_row), by_row.size)
    return starts, rows, roots, couplings
