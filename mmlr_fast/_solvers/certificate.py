"""The duality gap: a proven bound on how far any weights are from optimal.

For feasible duals with weights V, whose signed mass is zero if the intercept is free,

    P(W) - D = Σ each row's gap + Σ each weight's  penalty(w) + conjugate(v) - w v.

Every term is at least zero, so nothing cancels.
"""

from typing import NamedTuple

import numpy as np

from .._rows.interface import MeasuredRows, Measures
from .._rows.working_set import WorkingSet
from .._types import Floats
from .problem import ABSENT, FREE, Problem
from .sparse_penalty import SparsePenalty

# The gap's own terms are rounded, so no smaller relative gap is ever claimed.
ROUNDING = 4 * float(np.finfo(np.float64).eps)
_SCORE_ROUNDING = 1e-13  # of the largest that a score could be
_MOST_LISTED = 2000  # of a column's zero weights
_STEEPEST = 2.0  # the most that a smooth loss's slope changes across so small a shift


class Certificate(NamedTuple):
    """Each value is by problem."""

    objective: Floats
    penalty: Floats
    gap: Floats
    penalty_gap: Floats  # its part of that
    worst_violation: Floats


class PenaltyTerms(NamedTuple):
    """By problem: the penalty, and its part of the gap."""

    value: Floats
    gap: Floats


def certify(
    problem: Problem[MeasuredRows],
    weights: Floats,
    negligible_gaps: Floats,
    distance: Floats | None = None,
    dual_scales: Floats | float = 1.0,
) -> Certificate:
    """Measure the weights against the rows' duals, in float64.

    Parameters
    ----------
    negligible_gaps : by column
        Shrunk rows with a larger gap are unshrunk.
    distance : by column, optional
        A proven bound on the distance from the weights to those of the duals. It spares
        accumulating the latter.
    dual_scales : by problem
        At most 1: the part of the duals to take, if an L1 penalty is known to need no more.
    """
    rows, layout = problem.rows, problem.rows.layout
    repair = np.empty((4, layout.width))
    repair[:2], repair[2], repair[3] = 1, 0, layout.by_column(dual_scales)
    if problem.intercept_penalty == FREE:
        _plan_balancing(repair, rows.mass_by_sign(), layout.is_joint)
    doubt = _intercept_doubt(problem, weights)
    measures = rows.measure(weights, repair, negligible_gaps, doubt, accumulate=distance is None)

    loss = layout.by_problem(measures.loss)
    if problem.penalty.is_quadratic:
        terms = _quadratic_terms(problem, weights, measures, distance)
    else:
        assert measures.dual_weights is not None
        terms = _sparse_terms(problem, weights, measures.dual_weights, loss)
    row_gap = layout.by_problem(measures.row_gap)
    if not problem.loss.has_corner and np.count_nonzero(doubt):  # rows allow for it at a corner
        summary, shift = rows.summary, doubt[: len(row_gap)]
        slope = np.minimum(problem.loss.sharpness * shift, _STEEPEST)
        row_gap = (
            row_gap + problem.C * summary.total_cost * summary.largest_column_weight * slope * shift
        )
    worst = (measures.worst_violation + doubt)[: layout.n_columns]
    worst = worst.max(keepdims=True) if layout.is_joint else worst
    objective = terms.value + loss
    gap = np.maximum(row_gap, 0) + terms.gap + ROUNDING * objective
    return Certificate(objective, terms.value, gap, terms.gap, worst)


