# Predictions for one row, where the steps around the other kernels would take longer than they do.

cdef object empty = np.empty


@cython.final
cdef class RowScorer:
    """Each method gives None if a score is not a number. All but `scores` need the curves."""

    cdef Score job
    cdef Curves curves
    cdef object arrays

    def __init__(self, weights, intercepts, Py_ssize_t n_features, Curves curves):
        self.job, self.curves, self.arrays = Score(), curves, (weights, intercepts)
        self.job.matrix.n_rows, self.job.matrix.n_features = 1, n_features
        self.job.bind(weights, intercepts)
        self.job.matrix.row_stride = self.job.matrix.feature_stride = 1
        if curves is not None and curves.means.size != self.job.weights.width:
            raise ValueError("the calibration does not match the weights")

    def scores(self, values, features):
        """Return the shape (1, columns)."""
        cdef Shape shape = Shape(1, self.job.weights.width)
        scores = empty((1, shape.width), dtype)
        return scores if self.score(values, features, reals_of(scores, shape)) else None

    def probabilities(self, values, features):
        """Return those of classes, of which a row has one."""
        cdef Py_ssize_t width = self.job.weights.width
        probabilities = empty(max(width, 2), dtype)
        cdef Span[Real] target = reals_of(probabilities, Shape(1, max(width, 2)))
        if not self.score(values, features, target.slice(0, width)):
            return None
        self.curves.apply(target.slice(0, width))
        if width == 1:
            apply_sigmoids(target.slice(0, 1), target)
        else:
            apply_softmax(target)
        return probabilities

    def best(self, values, features):
        """Find the class with the largest logit plus log class weight."""
        cdef vector[Real] memory = vector[Real](self.job.weights.width)
        cdef Span[Real] row
        cdef Py_ssize_t at, best = 0
        row.data, row.size = memory.data(), memory.size()
        if not self.score(values, features, row):
            return None
        self.curves.apply(row)
        for at in range(row.size):
            row[at] += self.curves.log_class_weights[at]
            best = at if row[at] > row[best] else best
        return best if row.size > 1 else int(row[0] > 0)

    cdef bint score(self, values, features, Span[Real] scores) except -1:
        cdef Score job = Score.__new__(Score)
        cdef int64_t[2] starts = [0, min(len(values), len(features))]
        job.weights, job.pruned, job.matrix = self.job.weights, self.job.pruned, self.job.matrix
        job.matrix.offsets.data, job.matrix.offsets.size = starts, sizeof(starts)
        job.matrix.offsets.item_size = sizeof(int64_t)
        job.matrix.indices = memory_of(features, SIGNED, FOUR_OR_EIGHT)
        job.matrix.values = memory_of(values, FLOATS, FOUR_OR_EIGHT)
        job.scores = scores
        job.work(0, 0, 1)
        return not job.failed
