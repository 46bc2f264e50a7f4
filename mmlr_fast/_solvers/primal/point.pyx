"""Where a primal solver stands, and its moves from there.

This is compiled since on a small table NumPy would take longer over the few numbers of each
problem than the kernels take over the rows.
"""
cimport cython
from libc.math cimport INFINITY, fabs, fmax, fmin, sqrt

import numpy as np

from ..line_search import search_line
from ..problem import ABSENT, FREE

cdef double TINY = 1e-300
cdef double PASSES_PER_MOVE = 3  # the direction, the search, the gradient and the proof
cdef double LONGEST_INTERCEPT_STEP = 10  # times 1 + its size
cdef double SHORT_STEP = 0.4  # calls for damping, as in Levenberg and Marquardt's method,
cdef double MOST_DAMPING = 10  # up to so many times the curvature along the direction,
cdef double FADING = 3  # and it falls by this factor with each longer step
cdef double SLIGHT_DAMPING = 0.2  # of the curvature along the direction
cdef double FAINT = 0.2  # of a curvature that matters
cdef double GAINS_LEFT = 10  # times the last step's: a cautious guess at what a stage has left

cdef enum:
    CACHED_FEATURES = 128  # whose weights stay in cache while each column takes its turn

cdef enum:
    # What is known of each problem, starting with the rows of a `Response`.
    VALUE, SLOPE, SMOOTHING_GAP, ROW_CURVATURE, SQUARED_CURVATURE
    SIZE, PENALTY, STAGE_GAP, DAMPING, INTERCEPT_DAMPING, GAIN_LEFT, DRAW_RATE
    # Of the last direction.
    START_VALUE, START_SLOPE, ACROSS, ALONG, SQUARED_LENGTH, STEP, LAST_CURVATURE
    N_FACTS


