"""The losses. Everything outside the kernels that depends on one asks it here."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._types import Floats


@dataclass(frozen=True)
class Loss(ABC):
    """A function of the violation u = margin − z. No fact has a default, so none is forgotten.

    Attributes
    ----------
    gamma : float
        Scales the violation. For a loss with a corner, it is where the primal solvers smooth it.
    is_joint : bool
        Whether all classes share one loss, or each column is a two-class problem.
    """

    margin: float
    gamma: float = 1.0
    is_joint: bool = False

    def with_gamma(self, gamma: float) -> Loss:
        return type(self)(self.margin, gamma, self.is_joint)

    @property
    def has_corner(self) -> bool:
        """Whether the derivative jumps. The proof and the primal solvers must then allow for it."""
        return self.sharpness == math.inf

    # Facts, on which answers depend.

    @property
    @abstractmethod
    def kernel(self) -> str:
        """Its name in the kernels' table of losses."""

    @property
    @abstractmethod
    def takes_gamma(self) -> bool:
        """Whether gamma is the user's to choose."""

    @property
    @abstractmethod
    def has_joint_form(self) -> bool: ...

    @property
    @abstractmethod
    def has_hard_margin(self) -> bool:
        """Whether an infinite C is solved, as the hard-margin SVM."""

    @property
    @abstractmethod
    def has_flat_part(self) -> bool:
        """Whether a row beyond the margin costs nothing at all."""

    @property
    @abstractmethod
    def is_likelihood(self) -> bool:
        """Whether gamma times a score is a logit."""

    @property
    @abstractmethod
    def sharpness(self) -> float:
        """The largest second derivative."""

    @abstractmethod
    def value(self, violations: Floats) -> Floats: ...

    @abstractmethod
    def slope(self, violations: Floats) -> Floats:
        """Return the derivative in the violation; 0 at a corner."""

    @abstractmethod
    def total_at_zero(self, costs: Sequence[float]) -> float:
        """Add up the loss where all scores are zero, given the total cost of each class."""

    @abstractmethod
    def least_constant_total(self, costs: Sequence[float]) -> float:
        """Bound that total from below, for any scores that all rows share."""

    # Estimates, measured on text, on which only the solvers' speed depends.

    @property
    @abstractmethod
    def typical_curvature(self) -> float:
        """The second derivative near the margin, as the solvers feel it."""

    @property
    @abstractmethod
    def repair_cost(self) -> float:
        """What balancing the duals adds to the gap, for each unit of imbalance."""

    @property
    @abstractmethod
    def straight_share(self) -> float:
        """The part of the loss that lies where it is straight, and so adds to scaled duals' gap."""

    @property
    @abstractmethod
    def score_per_log_odds(self) -> float:
        """How far a class's intercept moves with the logarithm of its frequency."""

    @abstractmethod
    def objective_per_mass(self, n_classes: int) -> float:
        """Near the optimum the objective is a steady multiple of the duals' mass."""


_LEAST_REPAIR_COST = 0.03
_REPAIR_COST_PER_MARGIN = 0.15


