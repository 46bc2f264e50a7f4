# Losses over all of a row's classes at once. The duals are a distribution p over the classes,
# stored less one in the row's own column: they sum to zero, and small ones keep their digits.


cdef inline Lanes sum_of(Row* row, Lanes* values) noexcept nogil:
    cdef Lanes total = 0
    cdef int b
    for b in range(blocks_of(row)):
        total += values[b]
    return sum_across(total)


cdef inline Lanes largest_of(Row* row, Lanes* values) noexcept nogil:
    cdef Lanes top = -ENORMOUS
    cdef int b
    for b in range(blocks_of(row)):
        top = greater(top, values[b])
    return max_across(top)


cdef inline Lanes close_duals(Row* row, Lanes* duals) noexcept nogil:
    """Set the own column so that the duals sum to zero; return the other classes' mass."""
    cdef int b
    for b in range(blocks_of(row)):
        duals[b] = duals[b] * (1 - row.own[b])
    cdef Lanes mass = sum_of(row, duals)
    for b in range(blocks_of(row)):
        duals[b] += -mass * row.own[b]
    return mass


cdef inline double lead_of_top_class(Row* row) noexcept nogil:
    cdef Lanes top = largest_of(row, row.violations)
    cdef Lanes second = -ENORMOUS, n_top = 0
    cdef int b
    for b in range(blocks_of(row)):
        second = greater(second, if_less(row.violations[b], top, row.violations[b], -ENORMOUS))
        n_top += if_less(row.violations[b], top, 0, 1)
    return lane_max(top - max_across(second)) if lane_sum(n_top) == 1 else 0


cdef class SimplexLoss(Loss):
    """Its second derivative is diag(w) - w w' / sum(w), for a weight w of each class."""

    def __cinit__(self):
        self.is_joint = True

    cdef void make_feasible(self, Row* row) noexcept nogil:
        cdef int b
        for b in range(blocks_of(row)):
            row.duals[b] = greater(row.duals[b], 0)
        cdef Lanes mass = close_duals(row, row.duals)
        if any_less(1, mass):
            for b in range(blocks_of(row)):
                row.duals[b] = row.duals[b] / mass

    cdef void weigh_classes(self, Row* row, Lanes* weights) noexcept nogil:
        pass

    cdef void curve(self, Row* row, Lanes* change) noexcept nogil:
        cdef Lanes weighted = 0
        cdef int b
        self.weigh_classes(row, row.spare)
        for b in range(blocks_of(row)):
            weighted += row.spare[b] * change[b]
        cdef Lanes mean = sum_across(weighted) / sum_of(row, row.spare)
        for b in range(blocks_of(row)):
            change[b] = row.spare[b] * (change[b] - mean)

    cdef void curvature(self, Row* row) noexcept nogil:
        self.weigh_classes(row, row.terms)
        cdef Lanes total = sum_of(row, row.terms)
        cdef int b
        for b in range(blocks_of(row)):
            row.terms[b] = row.terms[b] * (total - row.terms[b]) / total


@cython.final
cdef class JointHinge(SimplexLoss):
    """Crammer-Singer, max u, with a conjugate of zero."""

    cdef void step(self, Row* row) noexcept nogil:
        # A projection on the simplex by Michelot's method. Any set of classes gives a lower bound
        # on the threshold, and those above a bound give a better one. The classes that had mass
        # before are nearly always the right set.
        cdef Lanes stiffness = row.stiffness[0], worst = 0, top = -ENORMOUS
        cdef Lanes total = 0, count = 0, level, threshold, better
        cdef Lanes* wishes = row.spare
        cdef int b
        for b in range(blocks_of(row)):
            wishes[b] = row.violations[b] + stiffness * row.duals[b]
            top, worst = greater(top, wishes[b]), greater(worst, row.violations[b])
        top, worst = max_across(top), max_across(worst)
        for b in range(blocks_of(row)):
            wishes[b] = wishes[b] - top
            row.terms[b] = worst * row.own[b] - row.duals[b] * row.violations[b]
            level = row.duals[b] + row.own[b]
            total += if_less(0, level, wishes[b], -stiffness * row.own[b])
            count += if_less(0, level, 1, 0)
        better = greater(sum_across(total) / sum_across(count), -stiffness)
        while True:
            threshold = lesser(better, 0)
            total = count = 0
            for b in range(blocks_of(row)):
                level = wishes[b] + stiffness * row.own[b]
                total += if_less(level, threshold, -stiffness * row.own[b], wishes[b])
                count += if_less(level, threshold, 0, 1)
            better = lesser(sum_across(total) / sum_across(count), 0)
            if not any_less(threshold, better):
                break
        cdef Lanes give = 1 / stiffness
        total = 0
        for b in range(blocks_of(row)):
            row.fresh[b] = greater(wishes[b] - threshold, 0) * (give * (1 - row.own[b]))
            total += row.fresh[b]
        total = sum_across(total)
        for b in range(blocks_of(row)):
            row.fresh[b] += -total * row.own[b]

    cdef double slack(self, Row* row, double negligible_gap) noexcept nogil:
        return lead_of_top_class(row)

    cdef void evaluate(self, Row* row) noexcept nogil:
        cdef Lanes worst = largest_of(row, row.violations)
        cdef int b
        for b in range(blocks_of(row)):
            row.terms[b] = worst * row.own[b]

    cdef void respond(self, Row* row) noexcept nogil:
        respond_smoothed(self, row)

    cdef void weigh_classes(self, Row* row, Lanes* weights) noexcept nogil:
        cdef int b
        for b in range(blocks_of(row)):  # the own column is a sum, so it is zero to rounding only
            weights[b] = if_less(1e-14 * row.own[b], row.duals[b] + row.own[b], self.gamma / 4, 0)


