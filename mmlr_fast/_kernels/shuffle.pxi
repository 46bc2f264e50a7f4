# The order in which a sweep visits the rows.


cdef inline double random_fraction(uint64_t* state) noexcept nogil:
    """Draw from a SplitMix64 stream."""
    state[0] += 0x9E3779B97F4A7C15ULL
    cdef uint64_t bits = (state[0] ^ (state[0] >> 30)) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL
    return <int64_t>(bits >> 12) / 4503599627370496.0


cdef inline Py_ssize_t random_below(uint64_t* state, Py_ssize_t limit) noexcept nogil:
    return <Py_ssize_t>(random_fraction(state) * limit)


cdef inline void shuffle(Span[int64_t] items, uint64_t* state) noexcept nogil:
    cdef Py_ssize_t i, j
    for i in range(1, items.size):
        j = random_below(state, i + 1)
        items[i], items[j] = items[j], items[i]


cdef struct Queue:
    # One replica's rows for this pass.
    Py_ssize_t length, position, longest_row
    Py_ssize_t n_unsettled  # visited rows with an outsized step, moved to the front
    double total_work, work_done


@cython.final
cdef class Shuffle(Job):
    """Queue each replica's unshrunk rows: runs in random order, mixed within windows.

    Adjacent rows share cache lines and pages, while the mixing breaks up sorted classes.
    """

    cdef Examples examples
    cdef Span[uint8_t] shrunk_for
    cdef Span[int64_t] orders, all_runs
    cdef Span[Queue] queues
    cdef Py_ssize_t run_length
    cdef Py_ssize_t window_runs  # whose rows are mixed; 0 leaves each run in order
    cdef uint64_t seed

    cdef void work_on_part(self, int part) noexcept nogil:
        cdef Py_ssize_t n_runs = self.all_runs.size // self.parts
        cdef Py_ssize_t room = n_runs * self.run_length
        cdef Span[int64_t] runs = self.all_runs.slice(part * n_runs, n_runs)
        cdef Span[int64_t] order = self.orders.slice(part * room, room)
        cdef Span[uint8_t] shrunk_for = self.shrunk_for
        cdef Span[double] costs = self.examples.costs
        cdef Matrix matrix = self.examples.matrix
        cdef uint64_t state = self.seed + (<uint64_t>part << 48)
        cdef Py_ssize_t run, index, length = 0, window = 0, work = 0, longest = 0, is_due
        cdef uint64_t dealer = ~self.seed  # the same stream in every part
        for run in range(n_runs):
            runs[run] = self.run_length * (
                run * self.parts + (part + random_below(&dealer, self.parts)) % self.parts)
        shuffle(runs, &state)
        for run in range(n_runs):
            for index in range(runs[run], min(runs[run] + self.run_length, matrix.n_rows)):
                is_due = (shrunk_for[index] == 0) & (costs[index] != 0)
                shrunk_for[index] -= shrunk_for[index] != 0
                order[length] = index
                length += is_due
                work += is_due * (matrix.length(index) + ROW_WORK)
                longest = max(longest, matrix.length(index))
            if self.window_runs and ((run + 1) % self.window_runs == 0 or run + 1 == n_runs):
                shuffle(order.slice(window, length - window), &state)
                window = length
        self.queues[part] = Queue(length=length, position=0, longest_row=longest, n_unsettled=0,
                                  total_work=work, work_done=0)


cdef tuple deal_rows(Examples examples, shrunk_for, int parts, uint64_t seed, schedule):
    """Return the memory of every part's order of rows, and that of their queues."""
    cdef Shuffle job = Shuffle()
    job.team, job.parts, job.examples, job.seed = examples.team, parts, examples, seed
    job.run_length, job.window_runs = schedule.run_length, schedule.window_runs
    cdef Py_ssize_t n_runs = parts * (1 + examples.matrix.n_rows // (job.run_length * parts))
    runs, orders = np.empty(n_runs, np.int64), np.empty(n_runs * job.run_length, np.int64)
    queues = np.empty(parts * sizeof(Queue), np.uint8)
    job.shrunk_for = uint8s_of(shrunk_for)
    job.all_runs, job.orders = int64s_of(runs), int64s_of(orders)
    job.queues = memory_of(queues, UNSIGNED, 1).view[Queue]()
    job.run_slice()
    return orders, queues
