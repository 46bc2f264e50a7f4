# Arithmetic on whole weight arrays. BLAS is avoided: its threads would spin against ours, and
# the order of its sums can change from run to run.

cdef enum:
    BYTES_PER_THREAD = 1 << 17  # below this, another thread costs more than it saves


cdef class WeightJob(Job):
    """A job over the features of weight arrays."""

    cdef int blocks

    cdef int run_features(self, Team team, Py_ssize_t n_features, Py_ssize_t width) except -1:
        self.blocks = (width + LANE_COUNT - 1) // LANE_COUNT
        cdef Py_ssize_t work = n_features * self.blocks
        cdef int parts = min(team.size, 1 + work * <Py_ssize_t>sizeof(Lanes) // BYTES_PER_THREAD)
        return self.run(team, parts, n_features, work)


@cython.final
cdef class Clear(WeightJob):
    cdef Span[Lanes] target

    cdef void work(self, int part, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        memset(<void*>self.target.slice(start, stop - start).data, 0,
               (stop - start) * sizeof(Lanes))


def clear(Team team, array):
    """Fill an array of whole blocks with zeros."""
    cdef Clear job = Clear()
    job.target = lanes_of(array)
    job.run_features(team, job.target.size, LANE_COUNT)


@cython.final
cdef class Merge(WeightJob):
    """Replace the first replicas by a multiple of the sum of them all."""

    cdef Span[Lanes] replicas
    cdef Span[int64_t] features  # all, if null
    cdef Py_ssize_t stride
    cdef int n_read, n_written
    cdef double factor

    cdef void work(self, int part, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef Py_ssize_t item
        if self.features.data == NULL:
            self.merge_blocks(start * self.blocks, stop * self.blocks)
            return
        for item in range(start, stop):
            self.prefetch_feature(self.features[min(item + 8, stop - 1)])
            self.merge_blocks(self.features[item] * self.blocks,
                              (self.features[item] + 1) * self.blocks)

    cdef inline void prefetch_feature(self, Py_ssize_t feature) noexcept nogil:
        cdef int replica
        for replica in range(self.n_read):
            prefetch_bytes(&self.replicas[replica * self.stride + feature * self.blocks],
                           self.blocks * sizeof(Lanes))

    cdef inline void merge_blocks(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef Span[Lanes] replicas = self.replicas
        cdef Py_ssize_t block, stride = self.stride
        cdef int replica
        cdef Lanes total, factor = self.factor
        if self.n_read == 2 and self.n_written == 2:  # spelled out, so that it vectorises
            for block in range(start, stop):
                total = (replicas[block] + replicas[stride + block]) * factor
                replicas[block] = total
                replicas[stride + block] = total
            return
        for block in range(start, stop):
            total = replicas[block]
            for replica in range(1, self.n_read):
                total += replicas[replica * stride + block]
            for replica in range(self.n_written):
                replicas[replica * stride + block] = total * factor


cdef int merge(Team team, replicas, int n_read, int n_written, double factor,
               features=None) except -1:
    cdef Merge job = Merge()
    _, n_features, width = replicas.shape
    job.replicas, job.stride = lanes_of(replicas), n_features * width // LANE_COUNT
    job.features = int64s_of(features)
    job.n_read, job.n_written, job.factor = n_read, n_written, factor
    return job.run_features(team, n_features if features is None else len(features), width)


def spread(Team team, replicas):
    """Copy the first replica over the others."""
    merge(team, replicas, 1, len(replicas), 1)


@cython.final
cdef class Export(WeightJob):
    cdef Span[Real] source
    cdef Span[double] target
    cdef Py_ssize_t n_columns

    cdef void work(self, int part, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef Py_ssize_t feature, column, width = self.blocks * LANE_COUNT
        for feature in range(start, stop):
            for column in range(self.n_columns):
                self.target[feature * self.n_columns + column] = (
                    self.source[feature * width + column])


def export(Team team, weights, target):
    """Copy the first rows and columns of the weights into a float64 array."""
    cdef Export job = Export()
    job.source, job.target = reals_of(weights), float64s_of(target)
    job.n_columns = target.shape[1]
    job.run_features(team, len(target), weights.shape[1])


@cython.final
cdef class Inner(WeightJob):
    cdef Bytes left, right
    cdef Span[Lanes] sums
    cdef bint of_difference

    cdef inline Lanes term(self, Py_ssize_t block) noexcept nogil:
        cdef Lanes left = block_at(self.left, block), right = block_at(self.right, block)
        return (left - right) * (left - right) if self.of_difference else left * right

    cdef void work(self, int part, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef int b, blocks = block_count(self.blocks)
        cdef Py_ssize_t first = start, at, end
        cdef Lanes even, odd
        while first < stop:  # in batches that stay in cache while each block takes its turn
            end = min(first + 128, stop) * blocks
            for b in range(blocks):
                even = odd = 0
                at = first * blocks + b
                while at + blocks < end:
                    even += self.term(at)
                    odd += self.term(at + blocks)
                    at += 2 * blocks
                if at < end:
                    even += self.term(at)
                self.sums[part * padded_blocks(blocks) + b] += even + odd
            first += 128


cdef inline Py_ssize_t padded_blocks(Py_ssize_t blocks) noexcept nogil:
    """Leave room after one thread's blocks, so that it shares no cache line with the next."""
    return blocks + 128 // sizeof(Lanes)


cdef sums_by_part(Team team, int width):
    sums = aligned_empty((team.size, padded_blocks(width // LANE_COUNT) * LANE_COUNT), dtype)
    sums.fill(0)
    return sums


def column_inner(Team team, left, right, bint of_difference=False):
    """Return each column's inner product, or that of left - right with itself."""
    cdef Inner job = Inner()
    job.of_difference = of_difference
    n_features, width = left.shape
    sums = sums_by_part(team, width)
    job.left, job.right, job.sums = blocks_in(left), blocks_in(right), lanes_of(sums)
    job.run_features(team, n_features, width)
    return np.add.reduce(sums[:, :width])


@cython.final
cdef class AddScaled(WeightJob):
    cdef Span[Lanes] target, base, direction
    cdef Span[Real] factors  # not aligned

    cdef void work(self, int part, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef int b, blocks = block_count(self.blocks)
        cdef Py_ssize_t feature, at
        cdef Lanes factor
        for feature in range(start, stop):
            for b in range(blocks):
                at = feature * blocks + b
                factor = load(self.factors.slice(b * LANE_COUNT, LANE_COUNT).data)
                self.target[at] = self.base[at] + factor * self.direction[at]


def add_scaled(Team team, target, base, factors, direction):
    """Set target = base + factors * direction, with one factor for each column."""
    cdef AddScaled job = AddScaled()
    job.target, job.base, job.direction = lanes_of(target), lanes_of(base), lanes_of(direction)
    job.factors = reals_of(factors)
    job.run_features(team, target.shape[0], target.shape[1])


@cython.final
cdef class Recentre(WeightJob):
    cdef Span[Lanes] weights, centres, sums
    cdef Span[double] scales

    cdef void work(self, int part, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef int b, blocks = block_count(self.blocks)
        cdef Py_ssize_t feature, at
        cdef double scale, strength
        cdef Lanes distance
        for feature in range(start, stop):
            scale = self.scales[feature]
            strength = 1 / scale - 1
            for b in range(blocks):
                at = feature * blocks + b
                distance = self.weights[at] - self.centres[at]
                self.centres[at] = self.weights[at]
                self.weights[at] += (1 - scale) * distance
                self.sums[part * padded_blocks(blocks) + b] += (
                    strength * strength * distance * distance)


def recentre(Team team, weights, centres, scales):
    """Move the centres to the weights = scales * duals' weights + (1 - scales) * centres.

    The weights follow. Returns each column's old squared distance from the duals' weights.
    """
    cdef Recentre job = Recentre()
    width = weights.shape[1]
    sums = sums_by_part(team, width)
    job.weights, job.centres, job.sums = lanes_of(weights), lanes_of(centres), lanes_of(sums)
    job.scales = float64s_of(scales)
    job.run_features(team, len(scales), width)
    return np.add.reduce(sums[:, :width])
