"""The problem that a solver is given."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from .._problem.losses import Loss
from .._rows.interface import Rows
from .._types import Array, Floats

FREE = 0.0
ABSENT = math.inf
_HARD_CONDITIONING = 10.0
TINY = 1e-300  # keeps a quotient or a logarithm finite


class Start(NamedTuple):
    """Where a solver begins."""

    weights: Floats
    dual_C: float | None  # the C to which the rows' duals belong, if they hold any


@dataclass(frozen=True)
class Allowance:
    """What memory there is beyond that for ascent in float32. A refusal is an error's message."""

    float64_refusal: str | None = None
    has_room_for_centres: bool = True
    newton_refusal: str | None = None
    block_bytes: float = math.inf  # for a preconditioner, beyond that

    def __and__(self, other: "Allowance") -> "Allowance":
        return Allowance(
            self.float64_refusal or other.float64_refusal,
            self.has_room_for_centres and other.has_room_for_centres,
            self.newton_refusal or other.newton_refusal,
            min(self.block_bytes, other.block_bytes),
        )


@dataclass(frozen=True)
class Problem:
    """Minimise ½‖W‖² + ½ intercept_penalty ‖b‖² + C Σ cost loss over the rows.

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
    allowance: Allowance = field(default_factory=Allowance)
    origin: Array | None = None

    def set_precision(self, is_float32: bool) -> None:
        if not is_float32 and self.allowance.float64_refusal:
            raise MemoryError(self.allowance.float64_refusal)
        self.rows.set_precision(is_float32)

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
