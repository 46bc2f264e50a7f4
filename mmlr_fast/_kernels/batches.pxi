# Steps rows a batch at a time: all are scored against the same weights, stepped, and then added.
#
# Rows that point the same way would each correct the same error. So adding a batch measures how
# much of its gain the rows took from each other, and batches grow or shrink to keep that small.
#
# Several threads can share a batch. Each scores and adds the features that it owns, and steps
# some of the tiles.

cdef enum:
    MOST_BATCH_ROWS = 256
    MOST_LOOKAHEAD = 16
    FEWEST_BATCHES = 16  # in a queue, so that near-duplicates seldom meet in one
    OFFSETS_AHEAD = 48  # rows
    LONGEST_SUM = 1 << 21  # of this many terms, a float32 sum is within what `Drift` allows for

cdef double INTERFERENCE = 0.04  # the part of its gain that a batch loses, on average
cdef double RESIZING_RATE = 0.2
cdef int64_t WAS_QUIET = 1LL << 62  # a flag on a row number in a queue
cdef int64_t[MOST_BATCH_ROWS] IN_ORDER = range(MOST_BATCH_ROWS)


cdef struct Owner:
    Matrix room     # for its entries of a batch,
    Matrix entries  # and as much of that as they fill
    Steps steps
    double gain, amounts_by_scores  # the `Outcome` of its tiles
    char spacing[SPACING]