@cython.final
cdef class JointSoftplus(SimplexLoss):
    """log(sum(exp(gamma u))) / gamma, with the conjugate -entropy(p) / gamma."""

    cdef void step(self, Row* row) noexcept nogil:
        # Solves t + stiffness (exp(t) - old p) = gamma u - threshold with sum(exp(t)) = 1, by
        # Newton's method on t and the threshold together.
        cdef Lanes stiffness = self.gamma * row.stiffness[0]
        cdef Lanes log_stiffness = logarithm_from_above(stiffness)
        cdef Lanes old, residual, give, pushed, giving, change, predicted, ceiling
        cdef Lanes total, error, moved
        cdef Lanes* p = row.fresh
        cdef Lanes* t = row.spare
        cdef Lanes* residuals = row.other_spare
        cdef Lanes* start_t = row.terms
        cdef Lanes threshold, mass, forgiven = lesser(stiffness, 1)
        cdef int _, b
        for b in range(blocks_of(row)):
            p[b] = greater(row.duals[b] + row.own[b], NEGLIGIBLE)
            t[b] = start_t[b] = logarithm(p[b])
        for _ in range(MOST_NEWTON_STEPS):
            pushed = giving = 0
            for b in range(blocks_of(row)):
                old = row.duals[b] + row.own[b]
                residuals[b] = self.gamma * row.violations[b] - t[b] - stiffness * (p[b] - old)
                give = if_less(NEGLIGIBLE, p[b], p[b] / (1 + stiffness * p[b]), 0)
                pushed += give * residuals[b]
                giving += give
            threshold = sum_across(pushed) / sum_across(giving)
            total = error = moved = 0
            for b in range(blocks_of(row)):
                residual = residuals[b] - threshold
                change = residual / (1 + stiffness * p[b])
                predicted = if_less(NEGLIGIBLE, p[b], p[b] * (1 + change), 0)
                # Wright's omega function, which this equation defines, is below max(1, x).
                ceiling = logarithm_from_above(greater(
                    residual + t[b] + stiffness * p[b] + log_stiffness, 1)) - log_stiffness + 0.06
                t[b] = lesser(t[b] + change, lesser(ceiling, 30))
                p[b] = exponential(t[b])
                total += p[b]
                error += magnitude(p[b] - predicted)
                moved += magnitude(p[b] - row.duals[b] - row.own[b])
            mass = sum_across(total)
            for b in range(blocks_of(row)):
                p[b] = p[b] * (1 / mass)
            error = sum_across(forgiven * error - 0.15 * moved)
            if any_less(if_less(mass, 2, error, 1), ROUNDING):
                break
            change = logarithm(greater(mass, NEGLIGIBLE))
            for b in range(blocks_of(row)):
                t[b] = t[b] - change
        for b in range(blocks_of(row)):
            row.terms[b] = estimated_gap(p[b] - row.duals[b] - row.own[b], t[b] - start_t[b],
                                         p[b], stiffness, self.gamma)
        close_duals(row, p)

    cdef double slack(self, Row* row, double negligible_gap) noexcept nogil:
        return lead_of_top_class(row) - softness(self.gamma, negligible_gap)

    cdef void evaluate(self, Row* row) noexcept nogil:
        self.respond(row)

    cdef void subtract_conjugate(self, Row* row, Lanes* total) noexcept nogil:
        cdef Lanes p, own_lane = 0
        cdef int b
        for b in range(blocks_of(row)):
            own_lane += row.own[b] * row.duals[b]
        cdef Lanes own_term = greater(1 + own_lane, 0) * logarithm_1p(own_lane)
        for b in range(blocks_of(row)):
            p = greater(row.duals[b], 0)
            total[b] += p * logarithm(greater(p, NEGLIGIBLE)) * (-1 / self.gamma)
        total[0] += own_term * (-1 / self.gamma)

    cdef void respond(self, Row* row) noexcept nogil:
        cdef Lanes worst = largest_of(row, row.violations), total, value
        cdef int b
        for b in range(blocks_of(row)):
            row.fresh[b] = exponential(self.gamma * (row.violations[b] - worst))
        total = sum_of(row, row.fresh)
        for b in range(blocks_of(row)):
            row.fresh[b] = row.fresh[b] * (1 / total)
        cdef Lanes mass = close_duals(row, row.fresh)
        value = worst + logarithm_1p(if_less(0, worst, total - 1, mass * total)) * (1 / self.gamma)
        for b in range(blocks_of(row)):
            row.terms[b] = value * row.own[b]

    cdef void weigh_classes(self, Row* row, Lanes* weights) noexcept nogil:
        cdef int b
        for b in range(blocks_of(row)):
            weights[b] = self.gamma * greater(row.duals[b] + row.own[b], 0)