def _sparse_terms(
    problem: Problem[MeasuredRows], weights: Floats, dual_weights: Floats, loss: Floats
) -> PenaltyTerms:
    """A weight of zero whose dual weight is within `l1_ratio` adds nothing to either term.

    If too many are beyond it to list, the largest are enough to scale the duals by.
    """
    layout, penalty = problem.rows.layout, problem.penalty
    quotas = np.full(layout.n_columns, _MOST_LISTED)
    reach = layout.by_column(penalty.l1_ratio)
    chosen = WorkingSet.choose(
        layout, weights, dual_weights, reach, quotas, problem.intercept_scale
    )
    listed = chosen.of(weights)
    may_lack_some = layout.by_problem(chosen.by_column(listed == 0) // _MOST_LISTED) > 0
    on_chosen = SparsePenalty(penalty.l1_ratio, chosen, np.ones(layout.n_problems))
    value, gap, _ = on_chosen.terms(listed, chosen.of(dual_weights), loss, may_lack_some)
    return PenaltyTerms(value, gap)


def _quadratic_terms(
    problem: Problem[MeasuredRows], weights: Floats, measures: Measures, distance: Floats | None
) -> PenaltyTerms:
    """The gap is ½‖W - V‖², so an upper bound on the distance will do."""
    layout, features = problem.rows.layout, weights[:-1]
    squares = layout.inner(features, features)
    if measures.dual_weights is None:
        assert distance is not None
        squared_distance = layout.by_problem((distance + measures.repair_length) ** 2)
    else:
        squared_distance = layout.squared_distance(features, measures.dual_weights[:-1])
    if (penalty := problem.intercept_penalty) not in (FREE, ABSENT):
        intercept = weights[-1].astype(np.float64)
        squares += layout.by_problem(penalty * intercept**2)
        squared_distance += layout.by_problem(
            (penalty * intercept - measures.signed_mass) ** 2 / penalty
        )
    return PenaltyTerms(0.5 * squares, 0.5 * squared_distance)


def stretched(
    problem: Problem[MeasuredRows], found: Certificate
) -> tuple[Floats, Certificate] | None:
    """Give each problem the factor on its weights that leaves no loss, where that pays; else 1.

    On separable rows the hinge charges C for each violation, however slight, while lengthening
    the weights past them all costs next to nothing. The gap's parts are not those of the result.
    The hinge takes only the L2 penalty. If it pays for no problem, there is no answer.
    """
    loss, longest = problem.loss, problem.rows.summary.largest_squared_norm
    if not (loss.has_corner and np.count_nonzero(found.worst_violation < loss.margin)):
        return None
    largest_score = np.sqrt(2 * found.penalty * longest)
    lead = loss.margin - found.worst_violation - _SCORE_ROUNDING * (1 + largest_score)
    factors = loss.margin / np.maximum(lead, 0)
    penalty = factors**2 * found.penalty
    pays = penalty < found.objective
    if not pays.any():
        return None
    return np.where(pays, factors, 1), found._replace(
        objective=np.where(pays, penalty, found.objective),
        penalty=np.where(pays, penalty, found.penalty),
        worst_violation=np.where(pays, 0, found.worst_violation),
    )


def _intercept_doubt(problem: Problem[MeasuredRows], weights: Floats) -> Floats:
    """Bound, by column, what a violation loses to rounding where a large intercept cancels it.

    That happens in scoring, and again when the model's intercept takes up the origin's score.
    """
    size = np.abs(weights[-1], dtype=np.float64)
    if problem.origin is not None:
        size += np.einsum("j,jk->k", np.abs(problem.origin), np.abs(weights[:-1]))
    if problem.loss.is_joint:  # a violation is the difference of two scores
        size.fill(2 * size.max())
    doubt: Floats = ROUNDING / 2 * size
    return doubt


def _plan_balancing(repair: Floats, masses: Floats, is_joint: bool) -> None:
    """Say, in a repair that does nothing yet, how to bring each column's signed mass to zero.

    A two-class column scales its heavier side down. Joint rows take mass from the classes that
    have too much of a negative sign, and share it among the rest, as in rounding a transport plan.
    """
    up, down = masses[0], masses[1]
    np.divide(up, down, out=repair[1], where=down > up)
    if is_joint:
        shortfall = np.maximum(up - down, 0)
        np.divide(shortfall, shortfall.sum(), out=repair[2], where=shortfall > 0)
    else:
        np.divide(down, up, out=repair[0], where=up > down)
