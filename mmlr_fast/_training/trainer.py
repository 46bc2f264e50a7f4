"""Fits one training set any number of times, each fit warming the next."""

import copy
import math
from typing import Generic, TypeVar

import numpy as np

from .._checks.limits import check_scale
from .._checks.memory import check_weights_fit
from .._prediction.fitted import Duals, Fitted, Report
from .._prediction.rule import Rule
from .._prediction.weights import Weights
from .._problem.options import Options
from .._rows.interface import Rows
from .._rows.shard import Shard
from .._solvers.monitor import OnProgress
from .._solvers.problem import ABSENT, FREE, Problem, Start
from .._solvers.solve import Solution, solve
from .._types import Floats
from .._wording import brief
from .columns import Columns
from .features import UsedFeatures
from .footprint import Needs
from .origin import Origin
from .training_set import TrainingSet

Data = TypeVar("Data", bound=TrainingSet)

# A model keeps its duals, for a later `init`, if they are no larger than this or than it.
_KEPT_DUAL_BYTES = 1 << 24


class Trainer(Generic[Data]):
    """A training set, with the solver's state from its last fit.

    Parameters
    ----------
    intercept_penalty : float, optional
        1 / B², for LIBLINEAR's penalised constant feature B. By default the intercept is free.
    weighs_own_side_only : bool
        See `Columns`.
    """

    _rows: Rows | None
    _last: Start | None

    def __init__(
        self,
        data: Data,
        options: Options,
        *,
        intercept_penalty: float = FREE,
        weighs_own_side_only: bool = False,
    ) -> None:
        self.options = options
        self._intercept_penalty = intercept_penalty if options.fit_intercept else ABSENT
        self._weighs_own_side_only = weighs_own_side_only
        self._take(data)
        n_features, n_columns = data.n_features, self.columns.n_model_columns
        check_weights_fit(n_features, n_columns)
        self._origin = data.move_origin() if self._intercept_penalty == FREE else Origin()
        self._features = UsedFeatures.choose(
            n_features, data.n_values, n_columns, data.find_used_features
        )
        data.keep_features(self._features)

    def over(self, data: Data) -> "Trainer[Data]":
        """Make a trainer for the same matrix under other weights."""
        other = copy.copy(self)
        other._take(data)
        return other

    def needs(self, n_models: int = 1, has_init: bool = False, is_path: bool = False) -> Needs:
        """Describe fits whose caller keeps this many models."""
        columns, features = self.columns, self._features
        n_columns = columns.n_model_columns
        is_spread, is_packed = columns.n_solved < n_columns, features.listed is not None
        n_copies = n_models if is_spread or is_packed else n_models - 1  # the solver's own is one
        n_bytes = n_copies * features.unpacked_bytes(n_columns)
        n_bytes += 8 * len(features) * n_columns * (is_spread and is_packed)
        return Needs(self.options.solver, n_bytes, has_init, is_path)

    def fit(
        self,
        options: Options,
        needs: Needs,
        init: Fitted | None = None,
        on_progress: OnProgress | None = None,
    ) -> Fitted:
        """Solve, from `init` or else from the last fit. `options` may change C, gamma or tol."""
        columns = self.columns
        if columns.n_solved == 0:
            solution = Solution.without_columns(len(self._features))
        else:
            problem = self._problem(options, needs)
            start = self._last if init is None else self._start_from(init, problem)
            solution = solve(problem, options, start, on_progress)
            self._last = Start(solution.weights, solution.dual_C)
        weights = columns.to_model(self._origin.to_model(solution.weights, columns.is_joint))
        return Fitted(
            Weights.from_table(self._features.unpack(weights)),
            Rule.of(options, columns.classes, columns.is_model_joint, columns.is_multilabel),
            options,
            Report(*(getattr(solution, name) for name in Report._fields)),
            self.data.feature_names,
        )

    def with_duals(self, last: Fitted) -> Fitted:
        """Let the last fit's model resume at once when it is given as `init`."""
        rows = self._rows
        if not isinstance(rows, Shard) or self._last is None:
            return last
        if rows.duals.nbytes > max(_KEPT_DUAL_BYTES, last.weights.coef.nbytes):
            return last
        solved = rows.duals[:, : self.columns.n_solved]
        return last._replace(duals=Duals(solved, self._last.dual_C, rows.data.labels))

    def release(self) -> None:
        """Free the solver's state. The next fit starts afresh."""
        self._rows = self._last = None

    def _take(self, data: Data) -> None:
        self.data = data
        self.columns = Columns(
            data.classes, data.totals, data.is_multilabel, self.options, self._weighs_own_side_only
        )
        self.release()

    def _problem(self, options: Options, needs: Needs) -> Problem:
        loss = options.loss_function(self.columns.is_joint)
        finite_C = options.C if math.isfinite(options.C) else 1.0
        if self._rows is None:
            self._rows, self._allowance = self.data.open(self.columns, loss, finite_C, needs)
        else:
            self._rows.set_objective(loss, finite_C)
        summary = self._rows.summary
        check_scale(finite_C * summary.largest_cost, summary.largest_squared_norm)
        penalty, origin = self._intercept_penalty, self._origin.point
        return Problem(self._rows, loss, options.C, penalty, self._allowance, origin)

    def _start_from(self, init: Fitted, problem: Problem) -> Start:
        weights, rows = self._checked_weights_of(init), problem.rows
        old_loss = init.options.loss_function(init.rule.is_joint and self.columns.n_solved > 1)
        is_same_loss = old_loss.with_gamma(problem.loss.gamma) == problem.loss
        if init.duals is not None and is_same_loss and isinstance(rows, Shard):
            duals, C, labels = init.duals
            shape = (len(rows.data.costs), self.columns.n_solved)
            if duals.shape == shape and np.array_equal(labels, rows.data.labels):
                rows.duals = duals
                return Start(weights, C)
        return Start(weights, None)

    def _checked_weights_of(self, init: Fitted) -> Floats:
        had, needed = init.rule.classes.tolist(), self.columns.classes.tolist()
        if had != needed:
            lacking = sorted(set(needed) - set(had))
            difference = f"lacks {brief(lacking)}" if lacking else f"has {brief(had)}"
            raise ValueError(
                f"init must have this fit's {len(needed):,} classes, but it {difference}"
            )
        found, shape = init.weights.coef.shape, (self.columns.n_model_columns, self.data.n_features)
        if found != shape:
            raise ValueError(f"init has weights of shape {found}, but this fit needs {shape}")
        init.check_feature_names(self.data.feature_names)
        weights = self._features.pack(init.weights).table()
        if not np.isfinite(weights).all():
            raise ValueError("init has weights that are NaN or infinite")
        return self._origin.to_solved(self.columns.from_model(weights))
