"""The penalty on the weights. Its slopes and its part of the gap are in `SparsePenalty`."""

from dataclasses import dataclass

import numpy as np

from .._types import Floats


@dataclass(frozen=True)
class Penalty:
    """r |w| + (1 − r) ½ w² for each weight, where r is `l1_ratio`."""

    l1_ratio: float = 0.0

    @property
    def is_quadratic(self) -> bool:
        """Otherwise a weight stays at zero until its dual weight passes `l1_ratio`."""
        return self.l1_ratio == 0

    def value(self, weights: Floats) -> Floats:
        return self.l1_ratio * np.abs(weights) + 0.5 * (1 - self.l1_ratio) * weights**2
