"""Fits one training set any number of times, each fit warming the next."""

import copy
import dataclasses
import functools
import math
from contextlib import closing
from typing import cast

import numpy as np

from .._machine.memory import check_weights_fit
from .._prediction.fitted import Fitted, Report
from .._prediction.rule import Rule
from .._prediction.sparse_weights import pruned
from .._prediction.weights import DenseWeights
from .._problem.options import Options
from .._rows.interface import Rows
from .._rows.shard import Shard
from .._solvers.l1.path import PathState
from .._solvers.problem import ABSENT, FREE, Start
from .._solvers.solve import solve
from .assembly import Assembly
from .columns import Columns
from .features import UsedFeatures
from .footprint import Footprint, remedy_for
from .label_blocks import LabelBlocks, block_width, joined_report
from .origin import Origin
from .task import Solved, Task
from .training_set import TrainingSet
from .warm_start import solved_table, start_from, with_duals
from .watching import Count, Watcher


class Trainer[Data: TrainingSet]:
    """A training set, with the solver's state from its last fit, unless that was in blocks.

    Parameters
    ----------
    intercept_penalty : float, optional
        1 / B², for LIBLINEAR's penalised constant feature B. By default the intercept is free.
    weighs_own_side_only : bool
        See `Columns`.
    decides_for_text : bool
        Follow `fit_text`: calibration doubts low scores, and balances classes by decisions alone.

    Attributes
    ----------
    width : int
        The columns that are solved together.
    """

    _rows: Rows | None
    _last: Start | None
    _l1_path: PathState | None
    _handed_over: Shard | None
    watcher: Watcher | None = None

    def __init__(
        self,
        data: Data,
        options: Options,
        *,
        intercept_penalty: float = FREE,
        weighs_own_side_only: bool = False,
        decides_for_text: bool = False,
    ) -> None:
        self.options, self.decides_for_text = options, decides_for_text
        self._intercept_penalty = intercept_penalty if options.fit_intercept else ABSENT
        self._weighs_own_side_only = weighs_own_side_only
        self._take(data)
        self._min_labels = options.fewest_labels(
            len(data.classes), data.is_multilabel, data.unlabelled_share
        )
        options.check_decisions(len(data.classes), data.is_multilabel)
        n_features, n_columns = data.n_features, self.columns.n_model_columns
        if not options.prune:
            check_weights_fit(n_features, n_columns, remedy_for(self.columns, options))
        self._origin = data.move_origin() if self._intercept_penalty == FREE else Origin()
        self._features = UsedFeatures.choose(
            n_features, data.n_values, n_columns, data.find_used_features
        )
        data.keep_features(self._features)

    @property
    def balances_decisions(self) -> bool:
        options = self.options
        return self.decides_for_text and options.calibrate and options.class_weight == "balanced"

    @property
    def has_start(self) -> bool:
        return self._last is not None

    def over(self, data: Data) -> Trainer[Data]:
        """Make a trainer for the same matrix under other weights."""
        other = copy.copy(self)
        other._take(data)
        other.watcher = None
        return other

    def footprint(
        self, n_models: int = 1, has_init: bool = False, is_path: bool = False
    ) -> Footprint:
        """Describe fits whose caller keeps this many models. Pruned ones count as they come."""
        columns, features, options = self.columns, self._features, self.options
        is_solvers_own = self.width == columns.n_model_columns and features.listed is None
        n_copies = 0 if options.prune else n_models - is_solvers_own
        n_bytes = n_copies * features.unpacked_bytes(columns.n_model_columns)
        is_path = is_path and self.width == columns.n_solved
        return Footprint(options, n_bytes, has_init, is_path, remedy_for(columns, options))

    def fit(self, options: Options, footprint: Footprint, init: Fitted | None = None) -> Fitted:
        """Solve, from `init` or else from the last fit. `options` may change C, gamma or tol."""
        return self.run(self.task(options), footprint, init)

    def draft(self, options: Options, footprint: Footprint) -> Fitted:
        """Fit a model that is only to be judged, and keep the solver's state."""
        return self.run(dataclasses.replace(self.task(options), is_draft=True), footprint)

    def go_on_from(self, fold: Trainer[Data], options: Options) -> None:
        """Start the next fit, at the same C, from a draft that lacked only a few of the rows."""
        rows, last = fold._rows, fold._last
        is_alike = np.array_equal(fold.columns.live, self.columns.live)
        is_plain = not options.l1_ratio and math.isfinite(float(options.C))
        if isinstance(rows, Shard) and last and is_alike and is_plain:
            self._handed_over, self._last = rows, last._replace(is_near=True)

    def task(self, options: Options) -> Task:
        loss, signs = options.loss_function(self.columns.is_joint), self.columns.pair_signs
        prune = options.prune
        if prune == "auto" and options.l1_ratio:  # the penalty has chosen already
            prune = math.ulp(0)
        elif signs is not None and not isinstance(prune, str):
            prune /= float(signs[1])
        return Task(options, loss, self._intercept_penalty, self._origin, prune)

    def run(self, task: Task, footprint: Footprint, init: Fitted | None = None) -> Fitted:
        columns, data, options = self.columns, self.data, task.options
        assembly = Assembly(columns, self._features, is_sparse=bool(options.prune))
        if self.width < columns.n_solved:
            report = self._solve_blocks(task, footprint, init, assembly)
        else:
            weights, report = self._solve_whole(task, footprint, init)
            assembly.add(np.arange(columns.n_solved), weights)
        is_one_problem = columns.is_joint or columns.n_solved == 1
        short = columns.live_model_columns[[] if is_one_problem else list(report.short_columns)]
        report = report._replace(short_columns=short.tolist())
        rule = Rule.of(options, columns.classes, columns.is_model_joint, columns.is_multilabel)
        rule = rule._replace(min_labels=self._min_labels, gives_sparse=data.has_sparse_labels)
        return Fitted(assembly.weights(), rule, options, report, data.feature_names)

    def with_duals(self, last: Fitted) -> Fitted:
        """Let the last fit's model resume at once when it is given as `init`."""
        if self._rows is None or self._last is None:
            return last
        return with_duals(last, self._rows, self._last.dual_C)

    def release(self) -> None:
        """Free the solver's state. The next fit starts afresh."""
        self._rows = self._last = self._l1_path = self._handed_over = None

    def _take(self, data: Data) -> None:
        self.data = data
        options = self.options
        if self.balances_decisions:
            options = dataclasses.replace(options, class_weight=None)
        columns = self.columns = Columns(
            data.classes, data.totals, data.is_multilabel, options, self._weighs_own_side_only
        )
        loss = self.options.loss_function(columns.is_joint)
        self.width = block_width(columns.n_solved, data.n_values, data.n_features, loss)
        self.release()

    def _solve_blocks(
        self, task: Task, footprint: Footprint, init: Fitted | None, assembly: Assembly
    ) -> Report:
        columns, reports, n_done = self.columns, [], 0
        start_of = init and functools.partial(solved_table, init.weights, columns, self._features)
        blocks = LabelBlocks(task, self.width, columns.solved_totals, start_of)
        with closing(self.data.solve_blocks(columns, blocks, footprint)) as finished:
            for block, (weights, report) in finished:
                assembly.add(block, weights)
                reports.append((block, report))
                n_done += len(block)
                if self.watcher is not None:
                    self.watcher(Count(n_done, columns.n_solved, "labels"))
        return joined_report(reports)

    def _solve_whole(self, task: Task, footprint: Footprint, init: Fitted | None) -> Solved:
        if self.columns.n_solved == 0:
            nothing = DenseWeights(np.zeros((len(self._features), 0)), np.zeros(0))
            return Solved(
                pruned(nothing) if task.prune else nothing, Report(0.0, 0.0, True, history=[])
            )
        if self._rows is None:
            self._rows = self.data.open(self.columns, task, footprint)
            if self._handed_over is not None:
                cast(Shard, self._rows).take_over(self._handed_over)
                self._handed_over = None
        else:
            self._rows.set_objective(task.loss, task.finite_C)
        problem = task.problem(self._rows)
        start = self._last
        if init is not None:
            start = start_from(init, problem, self.columns, self._features, self._origin)
        may_borrow = task.may_borrow and not footprint.is_path
        solution = solve(problem, task.options, start, self.watcher, may_borrow, self._l1_path)
        self._last, self._l1_path = Start(solution.weights, solution.dual_C), solution.l1_path
        if may_borrow and not task.is_draft:
            self.release()
        return task.finish(problem, solution, may_borrow)
