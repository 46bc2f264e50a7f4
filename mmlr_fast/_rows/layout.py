"""The shape of weight arrays, and arithmetic on them."""

import math

import numpy as np

from .._kernels import load_kernels
from .._kernels.machine import Team
from .._kernels.memory import aligned_empty
from .._machine.memory import SMALLER_PROBLEM, check_fits, check_weights_fit
from .._types import Floats
from .._wording import Message, option

_USE_CD = Message("Use ", option(solver="cd"))
_LESS = f"{SMALLER_PROBLEM}, or a smaller C"


def checked_empty(shape: tuple[int, ...], dtype: np.dtype[np.floating]) -> Floats:
    """A hard problem takes more arrays than a fit can foresee, so each may still be refused."""
    n_bytes = math.prod(shape) * dtype.itemsize
    check_fits("the solver's next arrays", n_bytes, _LESS)
    return aligned_empty(shape, dtype)


def check_blocks_fit(n_bytes: int) -> None:
    check_fits("the blocks of the Hessian", n_bytes, _USE_CD)


class Layout:
    """Weights of shape (features + 1, width): the intercept last, the columns padded.

    A joint loss makes all columns one problem; otherwise each is a problem of its own. Values
    "by problem" have one entry, or one for each real column.
    """

    def __init__(
        self, team: Team, n_features: int, n_columns: int, is_joint: bool, is_float32: bool = False
    ) -> None:
        self.team, self.n_features, self.n_columns = team, n_features, n_columns
        self.is_joint, self.is_float32 = is_joint, is_float32
        self.kernels, self.float64_kernels = load_kernels(is_float32), load_kernels()
        self.width = self.kernels.width_for(n_columns)
        self.shape = (n_features + 1, self.width)
        self.n_problems = 1 if is_joint else n_columns

    def with_precision(self, is_float32: bool) -> Layout:
        return Layout(self.team, self.n_features, self.n_columns, self.is_joint, is_float32)

    def empty(self, shape: tuple[int, ...] | None = None) -> Floats:
        return checked_empty(shape or self.shape, self.kernels.dtype)

    def zeros(self, shape: tuple[int, ...] | None = None) -> Floats:
        array = self.empty(shape)
        self.kernels.clear(self.team, array)
        return array

    def copy_of(self, array: Floats) -> Floats:
        """Copy an array of any padding, precision and alignment into this layout."""
        copy = self.empty((len(array), self.width))
        copy[:, : self.n_columns] = array[:, : self.n_columns]
        copy[:, self.n_columns :] = 0
        return copy

    def exported(self, weights: Floats, target: Floats | None = None) -> Floats:
        """Copy the weights to float64, without the padding."""
        if target is None:
            check_weights_fit(len(weights) - 1, self.n_columns)
            target = np.empty((len(weights), self.n_columns))
        self.kernels.export(self.team, weights, target)
        return target

    def by_problem(self, by_column: Floats) -> Floats:
        """Reduce values whose last axis is the padded columns."""
        real = by_column[..., : self.n_columns]
        return np.add.reduce(real, axis=-1, keepdims=True) if self.is_joint else real

    def by_column(self, by_problem: Floats | float) -> Floats:
        """Spread each problem's value over its columns."""
        values = np.empty(self.width)
        values[: self.n_columns] = by_problem
        values[self.n_columns :] = values[0]
        return values

    def inner(self, left: Floats, right: Floats) -> Floats:
        """Return each problem's inner product, in float64."""
        return self.by_problem(self.float64_kernels.column_inner(self.team, left, right))

    def squared_distance(self, left: Floats, right: Floats) -> Floats:
        return self.by_problem(self.float64_kernels.column_inner(self.team, left, right, True))

    def add_scaled(self, target: Floats, base: Floats, factors: Floats, direction: Floats) -> None:
        """Set target = base + factors * direction, with a factor for each problem."""
        self.kernels.add_scaled(self.team, target, base, self.by_column(factors), direction)
