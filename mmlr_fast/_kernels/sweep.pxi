# One pass of dual coordinate ascent.
#
# Each thread keeps a replica of the weights and is dealt one in n runs of rows. It adds its
# steps to its replica n times over, as if the others were taking the same ones, so the mean of
# the replicas is always the weights of the duals. Merging a feature sets it to that mean. The
# runs are dealt afresh each pass: with fixed hands, dual mass crosses between them very slowly.

cdef int64_t WAS_QUIET = 1LL << 62  # a flag on a row number

cdef enum:
    # Estimates, which the replay leaves out, and then tallies that the certificate relies on.
    GAP, MOVEMENT, SQUARED_MOVEMENT, N_MOVED
    MASS_CHANGE, N_WRITES, PATH_LENGTH, STORED_SQUARES
    N_REPORTED


@cython.final
cdef class Sweep(Job):
    cdef Examples examples
    cdef Span[int64_t] orders
    cdef Span[Queue] queues
    cdef Span[uint8_t] rests
    cdef Span[Lanes] replicas, duals, intercept_steps, negligible_gaps, stubborn_scales
    cdef Span[double] norms, feature_steps
    cdef bint prefetches_weights
    cdef double damping, boost
    cdef double guard, typical_norm, longest_rest, least_negligible_gap

    cdef share_with(self, int n_replicas, plan):
        self.boost, self.damping = n_replicas * plan.n_peers, plan.damping(n_replicas)

    cdef void work_on_part(self, int part) noexcept nogil:
        cdef Row row
        cdef Lanes* tallies = self.examples.open_part(part, &row)
        cdef Queue queue = self.queues[part]
        cdef Py_ssize_t room = self.orders.size // self.parts, last = queue.length - 1
        cdef Py_ssize_t index, following
        cdef Span[int64_t] order = self.orders.slice(part * room, queue.length)
        cdef Span[Lanes] weights = self.replica(part)
        cdef double goal = queue.total_work * (self.current_slice + 1) / self.n_slices
        cdef double stubbornness
        while queue.position <= last and queue.work_done < goal:
            index = order[queue.position]
            self.look_ahead(order, queue.position)
            following = order[min(queue.position + 2, last)] if self.prefetches_weights else -1
            self.propose(index, following, &row, weights)
            stubbornness = self.adopt(index, &row, tallies, tallies)
            if stubbornness >= 0:
                self.move_weights(index, following, row.spare, tallies, weights)
                # Only the clearly stubborn get the replay's second chance.
                order[queue.n_stubborn] = index if stubbornness > 4 else index | WAS_QUIET
                queue.n_stubborn += stubbornness > 1
            else:
                self.rest(index, &row)
            queue.position += 1
            queue.work_done += self.examples.matrix.length(index) + ROW_WORK
        self.queues[part] = queue

    cdef double replay(self, double budget) except -1:
        """Step the stubborn rows again and again, until they settle or the budget is spent.

        Near-duplicates with different labels undo each other's steps, and would otherwise take
        as many whole passes as C is large. One thread does this, writing to every replica.
        """
        cdef Py_ssize_t room = self.orders.size // self.parts, length = 0, at
        cdef double work = 0, work_at_last_signal = 0, bar = 1
        cdef int part
        for part in range(self.parts):
            for at in range(self.queues[part].n_stubborn):
                self.orders[length] = self.orders[part * room + at]
                length += 1
        while length > 1 and work < budget:
            with nogil:
                while length > 1 and work < min(
                        budget, work_at_last_signal + SLICE_WORK // self.examples.blocks):
                    length = self.replay_once(length, &bar, &work)
            work_at_last_signal = work
            PyErr_CheckSignals()
        return work

    cdef Py_ssize_t replay_once(self, Py_ssize_t length, double* bar, double* work) noexcept nogil:
        """Keep the rows above the bar, which then rises to a part of their mean stubbornness."""
        cdef double stubbornness, total = 0
        cdef Row row
        cdef Lanes* tallies = self.examples.open_part(0, &row)
        cdef Lanes* unreported = tallies + N_REPORTED * row.blocks
        cdef Py_ssize_t at, index, n_kept = 0
        cdef int part
        for at in range(length):
            index = self.orders[at] & ~WAS_QUIET
            self.look_ahead(self.orders.slice(0, length), at)
            self.propose(index, self.orders[min(at + 1, length - 1)] & ~WAS_QUIET, &row,
                         self.replica(0))
            stubbornness = self.adopt(index, &row, tallies, unreported)
            if stubbornness >= 0:
                total += sqrt(stubbornness)
                for part in range(self.parts):
                    self.move_weights(index, -1, row.spare, tallies, self.replica(part))
            # A row gets a second chance, since its rival may not have answered yet.
            if stubbornness > bar[0]:
                self.orders[n_kept] = index
                n_kept += 1
            elif not self.orders[at] & WAS_QUIET:
                self.orders[n_kept] = index | WAS_QUIET
                n_kept += 1
            work[0] += self.examples.matrix.length(index) + ROW_WORK
        bar[0] = max(1, 0.5 * (total / length) ** 2)
        return n_kept

    cdef inline Span[Lanes] replica(self, int part) noexcept nogil:
        cdef Py_ssize_t size = (self.examples.matrix.n_columns + 1) * self.examples.blocks
        return self.replicas.slice(part * size, size)

    cdef inline void look_ahead(self, Span[int64_t] order, Py_ssize_t position) noexcept nogil:
        """Start loading the rows to come: first their state, then their pages, then their entries.

        A prefetch waits for its address translation, so those are asked for many at a time.
        """
        cdef Py_ssize_t at, last = order.size - 1
        if position % 8 == 0:
            for at in range(position + 16, min(position + 24, order.size)):
                self.prefetch_state(order[at] & ~WAS_QUIET)
            for at in range(position + 8, min(position + 16, order.size)):
                prefetch_row_ends(self.examples.matrix, order[at] & ~WAS_QUIET)
        prefetch_row(self.examples.matrix, order[min(position + 5, last)] & ~WAS_QUIET)

    cdef inline void prefetch_state(self, Py_ssize_t index) noexcept nogil:
        cdef int blocks = block_count(self.examples.blocks)
        cdef Bytes offsets = self.examples.matrix.offsets
        prefetch(<char*>offsets.data + index * offsets.item_size)
        prefetch(self.examples.labels.data + index)
        prefetch(&self.examples.costs[index])
        prefetch(&self.norms[index])
        prefetch_bytes(&self.duals[index * blocks], blocks * sizeof(Lanes))

    cdef inline void propose(self, Py_ssize_t index, Py_ssize_t following, Row* row,
                             Span[Lanes] weights) noexcept nogil:
        """Find the row's best duals."""
        cdef int b, blocks = blocks_of(row)
        cdef Lanes norm
        row.duals = self.duals.slice(index * blocks, blocks).data
        self.examples.read_labels(index, row)
        self.examples.score(index, weights, row)
        if following >= 0:
            prefetch_weights(self.examples.matrix, following, weights.data, blocks,
                             blocks * sizeof(Lanes))
        self.examples.find_violations(index, row)
        # A joint loss has one stiffness. The floor gives an all-zero row its closed form.
        for b in range(1 if self.examples.loss.is_joint else blocks):
            norm = (self.norms[index] + self.intercept_steps[b]) * self.damping
            row.stiffness[b] = greater(magnitude(row.pulls[b]) * norm, NEGLIGIBLE)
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
            whole_gap = sum_of(row, row.terms) * magnitude(row.pulls[0])
        for b in range(blocks):
            cost = magnitude(row.pulls[b])
            gap = cost * row.terms[b]
            estimates[GAP * blocks + b] += gap
            row.spare[b] = 0
            if not any_less(self.negligible_gaps[b], whole_gap if is_joint else gap):
                continue
            has_moved = True
            amount = row.pulls[b] * (row.fresh[b] - row.duals[b])
            movement = magnitude(amount) * (norm + self.intercept_steps[b]) * self.damping
            stubborn = movement * movement * self.stubborn_scales[b]
            total, most = total + stubborn, greater(most, stubborn)
            estimates[MOVEMENT * blocks + b] += movement
            estimates[SQUARED_MOVEMENT * blocks + b] += movement * movement
            estimates[N_MOVED * blocks + b] += if_equal(amount, 0, 0, 1)
            tallies[MASS_CHANGE * blocks + b] += cost * (
                greater(row.fresh[b], 0) - greater(row.duals[b], 0))
            tallies[PATH_LENGTH * blocks + b] += magnitude(amount) * length
            row.spare[b] = amount * self.boost
            row.duals[b] = row.fresh[b]
        if not has_moved:
            return -1
        return lane_sum(total) if is_joint else lane_max(most)

    cdef inline void move_weights(self, Py_ssize_t index, Py_ssize_t following, Lanes* amounts,
                                  Lanes* tallies, Span[Lanes] weights) noexcept nogil:
        cdef int b, blocks = block_count(self.examples.blocks)
        if self.feature_steps.data == NULL:
            add_row(self.examples.matrix, index, following, weights, blocks, amounts,
                    tallies + STORED_SQUARES * blocks)
        else:
            add_scaled_row(self.examples.matrix, index, following, weights, blocks, amounts,
                           self.feature_steps)
        for b in range(blocks):
            weights[weights.size - blocks + b] += self.intercept_steps[b] * amounts[b]
            tallies[N_WRITES * blocks + b] += if_equal(amounts[b], 0, 0, 1)

    cdef inline void rest(self, Py_ssize_t index, Row* row) noexcept nogil:
        """Excuse a settled row for as many passes as its slack should last."""
        cdef double slack = self.examples.loss.slack(
            row, self.least_negligible_gap / self.examples.costs[index])
        cdef double guard = self.guard * sqrt(max(self.norms[index] / self.typical_norm, 1))
        if slack > guard:
            self.rests[index] = <uint8_t>min(slack / guard, self.longest_rest)


def sweep(Examples examples, replicas, duals, rests, norms, plan, schedule):
    """Step each waking row's duals once, and move the replicas, which end equal, with them.

    Returns the tallies, the work done and the number of merges.
    """
    cdef int parts = len(replicas)
    cdef Py_ssize_t run_length = schedule.run_length
    cdef Py_ssize_t n_runs = 1 + len(duals) // (run_length * parts)
    orders = np.empty(parts * n_runs * run_length, np.int64)
    runs = np.empty(parts * n_runs, np.int64)
    queues = np.empty(parts * sizeof(Queue), np.uint8)
    by_column = aligned_empty((3, examples.width), dtype)
    by_column[:] = plan.intercept_steps, plan.negligible_gaps, 1 / plan.stubborn_squares

    cdef Sweep job = Sweep()
    cdef Shuffle shuffler = Shuffle()
    job.team = shuffler.team = examples.team
    job.parts = shuffler.parts = parts
    job.examples = shuffler.examples = examples
    job.rests = shuffler.rests = memory_of(rests).view[uint8_t]()
    job.orders = shuffler.orders = memory_of(orders).view[int64_t]()
    job.queues = shuffler.queues = memory_of(queues).view[Queue]()
    shuffler.all_runs = memory_of(runs).view[int64_t]()
    shuffler.run_length, shuffler.seed = run_length, plan.seed
    shuffler.window_runs = schedule.window_runs
    shuffler.run_slice()

    job.replicas, job.duals = lanes_of(replicas), lanes_of(duals)
    job.norms = memory_of(norms).view[double]()
    job.feature_steps = memory_of(plan.feature_steps).view[double]()
    job.intercept_steps, job.negligible_gaps = lanes_of(by_column[0]), lanes_of(by_column[1])
    job.stubborn_scales = lanes_of(by_column[2])
    job.least_negligible_gap = plan.negligible_gaps.min() / examples.C
    job.guard, job.typical_norm = plan.guard, plan.typical_norm
    job.prefetches_weights = schedule.prefetches_weights
    job.longest_rest = min(plan.longest_rest, 255)
    job.share_with(parts, plan)

    cdef double work = 0
    cdef int part
    for part in range(parts):
        work += job.queues[part].total_work
    cdef int n_merges = schedule.n_merges(work) if parts > 1 else 1, merge_number
    cdef Py_ssize_t _, slices_per_merge = 1 + <Py_ssize_t>(
        work * examples.blocks / parts / n_merges / <double>SLICE_WORK)
    job.n_slices = n_merges * slices_per_merge
    examples.clear_tallies()
    for merge_number in range(1, n_merges + 1):
        for _ in range(slices_per_merge):
            job.run_slice()
            job.current_slice += 1
        if parts > 1:
            merge(examples.team, replicas, parts, parts, 1.0 / parts,
                  schedule.frequent_features if merge_number < n_merges else None)
    job.share_with(1, plan)
    work += job.replay(plan.replay_share * work / parts)
    return np.add.reduce(examples.tallies()[:, :N_REPORTED], dtype=np.float64), work, n_merges
