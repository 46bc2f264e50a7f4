# One row's step of dual coordinate ascent, on one of the threads' replicas of the weights.

cdef enum:
    LONGEST_SUM = 1 << 21  # of this many terms, a float32 sum is within what `Drift` allows for

cdef int64_t WAS_QUIET = 1LL << 62  # a flag on a row number in a queue


cdef inline Py_ssize_t row_at(Span[int64_t] queue, Py_ssize_t position) noexcept nogil:
    return queue[min(position, queue.size - 1)] & ~WAS_QUIET


cdef inline void allow_for_length(Py_ssize_t length, Lanes* tallies, int blocks) noexcept nogil:
    """Give up the bound on rounding if a row was too long for its squares to add up."""
    cdef int b
    if IS_FLOAT32 and length > LONGEST_SUM:
        for b in range(blocks):
            tallies[STORED_SQUARES * blocks + b] = ENORMOUS


@cython.final
cdef class Stepper:
    cdef Examples examples
    cdef Span[Lanes] replicas, duals, intercept_scales, negligible_gaps, stubborn_scales
    cdef Span[double] norms, feature_scales, totals
    cdef double boost, damping
    cdef object by_column, totals_by_part

    def __init__(self, Examples examples, replicas, duals, norms, plan):
        self.examples, self.replicas, self.duals = examples, lanes_of(replicas), lanes_of(duals)
        self.norms = float64s_of(norms)
        self.feature_scales = float64s_of(plan.feature_scales)
        self.by_column = aligned_empty((3, examples.width), dtype)
        self.by_column[:] = plan.intercept_scales, plan.negligible_gaps, 1 / plan.stubborn_squares
        cdef Span[Lanes] by_column = lanes_of(self.by_column)
        self.intercept_scales = by_column.slice(0, examples.blocks)
        self.negligible_gaps = by_column.slice(examples.blocks, examples.blocks)
        self.stubborn_scales = by_column.slice(2 * examples.blocks, examples.blocks)
        self.totals_by_part = np.zeros((len(replicas), N_REPORTED, examples.width))
        self.totals = float64s_of(self.totals_by_part)
        examples.clear_tallies()

    cdef share_with(self, int n_replicas, plan):
        self.boost, self.damping = n_replicas * plan.n_workers, plan.damping(n_replicas)

    cdef inline Span[Lanes] replica(self, int part) noexcept nogil:
        cdef Py_ssize_t size = (self.examples.matrix.n_features + 1) * self.examples.blocks
        return self.replicas.slice(part * size, size)

    cdef inline Py_ssize_t look_ahead(self, Span[int64_t] queue,
                                      Py_ssize_t position) noexcept nogil:
        """Start loading the state and the pages of the rows to come.

        A prefetch waits for its address translation, so those are asked for many at a time.
        Returns the row whose weights should be loaded now, or -1.
        """
        cdef Py_ssize_t at
        if position % 8 == 0:
            for at in range(position + 16, min(position + 24, queue.size)):
                self.prefetch_state(row_at(queue, at))
            for at in range(position + 8, min(position + 16, queue.size)):
                prefetch_row_ends(self.examples.matrix, row_at(queue, at))
        return row_at(queue, position + 2) if outgrow_cache(self.replica(0)) else -1

    cdef inline void prefetch_state(self, Py_ssize_t index) noexcept nogil:
        cdef int blocks = block_count(self.examples.blocks)
        cdef Bytes offsets = self.examples.matrix.offsets
        prefetch(<char*>offsets.data + index * offsets.item_size)
        if self.examples.label_starts.data == NULL:
            prefetch(&self.examples.labels[index])
        else:
            prefetch(&self.examples.label_starts[index])
        prefetch(&self.examples.costs[index])
        prefetch(&self.norms[index])
        prefetch_bytes(&self.duals[index * blocks], blocks * sizeof(Lanes))

    cdef inline void propose(self, Span[int64_t] queue, Py_ssize_t position, Py_ssize_t following,
                             Row* row, Span[Lanes] weights) noexcept nogil:
        """Find the best duals of the row at this position."""
        cdef Py_ssize_t index = row_at(queue, position)
        cdef int b, blocks = blocks_of(row)
        cdef Lanes norm
        row.duals = self.duals.slice(index * blocks, blocks).data
        self.examples.read_labels(index, row)
        score_shuffled_row(self.examples.matrix, index, row_at(queue, position + 5),
                           as_reals(weights), self.examples.width, <Real*>row.scores)
        prefetch_weights(self.examples.matrix, following, weights, blocks)
        for b in range(blocks):
            row.scores[b] += weights[weights.size - blocks + b]
        self.examples.find_violations(index, row)
        # A joint loss has one stiffness. The floor gives an all-zero row its closed form.
        for b in range(1 if self.examples.loss.is_joint else blocks):
            norm = (self.norms[index] + self.intercept_scales[b]) * self.damping
            row.stiffness[b] = greater(magnitude(row.signed_costs[b]) * norm, NEGLIGIBLE)
        self.examples.loss.step(row)

    cdef inline double adopt(self, Py_ssize_t index, Row* row, Lanes* tallies,
                             Lanes* estimates) noexcept nogil:
        """Take the fresh duals in the blocks whose gap matters.

        Leaves in row.spare the multiples of the row that the weights must gain. Returns how far
        that moves the row's scores, squared, as a multiple of what counts as stubborn; or -1 if
        no block mattered.
        """
        cdef int b, blocks = blocks_of(row)
        cdef bint is_joint = LANE_COUNT > 1 and self.examples.loss.is_joint, has_moved = False
        cdef Lanes norm = self.norms[index], length = sqrt(self.norms[index])
        cdef Lanes cost, gap, amount, movement, stubborn, whole_gap = 0, total = 0, most = 0
        if is_joint:
            whole_gap = sum_of(row, row.terms) * magnitude(row.signed_costs[0])
        for b in range(blocks):
            cost = magnitude(row.signed_costs[b])
            gap = cost * row.terms[b]
            estimates[GAP * blocks + b] += gap
            row.spare[b] = 0
            if not any_less(self.negligible_gaps[b], whole_gap if is_joint else gap):
                continue
            has_moved = True
            amount = row.signed_costs[b] * (row.fresh[b] - row.duals[b])
            movement = magnitude(amount) * (norm + self.intercept_scales[b]) * self.damping
            stubborn = movement * movement * self.stubborn_scales[b]
            total, most = total + stubborn, greater(most, stubborn)
            estimates[MOVEMENT * blocks + b] += movement
            estimates[SQUARED_MOVEMENT * blocks + b] += movement * movement
            estimates[N_MOVED * blocks + b] += if_equal(amount, 0, 0, 1)
            tallies[MASS_CHANGE * blocks + b] += cost * (
                greater(row.fresh[b], 0) - greater(row.duals[b], 0))
            tallies[PULL_CHANGE * blocks + b] += amount
            tallies[PATH_LENGTH * blocks + b] += magnitude(amount) * length
            row.spare[b] = amount * self.boost
            row.duals[b] = row.fresh[b]
        if not has_moved:
            return -1
        return lane_sum(total) if is_joint else lane_max(most)

    cdef inline void move_weights(self, Py_ssize_t index, Py_ssize_t following, Lanes* amounts,
                                  Lanes* tallies, Span[Lanes] weights) noexcept nogil:
        cdef int b, blocks = block_count(self.examples.blocks)
        if self.feature_scales.data == NULL:
            add_row(self.examples.matrix, index, following, weights, blocks, amounts,
                    tallies + STORED_SQUARES * blocks)
        else:
            add_scaled_row(self.examples.matrix, index, following, weights, blocks, amounts,
                           self.feature_scales)
        for b in range(blocks):
            weights[weights.size - blocks + b] += self.intercept_scales[b] * amounts[b]
            tallies[N_WRITES * blocks + b] += if_equal(amounts[b], 0, 0, 1)
        allow_for_length(self.examples.matrix.length(index), tallies, blocks)
