# One weight's penalty, l1 |w| + ½ l2 w², as `_problem/penalty.py` defines it.


cdef struct Penalty:
    double l1, l2


cdef inline double penalty_change(Penalty penalty, double start, double end) noexcept nogil:
    return (penalty.l1 * (fabs(end) - fabs(start))
            + 0.5 * penalty.l2 * (end - start) * (end + start))


cdef inline double proximal_step(Penalty penalty, double weight, double slope,
                                 double curvature) noexcept nogil:
    """Find where the penalty plus a parabola is least, given that one's slope at `weight`."""
    cdef double aim = curvature * weight - slope
    if fabs(aim) <= penalty.l1:
        return 0
    slope += copysign(penalty.l1, aim) + penalty.l2 * weight
    return weight - slope / (curvature + penalty.l2)
