# What a loss must provide.
#
# Each loss is the largest value of  duals . violations - conjugate(duals)  over a set of duals,
# and a row's share of the duality gap is how far its own duals fall short of that.

cdef enum:
    MOST_NEWTON_STEPS = 60


cdef class Loss:
    cdef double margin, gamma, sharpness
    cdef bint is_joint, has_corner

    cdef void step(self, Tile* tile) noexcept nogil:
        """Find the best duals, given the stiffness. The terms estimate the old gap."""

    cdef Lanes slack(self, Tile* tile, Lanes negligible_gaps) noexcept nogil:
        """How far the scores must move before a settled row matters again."""

    cdef void evaluate(self, Tile* tile) noexcept nogil:
        """Set the terms to the loss."""

    cdef void subtract_conjugate(self, Tile* tile, Lanes* by_problem) noexcept nogil:
        """Take the conjugate at the duals from each problem's total."""

    cdef void make_feasible(self, Tile* tile) noexcept nogil:
        """Undo any rounding that left the duals outside their set."""

    cdef void respond(self, Tile* tile) noexcept nogil:
        """Set the fresh duals to the loss's derivative and the terms to its value."""

    cdef void curve(self, Tile* tile, Lanes* change) noexcept nogil:
        """Multiply a change of the scores by the second derivative at the duals."""

    cdef void curvature(self, Tile* tile, Lanes* diagonal) noexcept nogil:
        """Find the diagonal of that second derivative."""
        cdef int k
        for k in range(tile.n_columns):
            diagonal[k] = 1
        self.curve(tile, diagonal)

    cdef void blur(self, Tile* tile, Span[double] radii, Lanes* weights) noexcept nogil:
        """Find the second derivative as it is felt on a move of about each column's radius.

        A joint loss gives its classes' weights in that. A loss with a corner need not.
        """


cdef inline Lanes dot_in(Tile* tile, int problem, Lanes* left, Lanes* right) noexcept nogil:
    cdef Lanes total = 0
    cdef int k
    for k in range(problem, problem + tile.problem_size):
        total += left[k] * right[k]
    return total


cdef void respond_smoothed(Loss hinge, Tile* tile) noexcept nogil:
    """Respond for a hinge whose corner is rounded to the sharpness gamma / 4.

    The rounding starts from the rows' duals, so it moves the optimum less and less as they
    approach their own: the method of multipliers.
    """
    cdef int k, problem
    cdef Lanes* change = tile.spare
    for problem in range(tile.n_problems):
        tile.stiffness[problem] = 4 / hinge.gamma
    hinge.step(tile)
    for k in range(tile.n_columns):
        change[k] = tile.fresh[k] - tile.duals[k]
    for problem in range(tile.n_problems):
        tile.terms[problem] = (dot_in(tile, problem, tile.fresh, tile.violations)
                               - dot_in(tile, problem, change, change) * (2 / hinge.gamma))


cdef inline Lanes softness(Lanes gamma, Lanes negligible_gaps) noexcept nogil:
    """The distance from its corner beyond which a smooth loss is as good as straight."""
    return -logarithm_from_above(greater(gamma * negligible_gaps, NEGLIGIBLE)) / gamma


cdef inline Lanes estimated_gap(Lanes change, Lanes log_change, Lanes dual,
                                Lanes stiffness) noexcept nogil:
    """Estimate, to second order, the gap that an entropic step closed, times 2 gamma.

    `log_change` is in the duals' log-odds, and `stiffness` includes the factor gamma.
    """
    cdef Lanes residual = lesser(magnitude(log_change + stiffness * change), 8)
    return magnitude(change) * residual * (1 + stiffness * dual * (1 - dual))


cdef inline double blurred_gamma(double gamma, double radius) noexcept nogil:
    return gamma / sqrt(1 + gamma * radius * gamma * radius)


cdef inline Lanes blurred_slope(double gamma, double radius, Lanes violation) noexcept nogil:
    """Give a softplus's straight part the curvature that stops a step not far past the bend."""
    return if_less(0, violation, gamma * gamma * radius / (4 + 2 * gamma * violation), 0)
