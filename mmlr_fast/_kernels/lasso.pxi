# Minimises a quadratic model of the loss plus the penalty, by coordinate descent with momentum.
#
# The model of a move d is  gradient . d + ½‖A d‖² + ½ Σ damping d²,  where A is the drawn rows,
# plus a joint loss's couplings. The "changes" are A d, by drawn row.

cdef enum:
    COORDINATE_WORK = 16
    MOST_STALE_ROUNDS = 20  # after which only rounding can be left

cdef double MISSED_ROWS = 0.2  # just under the bar, that a feature with drawn rows is taken to have
cdef double FEW_ROWS = 20  # a line search suffices for features with far more
cdef double HOT = 3  # times a round's mean gain for its work
cdef double HOT_SHARE = 0.5  # of a round's work, at most, for the hot coordinates
cdef double MOST_OVERSTEP = 1.8


cdef struct Coordinate:
    Span[Entry] run
    Penalty penalty
    double gradient, damping
    double curvature, lone_curvature  # with the free intercept following it, and without
    double share      # of the free intercept's run in this one: a step moves that back as much
    double start, weight, earlier
    double overshoot  # past zero, by momentum: still in the changes, but not in the weight
    double gain       # of its last step, doubled
    int column


cdef struct Column:
    # One column, during its turn in a round.
    Span[Real] changes
    double unit
    double shift, intercept_curvature  # the free intercept's move is not yet in the changes


cdef inline double slope_of(Coordinate* one, Column* column) noexcept nogil:
    return (one.gradient + one.damping * (one.weight - one.start)
            + column.unit * run_dot(one.run, column.changes)
            + one.share * column.intercept_curvature * column.shift)


cdef inline void move(Coordinate* one, double weight, Column* column) noexcept nogil:
    add_run(one.run, (weight - one.weight) * column.unit, column.changes)
    column.shift -= one.share * (weight - one.weight)
    one.weight = weight


cdef struct Round:
    double gain, work


cdef struct Progress:
    # Of one problem.
    Py_ssize_t n_rounds, since_restart, best_round
    double first_gain, value, best_value
    Round last, present
    uint64_t state
    bint is_done


