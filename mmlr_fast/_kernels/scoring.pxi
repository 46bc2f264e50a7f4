# Jobs that need the matrix alone. Inspect and Score guard every row, so they take unchecked input.

cdef enum:
    MOST_STAMPS = 1 << 20
    STRIDED_BATCH_ROWS = 1024  # in Fortran order a batch is read as a run for each feature


@cython.final
cdef class Inspect(RowJob):
    cdef Span[double] norms, scales
    cdef Span[uint16_t] stamps
    cdef Span[bool] repeated

    cdef void work(self, int part, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef Py_ssize_t first, end
        cdef bint is_plain = self.scales.data == NULL and has_short_rows(self.matrix)
        for first from start <= first < stop by PASS_ROWS:
            end = min(first + PASS_ROWS, stop)
            if not (is_plain and inspect_short_rows(self.matrix, first, end, self.norms)):
                self.inspect_each(part, first, end)

    cdef void inspect_each(self, int part, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef Py_ssize_t row
        cdef Span[uint16_t] stamps = part_of(self.stamps, part, self.parts)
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
    job.matrix = adjacent_rows_of(matrix)
    job.norms = float64s_of(norms)
    job.scales = float64s_of(feature_scales)
    job.stamps = memory_of(stamps, UNSIGNED, 2).view[uint16_t]()
    job.repeated = memory_of(repeated, UNSIGNED, 1).view[bool]()
    job.run_rows(team, team.size, 1)
    return norms, True in repeated


@cython.final
cdef class Score(RowJob):
    cdef Weights[Real] weights
    cdef PrunedWeights pruned  # in their place, if it has starts
    cdef Span[Real] scores
    cdef Span[int64_t] rows  # all, if null
    cdef bint is_checked, failed

    cdef bind(self, weights, intercepts):
        cdef PrunedWeights* pruned = &self.pruned
        cdef Py_ssize_t width = len(intercepts)
        cdef Span[Real] by_column = reals_of(intercepts, Shape(1, width))
        if isinstance(weights, tuple):
            listed, starts, columns, values, pruned.fewest_full, full_rows, full = weights
            pruned.listed, pruned.starts = int64s_of(listed), int64s_of(starts)
            pruned.columns = memory_of(columns, SIGNED, 4).view[int32_t]()
            pruned.values = memory_of(values, FLOATS, FOUR_OR_EIGHT)
            pruned.full_rows = memory_of(full_rows, SIGNED, 4).view[int32_t]()
            pruned.full = memory_of(full, FLOATS, pruned.values.item_size)
            pruned.full_width, pruned.intercepts = full.shape[1], by_column
        else:
            self.weights.features = reals_of(weights, Shape(self.matrix.n_features, width))
        self.weights.intercepts, self.weights.width = by_column.data, width

    cdef Py_ssize_t item_at(self, double fraction) noexcept nogil:
        if self.rows.data == NULL:
            return RowJob.item_at(self, fraction)
        return Job.item_at(self, fraction)

    cdef void work(self, int part, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef int64_t rows[STRIDED_BATCH_ROWS]
        cdef int most = BATCH_ROWS if self.matrix.feature_stride == 1 else STRIDED_BATCH_ROWS
        cdef Batch batch = Batch(&rows[0], 0, False)
        cdef Span[Real] scores
        cdef Py_ssize_t at, width = self.weights.width
        cdef int is_finite = True
        while start < stop:
            batch.count = min(most, stop - start)
            for at in range(batch.count):
                rows[at] = start + at if self.rows.data == NULL else self.rows[start + at]
            if not (self.is_checked or self.can_read(batch)):
                self.failed = True
                return
            scores = self.scores.slice(start * width, batch.count * width)
            if self.pruned.starts.data == NULL:
                score_rows(self.matrix, batch, self.weights, scores.data)
            else:
                score_pruned(self.matrix, batch, self.pruned, scores)
            for at in range(scores.size):
                is_finite &= isfinite(scores[at])
            start += batch.count
        if not is_finite:
            self.failed = True

    cdef inline bint can_read(self, Batch batch) noexcept nogil:
        cdef int at
        if self.rows.data == NULL:
            return rows_are_in_range(self.matrix, batch.rows[0], batch.rows[0] + batch.count)
        for at in range(batch.count):
            if not rows_are_in_range(self.matrix, batch.rows[at], batch.rows[at] + 1):
                return False
        return True


def score(Team team, matrix, weights, intercepts, scores, bint is_checked, rows=None):
    """Set scores = matrix[rows] @ weights + intercepts; return whether every row gave a number.

    The columns need no padding. Pruned weights are a tuple of the fields of `PrunedWeights`.
    """
    cdef Score job = Score()
    job.matrix, job.is_checked = matrix_of(matrix), is_checked
    job.bind(weights, intercepts)
    n_scored = job.matrix.n_rows if rows is None else len(rows)
    job.scores = reals_of(scores, Shape(n_scored, job.weights.width))
    job.rows = int64s_of(rows)
    if rows is not None and len(rows) and not 0 <= rows.min() <= rows.max() < job.matrix.n_rows:
        raise IndexError(f"the rows to score are not all among the {job.matrix.n_rows}")
    cdef double work = work_of(job.matrix) * packets_in(job.weights.width)
    job.run(team, team.size, len(scores), work * len(scores) / max(job.matrix.n_rows, 1))
    return not job.failed


@cython.final
cdef class FeatureSquares(RowJob):
    cdef Span[Real] costs, sums

    cdef void work(self, int part, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef Weights[Real] sums = weights_in(part_of(self.sums, part, self.parts), 1)
        cdef int64_t row
        for row in range(start, stop):
            add_squared_rows(self.matrix, Batch(&row, 1, False), &self.costs[row], sums)


def feature_squares(Team team, matrix, costs, int parts):
    """Return each feature's sum of cost * value^2, for a checked matrix."""
    cdef FeatureSquares job = FeatureSquares()
    sums = np.zeros((parts, matrix.shape[1] + 1), dtype)
    job.matrix, job.sums = adjacent_rows_of(matrix), reals_of(sums, shape_of(sums))
    job.costs = reals_of(costs, Shape(1, job.matrix.n_rows))
    job.run_rows(team, parts, 1)
    return np.add.reduce(sums[:, :-1])
