# Losses over all of a row's classes at once. The duals are a distribution p over the classes,
# stored less one in the row's own column: they sum to zero, and small ones keep their digits.


cdef inline Lanes sum_of(Tile* tile, Lanes* values) noexcept nogil:
    cdef Lanes total = 0
    cdef int k
    for k in range(tile.n_columns):
        total += values[k]
    return total


cdef inline Lanes largest_of(Tile* tile, Lanes* values) noexcept nogil:
    cdef Lanes top = -ENORMOUS
    cdef int k
    for k in range(tile.n_columns):
        top = greater(top, values[k])
    return top


cdef inline void set_own(Tile* tile, Lanes* duals, Lanes value) noexcept nogil:
    cdef int k
    for k in range(tile.n_columns):
        duals[k] = if_less(0, tile.own[k], value, duals[k])


cdef inline Lanes close_duals(Tile* tile, Lanes* duals) noexcept nogil:
    """Set the own column so that the duals sum to zero; return the other classes' mass."""
    cdef Lanes mass = 0
    cdef int k
    for k in range(tile.n_columns):
        mass += if_less(0, tile.own[k], 0, duals[k])
    set_own(tile, duals, -mass)
    return mass


cdef inline Lanes lead_of_top_class(Tile* tile) noexcept nogil:
    cdef Lanes top = -ENORMOUS, second = -ENORMOUS
    cdef int k
    for k in range(tile.n_columns):
        second = greater(second, lesser(top, tile.violations[k]))
        top = greater(top, tile.violations[k])
    return top - second


cdef class SimplexLoss(Loss):
    """Its second derivative is diag(w) - w w' / sum(w), for a weight w of each class."""

    def __cinit__(self):
        self.is_joint = True

    cdef void make_feasible(self, Tile* tile) noexcept nogil:
        cdef int k
        for k in range(tile.n_columns):
            tile.duals[k] = greater(tile.duals[k], 0)
        cdef Lanes mass = close_duals(tile, tile.duals)
        if any_less(1, mass):
            for k in range(tile.n_columns):
                tile.duals[k] = tile.duals[k] / greater(mass, 1)

    cdef void weigh_classes(self, Tile* tile, Lanes* weights) noexcept nogil:
        pass

    cdef void curve(self, Tile* tile, Lanes* change) noexcept nogil:
        cdef int k
        self.weigh_classes(tile, tile.spare)
        cdef Lanes mean = dot_in(tile, 0, tile.spare, change) / sum_of(tile, tile.spare)
        for k in range(tile.n_columns):
            change[k] = tile.spare[k] * (change[k] - mean)

    cdef void curvature(self, Tile* tile, Lanes* diagonal) noexcept nogil:
        self.weigh_classes(tile, diagonal)
        cdef Lanes total = sum_of(tile, diagonal)
        cdef int k
        for k in range(tile.n_columns):
            diagonal[k] = diagonal[k] * (total - diagonal[k]) / total


@cython.final
cdef class JointHinge(SimplexLoss):
    """Crammer-Singer, max u, with a conjugate of zero."""

    cdef void step(self, Tile* tile) noexcept nogil:
        # A projection on the simplex by Michelot's method. Any set of classes gives a lower bound
        # on the threshold, and those above a bound give a better one. The classes that had mass
        # before are nearly always the right set.
        cdef Lanes stiffness = tile.stiffness[0], worst = -ENORMOUS, top = -ENORMOUS
        cdef Lanes total = 0, count = 0, value = 0, level, threshold, better
        cdef Lanes* wishes = tile.spare
        cdef Lanes* own = tile.own
        cdef Lanes* duals = tile.duals
        cdef int k, n_columns = tile.n_columns
        for k in range(n_columns):
            wishes[k] = tile.violations[k] + stiffness * duals[k]
            top, worst = greater(top, wishes[k]), greater(worst, tile.violations[k])
            value += duals[k] * tile.violations[k]
        tile.terms[0] = worst - value
        for k in range(n_columns):
            wishes[k] = wishes[k] - top
            level = duals[k] + own[k]
            total += if_less(0, level, wishes[k], -stiffness * own[k])
            count += if_less(0, level, 1, 0)
        better = greater(total / count, -stiffness)
        threshold = -ENORMOUS
        while True:
            threshold = greater(lesser(better, 0), threshold)
            total = count = 0
            for k in range(n_columns):
                level = wishes[k] + stiffness * own[k]
                total += if_less(level, threshold, -stiffness * own[k], wishes[k])
                count += if_less(level, threshold, 0, 1)
            better = lesser(total / count, 0)
            if not any_less(threshold, better):
                break
        cdef Lanes give = 1 / stiffness
        for k in range(n_columns):
            tile.fresh[k] = greater(wishes[k] - threshold, 0) * give
        close_duals(tile, tile.fresh)

    cdef Lanes slack(self, Tile* tile, Lanes negligible_gaps) noexcept nogil:
        return lead_of_top_class(tile)

    cdef void evaluate(self, Tile* tile) noexcept nogil:
        tile.terms[0] = largest_of(tile, tile.violations)

    cdef void respond(self, Tile* tile) noexcept nogil:
        respond_smoothed(self, tile)

    cdef void weigh_classes(self, Tile* tile, Lanes* weights) noexcept nogil:
        cdef int k
        for k in range(tile.n_columns):  # the own column is a sum, so it is zero to rounding only
            weights[k] = if_less(
                1e-14 * tile.own[k], tile.duals[k] + tile.own[k], self.gamma / 4, 0)