@cython.final
cdef class Lasso(Job):
    cdef Span[Coordinate] coordinates
    cdef Span[Progress] progress
    cdef Span[int64_t] starts, row_starts, rows, order, hot
    cdef Span[float] roots
    cdef Span[Real] changes, earlier_changes
    cdef Span[Real] coupled  # by row of the matrix: Σ coupling * change
    cdef Span[double] couplings, diagonal, bars, caution, forcing, deepest, most_rounds
    cdef Py_ssize_t problem_size
    cdef double unit, typical_value
    cdef bint has_free_intercept, has_duplicates
    cdef atomic[Py_ssize_t] next_problem

    cdef void work_on_part(self, int part) noexcept nogil:
        """Problems are independent, so no bit depends on the thread that takes one."""
        cdef double work = 0
        cdef Py_ssize_t problem
        while work < 4 * SLICE_WORK:
            problem = self.next_problem.fetch_add(1)
            if problem >= self.progress.size:
                return
            while work < 4 * SLICE_WORK and not self.progress[problem].is_done:
                self.make_round(problem)
                work += self.progress[problem].last.work

    cdef void make_round(self, Py_ssize_t problem) noexcept nogil:
        cdef Progress progress = self.progress[problem]  # a copy shares no cache line
        cdef Py_ssize_t k, first = problem * self.problem_size, stop = first + self.problem_size
        progress.present = Round(0, 0)
        for k in range(first, stop):
            if progress.n_rounds == 0:
                self.measure_column(k)
            self.step_column(k, &progress)
        self.step_hot(first, stop, progress.present)
        cdef double value = self.value_of(first, stop), gain = progress.present.gain
        if progress.n_rounds == 0:
            progress.first_gain = gain
        progress.n_rounds += 1
        progress.since_restart = 0 if value > progress.value else progress.since_restart + 1
        progress.value, progress.last = value, progress.present
        if value < progress.best_value:
            progress.best_value, progress.best_round = value, progress.n_rounds
        progress.is_done = (
            (gain <= self.forcing[problem] ** 2 * progress.first_gain and value <= 0)
            or not value > -self.deepest[problem]
            or progress.n_rounds > progress.best_round + MOST_STALE_ROUNDS
            or progress.n_rounds >= self.most_rounds[problem])
        if not progress.is_done:
            self.coast(first, stop, max(1 - 3 / (progress.since_restart + 1.0), 0.0))
        self.progress[problem] = progress

    cdef inline Coordinate* free_intercept_of(self, Py_ssize_t k) noexcept nogil:
        return &self.coordinates[self.starts[k + 1] - 1] if self.has_free_intercept else NULL

    cdef void measure_column(self, Py_ssize_t k) noexcept nogil:
        cdef Span[float] roots = self.roots.slice(
            self.row_starts[k], self.row_starts[k + 1] - self.row_starts[k])
        cdef Coordinate* intercept = self.free_intercept_of(k)
        cdef Coordinate* one
        cdef Moments moments
        cdef Py_ssize_t at
        cdef double drawn, size, rarity, unit_square = self.unit * self.unit
        for at in reversed(range(self.starts[k], self.starts[k + 1])):  # the intercept first
            one = &self.coordinates[at]
            if self.has_duplicates:
                merge_repeats(one.run)
            moments = moments_of(one.run, roots)
            drawn = one.curvature = unit_square * moments.squares
            size = self.typical_value
            if drawn > 0:
                if intercept != NULL and one != intercept:
                    one.share = unit_square * moments.across / intercept.curvature
                    one.curvature = max(
                        drawn - one.share * unit_square * moments.across, 1e-13 * drawn)
                size = sqrt(one.curvature / (unit_square * moments.mass))
            # The first term makes up for the rows not drawn. The second keeps a step from
            # carrying its rows far past where their curvature is known.
            rarity = min(FEW_ROWS / (one.run.size + 1), 1.0)
            one.damping = self.bars[k] * size * size * (MISSED_ROWS * rarity if drawn > 0 else 1)
            if self.diagonal.data != NULL:
                one.damping = max(one.damping, self.diagonal[at] - drawn)
            one.damping += self.caution[at] * size * rarity
            if one == intercept and drawn > 0:  # it must be free to follow the features' means
                one.damping = 0
            one.curvature += one.damping
            one.lone_curvature, one.column = drawn + one.damping, k

    cdef void step_column(self, Py_ssize_t k, Progress* progress) noexcept nogil:
        cdef Py_ssize_t at, first = self.starts[k], stop = self.starts[k + 1]
        cdef Span[int64_t] order = self.order.slice(first, stop - first - self.has_free_intercept)
        cdef Coordinate* intercept = self.free_intercept_of(k)
        cdef Coordinate* one
        cdef Column column
        column.changes = self.changes.slice(
            self.row_starts[k], self.row_starts[k + 1] - self.row_starts[k])
        column.unit, column.shift, column.intercept_curvature = self.unit, 0, 0
        self.couple(k, -1)
        for at in range(first, stop):
            one = &self.coordinates[at]
            if one.overshoot != 0:
                add_run(one.run, -one.overshoot * self.unit, column.changes)
                one.overshoot = 0
        if intercept != NULL:
            column.shift = -slope_of(intercept, &column) / intercept.curvature
            column.intercept_curvature = intercept.curvature
            progress.present.gain += intercept.curvature * column.shift * column.shift
        shuffle(order, &progress.state)
        cdef Round turn = self.step_each(order, &column)
        if intercept != NULL:
            move(intercept, intercept.weight + column.shift, &column)
        self.couple(k, 1)
        progress.present.gain += turn.gain
        progress.present.work += turn.work + column.changes.size + order.size + COORDINATE_WORK

    cdef inline Round step_each(self, Span[int64_t] order, Column* column) noexcept nogil:
        cdef Round turn = Round(0, 0)
        cdef Coordinate* one
        cdef Py_ssize_t at
        cdef double slope, weight, step
        for at in range(order.size):
            prefetch_bytes(&self.coordinates[order[min(at + 4, order.size - 1)]], 2 * 64)
            prefetch_bytes(self.coordinates[order[min(at + 2, order.size - 1)]].run.data, 3 * 64)
            one = &self.coordinates[order[at]]
            one.gain = 0
            turn.work += one.run.size + COORDINATE_WORK
            slope = slope_of(one, column)
            weight = proximal_step(one.penalty, one.weight, slope, one.curvature)
            step = weight - one.weight
            if step != 0:
                move(one, weight, column)
                one.gain = one.curvature * step * step
                turn.gain += one.gain
        return turn

    cdef void step_hot(self, Py_ssize_t first, Py_ssize_t stop, Round last) noexcept nogil:
        """Step again, and ever further, the coordinates that gain the most for their work.

        On text the slowest directions are a few rare features that nearly repeat each other, or
        one feature in a few joint classes. The intercepts stay as they are.
        """
        cdef Span[int64_t] hot = self.hot.slice(
            self.starts[first], self.starts[stop] - self.starts[first])
        cdef double bar = HOT * last.gain / last.work, budget = HOT_SHARE * last.work
        cdef double overstep = 1, memory = 0
        cdef Coordinate* one
        cdef Py_ssize_t at, n_hot
        for at in range(hot.size):
            hot[at] = self.starts[first] + at
        while hot.size and budget > 0:
            n_hot = 0
            for at in range(hot.size):
                one = &self.coordinates[hot[at]]
                if one.gain > bar * (one.run.size + COORDINATE_WORK):
                    hot[n_hot] = hot[at]
                    n_hot += 1
                    budget -= one.run.size + COORDINATE_WORK
                    one.gain = max(HOT * self.step_alone(one, overstep), memory * one.gain)
            hot.size, memory = n_hot, 0.5
            overstep += 0.1 * (MOST_OVERSTEP - overstep)

    cdef inline double step_alone(self, Coordinate* one, double overstep) noexcept nogil:
        """Step a coordinate between the columns' turns; return what an exact step would gain."""
        cdef Py_ssize_t j, at, first = self.row_starts[one.column]
        cdef Span[Real] changes = self.changes.slice(first, self.changes.size - first)
        cdef double dot = run_dot(one.run, changes), coupling
        for j in range(one.run.size if self.couplings.data != NULL else 0):
            at = first + one.run[j].row
            coupling = self.couplings[at]
            dot += one.run[j].value * coupling * (
                coupling * self.changes[at] - self.coupled[self.rows[at]])
        cdef double slope = one.gradient + one.damping * (one.weight - one.start) + self.unit * dot
        cdef double weight = proximal_step(one.penalty, one.weight, slope, one.lone_curvature)
        cdef double exact = weight - one.weight, step = overstep * exact
        if (one.weight + step) * weight <= 0:
            step = -one.weight
        one.weight += step
        add_run(one.run, step * self.unit, changes)
        for j in range(one.run.size if self.couplings.data != NULL else 0):
            at = first + one.run[j].row
            self.coupled[self.rows[at]] += step * self.unit * one.run[j].value * self.couplings[at]
        return one.lone_curvature * exact * exact

    cdef inline void couple(self, Py_ssize_t k, int sign) noexcept nogil:
        """Take a joint column out of the coupled sums, and the other columns' part out of its
        changes. With a sign of 1, put both back."""
        cdef Py_ssize_t at
        cdef Real* coupled
        if self.couplings.data == NULL:
            return
        for at in range(self.row_starts[k], self.row_starts[k + 1]):
            coupled = &self.coupled[self.rows[at]]
            if sign < 0:
                coupled[0] -= self.couplings[at] * self.changes[at]
            self.changes[at] += sign * self.couplings[at] * coupled[0]
            if sign > 0:
                coupled[0] += self.couplings[at] * self.changes[at]

    cdef double value_of(self, Py_ssize_t first, Py_ssize_t stop) noexcept nogil:
        cdef Coordinate* one
        cdef Py_ssize_t at
        cdef double value = 0, squares = 0, step, own
        for at in range(self.starts[first], self.starts[stop]):
            one = &self.coordinates[at]
            step = one.weight - one.start
            value += step * (one.gradient + 0.5 * one.damping * step) + penalty_change(
                one.penalty, one.start, one.weight)
        for at in range(self.row_starts[first], self.row_starts[stop]):
            squares += self.changes[at] * self.changes[at]
            if self.couplings.data != NULL:
                own = self.couplings[at] * self.changes[at]
                squares += own * (own - self.coupled[self.rows[at]])
        return value + 0.5 * squares

    cdef void coast(self, Py_ssize_t first, Py_ssize_t stop, double momentum) noexcept nogil:
        """Go on by this part of the last round's move, though no weight through zero."""
        cdef Coordinate* one
        cdef Py_ssize_t at
        cdef double step
        for at in range(self.starts[first], self.starts[stop]):
            one = &self.coordinates[at]
            step, one.earlier = momentum * (one.weight - one.earlier), one.weight
            one.weight += step
            if one.weight * one.earlier <= 0 and one.penalty.l1:
                one.overshoot, one.weight = one.weight, 0
        for at in range(self.row_starts[first], self.row_starts[stop]):
            step = momentum * (self.changes[at] - self.earlier_changes[at])
            self.earlier_changes[at] = self.changes[at]
            self.changes[at] += step
            if self.couplings.data != NULL:
                self.coupled[self.rows[at]] += self.couplings[at] * step