@cython.final
cdef class Stepper:
    """Works on one replica of the weights, with the scratch space from `first_part` on."""

    cdef Step step
    cdef Examples examples
    cdef Weights[Real] weights
    cdef int first_part, most_owners, fewest_shared_rows
    cdef int n_owners, ownership_shift
    cdef Span[Owner] owners
    cdef bint copies_entries
    cdef ByPart scores, amounts, by_column
    cdef Py_ssize_t most_entries
    cdef Span[double] totals
    cdef list arrays
    cdef double wanted_rows, most_rows
    # The present batch.
    cdef int n_rows, n_rows_to_add
    cdef double work
    cdef int64_t[MOST_BATCH_ROWS + MOST_LOOKAHEAD] rows
    cdef Real[MOST_BATCH_ROWS + MOST_LANES] excess_move

    def __init__(self, Step step, replica, int first_part, Py_ssize_t longest_row, plan, schedule,
                 totals):
        cdef int owner, k, width = step.examples.width
        cdef Steps* steps
        self.step, self.examples, self.first_part = step, step.examples, first_part
        self.weights = weights_in(reals_of(replica, self.examples.by_feature), width)
        self.most_owners, self.fewest_shared_rows = schedule.n_owners, schedule.fewest_shared_rows
        self.n_owners, self.ownership_shift = 1, schedule.ownership_shift
        self.most_rows = min(schedule.most_batch_rows, MOST_BATCH_ROWS)
        self.most_entries = schedule.most_batch_entries
        self.copies_entries = schedule.has_owners
        self.scores = ByPart(self.most_owners, <Py_ssize_t>self.most_rows * width)
        self.amounts = ByPart(1, <Py_ssize_t>self.most_rows * width)
        self.by_column = ByPart(
            self.most_owners, (2 + PANEL_FEATURES * self.examples.matrix.is_dense()) * width
        )
        self.totals = float64s_of(totals)
        self.arrays = [np.empty(self.most_owners * sizeof(Owner), np.uint8)]
        self.owners = memory_of(self.arrays[0], UNSIGNED, 1).view[Owner]()
        for owner in range(self.most_owners):
            steps = &self.owners[owner].steps
            steps.feature_scales, steps.norms = float64s_of(plan.feature_scales), step.norms
            steps.stored_squares = self.by_column.of(owner).data
            steps.intercept_scales = steps.stored_squares + width
            steps.spare = steps.stored_squares + 2 * width
            for k in range(width):
                self.by_column.of(owner)[width + k] = step.intercept_scales[k]
            if self.copies_entries:
                self.owners[owner].room = self.make_room(self.most_entries + longest_row)
        if IS_FLOAT32 and longest_row > LONGEST_SUM:  # give up the bound on rounding
            totals[0, STORED_SQUARES] = ENORMOUS

    cdef Matrix make_room(self, Py_ssize_t n_entries) except *:
        cdef Matrix room = self.examples.matrix
        n_entries += COPY_SLACK
        offsets, values = np.zeros(MOST_BATCH_ROWS + 1, np.int64), np.empty(n_entries, dtype)
        indices = np.empty(n_entries, np.int32 if room.indices.item_size == 4 else np.int64)
        self.arrays += offsets, indices, values
        room.offsets = memory_of(offsets, SIGNED, 8)
        room.indices = memory_of(indices, SIGNED, FOUR_OR_EIGHT)
        room.values = memory_of(values, FLOATS, sizeof(Real))
        return room

    cdef void step_batch(self, Span[int64_t] queue, Py_ssize_t position) noexcept nogil:
        """Step the next rows of the queue. The weights may lag until `finish`."""
        self.take_rows(queue, position)
        cdef int n_owners = self.most_owners if self.n_rows >= self.fewest_shared_rows else 1
        if n_owners != self.n_owners:
            self.add_alone()
            self.n_owners = n_owners
        self.run(add_and_score_as)
        self.resize()
        self.run(step_as)
        self.n_rows_to_add = self.n_rows
        if n_owners == 1:  # or else with the next scores, which spares the threads a wait
            self.add_alone()

    cdef void finish(self) noexcept nogil:
        """Bring the weights and the totals up to date."""
        cdef int owner, k, width = self.examples.width
        cdef double* totals
        self.add_alone()
        for owner in range(self.most_owners):
            totals = &self.totals[owner * N_REPORTED * width]
            self.examples.bank(self.first_part + owner, STORED_SQUARES, totals)
            for k in range(width):
                totals[STORED_SQUARES * width + k] += self.by_column.of(owner)[k]
                self.by_column.of(owner)[k] = 0

    cdef inline void run(self, Task task) noexcept nogil:
        self.examples.team.threads.run(task, <void*>self, self.n_owners)

    cdef inline void add_alone(self) noexcept nogil:
        if self.n_rows_to_add:
            self.run(add_as)
            self.resize()

    cdef inline void take_rows(self, Span[int64_t] queue, Py_ssize_t position) noexcept nogil:
        cdef Matrix* matrix = &self.examples.matrix
        cdef int at, wanted, whole = LANE_COUNT * self.most_owners
        cdef Py_ssize_t n_entries = 0, last = queue.size - 1, coming
        wanted = <int>min(self.wanted_rows, 1 + queue.size // FEWEST_BATCHES)
        if wanted > LANE_COUNT:
            wanted -= wanted % (whole if wanted > whole else LANE_COUNT)
        wanted = min(wanted, queue.size - position)
        for at in range(wanted + LOOKAHEAD):
            self.rows[at] = queue[min(position + at, last)] & ~WAS_QUIET
        at = 0
        while at < wanted and n_entries < self.most_entries:
            coming = queue[min(position + at + OFFSETS_AHEAD, last)] & ~WAS_QUIET
            prefetch(<char*>matrix.offsets.data + coming * matrix.offsets.item_size)
            n_entries += matrix.length(self.rows[at])
            at += 1
        self.n_rows, self.work = at, n_entries + at * ROW_WORK

    cdef inline void resize(self) noexcept nogil:
        """Suit the size of batches to the interference in the one just added."""
        cdef double gain = 0, lost = 0
        cdef int owner
        if self.n_rows_to_add == 0:
            return
        self.n_rows_to_add = 0
        for owner in range(self.n_owners):
            gain += self.owners[owner].gain
            lost += 2 * (self.owners[owner].steps.amounts_by_scores / self.step.boost
                         - self.owners[owner].amounts_by_scores)
        if gain > 0 and self.step.needs_scores:
            lost = min(max(-1.0, lost / gain), 2.0) if isfinite(lost / gain) else 2.0
            self.wanted_rows *= 1 + RESIZING_RATE * (INTERFERENCE - lost)
            self.wanted_rows = min(max(1.0, self.wanted_rows), self.most_rows)

    cdef inline Weights[Real] weights_of(self, int owner) noexcept nogil:
        cdef Weights[Real] weights = self.weights
        if owner > 0:
            weights.intercepts = NULL
        return weights

    cdef inline int first_row_of(self, int owner) noexcept nogil:
        """Find where the tiles that this owner steps begin."""
        cdef int n_tiles = (self.n_rows + LANE_COUNT - 1) // LANE_COUNT
        return min(n_tiles * owner // self.n_owners * LANE_COUNT, self.n_rows)

    cdef void score(self, int owner) noexcept nogil:
        cdef Owner* own = &self.owners[owner]
        cdef Matrix* matrix = &self.examples.matrix
        cdef Batch batch = Batch(&self.rows[0], self.n_rows, True)
        cdef int at
        for at in range(self.first_row_of(owner), self.first_row_of(owner + 1)):
            self.step.prefetch_state(self.rows[at])
        if self.n_owners > 1:
            claim_bytes(self.scores.of(owner).data, self.bytes_in(self.n_rows))
        if self.copies_entries:
            copy_owned(matrix[0], batch, owner, self.n_owners, self.ownership_shift, own.room)
            own.entries = own.room
            own.entries.indices.size = own.room.start(self.n_rows) * own.room.indices.item_size
            matrix, batch = &own.entries, Batch(&IN_ORDER[0], self.n_rows, False)
        if self.step.needs_scores:
            score_rows(matrix[0], batch, self.weights_of(owner), self.scores.of(owner).data)

    cdef void step_tiles(self, int owner) noexcept nogil:
        cdef Tile tile
        cdef Outcome outcome = Outcome(0, 0)
        cdef int first, part = self.first_part + owner, stop = self.first_row_of(owner + 1)
        cdef Span[Real] excess_move
        excess_move.data, excess_move.size = self.excess_move, MOST_BATCH_ROWS + MOST_LANES
        if self.n_owners > 1:
            self.fetch_for_step(owner)
        self.examples.open_part(part, &tile)
        for first from self.first_row_of(owner) <= first < stop by LANE_COUNT:
            self.examples.fill(&tile, &self.rows[first], stop - first)
            if self.step.needs_scores:
                read_scores(&tile, self.whole_scores(&tile, first))
            set_lanes_at(excess_move, first,
                         self.step.take(&tile, self.examples.tallies_of(part), &outcome))
            write_amounts(&tile, tile.spare, share_of(&tile, self.amounts.of(0), first))
        self.owners[owner].gain = lane_sum(outcome.gain)
        self.owners[owner].amounts_by_scores = lane_sum(outcome.amounts_by_scores)

    cdef inline Py_ssize_t bytes_in(self, int n_rows) noexcept nogil:
        return n_rows * self.weights.width * sizeof(Real)

    cdef inline void fetch_for_step(self, int owner) noexcept nogil:
        """Ask for all that lies in other cores' caches at once, and so wait for it only once."""
        cdef int other, first = self.first_row_of(owner)
        cdef Py_ssize_t size = self.bytes_in(self.first_row_of(owner + 1) - first)
        for other in range(self.n_owners):
            if other != owner:
                prefetch_bytes(self.scores.of(other).data + first * self.weights.width, size)
        claim_bytes(self.amounts.of(0).data + first * self.weights.width, size)

    cdef inline Span[Real] whole_scores(self, Tile* tile, int first) noexcept nogil:
        """Add up the owners' shares of the tile's scores."""
        cdef Span[Real] total = share_of(tile, self.scores.of(0), first), share, so_far
        cdef Py_ssize_t at
        cdef int owner
        for owner in range(1, self.n_owners):
            share, so_far = share_of(tile, self.scores.of(owner), first), total
            total.data = numbers_in(tile.spare)
            for at from 0 <= at < total.size by LANE_COUNT:
                set_lanes_at(total, at, lanes_at(so_far, at) + lanes_at(share, at))
        return total

    cdef void add(self, int owner) noexcept nogil:
        cdef Owner* own = &self.owners[owner]
        cdef Matrix* matrix = &own.entries if self.copies_entries else &self.examples.matrix
        cdef Batch batch = Batch(&self.rows[0], self.n_rows_to_add, False)
        if self.copies_entries:
            batch.rows = &IN_ORDER[0]
        if self.n_owners > 1:
            prefetch_bytes(self.amounts.of(0).data, self.bytes_in(batch.count))
        own.steps.amounts_by_scores = 0
        add_steps(matrix[0], batch, self.amounts.of(0).data, self.weights_of(owner), own.steps)


cdef void add_as(void* stepper, int owner) noexcept nogil:
    (<Stepper>stepper).add(owner)


cdef void add_and_score_as(void* stepper, int owner) noexcept nogil:
    if (<Stepper>stepper).n_rows_to_add:
        (<Stepper>stepper).add(owner)
    (<Stepper>stepper).score(owner)


cdef void step_as(void* stepper, int owner) noexcept nogil:
    (<Stepper>stepper).step_tiles(owner)