class Softplus(Loss):
    """log(1 + exp(gamma u)) / gamma: MMLR with a margin of 1, and the logistic loss with none."""

    kernel = "softplus"
    takes_gamma = has_joint_form = True
    has_hard_margin = has_flat_part = False

    @property
    def is_likelihood(self) -> bool:
        return self.margin == 0

    @property
    def sharpness(self) -> float:
        return self.gamma / 4

    def value(self, violations: Floats) -> Floats:
        softplus: Floats = np.logaddexp(0, self.gamma * violations)
        return softplus / self.gamma

    def slope(self, violations: Floats) -> Floats:
        sigmoid: Floats = np.exp(-np.logaddexp(0, -self.gamma * violations))
        return sigmoid

    def total_at_zero(self, costs: Sequence[float]) -> float:
        own = math.exp(-self.gamma * self.margin)
        return sum(costs) * (self.margin + math.log(own + len(costs) - 1) / self.gamma)

    def least_constant_total(self, costs: Sequence[float]) -> float:
        """The loss is above the hinge. It is also above that of the largest class against the
        rest, plus the entropy of the rest, which is exact for two classes or with no margin."""
        *rest, top = sorted(cost for cost in costs if cost > 0) or [0.0]
        if not (others := sum(rest)):
            return 0.0
        entropy = sum(cost * (math.log(others) - math.log(cost)) for cost in rest)
        of_two = self._least_total_of_two(max(top, others), min(top, others))
        return max(Hinge(self.margin).least_constant_total(costs), of_two + entropy / self.gamma)

    def _least_total_of_two(self, more: float, fewer: float) -> float:
        """The slope is zero where the larger class's odds at its margin solve a quadratic."""
        width, lead = self.gamma * self.margin, more - fewer
        root = math.hypot(lead, 2 * math.sqrt(more) * math.sqrt(fewer) * math.exp(-width))
        log_odds = math.log(lead + root) - math.log(2 * fewer) if root else -width
        total = more * np.logaddexp(0, -log_odds) + fewer * np.logaddexp(0, log_odds + 2 * width)
        return float(total) / self.gamma

    @property
    def typical_curvature(self) -> float:
        return min(self.sharpness, 2.5)  # beyond that, few rows lie in the bend

    @property
    def repair_cost(self) -> float:
        return _LEAST_REPAIR_COST + _REPAIR_COST_PER_MARGIN * self.margin

    @property
    def straight_share(self) -> float:
        return min(0.1 * self.gamma, 1.0)

    @property
    def score_per_log_odds(self) -> float:
        return 1 / self.gamma

    def objective_per_mass(self, n_classes: int) -> float:
        entropy = 1.3 + 0.45 * math.log(n_classes)  # for each unit of mass, right to a fifth
        return 0.5 * self.margin + entropy / self.gamma


class Hinge(Loss):
    """max(0, u)."""

    kernel = "hinge"
    has_joint_form = has_hard_margin = has_flat_part = True
    takes_gamma = is_likelihood = False
    sharpness = math.inf
    typical_curvature = 2.0
    repair_cost = _LEAST_REPAIR_COST + _REPAIR_COST_PER_MARGIN
    straight_share = 1.0
    score_per_log_odds = 0.0

    def value(self, violations: Floats) -> Floats:
        return np.maximum(violations, 0)

    def slope(self, violations: Floats) -> Floats:
        return np.heaviside(violations, 0)

    def total_at_zero(self, costs: Sequence[float]) -> float:
        return self.margin * sum(costs)

    def least_constant_total(self, costs: Sequence[float]) -> float:
        return self.margin * min(sum(costs), 2 * sum(sorted(costs)[:-1]))

    def objective_per_mass(self, n_classes: int) -> float:
        return 0.6


class SquaredHinge(Loss):
    """max(0, u)²."""

    kernel = "squared_hinge"
    takes_gamma = has_joint_form = has_hard_margin = is_likelihood = False
    has_flat_part = True
    sharpness = typical_curvature = 2.0
    repair_cost = _LEAST_REPAIR_COST
    straight_share = 0.01
    score_per_log_odds = 0.0

    def value(self, violations: Floats) -> Floats:
        return np.maximum(violations, 0) ** 2

    def slope(self, violations: Floats) -> Floats:
        return 2 * np.maximum(violations, 0)

    def total_at_zero(self, costs: Sequence[float]) -> float:
        return self.margin**2 * sum(costs)

    def least_constant_total(self, costs: Sequence[float]) -> float:
        own, others = costs
        return 4 * self.margin**2 * own * (others / (own + others)) if own and others else 0.0

    def objective_per_mass(self, n_classes: int) -> float:
        return 0.5  # exactly


LOSSES: dict[str, Loss] = {
    "mmlr": Softplus(margin=1.0, gamma=10.0),
    "logistic": Softplus(margin=0.0),
    "hinge": Hinge(margin=1.0),
    "squared_hinge": SquaredHinge(margin=1.0),
}
