"""Proximal Newton steps for many features, on a sample of the Hessian on the working set."""

import numpy as np

from ..._machine.memory import FEWER_WEIGHTS, check_fits
from ..._rows.hessian_sample import (
    HessianSampler,
    Quadratic,
    SamplingPlan,
    sample_bytes,
)
from ..._types import Array, Floats
from ..problem import TINY
from .small_lasso import cost_in_rounds, minimise_exactly
from .sparse_point import SparsePoint
from .steps import Steps
from .thin_samples import ThinSamples

BYTES_PER_COORDINATE = 300  # in the kernel and the working set, with temporaries

# The draws of rows for each coordinate. Early steps need only a crude Hessian.
_FIRST_DRAWS, _WARM_DRAWS, _MOST_DRAWS = 4.0, 70.0, 1e12
_DRAWS_GROWTH, _DRAWS_GROWTH_IF_CUT = 1.25, 2.0
_FEWEST_COORDINATES = 100

# The part of its first error that the minimisation of a model may leave.
_FORCING_RANGE = (0.03, 0.2)
_FORCING_PER_RATE = 0.5  # of the part that the last step left
_LAST_FORCING, _LOOSEST_FORCING = 0.3, 0.5  # of the part that the goal allows

# The most rounds of descent on one model.
_FIRST_ROUNDS, _ROUNDS_RANGE, _ROUNDS_GROWTH = 300.0, (30.0, 1e4), 2.0
_FAR_TOO_LONG = 0.3  # a step that is cut to less than this


class SampledSteps(Steps):
    first_caution = most_caution = 0.2
    takes_all = False
    patience = 200  # separable rows at a large C make a linear program, whose walls come one by one

    def __init__(self, n_problems: int, sampler: HessianSampler, seed: int, is_warm: bool) -> None:
        super().__init__(n_problems, is_warm)
        self._sampler, self._random = sampler, np.random.default_rng(seed)
        self._thin, ones = ThinSamples(), np.ones(n_problems)
        self._draws = ones * (_WARM_DRAWS if is_warm else _FIRST_DRAWS)
        self._most_rounds = ones * _FIRST_ROUNDS
        self._last_error: Floats = ones * TINY

    def take(self, point: SparsePoint, is_open: Array, goal: Floats, gamma: float) -> Floats:
        layout, chosen = point.layout, point.chosen
        sample_seed, model_seed = self._random.integers(1 << 62, size=2).tolist()
        n_draws = self._draws * is_open * np.maximum(np.diff(chosen.starts), _FEWEST_COORDINATES)
        radii = layout.by_column(self._radii)
        n_chosen, stored = len(point.weights), point.rows.data.matrix.stored
        what = f"the {n_chosen:,} weights that are in play"
        check_fits(what, BYTES_PER_COORDINATE * n_chosen, FEWER_WEIGHTS)
        room = self._thin.room_factor * sample_bytes(stored, layout.n_columns)
        plan = SamplingPlan(chosen, radii, n_draws, room, sample_seed)
        hessian_sample = self._thin.shrunk(self._sampler.draw(plan, point.rows.row_state()))
        exact_cost = cost_in_rounds(chosen, hessian_sample)
        model = Quadratic(
            point.weights,
            -point.dual_weights,
            self._caution_at(point, gamma),
            *point.penalty_factors(),
            np.where(is_open, self._forcing(point, goal), 1),
            point.value,
            np.minimum(self._most_rounds, exact_cost),
            model_seed,
        )
        target, damping, n_rounds = layout.kernels.minimise_model(
            layout.team, chosen, hessian_sample, model
        )
        for problem in np.flatnonzero(n_rounds >= exact_cost).tolist():
            minimise_exactly(chosen, hessian_sample, model, damping, problem, target)
        move = point.move_towards(target)
        self._learn(move, layout.by_problem(hessian_sample.total_curvature), is_open)
        growth = np.where(move.steps < 1, _DRAWS_GROWTH_IF_CUT, _DRAWS_GROWTH)
        self._draws = np.minimum(growth * self._draws, _MOST_DRAWS)
        self._thin.learn(hessian_sample, move.steps, self._last_error)
        self._limit_rounds(move.steps, n_rounds)
        return move.fall

    def _limit_rounds(self, steps: Floats, n_rounds: Array) -> None:
        """Where a model is flat, momentum goes as far as the square of the rounds. Rows that it
        does not hold then cut the step short, and most of those rounds were wasted."""
        after_whole = np.maximum(self._most_rounds, _ROUNDS_GROWTH * n_rounds)
        most = np.where(
            steps < _FAR_TOO_LONG, n_rounds * np.sqrt(steps / _FAR_TOO_LONG), after_whole
        )
        self._most_rounds = np.clip(most, *_ROUNDS_RANGE)

    def _forcing(self, point: SparsePoint, goal: Floats) -> Floats:
        """Ask of a model no more accuracy than the last one had, nor than is left to gain."""
        error = np.sqrt(point.chosen.by_problem(point.violations**2)) + TINY
        forcing = np.clip(_FORCING_PER_RATE * error / self._last_error, *_FORCING_RANGE)
        self._last_error = error
        return np.fmax(forcing, np.fmin(_LAST_FORCING * goal / point.gap, _LOOSEST_FORCING))
