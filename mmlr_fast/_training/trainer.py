"""Checks a training set once, then fits it any number of times, each fit warming the next."""

import copy
from threading import Event
from typing import Any

import numpy as np

from .._checks.limits import check_scale
from .._checks.matrix import as_csr, check_rows
from .._checks.memory import check_memory
from .._checks.tables import column_names
from .._checks.targets import check_sample_weight, check_targets
from .._kernels.machine import Team
from .._problem.options import Options
from .._rows.schedule import threads_that_pay
from .._rows.shard import Shard
from .._solvers.monitor import OnProgress
from .._solvers.problem import ABSENT, FREE, Problem, Start
from .._solvers.solve import Solution, solve
from .._threads import thread_count
from .._types import Floats, Matrix
from ..model import Model
from .columns import ClassTotals, Columns
from .features import UsedFeatures
from .footprint import Footprint
from .result import build_model, initial_weights

# A model keeps its duals, for a later `init`, if they are no larger than this or than it.
_KEPT_DUAL_BYTES = 1 << 24
_COPIES_OF_SCORES = 3  # while a fold's are judged


class Trainer:
    """A checked training set, with the solver's state from its last fit.

    Parameters
    ----------
    intercept_penalty : float, optional
        1 / B², for LIBLINEAR's penalised constant feature B. By default the intercept is free.
    weighs_own_side_only : bool
        See `Columns`.
    n_models : int
        How many models the caller will keep, which count against the memory.
    """

    _shard: Shard | None
    _last: Start | None
    _memory: int | None = None  # its share, if it may not take all that is available

    def __init__(
        self,
        X: Matrix,
        y: Any,
        options: Options,
        sample_weight: Any = None,
        *,
        intercept_penalty: float = FREE,
        weighs_own_side_only: bool = False,
        n_models: int = 1,
    ) -> None:
        self.options, self._n_models, self._is_path = options, n_models, n_models > 1
        self._intercept_penalty = intercept_penalty if options.fit_intercept else ABSENT
        self._weighs_own_side_only = weighs_own_side_only
        self.feature_names = column_names(X)
        self.csr = as_csr(X, is_checked_next=True)
        n_rows, n_features = self.csr.shape
        if n_rows == 0 or n_features == 0:
            raise ValueError(
                f"X has {n_rows} row(s) and {n_features} feature(s) (shape={self.csr.shape}) "
                "while a minimum of 1 is required."
            )
        self.targets = check_targets(y, n_rows)
        self._weigh(check_sample_weight(sample_weight, n_rows), options.n_jobs)
        n_columns = self.columns.n_model_columns
        size = f"{n_features:,} columns × {n_columns:,} classes"
        check_memory(8 * n_features * n_columns, f"the weights of {size}")
        self._features = UsedFeatures(check_rows(self.csr, self.team), n_columns)
        if options.calibrate:  # refuse before the fit, if its folds cannot follow it
            self.footprint(n_models + 1, n_scored=n_rows // 5).plan(1)

    @property
    def mean_squared_norm(self) -> float:
        """Of the rows, each times its sample weight."""
        return float((self._features.matrix.squared_norms * self.sample_weight).mean())

    def footprint(
        self, n_models: int, has_init: bool = False, is_path: bool = False, n_scored: int = 0
    ) -> Footprint:
        """Size a fit whose caller keeps this many models, and scores this many rows with one."""
        csr, columns = self._features.matrix.csr, self.columns
        n_columns = columns.n_model_columns
        solved_bytes = 8 * (csr.shape[1] + 1) * n_columns
        model_bytes = self._features.unpacked_bytes(n_columns) or solved_bytes
        is_solved_as_it_is = columns.n_solved == n_columns and csr.shape == self.csr.shape
        result_bytes = (n_models - is_solved_as_it_is) * model_bytes
        if columns.n_solved < n_columns and csr.shape != self.csr.shape:
            result_bytes += solved_bytes
        result_bytes += _COPIES_OF_SCORES * 8 * n_scored * n_columns
        return Footprint(
            csr, max(1, columns.n_solved), self.options.solver, result_bytes, has_init, is_path
        )

    def for_fold(
        self,
        sample_weight: Floats,
        n_threads: int,
        n_settings: int,
        memory: int | None,
        cancellation: Event,
    ) -> "Trainer":
        """Make a trainer over the same matrix, with threads, memory and state of its own."""
        other = copy.copy(self)
        other._n_models, other._is_path, other._memory = 1, n_settings > 1, memory
        other._weigh(sample_weight, n_threads, cancellation)
        return other

    def release(self) -> None:
        """Free the solver's state. The next fit starts afresh."""
        self._shard = self._last = None

    def fit(
        self,
        options: Options | None = None,
        init: Model | None = None,
        on_progress: OnProgress | None = None,
    ) -> Model:
        """Solve, from `init` or else from the last fit. `options` may change C, gamma or tol."""
        options = options or self.options
        columns = self.columns
        if columns.n_solved == 0:
            solution = Solution.without_columns(self._features.matrix.csr.shape[1])
        else:
            problem = self._problem(options, has_init=init is not None)
            start = self._last if init is None else self._start_from(init)
            solution = solve(problem, options, start, on_progress)
            self._last = Start(solution.weights, solution.dual_C)
        weights = self._features.unpack(columns.to_model(solution.weights))
        return build_model(weights, solution, columns, options, self.feature_names)

    def keep_duals_on(self, model: Model) -> None:
        """Let the last fit's model resume at once when it is given as `init`."""
        if self._shard is not None and self._last is not None:
            duals = self._shard.duals
            if duals.nbytes <= max(_KEPT_DUAL_BYTES, model.coef_.nbytes):
                solved = duals[:, : self.columns.n_solved]
                model.duals_hint = solved, self._last.dual_C, self._shard.data.labels

    def _weigh(
        self, sample_weight: Floats, n_jobs: int | None, cancellation: Event | None = None
    ) -> None:
        targets = self.targets
        self.sample_weight = sample_weight
        self.columns = Columns(
            targets.classes,
            ClassTotals.of(targets, sample_weight),
            targets.is_multilabel,
            self.options,
            self._weighs_own_side_only,
        )
        self.team = Team(
            thread_count(n_jobs, threads_that_pay(self.csr, self.columns.n_solved)), cancellation
        )
        self.release()

    def _problem(self, options: Options, has_init: bool) -> Problem:
        loss, matrix = options.loss_function(self.columns.is_joint), self._features.matrix
        C = float(options.C)
        finite_C = C if C < np.inf else 1.0
        if self._shard is None:
            data = self.columns.training_data(matrix, self.targets, self.sample_weight)
        else:
            data = self._shard.data
        check_scale(finite_C * data.largest_cost, float(matrix.squared_norms.max()))
        if self._shard is None:
            footprint = self.footprint(self._n_models, has_init, self._is_path)
            n_threads, self._allowance = footprint.plan(self.team.size, self._memory)
            if n_threads < self.team.size:
                self.team = Team(n_threads, self.team.cancellation)
            self._shard = Shard(self.team, data, loss, finite_C)
        else:
            self._shard.set_objective(loss, finite_C)
        return Problem(self._shard, loss, C, self._intercept_penalty, self._allowance)

    def _start_from(self, init: Model) -> Start:
        assert self._shard is not None
        weights = initial_weights(init, self.columns, self.csr.shape[1], self.feature_names)
        dual_C = None
        was_joint = init.is_joint and self.columns.n_solved > 1
        old_loss, loss = init.options.loss_function(was_joint), self._shard.loss
        if init.duals_hint is not None and old_loss.with_gamma(loss.gamma) == loss:
            duals, C, labels = init.duals_hint
            shape = (self.csr.shape[0], self.columns.n_solved)
            if duals.shape == shape and np.array_equal(labels, self._shard.data.labels):
                self._shard.duals, dual_C = duals, C
        return Start(self._features.pack(weights), dual_C)
