# What a loss must provide.
#
# Each loss is the largest value of  duals . violations - conjugate(duals)  over a set of duals,
# and a row's share of the duality gap is how far its own duals fall short of that.


cdef struct Row:
    # One row's working values: `blocks` lanes behind each pointer.
    int blocks
    Lanes* own           # 1 in the row's own columns, else 0
    Lanes* signed_costs  # the dual weights are the sum over rows of signed_costs * duals * x
    Lanes* scores
    Lanes* violations    # how far each score is from the margin it should keep
    Lanes* duals
    Lanes* stiffness     # how fast a violation falls as its dual rises
    Lanes* fresh         # the duals that step and respond arrive at
    Lanes* terms         # what an operation reports; a joint loss means their sum
    Lanes* spare
    Lanes* other_spare


cdef inline int blocks_of(Row* row) noexcept nogil:
    return block_count(row.blocks)


cdef class Loss:
    cdef double margin, gamma
    cdef bint is_joint, has_corner

    cdef void step(self, Row* row) noexcept nogil:
        """Move the duals to their best value, given the stiffness. Terms estimate the old gap."""

    cdef double slack(self, Row* row, double negligible_gap) noexcept nogil:
        """How far the scores must move before this settled row matters again."""

    cdef void evaluate(self, Row* row) noexcept nogil:
        """Set the terms to the loss."""

    cdef void subtract_conjugate(self, Row* row, Lanes* total) noexcept nogil:
        """Take the conjugate at the duals from the total."""

    cdef void make_feasible(self, Row* row) noexcept nogil:
        """Undo any rounding that left the duals outside their set."""

    cdef void respond(self, Row* row) noexcept nogil:
        """Set the fresh duals to the loss's derivative and the terms to its value."""

    cdef void curve(self, Row* row, Lanes* change) noexcept nogil:
        """Multiply a change of the scores by the second derivative at the duals."""

    cdef void curvature(self, Row* row) noexcept nogil:
        """Set the terms to the diagonal of that second derivative."""
        cdef int b
        for b in range(blocks_of(row)):
            row.terms[b] = 1
        self.curve(row, row.terms)


cdef void respond_smoothed(Loss hinge, Row* row) noexcept nogil:
    """Respond for a hinge whose corner is rounded to the sharpness gamma / 4.

    The rounding starts from the row's duals, so it moves the optimum less and less as they
    approach their own: the method of multipliers.
    """
    cdef int b
    cdef Lanes change
    for b in range(blocks_of(row)):
        row.stiffness[b] = 4 / hinge.gamma
    hinge.step(row)
    for b in range(blocks_of(row)):
        change = row.fresh[b] - row.duals[b]
        row.terms[b] = row.fresh[b] * row.violations[b] - change * change * (2 / hinge.gamma)


cdef inline double softness(double gamma, double negligible_gap) noexcept nogil:
    """The distance from its corner beyond which a smooth loss is as good as straight."""
    return -log(max(gamma * negligible_gap, NEGLIGIBLE)) / gamma


cdef inline Lanes estimated_gap(Lanes change, Lanes log_change, Lanes dual, Lanes stiffness,
                                double gamma) noexcept nogil:
    """Estimate, to second order, the gap that an entropic step closed.

    `log_change` is in the duals' log-odds, and `stiffness` includes the factor gamma.
    """
    cdef Lanes residual = lesser(magnitude(log_change + stiffness * change), 8)
    return magnitude(change) * residual * (1 + stiffness * dual * (1 - dual)) * (0.5 / gamma)


cdef enum:
    MOST_NEWTON_STEPS = 60