cdef coordinates_of(hessian_sample, model):
    cdef Span[double] weights = float64s_of(model.weights), gradient = float64s_of(model.gradient)
    cdef Span[double] l1 = float64s_of(model.l1), l2 = float64s_of(model.l2)
    cdef Span[int64_t] starts = int64s_of(hessian_sample.starts)
    cdef Span[Entry] entries = memory_of(hessian_sample.entries, SIGNED, 8).view[Entry]()
    cdef Py_ssize_t at
    memory = np.zeros(weights.size * sizeof(Coordinate), np.uint8)
    cdef Span[Coordinate] coordinates = memory_of(memory, UNSIGNED, 1).view[Coordinate]()
    for at in range(weights.size):
        coordinates[at].run = entries.slice(starts[at], starts[at + 1] - starts[at])
        coordinates[at].penalty = Penalty(l1[at], l2[at])
        coordinates[at].gradient = gradient[at]
        coordinates[at].start = coordinates[at].weight = coordinates[at].earlier = weights[at]
    return memory


def minimise_model(Team team, working_set, hessian_sample, model):
    """Return the weights at which a `Quadratic` with this sample is least, the damping that it
    was given, and by problem the rounds that were made."""
    cdef Lasso job = Lasso()
    cdef Py_ssize_t at, n_problems = len(model.forcing)
    sample, coordinates = hessian_sample.drawn, coordinates_of(hessian_sample, model)
    progress = np.zeros(n_problems * sizeof(Progress), np.uint8)
    order, hot = np.tile(np.arange(len(model.weights)), (2, 1))
    changes = np.zeros((2, len(sample.rows)), dtype)
    # As an intercept's entries are.
    roots = (sample.roots * (1 / hessian_sample.unit)).astype(np.float32)
    coupled = None if sample.couplings is None else np.zeros(sample.rows.max(initial=0) + 1, dtype)
    job.coordinates = memory_of(coordinates, UNSIGNED, 1).view[Coordinate]()
    job.progress = memory_of(progress, UNSIGNED, 1).view[Progress]()
    job.starts = int64s_of(working_set.starts)
    job.order, job.hot = int64s_of(order), int64s_of(hot)
    job.row_starts, job.rows = int64s_of(sample.starts), int64s_of(sample.rows)
    job.roots = memory_of(roots, FLOATS, 4).view[float]()
    job.changes = reals_of(changes[0], Shape(1, len(sample.rows)))
    job.earlier_changes = reals_of(changes[1], Shape(1, len(sample.rows)))
    job.couplings = float64s_of(sample.couplings)
    job.coupled = memory_of(coupled, FLOATS, sizeof(Real)).view[Real]()
    job.diagonal, job.bars = float64s_of(hessian_sample.diagonal), float64s_of(hessian_sample.bars)
    job.unit, job.typical_value = hessian_sample.unit, hessian_sample.typical_value
    job.caution, job.forcing = float64s_of(model.caution), float64s_of(model.forcing)
    job.deepest, job.has_duplicates = float64s_of(model.deepest), hessian_sample.has_duplicates
    job.has_free_intercept = not working_set.scales.all()
    job.most_rounds = float64s_of(model.most_rounds)
    job.problem_size = (job.starts.size - 1) // n_problems
    for at in range(n_problems):
        job.progress[at].state = <uint64_t>model.seed + (<uint64_t>at << 32)
        job.progress[at].is_done = job.forcing[at] >= 1
    job.team, job.parts = team, min(team.size, n_problems)
    while not all([job.progress[at].is_done for at in range(n_problems)]):
        job.next_problem.store(0)
        job.run_slice()
    result = np.empty((2, job.coordinates.size))
    cdef Span[double] weights = float64s_of(result[0]), damping = float64s_of(result[1])
    for at in range(weights.size):
        weights[at], damping[at] = job.coordinates[at].weight, job.coordinates[at].damping
    return *result, np.array([job.progress[at].n_rounds for at in range(n_problems)])
