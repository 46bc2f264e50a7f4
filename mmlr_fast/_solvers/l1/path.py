"""Fits with an L1 penalty, and what each leaves for the next on a path of Cs.

A later fit starts from the last, and runs on a screen: a copy of the features that may come into
play, which serves for a few Cs. Its proof reads the whole matrix, and if that fails the fit goes on
there. For a first fit the copy would cost as much as it saves.
"""

import dataclasses
from typing import NamedTuple

import numpy as np

from ..._machine.memory import FEWER_WEIGHTS, check_fits
from ..._rows.data import Csr
from ..._rows.hessian_sample import HessianSampler, sample_bytes
from ..._rows.narrowing import Narrower
from ..._rows.shard import Shard
from ..._rows.working_set import WorkingSet
from ..._types import Array, Floats
from ..block_costs import BlockCosts
from ..monitor import Monitor
from ..problem import ABSENT, Problem
from ..thinning import first_thinning
from .gram_steps import GramSteps, suits_gram_steps
from .proximal_newton import ProximalNewton
from .sampled_steps import SampledSteps

_LONGEST_STEP = 4.0  # in C, beyond which no dual weight says much of the next fit's
_SCREEN_BAR = 0.52  # of `l1_ratio`: a screen takes the features whose dual weights may pass this,
_REACH = 2.0  # so it serves up to about this many times its first C
_MOST_SCREENED = 0.3  # of the features
_LEAST_WORK = 200_000  # of a pass; a smaller one takes no longer than the Python around it


class Screen(NamedTuple):
    features: Array
    rows: Shard
    largest_C: float


class PathState:
    def __init__(self, rows: Shard) -> None:
        self._rows, self._sampler = rows, HessianSampler(rows.summary)
        self._narrower: Narrower | None = None
        self._screen: Screen | None = None
        self._last_C: float | None = None

    def solve(
        self, problem: Problem[Shard], monitor: Monitor, seed: int, start: Floats | None
    ) -> None:
        """Start from these weights, which are the last fit's if there was one."""
        monitor.solver = "newton"
        problem.rows.set_precision(is_float32=False)
        if (last_C := self._last_C) is None or start is None:
            table, is_warm = _first_weights(problem, start)
        else:
            table, is_warm = self._rows.layout.copy_of(start), True
        self._last_C = problem.C
        if suits_gram_steps(problem, costs := BlockCosts(problem)):
            thinning = 1 if is_warm else first_thinning(problem, costs)
            ProximalNewton(monitor, problem, table, GramSteps(problem, is_warm), thinning).run()
            if monitor.is_done:
                self._screen = None
                return
            # A Gram matrix loses twice the digits that a sample does, so that may get further.
            last_C, is_warm = None, True
        steps = SampledSteps(self._rows.layout.n_problems, self._sampler, seed, is_warm)
        if last_C is None or problem.C > _LONGEST_STEP * last_C or not self._may_screen():
            self._screen = None
        elif self._screen is None or problem.C > self._screen.largest_C:
            self._choose_screen(problem, table, last_C)
        if self._screen is not None:
            _solve_screened(monitor, problem, self._screen, table, steps)
        if not monitor.is_done:
            self._screen = None
            ProximalNewton(monitor, problem, table, steps).run()

    def _may_screen(self) -> bool:
        rows, stored = self._rows, self._rows.data.matrix.stored
        room = sample_bytes(stored, rows.layout.n_columns)
        is_large = isinstance(stored, Csr) and rows.summary.work > _LEAST_WORK
        return is_large and 2 * _copy_bytes(rows) <= room

    def _choose_screen(self, problem: Problem[Shard], table: Floats, last_C: float) -> None:
        layout, self._screen = self._rows.layout, None
        dual_table = self._rows.row_state().sums[0]  # as the last fit's proof left it
        least = layout.by_column(_SCREEN_BAR * problem.penalty.l1_ratio * last_C / problem.C)
        most = int(_MOST_SCREENED * layout.n_features)
        quotas = np.full(layout.n_columns, most + 1)
        chosen = WorkingSet.choose(layout, table, dual_table, least, quotas, ABSENT)
        features = np.unique(chosen.features)
        if 0 < len(features) <= most:
            if self._narrower is None:
                check_fits("the features in play", _copy_bytes(self._rows), FEWER_WEIGHTS)
                self._narrower = Narrower(self._rows)
            self._screen = Screen(features, self._narrower.rows_with(features), _REACH * problem.C)


def _first_weights(problem: Problem[Shard], start: Floats | None) -> tuple[Floats, bool]:
    """Take the intercepts alone, or the start in each problem where it is better; say if in any."""
    rows, layout = problem.rows, problem.rows.layout
    table = layout.zeros()
    table[-1, : layout.n_columns] = problem.featureless_intercept()
    if start is None:
        return table, False
    given = layout.copy_of(start)
    penalties = sum(
        problem.penalty.value(part).sum(axis=0) for part in np.array_split(given[:-1], 16)
    )
    is_better = layout.by_problem(rows.loss_at(given) + penalties - rows.loss_at(table)) <= 0
    n_columns = layout.n_columns
    np.copyto(table[:, :n_columns], given[:, :n_columns], where=is_better)
    return table, bool(is_better.any())


def _solve_screened(
    monitor: Monitor, problem: Problem[Shard], screen: Screen, table: Floats, steps: SampledSteps
) -> None:
    whole, rows, kept = problem.rows, screen.rows, np.append(screen.features, -1)
    rows.set_objective(problem.loss, problem.C)
    screened = dataclasses.replace(problem, rows=rows)
    newton = ProximalNewton(monitor, screened, rows.layout.copy_of(table[kept]), steps)
    newton.run_to_estimate()
    table[kept], whole.duals = newton.point.table, rows.duals
    monitor.check(table, dual_scales=newton.point.dual_scales)


def _copy_bytes(rows: Shard) -> int:
    """Bound a screen's memory: its entries, its rows' state, its weights and their sums."""
    stored, layout = rows.data.matrix.stored, rows.layout
    n_lines = 4 * stored.shape[0] + int(_MOST_SCREENED * layout.n_features) * (2 + layout.team.size)
    return stored.data.nbytes + 4 * stored.n_values + 8 * n_lines * layout.width
