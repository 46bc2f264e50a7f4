# Finds the weights that an L1 penalty leaves in play.

ctypedef pair[double, int64_t] Candidate  # minus the size of its dual weight, and its feature


cdef double keep_strongest(vector[Candidate]& candidates, Py_ssize_t count) noexcept nogil:
    """Return the size of the strongest that is dropped."""
    nth_element(candidates.begin(), candidates.begin() + count, candidates.end())
    cdef double size = -candidates[count].first
    candidates.erase(candidates.begin() + count, candidates.end())
    return size


def choose_features(Team team, weights, dual_weights, least, quotas, bint with_intercept):
    """List, by column and rising, the features whose weight is not zero and at most `quotas`
    others: those whose dual weights are largest, and above their `least`.

    Returns where each column's start, and the features. The intercept counts as the last.
    """
    cdef Shape shape = shape_of(weights)
    cdef Span[Real] of_weights = reals_of(weights, shape), of_duals = reals_of(dual_weights, shape)
    cdef Span[int64_t] most = int64s_of(quotas)
    cdef Py_ssize_t n_features = len(weights) - 1, width = weights.shape[1], n_columns = most.size
    cdef Py_ssize_t first, feature, k, at, stride = 1 + SLICE_WORK // width
    cdef vector[vector[int64_t]] chosen = vector[vector[int64_t]](n_columns)
    cdef vector[vector[Candidate]] candidates = vector[vector[Candidate]](n_columns)
    rising = least.copy()
    cdef Span[double] bars = float64s_of(rising)
    cdef double size
    for first in range(0, n_features, stride):
        with nogil:
            for feature in range(first, min(first + stride, n_features)):
                for k in range(n_columns):
                    size = fabs(of_duals[feature * width + k])
                    if of_weights[feature * width + k] != 0:
                        chosen[k].push_back(feature)
                    elif not size <= bars[k]:
                        candidates[k].push_back(
                            Candidate(-size if isfinite(size) else -INFINITY, feature))
                        if <Py_ssize_t>candidates[k].size() > 2 * most[k]:
                            bars[k] = keep_strongest(candidates[k], most[k])
        heed_interruption(team)
    starts = np.zeros(n_columns + 1, np.int64)
    cdef Span[int64_t] ends = int64s_of(starts[1:])
    with nogil:
        for k in range(n_columns):
            if <Py_ssize_t>candidates[k].size() > most[k]:
                keep_strongest(candidates[k], most[k])
            for at in range(<Py_ssize_t>candidates[k].size()):
                chosen[k].push_back(candidates[k][at].second)
            sort(chosen[k].begin(), chosen[k].end())
            if with_intercept:
                chosen[k].push_back(n_features)
            ends[k] = chosen[k].size() + (ends[k - 1] if k else 0)
    features = np.empty(ends[n_columns - 1], np.int64)
    cdef Span[int64_t] listed = int64s_of(features)
    for k in range(n_columns):
        for at in range(<Py_ssize_t>chosen[k].size()):
            listed[ends[k] - chosen[k].size() + at] = chosen[k][at]
    return starts, features