@cython.final
cdef class Point:
    """Weights, with the present stage's objective and gradient there.

    Each move overwrites the arrays.

    Attributes
    ----------
    size, stage_gap, smoothing_gap : by problem
        About the true objective, the gap within the stage, and the gap that smoothing adds.
    damping, intercept_damping : by problem
        Curvatures to add. The latter, for a free intercept, fades as its gradient does.
    gain_left : by problem
        A guess at the stage's true error.
    n_curved : float
        About how many scores have curvature.
    draw_rates : by problem
        For a `BlockPlan` that samples only the rows which are faint beside both a typical row and
        the curvature along the last direction.
    distance : by column
        From the weights to those of the duals.
    gain : float
        That the last direction's slope promised, over all problems.
    n_passes, pass_share : float
        The work so far, in passes over all rows, and the part of those that the stage takes.
    """

    cdef readonly object problem, rows, layout, weights, gradient, distance
    cdef readonly object size, stage_gap, smoothing_gap, gain_left
    cdef readonly object damping, intercept_damping, draw_rates
    cdef readonly double n_curved, gain, pass_share
    cdef public double n_passes
    cdef object by_column
    cdef tuple start, trial
    cdef double[:, ::1] facts, w, g  # the weights and the gradient
    cdef double[::1] steps, distances
    cdef Py_ssize_t n_features
    cdef int n_columns, n_problems
    cdef bint has_intercept, must_balance
    cdef double intercept_penalty, squared_norm, row_scale, typical_curvature

    def __init__(self, problem, weights, double gamma, int thinning):
        layout = self.layout = problem.rows.layout
        self.problem, self.rows = problem, problem.rows
        self.w = self.weights = weights
        self.g = self.gradient = layout.zeros()
        self.n_features, self.n_columns = layout.n_features, layout.n_columns
        self.n_problems = layout.n_problems
        self.has_intercept = problem.intercept_penalty != ABSENT
        self.intercept_penalty = problem.intercept_penalty if self.has_intercept else 0
        self.must_balance = problem.loss.has_corner and problem.intercept_penalty == FREE
        self.squared_norm = problem.mean_squared_norm
        self.typical_curvature = problem.loss.typical_curvature
        self.facts = facts = np.zeros((N_FACTS, self.n_problems))
        self.size, self.gain_left = facts[SIZE], facts[GAIN_LEFT]
        self.stage_gap, self.smoothing_gap = facts[STAGE_GAP], facts[SMOOTHING_GAP]
        self.damping, self.intercept_damping = facts[DAMPING], facts[INTERCEPT_DAMPING]
        self.draw_rates = facts[DRAW_RATE]
        facts[LAST_CURVATURE] = INFINITY
        self.row_scale = problem.mean_cost * self.squared_norm
        self.start = facts[START_VALUE], facts[START_SLOPE]
        self.trial = facts[VALUE], facts[SLOPE]
        self.steps = self.by_column = np.zeros(layout.width)
        self.distances = self.distance = np.zeros(layout.width)
        self.begin_stage(gamma, thinning)

    def begin_stage(self, double gamma, int thinning=1):
        self.pass_share = 1.0 / thinning
        self.absorb(self.rows.begin_stage(self.weights, gamma, thinning))

    def gap_over(self, const double[:] by_problem):
        """Give the largest ratio of a problem's estimated gap to this value of it."""
        cdef double ratio, largest = 0
        cdef int at
        for at in range(self.n_problems):
            ratio = (self.facts[STAGE_GAP, at] + self.facts[SMOOTHING_GAP, at]) / by_problem[at]
            largest = fmax(largest, ratio if ratio == ratio else INFINITY)
        return largest

    def relative_gain(self):
        """Give the largest part of its objective that a problem gained by the last move."""
        cdef double largest = 0
        cdef int at
        for at in range(self.n_problems):
            largest = fmax(largest, -0.5 * self.facts[STEP, at] * self.facts[START_SLOPE, at]
                           / self.facts[SIZE, at])
        return largest

    def gain_along(self, direction):
        """Give what `gain` would be."""
        cdef double gain = 0
        cdef int at
        self.look_along(direction)
        for at in range(self.n_problems):
            gain -= self.facts[START_SLOPE, at]
        return gain

    def descend(self, direction, double flatness):
        """Move along the direction as far as a line search says; return the steps, by column."""
        self.gain = self.gain_along(direction)
        self.rows.aim(direction)
        self.take_steps(search_line(self._evaluate, *self.start, flatness))
        self.layout.kernels.add_scaled(
            self.layout.team, self.weights, self.weights, self.by_column, direction)
        self.absorb(self.rows.advance(self.by_column))
        return self.by_column

    def learn_from_newton_step(self, bint was_accurate):
        """Damp the next direction if this one was cut short.

        It then ran far along features that had little curvature, until they met some.
        """
        cdef int at
        cdef double gain, step, damping, curvature
        for at in range(self.n_problems):
            gain, step = -self.facts[START_SLOPE, at], self.facts[STEP, at]
            damping = self.facts[DAMPING, at]
            curvature = fmax(gain / self.facts[SQUARED_LENGTH, at], 1)
            self.facts[LAST_CURVATURE, at] = curvature
            if 0 < step < SHORT_STEP:
                self.facts[DAMPING, at] = fmax(
                    damping, curvature * fmin(SHORT_STEP / step, MOST_DAMPING))
                continue
            self.facts[DAMPING, at] = damping / FADING if damping > 1 else 0  # 1 is the penalty's
            if was_accurate and damping <= SLIGHT_DAMPING * curvature:
                self.facts[GAIN_LEFT, at] = GAINS_LEFT * gain * fmax(step, 1)

    def _evaluate(self, steps):
        cdef int at
        cdef double step, across, along
        self.take_steps(steps)
        self.add_up(self.rows.probe(self.by_column).tallies)
        for at in range(self.n_problems):
            step, across, along = self.steps[at], self.facts[ACROSS, at], self.facts[ALONG, at]
            self.facts[SLOPE, at] += across + step * along
            self.facts[VALUE, at] += self.facts[PENALTY, at] + step * (across + 0.5 * step * along)
        return self.trial

    cdef look_along(self, const double[:, ::1] direction):
        cdef Py_ssize_t first, j, last = self.n_features
        cdef int at, k
        cdef double slope, across, along, change
        for at in range(self.n_problems):
            self.facts[START_SLOPE, at] = self.facts[ACROSS, at] = self.facts[ALONG, at] = 0
        with nogil:
            for first from 0 <= first < last by CACHED_FEATURES:
                for k in range(self.n_columns):
                    slope = across = along = 0
                    for j in range(first, min(first + CACHED_FEATURES, last)):
                        change = direction[j, k]
                        slope += change * self.g[j, k]
                        across += change * self.w[j, k]
                        along += change * change
                    at = min(k, self.n_problems - 1)
                    self.facts[START_SLOPE, at] += slope
                    self.facts[ACROSS, at] += across
                    self.facts[ALONG, at] += along
        for at in range(self.n_problems):
            self.facts[SQUARED_LENGTH, at] = self.facts[ALONG, at]
        for k in range(self.n_columns):
            at, change = min(k, self.n_problems - 1), direction[last, k]
            self.facts[START_SLOPE, at] += change * self.g[last, k]
            self.facts[ACROSS, at] += self.intercept_penalty * change * self.w[last, k]
            self.facts[ALONG, at] += self.intercept_penalty * change * change
            self.facts[SQUARED_LENGTH, at] += change * change

    cdef absorb(self, answer):
        cdef int at
        response, dual_weights = answer
        self.n_passes += PASSES_PER_MOVE * self.pass_share
        self.add_up(response.tallies)
        self.find_gradient(dual_weights)
        self.n_curved = 0
        for at in range(self.n_problems):
            self.facts[START_VALUE, at] = self.facts[VALUE, at] + self.facts[PENALTY, at]
            self.facts[SMOOTHING_GAP, at] = fmax(self.facts[SMOOTHING_GAP, at], 0)
            # The smoothed value alone can be negative.
            self.facts[SIZE, at] = fabs(self.facts[START_VALUE, at]) + self.facts[SMOOTHING_GAP, at]
            self.facts[GAIN_LEFT, at] = INFINITY
            if self.has_intercept:
                self.weigh_imbalance(at)
            self.weigh_curvature(at)

    cdef void weigh_curvature(self, int at) noexcept:
        cdef double total = self.facts[ROW_CURVATURE, at]
        cdef double typical = (self.facts[SQUARED_CURVATURE, at] + TINY) / (total + TINY)
        # Falling with the gap, this keeps the convergence faster than linear.
        cdef double faint = fmin(
            FAINT, 10 * sqrt(self.facts[STAGE_GAP, at] / self.facts[SIZE, at]) + 1e-8)
        self.n_curved += total / typical
        self.facts[DRAW_RATE, at] = fmax(
            1 / typical, self.row_scale / self.facts[LAST_CURVATURE, at]) / faint

    cdef find_gradient(self, const double[:, ::1] dual_weights):
        """Find the penalty too, and the features' part of the gap."""
        cdef Py_ssize_t first, j, last = self.n_features
        cdef int at, k
        cdef double squares, gap, intercept
        for at in range(self.n_problems):
            self.facts[PENALTY, at] = self.facts[STAGE_GAP, at] = 0
        for k in range(self.n_columns):
            self.distances[k] = 0
        with nogil:
            for first from 0 <= first < last by CACHED_FEATURES:
                for k in range(self.n_columns):
                    squares = gap = 0
                    for j in range(first, min(first + CACHED_FEATURES, last)):
                        self.g[j, k] = self.w[j, k] - dual_weights[j, k]
                        squares += self.w[j, k] * self.w[j, k]
                        gap += self.g[j, k] * self.g[j, k]
                    self.facts[PENALTY, min(k, self.n_problems - 1)] += 0.5 * squares
                    self.distances[k] += gap
        for k in range(self.n_columns):
            at, intercept = min(k, self.n_problems - 1), self.w[last, k]
            self.facts[STAGE_GAP, at] += 0.5 * self.distances[k]
            self.distances[k] = sqrt(self.distances[k])
            if self.has_intercept:
                self.g[last, k] = self.intercept_penalty * intercept - dual_weights[last, k]
                self.facts[PENALTY, at] += 0.5 * self.intercept_penalty * intercept * intercept

    cdef void weigh_imbalance(self, int at) noexcept:
        """Add to a problem's gap roughly what balancing the duals will cost."""
        cdef Py_ssize_t k, last = self.n_features
        cdef double imbalance = 0, squares = 0, size = 0
        for k in range(at, at + self.n_columns // self.n_problems):
            imbalance += fabs(self.g[last, k])
            squares += self.g[last, k] * self.g[last, k]
            size += fabs(self.w[last, k])
        self.facts[INTERCEPT_DAMPING, at] = imbalance / (LONGEST_INTERCEPT_STEP * (1 + size))
        self.facts[STAGE_GAP, at] += 0.5 * (self.must_balance * imbalance + squares * (
            self.squared_norm + self.typical_curvature / self.facts[SIZE, at]))

    cdef add_up(self, const double[:, :] tallies):
        cdef Py_ssize_t fact, at, k
        for fact in range(tallies.shape[0]):
            for at in range(self.n_problems):
                self.facts[fact, at] = 0
            for k in range(self.n_columns):
                self.facts[fact, min(k, self.n_problems - 1)] += tallies[fact, k]

    cdef take_steps(self, const double[::1] by_problem):
        cdef int at
        for at in range(self.n_problems):
            self.facts[STEP, at] = by_problem[at]
        for at in range(self.steps.shape[0]):
            self.steps[at] = by_problem[at if at < self.n_problems else 0]
