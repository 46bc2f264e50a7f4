"""Weights under an L1 penalty, seen through their working set, and moves from them."""

from typing import NamedTuple

import numpy as np

from ..._rows.interface import Response
from ..._rows.shard import Shard
from ..._rows.working_set import WorkingSet
from ..._types import Floats
from ..certificate import penalty_terms
from ..line_search import has_fallen, search_line
from ..problem import Problem

_NEAR = 0.98  # of `l1_ratio`: a zero weight with a larger dual weight may soon have to move
# A column takes in as many new features as it has, but at first one for every few rows on its
# smaller side.
_ROWS_PER_NEW, _FIRST_QUOTA_RANGE = 4, (100, 1000)
_HARMLESS_IMBALANCE = 1e-10  # of the objective; so little may be rounding, and costs its square
_FLATNESS = 0.4
_ENOUGH_FALL = 0.15  # of what its slope promised, to keep a whole step, which alone gives zeros


class Move(NamedTuple):
    """By problem, of the way to a target."""

    steps: Floats  # the part that was gone
    fall: Floats  # that its first slope promised
    end_slope: Floats


class SparsePoint:
    """Attributes are by coordinate of `chosen`, or else by problem.

    Attributes
    ----------
    table : array
        All the weights.
    strengths : array
        The multiple of the penalty that is in force.
    violations : array
        How far each dual weight is from any slope that the penalty has at its weight.
    gap : array
        An estimate, which leaves out the features that are not chosen.
    """

    def __init__(self, problem: Problem[Shard], table: Floats, gamma: float) -> None:
        rows = problem.rows
        self.problem, self.rows, self.layout, self.table = problem, rows, rows.layout, table
        sides = rows.summary.own_costs, rows.summary.other_costs
        n_on_smaller_side = rows.summary.n_rows * np.minimum(*sides) / np.add(*sides)
        self._first_quotas = np.clip(n_on_smaller_side / _ROWS_PER_NEW, *_FIRST_QUOTA_RANGE)
        self._n_nonzero = np.count_nonzero(table, axis=0)[: self.layout.n_columns]
        self.strengths: Floats = np.ones(self.layout.n_problems)
        self.begin_stage(gamma)

    def begin_stage(self, gamma: float) -> None:
        self._survey(*self.rows.begin_stage(self.table, gamma))

    def set_strengths(self, strengths: Floats) -> None:
        if (strengths != self.strengths).any():
            self.strengths = strengths
            self._survey(*self._last_pass)

    def penalty_factors(self) -> tuple[Floats, Floats]:
        """Give each coordinate's factor on |w|, and on ½ w²."""
        l1_ratio, scales = self.problem.penalty.l1_ratio, self.chosen.scales
        scaled = self.chosen.spread(self.strengths) * scales
        return l1_ratio * scaled, (1 - l1_ratio) * scaled * scales

    def move_towards(self, target: Floats) -> Move:
        """The whole way is tried first, which takes one pass where a line search takes two."""
        chosen, rows, layout = self.chosen, self.rows, self.layout
        start, direction = self.weights, target - self.weights
        start_slope = chosen.by_problem(
            direction * (self._slopes(start, direction) - self.dual_weights)
        )
        chosen.put(self.table, target)
        response, dual_table = rows.move_to(self.table)
        value = layout.by_problem(response.value) + self._penalty_at(target)
        slope = chosen.by_problem(
            direction * (self._slopes(target, -direction) - chosen.of(dual_table))
        )
        is_whole = (value - self.value < _ENOUGH_FALL * start_slope) | (slope <= 0)
        is_lower = np.fromiter(map(has_fallen, value, slope, self.value, strict=True), np.bool_)
        is_whole |= (slope <= -_FLATNESS * start_slope) & is_lower
        steps = np.ones(len(value))
        if not is_whole.all():
            searched = self._search(direction, start_slope * ~is_whole, dual_table)
            steps[~is_whole] = searched[~is_whole]
            chosen.put(self.table, start + chosen.spread(steps) * direction)
            response, dual_table = rows.advance(layout.by_column(steps - 1))
        self._n_nonzero = chosen.by_column(chosen.of(self.table) != 0)
        self._survey(response, dual_table)
        return Move(steps, np.fmax(-start_slope, 0), slope)

    def _search(self, direction: Floats, start_slope: Floats, scratch: Floats) -> Floats:
        """The rows are at the far end of the direction by now."""
        chosen, layout = self.chosen, self.layout
        layout.kernels.clear(layout.team, scratch)
        chosen.put(scratch, direction)
        self.rows.aim(scratch)

        def evaluate(steps: Floats) -> tuple[Floats, Floats]:
            loss = self.rows.probe(layout.by_column(steps - 1))
            weights = self.weights + chosen.spread(steps) * direction
            value = layout.by_problem(loss.value) + self._penalty_at(weights)
            slope = chosen.by_problem(direction * self._slopes(weights, -direction))
            return value, slope + layout.by_problem(loss.slope)

        return search_line(evaluate, self.value, start_slope, _FLATNESS)

    def _survey(self, response: Response, dual_table: Floats) -> None:
        penalty, layout, strengths = self.problem.penalty, self.layout, self.strengths
        self._last_pass = response, dual_table
        quotas = np.maximum(self._first_quotas, self._n_nonzero).astype(np.int64)
        least = layout.by_column(_NEAR * penalty.l1_ratio * strengths)
        chosen = self.chosen = WorkingSet.choose(
            layout, self.table, dual_table, least, quotas, self.problem.intercept_scale
        )
        weights = self.weights = chosen.of(self.table)
        duals = self.dual_weights = chosen.of(dual_table)
        loss = layout.by_problem(response.value)
        at_stake = self.problem.loss.straight_share * loss / strengths
        terms = penalty_terms(penalty, chosen, weights, duals / chosen.spread(strengths), at_stake)
        self.penalty, self.dual_scales = strengths * terms.value, terms.dual_scales
        self.value = loss + self.penalty
        imbalance = chosen.by_problem(np.abs(duals) * (chosen.scales == 0))
        repair_cost = imbalance * (imbalance > _HARMLESS_IMBALANCE * self.value)
        self.gap = strengths * terms.gap + repair_cost
        nearest = np.clip(duals, self._slopes(weights, -1), self._slopes(weights, 1))
        self.violations = np.abs(duals - nearest)

    def _penalty_at(self, weights: Floats) -> Floats:
        values = self.problem.penalty.value(self.chosen.scales * weights)
        return self.strengths * self.chosen.by_problem(values)

    def _slopes(self, weights: Floats, sides: Floats | int) -> Floats:
        scales = self.chosen.scales
        slopes = scales * self.problem.penalty.slope(scales * weights, sides)
        return self.chosen.spread(self.strengths) * slopes
