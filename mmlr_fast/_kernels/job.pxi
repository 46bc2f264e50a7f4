# A job is cut into slices, so that Ctrl-C is heard, and each slice into a part for each thread.

cdef enum:
    # Work is counted in packets of weights touched.
    SLICE_WORK = 1 << 22
    BATCH_ROWS = 32  # that are scored together
    PASS_ROWS = 64  # that a pass in order takes through each of its stages together
    SHORT_ROW = 32  # stored values
    SPACING = 128  # bytes between what two threads write, so that they share no cache line


def width_for(int n_columns):
    """Pad the columns to whole packets. A packet is a register, or a half or a quarter of one."""
    cdef int packet = NARROWEST_PACKET
    while packet < min(n_columns, LANE_COUNT):
        packet *= 2
    return 1 if n_columns == 1 else (n_columns + packet - 1) // packet * packet


cdef inline int packets_in(Py_ssize_t width) noexcept nogil:
    return (width + LANE_COUNT - 1) // LANE_COUNT


@cython.final
cdef class ByPart:
    """Aligned scratch space: so many zeros for each part."""

    cdef vector[Real] memory
    cdef Span[Real] all
    cdef Py_ssize_t stride

    def __init__(self, int parts, Py_ssize_t size):
        cdef Py_ssize_t spacing = SPACING // sizeof(Real)
        self.stride = (size // spacing + 1) * spacing
        self.all.size = parts * self.stride
        self.memory.resize(self.all.size + spacing)
        self.all.data = self.memory.data() + -<size_t>self.memory.data() % SPACING // sizeof(Real)

    cdef inline Span[Real] of(self, int part) noexcept nogil:
        return self.all.slice(part * self.stride, self.stride)


cdef int heed_interruption(Team team) except -1:
    if team.cancellation is not None and team.cancellation.is_set():
        raise InterruptedError
    return PyErr_CheckSignals()


cdef class Job:
    cdef Team team
    cdef int parts
    cdef Py_ssize_t n_items, n_slices, current_slice
    cdef bint gives_one_run  # of items to each part, over all the slices

    cdef void work(self, int part, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        """Process the items from start to stop."""

    cdef Py_ssize_t item_at(self, double fraction) noexcept nogil:
        """Find the item before which this fraction of the work lies."""
        return <Py_ssize_t>(fraction * self.n_items)

    cdef void work_on_part(self, int part) noexcept nogil:
        cdef double piece = self.current_slice * self.parts + part
        cdef double n_pieces = self.n_slices * self.parts
        if self.gives_one_run:
            piece = part * self.n_slices + self.current_slice
        self.work(part, self.item_at(piece / n_pieces), self.item_at((piece + 1) / n_pieces))

    cdef int run_slice(self) except -1:
        with nogil:
            self.team.threads.run(run_part, <void*>self, self.parts)
        return heed_interruption(self.team)

    cdef int run(self, Team team, int parts, Py_ssize_t n_items, double total_work) except -1:
        self.team, self.parts, self.n_items = team, parts, n_items
        self.n_slices = 1 + <Py_ssize_t>(total_work / parts / <double>SLICE_WORK)
        for current_slice in range(self.n_slices):
            self.current_slice = current_slice
            self.run_slice()
        return 0


cdef void run_part(void* job, int part) noexcept nogil:
    (<Job>job).work_on_part(part)


cdef inline double work_of(Matrix& matrix) noexcept nogil:
    cdef double n_values = matrix.start(matrix.n_rows) if matrix.is_dense() else matrix.n_indices()
    return n_values + <double>ROW_WORK * matrix.n_rows


cdef inline bint has_short_rows(Matrix& matrix) noexcept nogil:
    return not matrix.is_dense() and matrix.n_indices() < SHORT_ROW * matrix.n_rows


cdef class RowJob(Job):
    """A job over a matrix's rows, in parts of about equal numbers of stored values."""

    cdef Matrix matrix

    cdef Py_ssize_t item_at(self, double fraction) noexcept nogil:
        cdef Py_ssize_t low = 0, high = self.n_items, middle
        cdef double wanted = fraction * work_of(self.matrix)
        if fraction == 0 or fraction == 1:
            return Job.item_at(self, fraction)
        while low < high:
            middle = (low + high) // 2
            if self.matrix.start(middle) + <double>ROW_WORK * middle < wanted:
                low = middle + 1
            else:
                high = middle
        return low

    cdef int run_rows(self, Team team, int parts, Py_ssize_t width) except -1:
        return self.run(team, parts, self.matrix.n_rows, work_of(self.matrix) * packets_in(width))


# Runs of unknown lengths take two jobs: each part counts its share of each, and then fills it.

cdef counters(int parts, Py_ssize_t n_runs):
    return np.zeros((parts, n_runs + SPACING // sizeof(int64_t)), np.int64)


cdef starts_of_counted(counts, Py_ssize_t n_runs):
    """Return where each run starts, and turn the counts into where each part's share does."""
    counts = counts[:, :n_runs]
    ends = np.cumsum(counts, axis=0)
    starts = np.zeros(n_runs + 1, np.int64)
    np.cumsum(ends[len(ends) - 1], out=starts[1:])
    counts[:] = starts[:n_runs] + ends - counts
    return starts
