# One pass of dual coordinate ascent.
#
# Each thread keeps a replica of the weights and is dealt one in n runs of rows. It adds its
# steps to its replica n times over, as if the others were taking the same ones, so the mean of
# the replicas is always the weights of the duals. Merging a feature sets it to that mean. The
# runs are dealt afresh each pass: with fixed hands, dual mass crosses between them very slowly.

cdef enum:
    WINDOW_RUNS = 64  # runs whose rows are shuffled together
    MOST_REST = 255

cdef enum:
    GAP, MASS_CHANGE, MOVEMENT, N_MOVED, PATH_LENGTH, STORED_SQUARES


cdef inline Py_ssize_t random_below(uint64_t* state, Py_ssize_t limit) noexcept nogil:
    """Draw from a SplitMix64 stream."""
    state[0] += 0x9E3779B97F4A7C15ULL
    cdef uint64_t bits = (state[0] ^ (state[0] >> 30)) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL
    return <Py_ssize_t>(<int64_t>(bits >> 12) * (limit / 4503599627370496.0))


cdef inline void shuffle(Span[int64_t] items, uint64_t* state) noexcept nogil:
    cdef Py_ssize_t i, j
    for i in range(1, items.size):
        j = random_below(state, i + 1)
        items[i], items[j] = items[j], items[i]


cdef struct Queue:
    # One replica's rows for this pass.
    Py_ssize_t length, position
    double total_work, work_done


@cython.final
cdef class Shuffle(Job):
    """Queue each replica's waking rows: runs in random order, mixed within windows.

    Adjacent rows share cache lines and pages, while the mixing breaks up sorted classes.
    """

    cdef Examples examples
    cdef Span[uint8_t] rests
    cdef Span[int64_t] orders, all_runs
    cdef Span[Queue] queues
    cdef Py_ssize_t run_length
    cdef uint64_t seed

    cdef void work_on_part(self, int part) noexcept nogil:
        cdef Py_ssize_t n_runs = self.all_runs.size // self.parts
        cdef Py_ssize_t room = n_runs * self.run_length
        cdef Span[int64_t] runs = self.all_runs.slice(part * n_runs, n_runs)
        cdef Span[int64_t] order = self.orders.slice(part * room, room)
        cdef Span[uint8_t] rests = self.rests
        cdef Span[double] costs = self.examples.costs
        cdef Csr matrix = self.examples.matrix
        cdef uint64_t state = self.seed + (<uint64_t>part << 48)
        cdef Py_ssize_t run, index, length = 0, window = 0, work = 0, is_awake
        cdef uint64_t dealer = ~self.seed  # the same stream in every part
        for run in range(n_runs):
            runs[run] = self.run_length * (
                run * self.parts + (part + random_below(&dealer, self.parts)) % self.parts)
        shuffle(runs, &state)
        for run in range(n_runs):
            for index in range(runs[run], min(runs[run] + self.run_length, matrix.n_rows)):
                is_awake = (rests[index] == 0) & (costs[index] != 0)
                rests[index] -= rests[index] != 0
                order[length] = index
                length += is_awake
                work += is_awake * (matrix.length(index) + ROW_WORK)
            if (run + 1) % WINDOW_RUNS == 0 or run + 1 == n_runs:
                shuffle(order.slice(window, length - window), &state)
                window = length
        self.queues[part] = Queue(length=length, position=0, total_work=work, work_done=0)