@cython.final
cdef class JointSoftplus(SimplexLoss):
    """log(sum(exp(gamma u))) / gamma, with the conjugate -entropy(p) / gamma."""

    cdef void step(self, Tile* tile) noexcept nogil:
        # Solves t + stiffness (exp(t) - old p) = gamma u - threshold with sum(exp(t)) = 1, by
        # Newton's method on t and the threshold together.
        cdef Lanes gamma = self.gamma, stiffness = gamma * tile.stiffness[0]
        cdef Lanes log_stiffness = logarithm_from_above(stiffness)
        cdef Lanes old, residual, give, pushed, giving, change, predicted, ceiling
        cdef Lanes total, error, moved
        cdef Lanes* p = tile.fresh
        cdef Lanes* t = tile.spare
        cdef Lanes* start_t = tile.other_spare
        cdef Lanes threshold, forgiven = lesser(stiffness, 1), share = 1, shift = 0
        cdef int _, k, n_columns = tile.n_columns
        for k in range(n_columns):
            p[k] = greater(tile.duals[k] + tile.own[k], NEGLIGIBLE)
            t[k] = start_t[k] = logarithm(p[k])
        for _ in range(MOST_NEWTON_STEPS):
            pushed = giving = 0
            for k in range(n_columns):
                p[k], t[k] = p[k] * share, t[k] - shift
                old = tile.duals[k] + tile.own[k]
                residual = gamma * tile.violations[k] - t[k] - stiffness * (p[k] - old)
                give = if_less(NEGLIGIBLE, p[k], p[k] / (1 + stiffness * p[k]), 0)
                pushed += give * residual
                giving += give
            threshold = pushed / giving
            total = error = moved = 0
            for k in range(n_columns):
                old = tile.duals[k] + tile.own[k]
                residual = gamma * tile.violations[k] - t[k] - stiffness * (p[k] - old) - threshold
                change = residual / (1 + stiffness * p[k])
                predicted = if_less(NEGLIGIBLE, p[k], p[k] * (1 + change), 0)
                # Wright's omega function, which this equation defines, is below max(1, x).
                ceiling = logarithm_from_above(greater(
                    residual + t[k] + stiffness * p[k] + log_stiffness, 1)) - log_stiffness + 0.06
                t[k] = lesser(t[k] + change, lesser(ceiling, 30))
                p[k] = exponential(t[k])
                total += p[k]
                error += magnitude(p[k] - predicted)
                moved += magnitude(p[k] - old)
            share = 1 / total
            if not any_less(ROUNDING, if_less(total, 2, forgiven * error - 0.15 * moved, 1)):
                break
            shift = logarithm(greater(total, NEGLIGIBLE))
        total = 0
        for k in range(n_columns):
            p[k] = p[k] * share
            total += estimated_gap(
                p[k] - tile.duals[k] - tile.own[k], t[k] - start_t[k], p[k], stiffness)
        tile.terms[0] = total * (0.5 / self.gamma)
        close_duals(tile, p)

    cdef Lanes slack(self, Tile* tile, Lanes negligible_gaps) noexcept nogil:
        return lead_of_top_class(tile) - softness(self.gamma, negligible_gaps)

    cdef void evaluate(self, Tile* tile) noexcept nogil:
        self.respond(tile)

    cdef void subtract_conjugate(self, Tile* tile, Lanes* by_problem) noexcept nogil:
        cdef Lanes p, own_dual = dot_in(tile, 0, tile.own, tile.duals)
        cdef Lanes total = greater(1 + own_dual, 0) * logarithm_1p(own_dual)
        cdef int k
        for k in range(tile.n_columns):
            p = greater(tile.duals[k], 0)
            total += p * logarithm(greater(p, NEGLIGIBLE))
        by_problem[0] += total * (-1 / self.gamma)

    cdef void respond(self, Tile* tile) noexcept nogil:
        cdef Lanes worst = largest_of(tile, tile.violations), gamma = self.gamma, total = 0
        cdef int k
        for k in range(tile.n_columns):
            tile.fresh[k] = exponential(gamma * (tile.violations[k] - worst))
            total += tile.fresh[k]
        cdef Lanes share = 1 / total
        for k in range(tile.n_columns):
            tile.fresh[k] = tile.fresh[k] * share
        cdef Lanes mass = close_duals(tile, tile.fresh)
        tile.terms[0] = worst + logarithm_1p(if_less(0, worst, total - 1, mass * total)) / gamma

    cdef void weigh_classes(self, Tile* tile, Lanes* weights) noexcept nogil:
        cdef int k
        for k in range(tile.n_columns):
            weights[k] = self.gamma * greater(tile.duals[k] + tile.own[k], 0)

    cdef void blur(self, Tile* tile, Span[double] radii, Lanes* weights) noexcept nogil:
        cdef double gamma = blurred_gamma(self.gamma, radii[0])
        cdef Lanes worst = largest_of(tile, tile.violations)
        cdef int k
        for k in range(tile.n_columns):
            weights[k] = exponential(gamma * (tile.violations[k] - worst))
        cdef Lanes share = gamma / sum_of(tile, weights)
        cdef Lanes least_own = blurred_slope(gamma, radii[0], worst)
        for k in range(tile.n_columns):
            weights[k] = greater(weights[k] * share, tile.own[k] * least_own)
