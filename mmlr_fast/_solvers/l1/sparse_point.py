"""Weights under an L1 penalty, seen through their working set, and moves from them."""

from typing import NamedTuple

import numpy as np

from ..._rows.interface import Response
from ..._rows.shard import Shard
from ..._rows.working_set import WorkingSet
from ..._types import Array, Floats
from ..line_search import has_fallen, search_line
from ..problem import FREE, Problem
from ..sparse_penalty import SparsePenalty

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

    If it `takes_all`, every weight is chosen.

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

    def __init__(
        self, problem: Problem[Shard], table: Floats, gamma: float, thinning: int, takes_all: bool
    ) -> None:
        rows, layout = problem.rows, problem.rows.layout
        self.problem, self.rows, self.layout, self.table = problem, rows, layout, table
        sides = rows.summary.own_costs, rows.summary.other_costs
        n_on_smaller_side = rows.summary.n_rows * np.minimum(*sides) / np.add(*sides)
        self._first_quotas = np.clip(n_on_smaller_side / _ROWS_PER_NEW, *_FIRST_QUOTA_RANGE)
        self.strengths: Floats = np.ones(layout.n_problems)
        self._takes_all = takes_all
        if takes_all:
            self._choose(table, layout.by_column(-1), np.full(layout.n_columns, len(table)))
        self._n_nonzero = np.count_nonzero(table, axis=0)[: layout.n_columns]
        self.begin_stage(gamma, thinning)

    def begin_stage(self, gamma: float, thinning: int = 1) -> None:
        self._survey(*self.rows.begin_stage(self.table, gamma, thinning))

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
        _, start_slope = self._penalty.along(start, direction, 1, self.dual_weights)
        chosen.put(self.table, target)
        response, dual_table = rows.move_to(self.table)
        value, slope = self._penalty.along(target, direction, -1, chosen.of(dual_table))
        value += layout.by_problem(response.value)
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
            value, slope = self._penalty.along(weights, direction, -1)
            return value + layout.by_problem(loss.value), slope + layout.by_problem(loss.slope)

        return search_line(evaluate, self.value, start_slope, _FLATNESS)

    def _survey(self, response: Response, dual_table: Floats) -> None:
        problem, layout = self.problem, self.layout
        self._last_pass = response, dual_table
        if not self._takes_all:
            least = layout.by_column(_NEAR * problem.penalty.l1_ratio * self.strengths)
            self._choose(dual_table, least, np.maximum(self._first_quotas, self._n_nonzero))
        chosen, loss = self.chosen, layout.by_problem(response.value)
        self._penalty = SparsePenalty(problem.penalty.l1_ratio, chosen, self.strengths)
        weights = self.weights = chosen.of(self.table)
        duals = self.dual_weights = chosen.of(dual_table)
        self.violations = self._penalty.violations(weights, duals)
        at_stake = problem.loss.straight_share * loss
        self.penalty, self.gap, self.dual_scales = self._penalty.terms(weights, duals, at_stake)
        self.value = loss + self.penalty
        if problem.intercept_penalty == FREE:
            imbalance = layout.by_problem(np.abs(dual_table[-1]))
            self.gap += imbalance * (imbalance > _HARMLESS_IMBALANCE * self.value)

    def _choose(self, dual_table: Floats, least: Floats, quotas: Array) -> None:
        scale, quotas = self.problem.intercept_scale, quotas.astype(np.int64)
        self.chosen = WorkingSet.choose(self.layout, self.table, dual_table, least, quotas, scale)
