"""The problem that a solver is given."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from .._rows.data import LossFunction
from .._rows.interface import Rows
from .._types import Floats

FREE = 0.0
ABSENT = math.inf
TINY = 1e-300  # keeps a quotient or a logarithm finite


class Start(NamedTuple):
    """Where a solver begins."""

    weights: Floats
    dual_C: float | None  # the C to which the rows' duals belong, if they hold any


@dataclass(frozen=True)
class Allowance:
    """What memory there is beyond that for ascent in float32."""

    float64_refusal: str | None = None  # the message, if there is no room for that
    has_room_for_centres: bool = True
    has_room_for_newton: bool = True


@dataclass(frozen=True)
class Problem:
    """Minimise ½‖W‖² + ½ intercept_penalty ‖b‖² + C Σ cost loss over the rows.

    Attributes
    ----------
    intercept_penalty : float
        `FREE`, `ABSENT`, or 1 / B² for a constant feature B that is penalised like the others.
    """

    rows: Rows
    loss: LossFunction
    C: float
    intercept_penalty: float
    allowance: Allowance = field(default_factory=Allowance)

    def set_precision(self, is_narrow: bool) -> None:
        if not is_narrow and self.allowance.float64_refusal:
            raise MemoryError(self.allowance.float64_refusal)
        self.rows.set_precision(is_narrow)

    @property
    def mean_squared_norm(self) -> float:
        return self.rows.summary.total_squared_norm / self.rows.summary.total_cost

    @property
    def mean_cost(self) -> float:
        """Of a row, C included."""
        return self.C * self.rows.summary.total_cost / self.rows.summary.n_rows

    @property
    def sharpness(self) -> float:
        """The loss's second derivative near its corner; for a hinge, as solvers feel it."""
        return min(self.loss.gamma / 4, 2.5) if self.loss.family == "softplus" else 2.0

    @property
    def stiffness(self) -> float:
        """How much a typical row's loss outweighs the penalty: the problem's difficulty."""
        return self.mean_cost * self.mean_squared_norm * self.sharpness
