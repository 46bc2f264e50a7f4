# Copies chosen features: of each column's drawn rows, transposed; or of all rows, as they are.

cdef enum:
    ROWS_AHEAD = 3


cdef no_marks(int parts, Py_ssize_t n_features):
    return np.zeros((parts, (n_features // 32 + 1) * sizeof(Marks)), np.uint8)


@cython.final
cdef class Transposition(Job):
    """Counts the entries of each coordinate when it is made, so that the caller can make room.

    It stages them in `spare` memory meanwhile. A part whose entries all fit reads its rows once.

    Attributes
    ----------
    starts : int64 array
        Where each coordinate's run of entries starts, and where the last ends.
    """

    cdef readonly object starts
    cdef object counts, note_ends, spare, arrays
    cdef Matrix matrix
    cdef Span[int64_t] feature_starts, features, row_starts, rows, cursors
    cdef Span[int64_t] next_staged  # by part
    cdef Span[double] roots
    cdef Span[Marks] marks
    cdef Span[Entry] entries
    cdef Span[Staged] staged
    cdef double work_in_all, factor

    def __init__(self, Examples examples, working_set, sample, double unit, spare):
        cdef int parts = examples.team.size
        marks = no_marks(parts, examples.matrix.n_features)
        self.matrix, self.gives_one_run = examples.matrix, True
        self.arrays = examples, working_set, sample, marks
        self.feature_starts = int64s_of(working_set.starts)
        self.features = int64s_of(working_set.features)
        self.row_starts, self.rows = int64s_of(sample.starts), int64s_of(sample.rows)
        self.roots, self.factor = float64s_of(sample.roots), 1 / unit
        self.spare, self.staged = spare, memory_of(spare, SIGNED, 8).view[Staged]()
        self.note_ends = np.zeros(parts, np.int64)
        self.next_staged = int64s_of(self.note_ends)
        self.counts = counters(parts, self.features.size)
        self.cursors = int64s_of(self.counts)
        self.marks = memory_of(marks, UNSIGNED, 1).view[Marks]()
        self.work_in_all = work_of(self.matrix) * self.rows.size / self.matrix.n_rows
        self.run(examples.team, parts, self.rows.size, self.work_in_all)
        self.starts = starts_of_counted(self.counts, self.features.size)

    def forget_staged(self):
        """Give back the spare memory."""
        self.spare, self.staged.size = None, 0

    def fill(self, entries):
        """Write each value, times its row's root and in the unit, into int64s. Call this once."""
        self.entries = memory_of(entries, SIGNED, 8).view[Entry]()
        room = self.staged.size // self.parts
        self.note_ends[:] = np.where(self.note_ends < room, 0, room)
        self.run(self.team, self.parts, self.rows.size, self.work_in_all)

    cdef void work(self, int part, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef Py_ssize_t k
        for k in range(self.row_starts.size - 1):
            self.work_on_column(
                part, k, max(start, self.row_starts[k]), min(stop, self.row_starts[k + 1]))

    cdef inline void work_on_column(self, int part, Py_ssize_t k, Py_ssize_t start,
                                    Py_ssize_t stop) noexcept nogil:
        cdef Py_ssize_t at, row, ahead, first = self.feature_starts[k]
        cdef Span[int64_t] features = self.features.slice(first, self.feature_starts[k + 1] - first)
        if start >= stop or features.size == 0:
            return
        cdef Span[Marks] marks = part_of(self.marks, part, self.parts)
        cdef Span[int64_t] cursors = part_of(self.cursors, part, self.parts).slice(
            first, features.size)
        cdef bint has_intercept = features[features.size - 1] == self.matrix.n_features
        cdef bint is_filling = self.entries.data != NULL
        cdef Py_ssize_t room = self.staged.size // self.parts, next_staged = self.next_staged[part]
        cdef Span[Staged] staged = self.staged.slice(part * room, room)
        cdef int32_t sampled_row
        cdef double factor
        features.size -= has_intercept
        mark_features(features, True, marks)
        for at in range(start, stop):
            row, ahead = self.rows[at], self.rows[min(at + ROWS_AHEAD, stop - 1)]
            sampled_row, factor = at - self.row_starts[k], self.factor * self.roots[at]
            if next_staged >= room:
                prefetch_row(self.matrix, ahead, is_filling)
                if is_filling:
                    place_entries(self.matrix, row, features, marks, cursors, sampled_row, factor,
                                  self.entries)
                else:
                    count_entries(self.matrix, row, features, marks, cursors)
            elif is_filling:
                next_staged = place_staged(staged, next_staged, cursors, sampled_row, self.entries)
            else:
                prefetch_row(self.matrix, ahead, True)
                next_staged = note_entries(
                    self.matrix, row, features, marks, cursors, factor, staged, next_staged)
            if has_intercept and is_filling:
                self.entries[cursors[features.size]] = Entry(factor, sampled_row)
            if has_intercept:
                cursors[features.size] += 1
        mark_features(features, False, marks)
        self.next_staged[part] = next_staged


@cython.final
cdef class Narrow(RowJob):
    """Each part writes from where its first row starts in the matrix, and records its extent."""

    cdef Span[int64_t] features, lengths, extents
    cdef Span[Marks] marks
    cdef Span[int32_t] indices
    cdef Bytes values

    cdef void work(self, int part, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef Py_ssize_t row, end = self.extents[2 * part + 1]
        if self.current_slice == 0:
            self.extents[2 * part] = end = self.matrix.start(start)
        for row in range(start, stop):
            self.lengths[row] = pack_entries(
                self.matrix, row, self.features, self.marks, self.indices, self.values, end) - end
            end += self.lengths[row]
        self.extents[2 * part + 1] = end


def narrow(Team team, matrix, features, values, indices):
    """Copy a sparse matrix's entries in these features, numbered by their position among them.

    The two targets are as long as its own arrays. Returns where each row starts in them.
    """
    cdef Narrow job = Narrow()
    marks, extents = no_marks(1, matrix.shape[1]), np.zeros((team.size, 2), np.int64)
    starts = np.zeros(matrix.shape[0] + 1, np.int64)
    job.matrix, job.features, job.gives_one_run = matrix_of(matrix), int64s_of(features), True
    job.marks = memory_of(marks, UNSIGNED, 1).view[Marks]()
    job.lengths, job.extents = int64s_of(starts[1:]), int64s_of(extents)
    job.indices = memory_of(indices, SIGNED, 4).view[int32_t]()
    job.values = memory_of(values, FLOATS, FOUR_OR_EIGHT)
    mark_features(job.features, True, job.marks)
    job.run_rows(team, team.size, 1)
    end = extents[0, 1]
    for first, stop in extents[1:]:
        for array in values, indices:
            array[end:end + stop - first] = array[first:stop]
        end += stop - first
    return np.cumsum(starts, out=starts)