@cython.final
cdef class Sweep(Job):
    cdef Examples examples
    cdef Span[int64_t] orders
    cdef Span[Queue] queues
    cdef Span[uint8_t] rests
    cdef Span[Lanes] replicas, duals, negligible_gaps
    cdef Span[double] norms, feature_steps
    cdef double intercept_step, damping, boost, guard, least_negligible_gap

    cdef void work_on_part(self, int part) noexcept nogil:
        cdef Row row
        cdef Lanes* tallies = self.examples.open_part(part, &row)
        cdef Queue queue = self.queues[part]
        cdef Py_ssize_t room = self.orders.size // self.parts
        cdef Py_ssize_t size = self.replicas.size // self.parts, index, last = queue.length - 1
        cdef Span[int64_t] order = self.orders.slice(part * room, queue.length)
        cdef Span[Lanes] weights = self.replicas.slice(part * size, size)
        cdef double goal = queue.total_work * (self.current_slice + 1) / self.n_slices
        while queue.position <= last and queue.work_done < goal:
            index = order[queue.position]
            self.prefetch_state(order[min(queue.position + 8, last)])
            prefetch_row(self.examples.matrix, order[min(queue.position + 3, last)])
            self.visit(index, order[min(queue.position + 1, last)], &row, tallies, weights)
            queue.position += 1
            queue.work_done += self.examples.matrix.length(index) + ROW_WORK
        self.queues[part] = queue

    cdef inline void prefetch_state(self, Py_ssize_t index) noexcept nogil:
        cdef int blocks = block_count(self.examples.blocks)
        cdef Bytes offsets = self.examples.matrix.offsets
        prefetch(<char*>offsets.data + index * offsets.item_size)
        prefetch(self.examples.labels.data + index)
        prefetch(&self.examples.costs[index])
        prefetch(&self.norms[index])
        prefetch_bytes(&self.duals[index * blocks], blocks * sizeof(Lanes))

    cdef inline void visit(self, Py_ssize_t index, Py_ssize_t following, Row* row,
                           Lanes* tallies, Span[Lanes] weights) noexcept nogil:
        cdef int b, blocks = blocks_of(row)
        cdef double norm = (self.norms[index] + self.intercept_step) * self.damping
        cdef Bytes memory
        memory.data, memory.size, memory.item_size = (
            weights.data, weights.size * sizeof(Lanes), sizeof(Real))
        row.duals = self.duals.slice(index * blocks, blocks).data
        self.examples.read_labels(index, row)
        self.examples.score(index, memory, row)
        prefetch_weights(self.examples.matrix, following, weights.data, blocks * sizeof(Lanes))
        self.examples.find_violations(index, row)
        for b in range(blocks):  # the floor gives an all-zero row its closed form
            row.stiffness[b] = greater(magnitude(row.pulls[b]) * norm, NEGLIGIBLE)
        self.examples.loss.step(row)
        if self.take_step(row, tallies, norm):
            self.move_weights(index, row.spare, tallies, weights)
        else:
            self.rest(index, row)

    cdef inline bint take_step(self, Row* row, Lanes* tallies, double norm) noexcept nogil:
        """Adopt the fresh duals in the blocks whose gap matters, and say if there were any.

        Leaves in row.spare the multiples of the row that the replica must gain.
        """
        cdef int b, blocks = blocks_of(row)
        cdef bint has_moved = False
        cdef Lanes amount
        cdef double length = sqrt(norm)
        for b in range(blocks):
            row.terms[b] = row.terms[b] * magnitude(row.pulls[b])
            tallies[GAP * blocks + b] += row.terms[b]
        self.examples.pool(row, row.terms)
        for b in range(blocks):
            row.spare[b] = 0
            if any_less(self.negligible_gaps[b], row.terms[b]):
                has_moved = True
                amount = row.pulls[b] * (row.fresh[b] - row.duals[b])
                row.spare[b] = amount * self.boost
                tallies[MASS_CHANGE * blocks + b] += magnitude(row.pulls[b]) * (
                    greater(row.fresh[b], 0) - greater(row.duals[b], 0))
                tallies[MOVEMENT * blocks + b] += magnitude(amount) * norm
                tallies[N_MOVED * blocks + b] += if_equal(amount, 0, 0, 1)
                tallies[PATH_LENGTH * blocks + b] += magnitude(amount) * length
                row.duals[b] = row.fresh[b]
        return has_moved

    cdef inline void move_weights(self, Py_ssize_t index, Lanes* amounts, Lanes* tallies,
                                  Span[Lanes] weights) noexcept nogil:
        cdef int b, blocks = block_count(self.examples.blocks)
        if self.feature_steps.data == NULL:
            add_row(self.examples.matrix, index, weights, blocks, amounts,
                    tallies + STORED_SQUARES * blocks)
        else:
            add_scaled_row(self.examples.matrix, index, weights, blocks, amounts,
                           self.feature_steps)
        for b in range(blocks):
            weights[weights.size - blocks + b] += self.intercept_step * amounts[b]

    cdef inline void rest(self, Py_ssize_t index, Row* row) noexcept nogil:
        """Excuse a settled row for as many passes as its slack should last."""
        cdef double slack = self.examples.loss.slack(
            row, self.least_negligible_gap / self.examples.costs[index])
        if slack > self.guard:
            self.rests[index] = <uint8_t>min(slack / self.guard, <double>MOST_REST)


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
    negligible_gaps = aligned_empty((examples.width,), dtype)
    negligible_gaps[:] = plan.negligible_gaps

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
    shuffler.run_slice()

    job.replicas, job.duals = lanes_of(replicas), lanes_of(duals)
    job.norms = memory_of(norms).view[double]()
    job.feature_steps = memory_of(plan.feature_steps).view[double]()
    job.negligible_gaps = lanes_of(negligible_gaps)
    job.least_negligible_gap = plan.negligible_gaps.min() / examples.C
    job.intercept_step, job.guard = plan.intercept_step, plan.guard
    job.boost, job.damping = parts * plan.n_peers, plan.damping(parts)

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
    return np.add.reduce(examples.tallies(), dtype=np.float64), work, n_merges
