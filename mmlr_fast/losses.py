"""The two-class losses as functions of the signed score z = y (w·x + b), on arrays."""

import numpy as np
from numpy.typing import ArrayLike

from ._problem.losses import LOSSES
from ._problem.options import Options
from ._types import Floats

NAMES = tuple(LOSSES)


def value(z: ArrayLike, loss: str = "mmlr", gamma: float | None = None) -> Floats:
    """Return the loss at each z."""
    function = Options(loss=loss, gamma=gamma).loss_function()
    return function.value(function.margin - np.asanyarray(z, np.float64))


def derivative(z: ArrayLike, loss: str = "mmlr", gamma: float | None = None) -> Floats:
    """Return the loss's derivative at each z; 0 at the hinge's corner."""
    function = Options(loss=loss, gamma=gamma).loss_function()
    return -function.slope(function.margin - np.asanyarray(z, np.float64))


def sharpness(loss: str = "mmlr", gamma: float | None = None) -> float:
    """Return the largest second derivative: gamma / 4, or 2, or infinity for the hinge."""
    return Options(loss=loss, gamma=gamma).loss_function().sharpness
