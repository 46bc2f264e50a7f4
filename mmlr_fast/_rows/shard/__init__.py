"""Rows in this process's memory, with a part for each part of the `Rows` interface."""

from typing import Any

import numpy as np

from ..._kernels.machine import Team
from ..._types import Floats
from ..data import TrainingData
from ..interface import RowDuals
from ..layout import Layout
from ..path import path_factors
from .dual import DualShard
from .primal import PrimalShard

# What `Shard.resume` is given or builds again, and `Shard.state` therefore leaves out.
_BUFFERS = ("_replicas", "_sums")
_BINDINGS = ("data", "layout", "_examples", "_float64_examples", "_stage")

# The methods that leave the state as it is.
READING_METHODS = frozenset(
    {"feature_squares", "rebuild", "mass_by_sign", "loss_at", "probe"}
    | {"hessian_product", "hessian_diagonal", "hessian_blocks"}
)


class Shard(DualShard, PrimalShard):
    """Adds what carries the duals between solvers, fits and processes."""

    _duals_aside: Floats | None = None
    _earlier_duals: Floats | None = None
    _earlier_C: float | None = None

    def forget_duals(self) -> None:
        self._duals = self._earlier_duals = self._earlier_C = None
        self._shrunk_for.fill(0)

    def set_duals_aside(self) -> None:
        self._duals_aside = None  # freed first
        self._duals_aside = self.layout.copy_of(self.duals)

    def swap_duals(self) -> None:
        self._duals, self._duals_aside = self._duals_aside, self._duals
        self._shrunk_for.fill(0)

    def carry_duals(self, old_C: float) -> None:
        duals, guess = self.duals, self._earlier_duals
        if guess is None:
            guess = self.layout.zeros(duals.shape)
        elif guess.dtype != duals.dtype:
            guess = self.layout.copy_of(guess)
        factor, earlier_factor = path_factors(self._earlier_C, old_C, self.C)
        self.layout.kernels.extrapolate(self._examples, duals, factor, guess, earlier_factor)
        self._duals, self._earlier_duals, self._earlier_C = guess, duals, old_C

    def export_duals(self) -> RowDuals:
        return RowDuals(self.duals[:, : self.data.n_columns], self.data.labels)

    def adopt_duals(self, duals: RowDuals) -> bool:
        has_shape = duals.values.shape == (len(self.data.costs), self.data.n_columns)
        if suits := has_shape and np.array_equal(duals.labels, self.data.labels):
            self.duals = duals.values
        return suits

    def take_over(self, other: Shard) -> None:
        """Take the duals, and the memory, of the same rows under other costs."""
        self.set_precision(other.layout.is_float32)
        self._duals = other._duals
        if other.layout.team.size == self.layout.team.size:
            self._replicas, self._sums = other._replicas, other._sums

    def state(self) -> dict[str, Any]:
        """Return, uncopied and fit to pickle, all that `resume` needs besides the data."""
        kept = {name: v for name, v in vars(self).items() if name not in _BUFFERS + _BINDINGS}
        return {**kept, "is_float32": self.layout.is_float32}

    @classmethod
    def resume(
        cls, team: Team, data: TrainingData, state: dict[str, Any], may_write: bool
    ) -> Shard:
        """Go on from a state without changing it. Unless `may_write`, call `READING_METHODS`."""
        shard, fields = cls.__new__(cls), dict(state)
        is_joint, is_float32 = fields["loss"].is_joint, fields.pop("is_float32")
        layout = Layout(team, data.matrix.stored.shape[1], data.n_columns, is_joint, is_float32)
        for name, value in fields.items():
            if not isinstance(value, np.ndarray) or name == "_scaled_norms":  # never written to
                continue
            if value.ndim == 1:
                fields[name] = value.copy() if may_write else value
                continue
            own = layout.with_precision(value.dtype == np.float32)  # another method's may differ
            if may_write or value.shape[1] != own.width:  # another machine's padding
                fields[name] = own.copy_of(value)
        vars(shard).update(fields, data=data, layout=layout)
        shard._bind()
        return shard
