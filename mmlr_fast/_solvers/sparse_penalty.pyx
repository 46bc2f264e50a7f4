"""An L1 or elastic-net penalty on a working set, with its part of the duality gap.

Each weight w costs  r |w| + (1 − r) ½ w²,  where r is `l1_ratio`, times its problem's strength.
"""
cimport cython
from libc.math cimport INFINITY, copysign, fabs
from libc.stdint cimport int64_t

import numpy as np


@cython.final
cdef class SparsePenalty:
    """Arguments run over the coordinates of `chosen`, but for those by problem."""

    cdef double l1, l2
    cdef const int64_t[:] starts  # of the problems
    cdef const double[::1] scales, strengths

    def __init__(self, double l1_ratio, chosen, strengths):
        self.l1, self.l2 = l1_ratio, 1 - l1_ratio
        self.starts = chosen.starts[::chosen.layout.n_columns // chosen.layout.n_problems]
        self.scales, self.strengths = chosen.scales, strengths

    cdef inline double value(self, double weight) noexcept nogil:
        return self.l1 * fabs(weight) + 0.5 * self.l2 * weight * weight

    cdef inline double slope(self, double weight, double side) noexcept nogil:
        """At zero, give that on the side with this sign."""
        return copysign(self.l1, weight if weight != 0 else side) + self.l2 * weight

    cdef inline double gap(self, double weight, double dual) noexcept nogil:
        cdef double excess = fabs(dual) - self.l1, gap = self.value(weight) - weight * dual
        if excess > 0:  # the conjugate
            gap += 0.5 * excess * excess / self.l2 if self.l2 else INFINITY
        return 0 if gap < 0 else gap

    def terms(self, const double[::1] weights, const double[::1] dual_weights,
              const double[:] loss, const unsigned char[:] must_scale=None):
        """Give, by problem, the penalty, its part of the gap, and the part of the duals for that.

        Scaled by t, the dual weights are within reach of a pure L1 penalty. The rows' gap is convex
        in the duals and equals their `loss` at zero, so that adds at most (1 - t) times it.
        """
        cdef Py_ssize_t problem, at
        cdef double strength, weight, dual, largest, kept, value, gap, scaled_gap
        found = np.empty((3, self.strengths.shape[0]))
        cdef double[:, ::1] terms = found
        with nogil:
            for problem in range(self.strengths.shape[0]):
                strength, largest = self.strengths[problem], self.l1
                for at in range(self.starts[problem], self.starts[problem + 1]):
                    if self.scales[at]:
                        largest = max(largest, fabs(dual_weights[at]) / strength / self.scales[at])
                kept, value, scaled_gap = self.l1 / largest, 0, 0
                gap = INFINITY if must_scale is not None and must_scale[problem] else 0
                for at in range(self.starts[problem], self.starts[problem + 1]):
                    if self.scales[at]:
                        weight = weights[at] * self.scales[at]
                        dual = dual_weights[at] / strength / self.scales[at]
                        value += self.value(weight)
                        gap += self.gap(weight, dual)
                        dual *= kept
                        scaled_gap += self.gap(
                            weight, copysign(self.l1, dual) if fabs(dual) > self.l1 else dual)
                gap, scaled_gap = strength * gap, strength * scaled_gap + (1 - kept) * loss[problem]
                terms[0, problem] = strength * value
                terms[1, problem] = gap if gap <= scaled_gap else scaled_gap
                terms[2, problem] = 1 if gap <= scaled_gap else kept
        return found

    def violations(self, const double[::1] weights, const double[::1] dual_weights):
        """Give how far each dual weight is from any slope that the penalty has at its weight."""
        cdef Py_ssize_t problem, at
        cdef double factor, weight
        found = np.empty(weights.shape[0])
        cdef double[::1] violations = found
        with nogil:
            for problem in range(self.strengths.shape[0]):
                for at in range(self.starts[problem], self.starts[problem + 1]):
                    factor = self.strengths[problem] * self.scales[at]
                    weight = self.scales[at] * weights[at]
                    violations[at] = max(factor * self.slope(weight, -1) - dual_weights[at],
                                         dual_weights[at] - factor * self.slope(weight, 1), 0.0)
        return found

    def along(self, const double[::1] weights, const double[::1] direction, double side,
              const double[::1] dual_weights=None):
        """Give, by problem, the penalty and its slope along the direction, less the dual weights'.

        At a corner the slope is the one ahead if `side` is 1, and the one behind if it is -1.
        """
        cdef Py_ssize_t problem, at
        cdef double weight, value, slope, pull
        found = np.empty((2, self.strengths.shape[0]))
        cdef double[:, ::1] totals = found
        with nogil:
            for problem in range(self.strengths.shape[0]):
                value = slope = 0
                for at in range(self.starts[problem], self.starts[problem + 1]):
                    weight = self.scales[at] * weights[at]
                    value += self.value(weight)
                    pull = 0 if dual_weights is None else dual_weights[at]
                    slope += direction[at] * (self.strengths[problem] * self.scales[at]
                                              * self.slope(weight, side * direction[at]) - pull)
                totals[0, problem], totals[1, problem] = self.strengths[problem] * value, slope
        return found
