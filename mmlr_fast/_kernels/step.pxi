# The step of dual coordinate ascent, for a tile of rows whose scores are known.

cdef enum:
    # A sweep's tallies, in the order of `SweepReport`.
    GAP, MOVEMENT, SQUARED_MOVEMENT, N_MOVED
    MASS_CHANGE, SIGNED_MASS_CHANGE, N_WRITES, PATH_LENGTH
    STORED_SQUARES  # kept by `add_steps`
    N_REPORTED


cdef struct Outcome:
    # Sums over the rows of a batch.
    Lanes gain               # twice the least that they would add to the dual objective, one by one
    Lanes amounts_by_scores  # with the scores that they were stepped from


cdef class Step:
    """A plan's settings, and what they do to a tile."""

    cdef Examples examples
    cdef Span[Real] duals
    cdef Span[uint8_t] shrunk_for
    cdef Span[double] norms, intercepts, intercept_scales, negligible_gaps, unsettled_squares
    cdef double boost, damping, reach, typical_norm, longest_shrink, least_negligible_gap
    cdef bint needs_scores

    def __init__(self, Examples examples, duals, shrunk_for, norms, plan):
        self.examples, self.needs_scores = examples, True
        self.duals = reals_of(duals, examples.by_row)
        self.shrunk_for = uint8s_of(shrunk_for)
        self.norms = examples.norms if norms is None else float64s_of(norms)
        self.intercepts = examples.by_column(plan.intercept)
        self.intercept_scales = examples.by_column(plan.intercept_scales)
        self.negligible_gaps = examples.by_column(plan.negligible_gaps)
        self.unsettled_squares = examples.by_column(plan.unsettled_squares)
        self.least_negligible_gap = plan.negligible_gaps.min()
        self.reach, self.typical_norm = plan.reach, plan.typical_norm
        self.longest_shrink = min(plan.longest_shrink, 255)

    cdef share_with(self, int n_replicas, plan):
        self.boost, self.damping = n_replicas * plan.n_workers, plan.damping(n_replicas)

    cdef inline void prefetch_state(self, Py_ssize_t row) noexcept nogil:
        cdef int width = self.examples.width
        if self.examples.label_starts.data == NULL:
            prefetch(&self.examples.labels[row])
        else:
            prefetch(&self.examples.label_starts[row])
        prefetch(&self.examples.costs[row])
        prefetch(&self.norms[row])
        prefetch_bytes(&self.duals[row * width], width * sizeof(Real))

    cdef Lanes take(self, Tile* tile, Lanes* tallies, Outcome* outcome) noexcept nogil:
        """Step the rows whose gap matters, and leave in tile.spare the amounts to add them in.

        Returns how far that moves each row's scores, squared, over what counts as unsettled.
        """
        cdef Lanes norms = gather(self.norms, tile.rows, 0, 1), length = square_root(norms)
        cdef Lanes gap, excess_move = 0
        cdef unsigned has_moved = 0
        cdef int problem
        for problem in range(tile.n_problems):  # the floor gives an all-zero row its closed form
            tile.stiffness[problem] = greater(NEGLIGIBLE, magnitude(tile.signed_costs[problem])
                                              * self.length_felt(norms, problem))
        self.propose(tile)
        for problem in range(tile.n_problems):
            gap = magnitude(tile.signed_costs[problem]) * tile.terms[problem]
            tallies[GAP * tile.width + problem] += gap
            has_moved |= lanes_less(self.negligible_gaps[problem], gap)
            excess_move = greater(
                excess_move, self.adopt(tile, problem, gap, norms, length, tallies, outcome))
        self.record(tile, norms, has_moved)
        return excess_move

    cdef inline Lanes length_felt(self, Lanes norms, int problem) noexcept nogil:
        """Give the squared length that a step allows for."""
        return (norms + self.intercept_scales[problem]) * self.damping

    cdef void propose(self, Tile* tile) noexcept nogil:
        # The swept weights hold only the intercepts' change, or float32 would swallow small steps.
        cdef Lanes* scores = tile.scores
        cdef int k
        for k in range(tile.n_columns):
            tile.spare[k] = scores[k] + self.intercepts[k]
        tile.scores = tile.spare
        self.examples.find_violations(tile)
        tile.scores = scores
        read_columns(self.duals, tile.rows, tile.width, tile.duals)
        self.examples.loss.step(tile)

    cdef inline Lanes adopt(self, Tile* tile, int problem, Lanes gap, Lanes norms, Lanes length,
                            Lanes* tallies, Outcome* outcome) noexcept nogil:
        cdef Lanes negligible = self.negligible_gaps[problem], boost = self.boost
        cdef Lanes signed_cost = tile.signed_costs[problem], felt = self.length_felt(norms, problem)
        cdef Lanes old, fresh, amount, is_written
        cdef Lanes moved = 0, squared = 0, n_moved = 0, mass = 0, by_scores = 0
        cdef int k, width = tile.width
        for k in range(problem, problem + tile.problem_size):
            old = tile.duals[k]
            tile.duals[k] = fresh = if_less(negligible, gap, tile.fresh[k], old)
            amount = signed_cost * (fresh - old)
            tile.spare[k] = amount * boost
            is_written = if_equal(amount, 0, 0, 1)
            moved += magnitude(fresh - old)
            squared += (fresh - old) * (fresh - old)
            n_moved += is_written
            mass += greater(fresh, 0) - greater(old, 0)
            by_scores += amount * tile.scores[k]
            tallies[SIGNED_MASS_CHANGE * width + k] += amount
            tallies[N_WRITES * width + k] += is_written
            tallies[PATH_LENGTH * width + k] += magnitude(amount) * length
        cdef Lanes cost = magnitude(signed_cost), stiffness = cost * felt
        outcome.gain += cost * squared * (stiffness + 1 / self.examples.loss.sharpness)
        outcome.amounts_by_scores += by_scores
        squared = squared * stiffness * stiffness
        tallies[MOVEMENT * width + problem] += moved * stiffness
        tallies[SQUARED_MOVEMENT * width + problem] += squared
        tallies[N_MOVED * width + problem] += n_moved
        tallies[MASS_CHANGE * width + problem] += cost * mass
        return squared / self.unsettled_squares[problem]

    cdef void record(self, Tile* tile, Lanes norms, unsigned has_moved) noexcept nogil:
        """Keep the duals that moved. Shrink the other rows for as long as their slack may last."""
        cdef int lane
        cdef Lanes slack, reach, n_sweeps
        if has_moved:
            write_rows(tile, tile.duals, has_moved, self.duals)
        if has_moved == every_row(tile) or self.shrunk_for.data == NULL:
            return
        slack = self.examples.loss.slack(tile, self.least_negligible_gap / tile.costs[0])
        reach = self.reach * square_root(greater(norms / self.typical_norm, 1))
        n_sweeps = if_less(reach, slack, lesser(slack / reach, self.longest_shrink), 0)
        for lane in range(tile.n_rows):
            self.shrunk_for[tile.rows[lane]] = (
                <int>numbers_in(&n_sweeps)[lane] * (~has_moved >> lane & 1))
