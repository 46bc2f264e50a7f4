# Jobs that need the matrix alone. Inspect and Score guard every row, so they take unchecked input.

cdef enum:
    MOST_STAMPS = 1 << 20


@cython.final
cdef class Inspect(RowJob):
    cdef Span[double] norms, scales
    cdef Span[uint16_t] stamps
    cdef Span[bool] repeated

    cdef void work(self, int part, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef Py_ssize_t row, n_stamps = self.stamps.size // self.parts
        cdef Span[uint16_t] stamps = self.stamps.slice(part * n_stamps, n_stamps)
        cdef RowOrder order
        for row in range(start, stop):
            order = row_order(self.matrix, row)
            if order == OUT_OF_RANGE:
                self.norms[row] = -1
            elif order == UNORDERED and may_repeat_features(self.matrix, row, stamps):
                self.norms[row] = merged_squared_norm(
                    self.matrix, row, self.scales, &self.repeated[part])
            else:
                self.norms[row] = squared_norm(self.matrix, row, self.scales)


def squared_norms(Team team, matrix, feature_scales=None):
    """Return each row's squared norm, or -1 if it is malformed, and whether entries repeat."""
    cdef Inspect job = Inspect()
    n_rows, n_features = matrix.shape
    norms = np.empty(n_rows)
    stamps = np.zeros((team.size, min(1 << int(n_features).bit_length(), MOST_STAMPS)), np.uint16)
    repeated = np.zeros(team.size, np.bool_)
    job.matrix = csr_of(matrix)
    job.norms = float64s_of(norms)
    job.scales = float64s_of(feature_scales)
    job.stamps = memory_of(stamps, UNSIGNED, 2).view[uint16_t]()
    job.repeated = memory_of(repeated, UNSIGNED, 1).view[bool]()
    job.run_rows(team, team.size, 1)
    return norms, True in repeated


@cython.final
cdef class Score(RowJob):
    cdef Span[Real] weights, intercepts, scores
    cdef Span[int64_t] rows  # all, if null
    cdef bint is_checked, failed

    cdef Py_ssize_t item_at(self, double fraction) noexcept nogil:
        if self.rows.data == NULL:
            return RowJob.item_at(self, fraction)
        return Job.item_at(self, fraction)

    cdef void work(self, int part, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef Py_ssize_t item, row, column, width = self.intercepts.size
        cdef Py_ssize_t batch = BATCH_ROWS if self.rows.data == NULL else 1, next_check = start
        cdef Real* scores
        cdef int is_finite
        for item in range(start, stop):
            row = item if self.rows.data == NULL else self.rows[item]
            if not self.is_checked and item == next_check:
                next_check = min(item + batch, stop)
                if not rows_are_in_range(self.matrix, row, row + next_check - item):
                    self.failed = True
                    return
            scores = self.scores.slice(item * width, width).data
            score_row(self.matrix, row, self.weights, width, scores)
            is_finite = True
            for column in range(width):
                scores[column] += self.intercepts[column]
                is_finite &= isfinite(scores[column])
            if not is_finite:
                self.failed = True


def score(Team team, matrix, weights, intercepts, scores, bint is_checked, rows=None):
    """Set scores = matrix[rows] @ weights + intercepts; return whether every row gave a number.

    The columns need no padding, but they fill at least one block.
    """
    cdef Score job = Score()
    job.matrix, job.is_checked = csr_of(matrix), is_checked
    job.weights = reals_of(weights)
    job.intercepts = reals_of(intercepts)
    job.scores = reals_of(scores)
    job.rows = int64s_of(rows)
    if rows is not None and len(rows) and not 0 <= rows.min() <= rows.max() < job.matrix.n_rows:
        raise IndexError(f"the rows to score are not all among the {job.matrix.n_rows}")
    cdef double work = work_of(job.matrix) * (1 + job.intercepts.size // LANE_COUNT)
    job.run(team, team.size, len(scores), work * len(scores) / max(job.matrix.n_rows, 1))
    return not job.failed


@cython.final
cdef class FeatureSquares(RowJob):
    cdef Span[double] costs
    cdef Span[Lanes] sums

    cdef void work(self, int part, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef Py_ssize_t row
        cdef Lanes cost
        for row in range(start, stop):
            cost = self.costs[row]
            add_squared_row(self.matrix, row, self.sums, 1, &cost)


def feature_squares(Team team, matrix, costs):
    """Return each feature's sum of cost * value^2, for a checked matrix."""
    cdef FeatureSquares job = FeatureSquares()
    sums = aligned_empty((matrix.shape[1], LANE_COUNT), dtype)
    sums.fill(0)
    job.matrix, job.costs = csr_of(matrix), float64s_of(costs)
    job.sums = lanes_of(sums)
    job.run_rows(team, 1, 1)
    return sums[:, 0]
