# From scores to logits and probabilities, a row at a time.

cdef double WIDEST_SINH = ENORMOUS ** 0.5  # whose square is finite


cdef inline Lanes inverse_sinh(Lanes x) noexcept nogil:
    cdef Lanes size = lesser(magnitude(x), WIDEST_SINH)
    cdef Lanes height = logarithm_1p(size + size * size / (1 + square_root(1 + size * size)))
    return if_less(x, 0, -height, height)


cdef inline Lanes sigmoid(Lanes x) noexcept nogil:
    cdef Lanes tail = exponential(-magnitude(x))
    return if_less(x, 0, tail, 1) / (1 + tail)


cdef inline double largest_in(Span[Real] row) noexcept nogil:
    cdef Real best = row[0]
    cdef Py_ssize_t at
    for at in range(1, row.size):
        best = max(best, row[at])
    return best


@cython.final
cdef class Curves:
    """The arrays of a `Calibration`, which describes them."""

    cdef Span[Real] means, knees, slopes, offsets, log_class_weights, weak_scores
    cdef double least_trust
    cdef object arrays

    def __init__(self, calibration, double least_trust):
        cdef Shape by_class = Shape(1, len(calibration.means))
        self.arrays, self.least_trust = calibration, least_trust
        self.means = reals_of(calibration.means, by_class)
        self.knees = reals_of(calibration.knees, by_class)
        self.slopes = reals_of(calibration.slopes, by_class)
        self.offsets = reals_of(calibration.offsets, by_class)
        self.log_class_weights = reals_of(calibration.log_class_weights, by_class)
        self.weak_scores = reals_of(calibration.weak_scores, Shape(1, 2))

    def logits(self, scores):
        cdef Py_ssize_t first, width = self.means.size
        logits = np.array(scores, dtype, order="C")
        cdef Span[Real] values = reals_of(logits, Shape(len(logits), width))
        with nogil:
            for first from 0 <= first < values.size by width:
                self.apply(values.slice(first, width))
        return logits

    cdef void apply(self, Span[Real] row) noexcept nogil:
        cdef Py_ssize_t at, step = LANE_COUNT
        cdef Span[Real] weak = self.weak_scores
        cdef double trust = 1
        cdef Lanes height
        if weak.data != NULL:
            trust = min(max((largest_in(row) - weak[0]) / (weak[1] - weak[0]), self.least_trust), 1)
        for at from 0 <= at < row.size by step:
            height = lanes_at(row, at) - lanes_at(self.means, at)
            height = inverse_sinh(height / lanes_at(self.knees, at)) * lanes_at(self.slopes, at)
            set_lanes_at(row, at, trust * (height + lanes_at(self.offsets, at)))


cdef void apply_softmax(Span[Real] row) noexcept nogil:
    cdef Py_ssize_t at, step = LANE_COUNT
    cdef double best = largest_in(row), total
    cdef Lanes totals = 0
    for at from 0 <= at < row.size by step:
        set_lanes_at(row, at, exponential(lesser(lanes_at(row, at) - best, 0)))
        totals += lanes_at(row, at)  # which is zero past the end
    total = lane_sum(totals)
    for at from 0 <= at < row.size by step:
        set_lanes_at(row, at, lanes_at(row, at) / total)


cdef void apply_sigmoids(Span[Real] logits, Span[Real] target) noexcept nogil:
    """A target of twice the size is for pairs of classes, and may start where the logits do."""
    cdef Py_ssize_t at, step = LANE_COUNT
    if target.size > logits.size:
        for at in reversed(range(logits.size)):
            target[2 * at + 1] = logits[at]
            target[2 * at] = -target[2 * at + 1]
        logits = target
    for at from 0 <= at < logits.size by step:
        set_lanes_at(target, at, sigmoid(lanes_at(logits, at)))


def softmax_in_place(logits):
    cdef Shape shape = shape_of(logits)
    cdef Span[Real] values = reals_of(logits, shape)
    cdef Py_ssize_t first
    with nogil:
        for first from 0 <= first < values.size by shape.width:
            apply_softmax(values.slice(first, shape.width))
    return logits


def sigmoids(logits, bint is_pair):
    """Give each logit's probability, and for a pair of classes its opposite's before it."""
    cdef Shape shape = shape_of(logits), wider = Shape(shape.n_rows, shape.width << is_pair)
    probabilities = np.empty((wider.n_rows, wider.width), dtype)
    cdef Span[Real] source = reals_of(logits, shape), target = reals_of(probabilities, wider)
    with nogil:
        apply_sigmoids(source, target)
    return probabilities
