# Arithmetic on whole weight arrays. BLAS is avoided: its threads would spin against ours, and
# the order of its sums can change from run to run.

cdef enum:
    BYTES_PER_THREAD = 1 << 17  # below this, another thread costs more than it saves
    CACHED_REALS = 2048


cdef class WeightJob(Job):
    """A job over arrays of weights, whose items are runs of `period` numbers."""

    cdef Py_ssize_t period

    cdef int run_over(self, Team team, Py_ssize_t size, Py_ssize_t period) except -1:
        cdef int parts = min(team.size, 1 + size * <Py_ssize_t>sizeof(Real) // BYTES_PER_THREAD)
        self.period = period
        return self.run(team, parts, (size + period - 1) // period, size / <double>LANE_COUNT)


@cython.final
cdef class Clear(WeightJob):
    cdef Span[Real] target

    cdef void work(self, int part, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        memset(self.target.slice(start, stop - start).data, 0, (stop - start) * sizeof(Real))


def clear(Team team, array):
    """Fill an array with zeros."""
    cdef Clear job = Clear()
    job.target = reals_of(array, shape_of(array))
    job.run_over(team, job.target.size, 1)


@cython.final
cdef class Merge(WeightJob):
    """Replace the first arrays of a stack by a multiple of the sum of the first few."""

    cdef Span[Real] stack
    cdef Py_ssize_t stride
    cdef int n_read, n_written
    cdef double factor

    cdef void work(self, int part, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef Span[Real] stack = self.stack
        cdef Py_ssize_t at, stride = self.stride, size = stop - start
        cdef int array, n_read = self.n_read, n_written = self.n_written
        cdef int first_written = n_read == 1  # a lone array stays as it is
        cdef Lanes total, factor = self.factor
        for at from 0 <= at < size by LANE_COUNT:
            total = 0
            for array in range(n_read):
                total += lanes_at(stack.slice(array * stride + start, size), at)
            for array in range(first_written, n_written):
                set_lanes_at(stack.slice(array * stride + start, size), at, total * factor)


cdef int merge(Team team, stack, int n_read, int n_written, double factor) except -1:
    cdef Merge job = Merge()
    job.stack = reals_of(stack, shape_of(stack))
    job.stride = job.stack.size // len(stack)
    job.n_read, job.n_written, job.factor = n_read, n_written, factor
    return job.run_over(team, job.stride, 1) if max(n_read, n_written) > 1 else 0


@cython.final
cdef class Export(WeightJob):
    cdef Span[Real] source
    cdef Span[double] target
    cdef Py_ssize_t n_columns

    cdef void work(self, int part, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef Span[Real] source = self.source
        cdef Span[double] target = self.target
        cdef Py_ssize_t at, feature, column, width = self.period, n_columns = self.n_columns
        if n_columns == width:
            for at in range(start * width, stop * width):
                target[at] = source[at]
            return
        for feature in range(start, stop):
            for column in range(n_columns):
                target[feature * n_columns + column] = source[feature * width + column]


def export(Team team, weights, target):
    """Copy the first columns of the weights into a float64 array."""
    cdef Export job = Export()
    job.source, job.n_columns = reals_of(weights, shape_of(weights)), target.shape[1]
    cdef Shape shape = Shape(len(weights), min(job.n_columns, weights.shape[1]))
    job.target = table_of(target, shape, sizeof(double)).view[double]()
    job.run_over(team, len(target) * weights.shape[1], weights.shape[1])


# Where weights are narrower than a register, it holds several features, and its columns repeat.

cdef inline Lanes lanes_in(Bytes array, Py_ssize_t at) noexcept nogil:
    if holds_reals(array):
        return lanes_at(array.view[Real](), at)
    return lanes_at(array.view[float](), at)


@cython.final
cdef class Inner(WeightJob):
    cdef Bytes left, right
    cdef ByPart sums
    cdef bint of_difference

    cdef inline Lanes term(self, Py_ssize_t at) noexcept nogil:
        cdef Lanes left = lanes_in(self.left, at), right = lanes_in(self.right, at)
        return (left - right) * (left - right) if self.of_difference else left * right

    cdef void work(self, int part, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef Lanes* sums = <Lanes*>self.sums.of(part).data
        cdef Py_ssize_t at, end, packet, period = self.period
        cdef Lanes even, odd
        while start < stop:  # in pieces that stay in cache while each packet takes its turn
            end = min(start + 8 + CACHED_REALS // period, stop)
            for packet in range(period // LANE_COUNT):
                even = odd = 0
                at = start * period + packet * LANE_COUNT
                while at + period < end * period:
                    even += self.term(at)
                    odd += self.term(at + period)
                    at += 2 * period
                if at < end * period:
                    even += self.term(at)
                sums[packet] += even + odd
            start = end


cdef totals_by_column(ByPart sums, Py_ssize_t period, Py_ssize_t width):
    totals = np.zeros(width)
    cdef Span[double] total = float64s_of(totals)
    cdef Py_ssize_t part, at
    for part in range(sums.all.size // sums.stride):
        for at in range(period):
            total[at % width] += sums.of(part)[at]
    return totals


def column_inner(Team team, left, right, bint of_difference=False):
    """Return each column's inner product, or that of left - right with itself."""
    cdef Inner job = Inner()
    cdef Shape shape = shape_of(left)
    cdef Py_ssize_t width = shape.width, period = max(width, LANE_COUNT)
    job.left, job.right = reals_or_float32s_of(left, shape), reals_or_float32s_of(right, shape)
    job.of_difference, job.sums = of_difference, ByPart(team.size, period)
    job.run_over(team, left.size, period)
    return totals_by_column(job.sums, period, width)


@cython.final
cdef class AddScaled(WeightJob):
    cdef Span[Real] target, base, direction, factors

    cdef void work(self, int part, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef Span[Real] target = self.target, base = self.base, direction = self.direction
        cdef Py_ssize_t item, offset, at, period = self.period
        for item in range(start, stop):
            for offset from 0 <= offset < period by LANE_COUNT:
                at = item * period + offset
                set_lanes_at(target, at, lanes_at(base, at)
                             + lanes_at(self.factors, offset) * lanes_at(direction, at))


def add_scaled(Team team, target, base, factors, direction):
    """Set target = base + factors * direction, with one factor for each column."""
    cdef AddScaled job = AddScaled()
    cdef Span[double] by_column = float64s_of(factors)
    cdef Py_ssize_t at, period = max(by_column.size, LANE_COUNT)
    cdef ByPart repeated = ByPart(1, period)
    cdef Shape shape = Shape(len(target), by_column.size)
    job.target, job.base = reals_of(target, shape), reals_of(base, shape)
    job.direction, job.factors = reals_of(direction, shape), repeated.of(0)
    for at in range(period):
        job.factors[at] = by_column[at % by_column.size]
    job.run_over(team, job.target.size, period)


@cython.final
cdef class Recentre(WeightJob):
    cdef Span[Real] weights, centres
    cdef Span[double] scales
    cdef ByPart sums

    cdef void work(self, int part, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef Span[Real] weights = self.weights, centres = self.centres, sums = self.sums.of(part)
        cdef Py_ssize_t feature, column, at, width = self.period
        cdef Real scale, strength, distance
        for feature in range(start, stop):
            scale = self.scales[feature]
            strength = 1 / scale - 1
            for column in range(width):
                at = feature * width + column
                distance = weights[at] - centres[at]
                centres[at] = weights[at]
                weights[at] += (1 - scale) * distance
                sums[column] += strength * strength * distance * distance


def recentre(Team team, weights, centres, scales):
    """Move the centres to the weights = scales * duals' weights + (1 - scales) * centres.

    The weights follow. Returns each column's old squared distance from the duals' weights.
    """
    cdef Recentre job = Recentre()
    cdef Py_ssize_t width = weights.shape[1]
    cdef Shape shape = Shape(len(scales) + 1, width)
    job.weights, job.centres = reals_of(weights, shape), reals_of(centres, shape)
    job.scales, job.sums = float64s_of(scales), ByPart(team.size, width)
    job.run_over(team, len(scales) * width, width)
    return totals_by_column(job.sums, width, width)
