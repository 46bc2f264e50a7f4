"""Solves with a stack of positive definite matrices, approximately if they are nearly singular.

It works a panel at a time, so that Ctrl-C is heard. Solves avoid BLAS, whose threads would then
spin against ours in the pass that follows.
"""

import numpy as np

from ..._types import Floats

_PANEL = 192
_SHIFTS = (1e-15, 1e-13, 1e-10, 1e-7, 1e-4, 1e-1)  # of a unit diagonal, tried in turn


class Cholesky:
    """Factorises in place. The factor's diagonal panels are kept as their inverses."""

    def __init__(self, matrices: Floats) -> None:
        self._scales = np.einsum("bii->bi", matrices)[..., None] ** -0.5
        matrices *= self._scales
        matrices *= self._scales.transpose(0, 2, 1)
        self._factors, self.n_entries = matrices, matrices.size
        self._panels = [slice(at, at + _PANEL) for at in range(0, matrices.shape[1], _PANEL)]
        for panel in self._panels:
            start, stop = panel.start, panel.stop
            earlier = matrices[:, panel, :start].transpose(0, 2, 1)
            matrices[:, start:, panel] -= matrices[:, start:, :start] @ earlier
            matrices[:, panel, panel] = inverses = _inverse_factors(matrices[:, panel, panel])
            matrices[:, stop:, panel] = matrices[:, stop:, panel] @ inverses.transpose(0, 2, 1)

    def solve(self, vectors: Floats) -> Floats:
        """Take and return the shape (matrices, vectors for each, size)."""
        factors, scales = self._factors, self._scales.transpose(0, 2, 1)
        x = np.ascontiguousarray(vectors * scales)
        for panel in self._panels:
            earlier = slice(panel.start)
            x[..., panel] -= np.einsum("bij,bvj->bvi", factors[:, panel, earlier], x[..., earlier])
            x[..., panel] = np.einsum("bij,bvj->bvi", factors[:, panel, panel], x[..., panel])
        for panel in reversed(self._panels):
            earlier = slice(panel.start)
            x[..., panel] = np.einsum("bij,bvi->bvj", factors[:, panel, panel], x[..., panel])
            x[..., earlier] -= np.einsum("bij,bvi->bvj", factors[:, panel, earlier], x[..., panel])
        return x * scales


def _inverse_factors(squares: Floats) -> Floats:
    identity = np.eye(squares.shape[1])
    for shift in _SHIFTS:
        try:
            return np.linalg.inv(np.linalg.cholesky(squares + shift * identity))
        except np.linalg.LinAlgError:
            continue
    return np.broadcast_to(identity, squares.shape)
