# Losses in which each column is a two-class problem of its own, with one dual p a row.


cdef inline Lanes least_distance(Tile* tile) noexcept nogil:
    cdef Lanes distance = ENORMOUS
    cdef int k
    for k in range(tile.n_columns):
        distance = lesser(distance, magnitude(tile.violations[k]))
    return distance


cdef class UnitIntervalLoss(Loss):
    cdef void make_feasible(self, Tile* tile) noexcept nogil:
        cdef int k
        for k in range(tile.n_columns):
            tile.duals[k] = lesser(greater(tile.duals[k], 0), 1)


@cython.final
cdef class Hinge(UnitIntervalLoss):
    """max(0, u): p in [0, 1], with a conjugate of zero."""

    cdef void step(self, Tile* tile) noexcept nogil:
        cdef int k
        cdef Lanes p, u
        for k in range(tile.n_columns):
            p, u = tile.duals[k], tile.violations[k]
            tile.fresh[k] = lesser(greater(p + u / tile.stiffness[k], 0), 1)
            tile.terms[k] = greater(u, 0) - p * u

    cdef Lanes slack(self, Tile* tile, Lanes negligible_gaps) noexcept nogil:
        return least_distance(tile)

    cdef void evaluate(self, Tile* tile) noexcept nogil:
        cdef int k
        for k in range(tile.n_columns):
            tile.terms[k] = greater(tile.violations[k], 0)

    cdef void respond(self, Tile* tile) noexcept nogil:
        respond_smoothed(self, tile)

    cdef void curve(self, Tile* tile, Lanes* change) noexcept nogil:
        cdef int k
        cdef Lanes p
        for k in range(tile.n_columns):
            p = tile.duals[k]
            change[k] = if_less(0, p * (1 - p), change[k] * (self.gamma / 4), 0)


@cython.final
cdef class SquaredHinge(Loss):
    """max(0, u)^2: p >= 0, with the conjugate p^2 / 4."""

    cdef void step(self, Tile* tile) noexcept nogil:
        cdef int k
        cdef Lanes p, u, shortfall
        for k in range(tile.n_columns):
            p, u = tile.duals[k], tile.violations[k]
            tile.fresh[k] = greater(p + (u - 0.5 * p) / (tile.stiffness[k] + 0.5), 0)
            shortfall = greater(u, 0) - 0.5 * p
            tile.terms[k] = shortfall * shortfall - p * lesser(u, 0)

    cdef Lanes slack(self, Tile* tile, Lanes negligible_gaps) noexcept nogil:
        cdef Lanes worst = -ENORMOUS
        cdef int k
        for k in range(tile.n_columns):
            worst = greater(worst, tile.violations[k])
        return -worst

    cdef void evaluate(self, Tile* tile) noexcept nogil:
        cdef int k
        for k in range(tile.n_columns):
            tile.terms[k] = greater(tile.violations[k], 0) * tile.violations[k]

    cdef void subtract_conjugate(self, Tile* tile, Lanes* by_problem) noexcept nogil:
        cdef int k
        for k in range(tile.n_columns):
            by_problem[k] += -0.25 * tile.duals[k] * tile.duals[k]

    cdef void make_feasible(self, Tile* tile) noexcept nogil:
        cdef int k
        for k in range(tile.n_columns):
            tile.duals[k] = greater(tile.duals[k], 0)

    cdef void respond(self, Tile* tile) noexcept nogil:
        cdef int k
        self.evaluate(tile)
        for k in range(tile.n_columns):
            tile.fresh[k] = 2 * greater(tile.violations[k], 0)

    cdef void curve(self, Tile* tile, Lanes* change) noexcept nogil:
        cdef int k
        for k in range(tile.n_columns):
            change[k] = if_less(0, tile.duals[k], 2 * change[k], 0)

    cdef void blur(self, Tile* tile, Span[double] radii, Lanes* weights) noexcept nogil:
        cdef int k
        for k in range(tile.n_columns):
            weights[k] = lesser(
                greater(1 + tile.violations[k] * (0.5 / radii[column_of(tile, k)]), 0), 2)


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

    cdef void step(self, Tile* tile) noexcept nogil:
        cdef int k
        cdef Lanes old, stiffness, target, middle, start, start_t, t, p
        cdef Lanes gamma = self.gamma, half_over_gamma = 0.5 / self.gamma
        for k in range(tile.n_columns):
            stiffness = gamma * tile.stiffness[k]
            old = tile.duals[k]
            target = gamma * tile.violations[k] + stiffness * old
            # Where the root has p > 1/2, solve for 1 - p instead.
            middle = 0.5 * stiffness
            start = lesser(greater(if_less(middle, target, 1 - old, old), NEGLIGIBLE), 0.5)
            t = start_t = logarithm(start / (1 - start))
            p = solve_lower_half(if_less(middle, target, stiffness - target, target),
                                 stiffness, &t, start)
            p = if_less(middle, target, 1 - p, p)
            tile.fresh[k] = p
            t = if_less(middle, target, start_t - t, t - start_t)
            tile.terms[k] = estimated_gap(p - old, t, p, stiffness) * half_over_gamma

    cdef Lanes slack(self, Tile* tile, Lanes negligible_gaps) noexcept nogil:
        return least_distance(tile) - softness(self.gamma, negligible_gaps)

    cdef void evaluate(self, Tile* tile) noexcept nogil:
        self.respond(tile)

    cdef void subtract_conjugate(self, Tile* tile, Lanes* by_problem) noexcept nogil:
        cdef int k
        cdef Lanes p
        for k in range(tile.n_columns):
            p = lesser(tile.duals[k], 1 - tile.duals[k])
            by_problem[k] += (p * logarithm(greater(p, NEGLIGIBLE))
                              + (1 - p) * logarithm_1p(-p)) * (-1 / self.gamma)

    cdef void respond(self, Tile* tile) noexcept nogil:
        cdef int k
        cdef Lanes u, tail
        for k in range(tile.n_columns):
            u = tile.violations[k]
            tail = exponential(-self.gamma * magnitude(u))
            tile.fresh[k] = if_less(u, 0, tail, 1) / (1 + tail)
            tile.terms[k] = greater(u, 0) + logarithm_1p(tail) * (1 / self.gamma)

    cdef void curve(self, Tile* tile, Lanes* change) noexcept nogil:
        cdef int k
        for k in range(tile.n_columns):
            change[k] = self.gamma * tile.duals[k] * (1 - tile.duals[k]) * change[k]

    cdef void blur(self, Tile* tile, Span[double] radii, Lanes* weights) noexcept nogil:
        cdef int k
        cdef double gamma, radius
        cdef Lanes tail
        for k in range(tile.n_columns):
            radius = radii[column_of(tile, k)]
            gamma = blurred_gamma(self.gamma, radius)
            tail = exponential(-gamma * magnitude(tile.violations[k]))
            weights[k] = greater(gamma * tail / ((1 + tail) * (1 + tail)),
                                 blurred_slope(gamma, radius, tile.violations[k]))
