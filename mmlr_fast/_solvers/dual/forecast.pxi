# What the tallies of a pass say of the gap, and of how far scores will move in the next.

cdef double MOST_OBJECTIVE_ERROR = 3  # the factor by which the estimate from the mass may be short
cdef double FASTEST_RATE = 0.1  # the factor on the gap that one pass is believed to achieve
cdef double RATE_POWER_OF_MANY_COLUMNS = 0.75  # they achieve a little less than the last pass did
cdef double LAGGING_SHARE = 0.3  # of the rows' gap
cdef double REACH = 0.45  # times the mean movement of a score by its own row's step
cdef double LEAST_REACH = 1e-12
cdef double UNSETTLED = 1.4  # times the last pass's mean squared movement
cdef double NEVER = 1e30


@cython.final
cdef class Forecast:
    """Estimates, whose arrays are overwritten after each pass.

    Attributes
    ----------
    gap, proximal_gap, objective, goal : by problem
        The gap now; the part of it that the features' proximal terms cost, which the caller sets;
        the objective; and the gap to aim for.
    excess, relative_gap : float
        The largest ratios of a gap to its goal, and to its objective.
    n_rises : int
        Passes in which every problem's gap grew.
    reach, unsettled_squares
        For the next `SweepPlan`.
    """

    cdef readonly object gap, proximal_gap, objective, goal, unsettled_squares
    cdef readonly double excess, relative_gap, reach
    cdef readonly int n_rises
    cdef object monitor
    cdef Columns columns
    cdef double[::1] gaps, proximal_gaps, objectives
    cdef vector[double] masses, row_gaps  # a mass is the sum of cost * dual
    cdef vector[char] is_intercept_lagging
    cdef double objective_per_mass, repair_cost, n_rows, last_share

    def __init__(self, problem, monitor):
        layout, loss = problem.rows.layout, problem.loss
        self.monitor, self.columns = monitor, columns_of(layout)
        self.objective_per_mass = loss.objective_per_mass(layout.n_columns if loss.is_joint else 2)
        self.repair_cost, self.n_rows = loss.repair_cost, problem.rows.summary.n_rows
        self.gap, self.proximal_gap, self.objective = np.zeros((3, layout.n_problems))
        self.gaps, self.proximal_gaps, self.objectives = self.gap, self.proximal_gap, self.objective
        self.masses.resize(layout.n_problems)
        self.is_intercept_lagging.resize(layout.n_problems)
        self.unsettled_squares = np.full(layout.width, NEVER)
        self.reach, self.last_share = np.inf, 1

    @property
    def total_mass(self):
        return sum(self.masses)

    def add(self, sweep):
        cdef vector[double] changes = by_problem(self.columns, sweep.mass_change)
        cdef int at
        for at in range(self.columns.n_problems):
            self.masses[at] += changes[at]

    def learn_from(self, sweep, double share, ProximalIntercept intercept):
        """Hear of a pass that was added, and did this share of a full one's work."""
        cdef const double[:] known = self.monitor.objective
        cdef bint is_known = self.monitor.weights is not None
        cdef double objective
        cdef int at
        for at in range(self.columns.n_problems):
            objective = fmax(self.objective_per_mass * self.masses[at], TINY)
            self.objectives[at] = (
                fmin(known[at], MOST_OBJECTIVE_ERROR * objective) if is_known else objective)
        self.goal = self.monitor.goal(self.objective)
        self.foresee_gaps(by_problem(self.columns, sweep.gap), share, intercept)
        self.foresee_movement(sweep, share)

    cdef foresee_gaps(self, vector[double] row_gaps, double share, ProximalIntercept intercept):
        cdef const double[:] goals = self.goal
        cdef int at, k
        cdef double rate, power = 1 if self.columns.n_real == 1 else RATE_POWER_OF_MANY_COLUMNS
        cdef bint has_risen = share < 2 * self.last_share
        cdef vector[double] repair_gaps = vector[double](self.columns.n_problems)
        for k in range(self.columns.n_real):
            repair_gaps[problem_of(self.columns, k)] += (
                self.repair_cost * fabs(intercept.imbalance(k)))
        self.excess = self.relative_gap = 0
        for at in range(self.columns.n_problems):
            # Rows were met at their stalest, so the gap now is about one pass's progress lower.
            row_gaps[at] = max(row_gaps[at], TINY)
            rate = 1 if self.row_gaps.empty() else row_gaps[at] / self.row_gaps[at]
            has_risen &= rate > 1
            self.gaps[at] = (row_gaps[at] * fmin(fmax(rate, FASTEST_RATE), 1) ** power
                             + self.proximal_gaps[at] + repair_gaps[at])
            self.is_intercept_lagging[at] = (
                repair_gaps[at] > LAGGING_SHARE * fmax(row_gaps[at], LAGGING_SHARE * goals[at]))
            self.excess = fmax(self.excess, fmin(self.gaps[at] / goals[at], NEVER))
            self.relative_gap = fmax(
                self.relative_gap, fmin(self.gaps[at] / self.objectives[at], 1))
        self.row_gaps, self.last_share = row_gaps, share
        self.n_rises += has_risen

    cdef foresee_movement(self, sweep, double share):
        cdef const double[::1] movements = sweep.movement, counts = sweep.n_moved
        cdef vector[double] squares = by_problem(self.columns, sweep.squared_movement)
        cdef double movement = 0, n_moved = 0
        # Any one problem can make a row unsettled.
        cdef double factor = UNSETTLED * self.columns.n_problems / fmax(share * self.n_rows, 1)
        self.unsettled_squares = np.empty(self.columns.width)  # since a plan may be kept
        cdef double[::1] unsettled = self.unsettled_squares
        cdef int k
        for k in range(self.columns.width):
            movement, n_moved = movement + movements[k], n_moved + counts[k]
            unsettled[k] = factor * squares[problem_of(self.columns, k)] + 1 / NEVER
        self.reach = REACH * movement / fmax(n_moved, 1) + LEAST_REACH
