"""The smallest C at which an L1 penalty lets any weight leave zero."""

import dataclasses
from dataclasses import dataclass, field

import numpy as np

from .._problem.options import Options
from .._solvers.problem import Problem
from .._solvers.solve import Solution
from .local_set import LocalSet
from .task import Solved, Task
from .trainer import Trainer

_JUST_ABOVE = 1.001
_STEEPEST = 2.0  # a bound on a row's mean dual when only the intercepts are fitted
_C_RANGE = (1e-30, 1e30)


@dataclass(frozen=True)
class _Probe(Task):
    """Notes the largest dual weight of each solve."""

    found: list[float] = field(default_factory=list)

    def finish(self, problem: Problem, solution: Solution, may_borrow: bool) -> Solved:
        _, dual_weights = problem.rows.advance(np.zeros(problem.rows.layout.width))
        features = dual_weights[:-1]
        self.found.append(float(max(features.max(initial=0), -features.min(initial=0))))
        return super().finish(problem, solution, may_borrow)


def onset_C(trainer: Trainer[LocalSet], setting: Options) -> float:
    """Fit at a C too small for any weight. Up to the onset, dual weights grow in proportion to C.

    If no feature is of any use, the answer is 1.
    """
    data, probing = trainer.data, trainer.over(trainer.data)
    heaviest = max(factors.max() for factors in trainer.columns.class_factors)
    most = _STEEPEST * heaviest * data.sample_weight.sum() * data.matrix.squared_norms.max() ** 0.5
    C = float(np.clip(0.5 / (1 + most), *_C_RANGE))
    options = dataclasses.replace(setting, C=C, l1_ratio=1.0, prune="auto", max_iter=None)
    probe = _Probe(**vars(probing.task(options)))
    probing.run(probe, probing.needs())
    largest = max(probe.found, default=0.0)
    if largest <= 1e-12 * C * most:  # which is rounding
        return 1.0
    return float(np.clip(_JUST_ABOVE * setting.l1_ratio * C / largest, *_C_RANGE))


def first_grid(onset: float, span: float) -> tuple[float, float]:
    """Give its ends. A small `l1_ratio`, or one large feature, puts the onset far below any C that
    predicts well, so it always reaches 1."""
    return onset, max(span * onset, 1.0)
