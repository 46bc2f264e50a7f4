"""The Cs that a search starts with. With an L1 penalty they start at the first to give a weight."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from .._problem.options import Options
from .._rows.interface import Rows
from .._solvers.problem import Problem
from .._solvers.solve import Solution
from .local_set import LocalSet
from .task import Solved, Task
from .trainer import Trainer

_JUST_ABOVE = 1.001
_STEEPEST = 2.0  # a bound on a row's mean dual when only the intercepts are fitted
_ONSET_RANGE = (1e-30, 1e30)
WIDEST_C_RANGE = (1e-12, 1e12)
_AUTO_CS = (0.1, 10**-0.5, 1.0, 10**0.5, 10.0)
_AUTO_L1_SPAN, _MOST_AUTO_CS = 10**2.5, 12  # which are as far apart, unless that takes more
_COUNTED_RANGE, _COUNTED_L1_SPAN = (0.01, 100.0), 1000.0


def auto_grid(trainer: Trainer[LocalSet], setting: Options) -> tuple[list[float], float]:
    """Give the grid of ``C="auto"``, and the C in it below which few scores pass zero."""
    if setting.l1_ratio:
        first, last = _l1_range(trainer, [setting], _AUTO_L1_SPAN)
        count = min(1 + round(2 * math.log10(last / first)), _MOST_AUTO_CS)
        return np.geomspace(first, last, count).tolist(), last
    low, high = WIDEST_C_RANGE
    scale = np.clip(scale_of_rows(trainer.data), 100 / high, 0.01 / low)
    centre = 10.0 ** -round(math.log10(scale))
    return [centre * C for C in _AUTO_CS], centre


def counted_grid(
    trainer: Trainer[LocalSet], settings: Sequence[Options], count: int
) -> list[float]:
    """Give the grid that a count stands for in scikit-learn."""
    is_l1 = trainer.options.l1_ratio
    first, last = _l1_range(trainer, settings, _COUNTED_L1_SPAN) if is_l1 else _COUNTED_RANGE
    return np.geomspace(first, last, count).tolist()


def first_power_of_two(trainer: Trainer[LocalSet], bias: float) -> float:
    """Give LIBLINEAR's start: the C below which no margin reaches 1 (Chu et al., KDD 2015)."""
    if trainer.options.l1_ratio:
        return 2.0 ** math.ceil(math.log2(onset_C(trainer, trainer.options)))
    norms, loss = trainer.data.matrix.squared_norms, trainer.options.loss_function()
    steepest = math.ceil(loss.slope(np.full(1, loss.margin))[0])  # at weights of zero
    return 2.0 ** math.floor(
        -math.log2(steepest * len(norms) * (float(norms.max()) + bias**2 or 1))
    )


def scale_of_rows(data: LocalSet) -> float:
    """The problem at C depends on C times this: a row's mean weight times squared length."""
    weights = data.sample_weight
    return float((data.matrix.squared_norms * weights).sum() / np.count_nonzero(weights))


@dataclass(frozen=True)
class _Probe(Task):
    """Notes the largest dual weight of each solve."""

    found: list[float] = field(default_factory=list)

    def finish(self, problem: Problem[Rows], solution: Solution, may_borrow: bool) -> Solved:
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
    C = float(np.clip(0.5 / (1 + most), *_ONSET_RANGE))
    options = dataclasses.replace(setting, C=C, l1_ratio=1.0, prune="auto", max_iter=None)
    probe = _Probe(**vars(probing.task(options)))
    probing.run(probe, probing.footprint())
    largest = max(probe.found, default=0.0)
    if largest <= 1e-12 * C * most:  # which is rounding
        return 1.0
    return float(np.clip(_JUST_ABOVE * setting.l1_ratio * C / largest, *_ONSET_RANGE))


def _l1_range(trainer: Trainer[LocalSet], settings: Sequence[Options], span: float) -> list[float]:
    """A small `l1_ratio`, or one large feature, puts the onset far below any C that predicts well.
    So the range always reaches 1."""
    onset = min(onset_C(trainer, setting) for setting in settings)
    return [onset, max(span * onset, 1.0)]
