"""The problem that a solver is given."""

import functools
import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from .._problem.losses import Loss
from .._problem.penalty import Penalty
from .._rows.interface import MeasuredRows
from .._types import Array, Floats

FREE = 0.0
ABSENT = math.inf
_HARD_CONDITIONING = 10.0
TINY = 1e-300  # keeps a quotient or a logarithm finite


def largest(by_problem: Floats) -> float:
    """As `ndarray.max`, which on a few numbers takes three times as long."""
    return float(by_problem[by_problem.argmax()])


class Start(NamedTuple):
    """Where a solver begins."""

    weights: Floats
    dual_C: float | None  # the C to which the rows' duals belong, if they hold any
    is_near: bool = False  # whether those duals are known to be of use, and yet not to be done


@dataclass(frozen=True)
class Problem[Rows: MeasuredRows]:
    """Minimise penalty(W) + penalty(intercept_scale · b) + C Σ cost loss over the rows.

    Attributes
    ----------
    intercept_penalty : float
        `FREE`, `ABSENT`, or 1 / B² for a constant feature B that is penalised like the others.
    origin : array or None
        What the rows are read less of. The model's intercepts will make up for it.
    """

    rows: Rows
    loss: Loss
    C: float
    intercept_penalty: float
    origin: Array | None = None
    penalty: Penalty = field(default_factory=Penalty)

    @property
    def intercept_scale(self) -> float:
        """The multiple of the intercept that the penalty takes for a weight."""
        return math.sqrt(self.intercept_penalty)

    @property
    def mean_squared_norm(self) -> float:
        return self.rows.summary.total_squared_norm / self.rows.summary.total_cost

    @property
    def mean_cost(self) -> float:
        """Of a row, C included."""
        return self.C * self.rows.summary.total_cost / self.rows.summary.n_rows

    @property
    def conditioning(self) -> float:
        """How much a typical row's curvature outweighs the penalty's: the problem's difficulty."""
        return self.mean_cost * self.mean_squared_norm * self.loss.typical_curvature

    @property
    def is_hard(self) -> bool:
        """Otherwise a row's own curvature is enough to make its steps effective."""
        return self.conditioning >= _HARD_CONDITIONING

    @functools.cached_property
    def featureless_objective(self) -> Floats:
        """Bound from below, by problem, the objective of any model whose weights are zero."""
        summary, loss = self.rows.summary, self.loss
        own, others = summary.own_costs.tolist(), summary.other_costs.tolist()
        by_problem = [own] if loss.is_joint else zip(own, others, strict=True)
        total = (
            loss.total_at_zero if self.intercept_penalty == ABSENT else loss.least_constant_total
        )
        return np.array([self.C * total(costs) for costs in by_problem])

    def featureless_intercept(self) -> Floats:
        """Guess each column's intercept from the sizes of the classes alone."""
        summary, loss = self.rows.summary, self.loss
        own, others = summary.own_costs + TINY, summary.other_costs + TINY
        if self.intercept_penalty != FREE:
            return np.zeros_like(own)
        log_own = np.log(own)
        if loss.is_joint:
            return loss.score_per_log_odds * (log_own - log_own.mean())
        return loss.margin * (own - others) / (own + others) + loss.score_per_log_odds * (
            log_own - np.log(others)
        )
