# Each row's largest scores.


@cython.final
cdef class Rank(Job):
    cdef Span[Real] values, best
    cdef Span[int64_t] positions
    cdef Py_ssize_t width, k

    cdef void work(self, int part, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef Py_ssize_t row
        for row in range(start, stop):
            find_largest(self.values.slice(row * self.width, self.width),
                         self.positions.slice(row * self.k, self.k),
                         self.best.slice(row * self.k, self.k))


def largest(Team team, values, Py_ssize_t k):
    """Return where each row's k largest values are, in order, and those. Ties go to the first."""
    cdef Rank job = Rank()
    n_rows, job.width = values.shape
    if not 1 <= k <= job.width:
        raise ValueError(f"rows of {job.width} values do not have {k} largest")
    positions, best = np.empty((n_rows, k), np.int64), np.empty((n_rows, k), dtype)
    job.values, job.k = reals_of(values, shape_of(values)), k
    job.positions, job.best = int64s_of(positions), reals_of(best, Shape(n_rows, k))
    job.run(team, team.size, n_rows, job.values.size)
    return positions, best
