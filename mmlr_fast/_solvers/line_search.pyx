"""A line search on cached scores: each trial costs one look at the rows' scores, none at X."""
from libc.math cimport INFINITY, fabs, fmax, fmin
from libcpp.vector cimport vector

import numpy as np

cdef int MOST_TRIALS = 40
cdef double VALUE_ROUNDING = 1e-13


cdef struct End:  # of a bracket
    double step, value, slope


cpdef bint has_fallen(double value, double slope, double start_value) noexcept:
    """Tell whether a convex function is no higher than at the start, but for rounding."""
    return slope <= 0 or value - start_value <= VALUE_ROUNDING * fabs(start_value)


cdef double step_between(End low, End high, int trial) noexcept:
    cdef double width = high.step - low.step, bend = high.slope - low.slope
    if width == INFINITY:
        return 3 * low.step
    if trial % 2 == 0:  # exact for a parabola
        return low.step + width * fmin(fmax(-low.slope / bend, 0.02), 0.98)
    # Where the tangents meet: exact for a corner.
    cdef double meeting = (high.slope - (high.value - low.value) / width) / bend
    return low.step + width * fmin(fmax(meeting, 1e-4), 0.9)


def search_line(evaluate, const double[:] start_values, const double[:] start_slopes,
                double flatness):
    """Find, for each problem, a step that lowers a convex function and flattens its slope.

    Parameters
    ----------
    evaluate : callable
        Gives the values and the slopes at these steps.
    flatness : float
        The part of its first slope that may remain.
    """
    cdef Py_ssize_t at, n_problems = start_slopes.shape[0]
    found = np.zeros(n_problems)
    cdef double[::1] steps = found
    cdef const double[:] values, slopes
    cdef vector[End] lows, highs
    cdef vector[Py_ssize_t] unsettled, still_unsettled
    for at in range(n_problems):
        lows.push_back(End(0, start_values[at], start_slopes[at]))
        highs.push_back(End(INFINITY, INFINITY, INFINITY))
        if start_slopes[at] < 0:
            steps[at] = 1
            unsettled.push_back(at)
    for trial in range(MOST_TRIALS):
        if unsettled.empty():
            break
        values, slopes = evaluate(found)
        for at in unsettled:
            if (fabs(slopes[at]) <= -flatness * start_slopes[at]
                    and has_fallen(values[at], slopes[at], start_values[at])):
                continue
            if slopes[at] < 0:
                lows[at] = End(steps[at], values[at], slopes[at])
            else:
                highs[at] = End(steps[at], values[at], slopes[at])
            steps[at] = step_between(lows[at], highs[at], trial)
            still_unsettled.push_back(at)
        unsettled.swap(still_unsettled)
        still_unsettled.clear()
    for at in unsettled:
        steps[at] = lows[at].step
    return found
