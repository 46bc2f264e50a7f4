# The intercept's proximal term, which `proximal.py` explains.

cdef double INTERCEPT_SHARE = 0.01  # of a row's squared norm; more would slow every other feature
cdef double INTERCEPT_SPEED = 4  # how far the rows' curvature must outweigh the proximal term
# A rare label's few rows can mimic its intercept with their features, which slows it. So it gets
# up to this share, at this many times that speed; but only if all columns are rare, since batches
# are sized by the heaviest and would be too large for it.
cdef double RARE_SHARE = 0.15, RARE_HASTE = 8
cdef double MOST_BOOST = 1e4


cdef double boost_for(double rate) noexcept:
    """Give the factor on the scale, if this part of an imbalance outlasts a pass."""
    return 0.8 + 6 * fmin(fmax(rate - 0.1, 0), 0.2) + 2 * fmin(fmax(rate / 0.3 - 1, 0), 1)


@cython.final
cdef class ProximalIntercept:
    """The intercept's scale and centre, and the duals' signed mass.

    That mass is kept here, in float64, since the swept intercept is rounded after each pass.
    """

    cdef Columns columns
    cdef bint is_absent, is_joint
    cdef double penalty, curvature, squared_norm, share, most_mass
    cdef readonly vector[double] signed_mass
    cdef vector[double] centre, last_imbalance  # by column, as the mass is
    cdef vector[double] scales, boosts  # by problem

    def __init__(self, problem, double squared_norm, centre):
        layout, summary = problem.rows.layout, problem.rows.summary
        self.columns, self.is_joint = columns_of(layout), layout.is_joint
        self.signed_mass = self.centre = self.last_imbalance = vector[double](self.columns.width)
        self.scales.assign(self.columns.n_problems, 0)
        self.boosts.assign(self.columns.n_problems, 1)
        self.is_absent = problem.intercept_penalty == ABSENT
        if self.is_absent:
            return
        self.penalty, self.curvature = problem.intercept_penalty, problem.loss.typical_curvature
        self.squared_norm = squared_norm
        # Where the loss's own curvature limits a row's step, a larger share costs nothing.
        self.share = INTERCEPT_SHARE * (1 + 0.5 / fmax(problem.conditioning, 0.05))
        cdef double mass = problem.C * summary.total_cost / 2
        self.most_mass = mass
        if not self.is_joint:  # the rarer side's duals, and as much to balance them
            rarer = np.minimum(summary.own_costs, summary.other_costs)
            mass = fmin(mass, 2 * problem.C * rarer.max())
        self.scales = self.scales_for(vector[double](self.columns.n_problems, mass))
        start = problem.featureless_intercept() if centre is None else centre
        self.centre = start[:self.columns.n_real].tolist()
        self.centre.resize(self.columns.width)

    def value_and_scales(self):
        """Give, by column, the intercept that belongs to the centre and the mass, and its scale."""
        cdef int k
        found = np.empty((2, self.columns.width))
        cdef double[:, ::1] rows = found
        for k in range(self.columns.width):
            rows[0, k], rows[1, k] = self.value(k), self.scales[problem_of(self.columns, k)]
        return found[0], found[1]

    @property
    def imbalances(self):
        return np.array([self.imbalance(k) for k in range(self.columns.width)])

    cdef inline double value(self, int k) noexcept:
        return self.centre[k] + self.scales[problem_of(self.columns, k)] * (
            self.signed_mass[k] - self.penalty * self.centre[k])

    cdef inline double imbalance(self, int k) noexcept:
        """Give the part of the signed mass that nothing but the proximal term resists."""
        return 0 if self.is_absent else self.signed_mass[k] - self.penalty * self.value(k)

    def add(self, sweep):
        cdef const double[::1] changes = sweep.signed_mass_change
        cdef int k
        for k in range(self.columns.width):
            self.signed_mass[k] += changes[k]

    def move(self, Forecast forecast):
        """Move the centre to the intercept, and suit the scale to the duals' mass."""
        if self.is_absent:
            return
        cdef int at, k
        cdef double imbalance
        cdef vector[double] before = vector[double](self.columns.n_problems, TINY)
        cdef vector[double] lasting = vector[double](self.columns.n_problems)
        for k in range(self.columns.n_real):
            at, imbalance = problem_of(self.columns, k), self.imbalance(k)
            before[at] += self.last_imbalance[k] * self.last_imbalance[k]
            lasting[at] += imbalance * self.last_imbalance[k]
            self.centre[k], self.last_imbalance[k] = self.value(k), imbalance
        # An imbalance that persists shows a flatter loss than the mass suggests. Otherwise the
        # scale falls, since a large one slows the features.
        for at in range(self.columns.n_problems):
            self.boosts[at] = fmin(MOST_BOOST, self.boosts[at] * boost_for(
                lasting[at] / before[at] if forecast.is_intercept_lagging[at] else 0))
        cdef vector[double] wanted = self.scales_for(forecast.masses)
        for at in range(self.columns.n_problems):
            self.scales[at] = fmin(wanted[at], 4 * self.scales[at])

    cdef vector[double] scales_for(self, vector[double] masses) except *:
        cdef int at
        cdef double usual, free = self.share * self.squared_norm
        cdef double for_rare = RARE_SHARE * self.squared_norm
        cdef double per_column = 2.0 / self.columns.n_real if self.is_joint else 1
        cdef vector[double] scales = masses
        for at in range(self.columns.n_problems):  # a joint mass lies between two classes
            scales[at] = INTERCEPT_SPEED / (
                self.curvature * fmax(per_column * masses[at], 1e-9 * self.most_mass))
            for_rare = fmin(for_rare, RARE_HASTE * scales[at])
        if not self.is_joint:
            free = fmax(free, for_rare)
        for at in range(self.columns.n_problems):
            usual = fmax(free, scales[at])
            self.boosts[at] = fmax(self.boosts[at], fmax(free / usual, 1 / MOST_BOOST))
            scales[at] = 1 / fmax(1 / (self.boosts[at] * usual), self.penalty)
        return scales
