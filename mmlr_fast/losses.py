"""The two-class losses as functions of the margin z = y (w·x + b), on arrays."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ._checks.options import LOSSES, Options
from ._types import Floats

NAMES = tuple(LOSSES)


def value(z: ArrayLike, loss: str = "mmlr", gamma: float | None = None) -> Floats:
    """Return the loss at each margin."""
    family, violation, gamma = _resolve(z, loss, gamma)
    if family == "softplus":
        softplus: Floats = np.logaddexp(0, gamma * violation)
        return softplus / gamma
    return np.maximum(violation, 0) ** (2 if family == "squared_hinge" else 1)


def derivative(z: ArrayLike, loss: str = "mmlr", gamma: float | None = None) -> Floats:
    """Return the loss's derivative at each margin; 0 at the hinge's corner."""
    family, violation, gamma = _resolve(z, loss, gamma)
    if family == "softplus":
        sigmoid: Floats = np.exp(-np.logaddexp(0, -gamma * violation))
        return -sigmoid
    if family == "squared_hinge":
        return -2 * np.maximum(violation, 0)
    return -np.heaviside(violation, 0)


def sharpness(loss: str = "mmlr", gamma: float | None = None) -> float:
    """Return the largest second derivative: gamma / 4, or 2, or infinity for the hinge."""
    family, _, gamma = _resolve(0, loss, gamma)
    return {"softplus": gamma / 4, "squared_hinge": 2.0, "hinge": math.inf}[family]


def _resolve(z: ArrayLike, loss: str, gamma: float | None) -> tuple[str, Floats, float]:
    function = Options(loss=loss, gamma=gamma).loss_function(is_joint=False)
    return function.family, function.margin - np.asarray(z, np.float64), function.gamma
