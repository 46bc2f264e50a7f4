# Losses in which each column is a two-class problem of its own, with one dual p a row.


cdef inline double least_distance(Row* row) noexcept nogil:
    cdef Lanes distance = ENORMOUS
    cdef int b
    for b in range(blocks_of(row)):
        distance = lesser(distance, magnitude(row.violations[b]))
    return -lane_max(-distance)


cdef class UnitIntervalLoss(Loss):
    cdef void make_feasible(self, Row* row) noexcept nogil:
        cdef int b
        for b in range(blocks_of(row)):
            row.duals[b] = lesser(greater(row.duals[b], 0), 1)


@cython.final
cdef class Hinge(UnitIntervalLoss):
    """max(0, u): p in [0, 1], with a conjugate of zero."""

    cdef void step(self, Row* row) noexcept nogil:
        cdef int b
        cdef Lanes p, u
        for b in range(blocks_of(row)):
            p, u = row.duals[b], row.violations[b]
            row.fresh[b] = lesser(greater(p + u / row.stiffness[b], 0), 1)
            row.terms[b] = greater(u, 0) - p * u

    cdef double slack(self, Row* row, double negligible_gap) noexcept nogil:
        return least_distance(row)

    cdef void evaluate(self, Row* row) noexcept nogil:
        cdef int b
        for b in range(blocks_of(row)):
            row.terms[b] = greater(row.violations[b], 0)

    cdef void respond(self, Row* row) noexcept nogil:
        respond_smoothed(self, row)

    cdef void curve(self, Row* row, Lanes* change) noexcept nogil:
        cdef int b
        cdef Lanes p
        for b in range(blocks_of(row)):
            p = row.duals[b]
            change[b] = if_less(0, p * (1 - p), change[b] * (self.gamma / 4), 0)


@cython.final
cdef class SquaredHinge(Loss):
    """max(0, u)^2: p >= 0, with the conjugate p^2 / 4."""

    cdef void step(self, Row* row) noexcept nogil:
        cdef int b
        cdef Lanes p, u, shortfall
        for b in range(blocks_of(row)):
            p, u = row.duals[b], row.violations[b]
            row.fresh[b] = greater(p + (u - 0.5 * p) / (row.stiffness[b] + 0.5), 0)
            shortfall = greater(u, 0) - 0.5 * p
            row.terms[b] = shortfall * shortfall - p * lesser(u, 0)

    cdef double slack(self, Row* row, double negligible_gap) noexcept nogil:
        cdef Lanes worst = -ENORMOUS
        cdef int b
        for b in range(blocks_of(row)):
            worst = greater(worst, row.violations[b])
        return -lane_max(worst)

    cdef void evaluate(self, Row* row) noexcept nogil:
        cdef int b
        for b in range(blocks_of(row)):
            row.terms[b] = greater(row.violations[b], 0) * row.violations[b]

    cdef void subtract_conjugate(self, Row* row, Lanes* total) noexcept nogil:
        cdef int b
        for b in range(blocks_of(row)):
            total[b] += -0.25 * row.duals[b] * row.duals[b]

    cdef void make_feasible(self, Row* row) noexcept nogil:
        cdef int b
        for b in range(blocks_of(row)):
            row.duals[b] = greater(row.duals[b], 0)

    cdef void respond(self, Row* row) noexcept nogil:
        cdef int b
        self.evaluate(row)
        for b in range(blocks_of(row)):
            row.fresh[b] = 2 * greater(row.violations[b], 0)

    cdef void curve(self, Row* row, Lanes* change) noexcept nogil:
        cdef int b
        for b in range(blocks_of(row)):
            change[b] = if_less(0, row.duals[b], 2 * change[b], 0)


cdef inline Lanes solve_lower_half(Lanes target, Lanes stiffness, Lanes* log_odds,
                                   Lanes p) noexcept nogil:
    """Solve t + stiffness * sigmoid(t) = target for a root t <= 0, from t = logit(p).

    The left side is convex there, so Newton's method converges once it is kept under a
    ceiling of the root. It stops when its error is a small part of the whole move.
    """
    cdef Lanes t = log_odds[0], start = p, slope, change, predicted, power
    cdef Lanes log_half = logarithm_from_above(0.5 * stiffness)
    cdef Lanes ceiling = lesser(0, logarithm_from_above(greater(target + log_half, 1))
                                - log_half + 0.06)
    cdef int _
    for _ in range(MOST_NEWTON_STEPS):
        slope = p * (1 - p)
        change = (target - t - stiffness * p) / (1 + stiffness * slope)
        predicted = p + slope * change
        if not any_less(1.0 / 16, magnitude(change)):  # near enough for a series
            t += change
            p = predicted + slope * (0.5 - p) * change * change
            break
        t = lesser(t + change, ceiling)
        power = exponential(t)
        p = power / (1 + power)
        if not any_less(0.1 * magnitude(p - start) + NEGLIGIBLE,
                        magnitude(p - predicted) * lesser(stiffness, 1)):
            break
    log_odds[0] = t
    return p


@cython.final
cdef class Softplus(UnitIntervalLoss):
    """log(1 + exp(gamma u)) / gamma: p in [0, 1], with the conjugate -entropy(p) / gamma."""

    cdef void step(self, Row* row) noexcept nogil:
        cdef int b
        cdef Lanes old, stiffness, target, middle, start, start_t, t, p
        for b in range(blocks_of(row)):
            stiffness = self.gamma * row.stiffness[b]
            old = row.duals[b]
            target = self.gamma * row.violations[b] + stiffness * old
            # Where the root has p > 1/2, solve for 1 - p instead.
            middle = 0.5 * stiffness
            start = lesser(greater(if_less(middle, target, 1 - old, old), NEGLIGIBLE), 0.5)
            t = start_t = logarithm(start / (1 - start))
            p = solve_lower_half(if_less(middle, target, stiffness - target, target),
                                 stiffness, &t, start)
            p = if_less(middle, target, 1 - p, p)
            row.fresh[b] = p
            row.terms[b] = estimated_gap(p - old, if_less(middle, target, start_t - t, t - start_t),
                                         p, stiffness, self.gamma)

    cdef double slack(self, Row* row, double negligible_gap) noexcept nogil:
        return least_distance(row) - softness(self.gamma, negligible_gap)

    cdef void evaluate(self, Row* row) noexcept nogil:
        self.respond(row)

    cdef void subtract_conjugate(self, Row* row, Lanes* total) noexcept nogil:
        cdef int b
        cdef Lanes p
        for b in range(blocks_of(row)):
            p = lesser(row.duals[b], 1 - row.duals[b])
            total[b] += (p * logarithm(greater(p, NEGLIGIBLE))
                         + (1 - p) * logarithm_1p(-p)) * (-1 / self.gamma)

    cdef void respond(self, Row* row) noexcept nogil:
        cdef int b
        cdef Lanes u, tail
        for b in range(blocks_of(row)):
            u = row.violations[b]
            tail = exponential(-self.gamma * magnitude(u))
            row.fresh[b] = if_less(u, 0, tail, 1) / (1 + tail)
            row.terms[b] = greater(u, 0) + logarithm_1p(tail) * (1 / self.gamma)

    cdef void curve(self, Row* row, Lanes* change) noexcept nogil:
        cdef int b
        for b in range(blocks_of(row)):
            change[b] = self.gamma * row.duals[b] * (1 - row.duals[b]) * change[b]
