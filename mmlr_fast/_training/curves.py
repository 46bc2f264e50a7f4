"""Fits the curves that turn standardised scores z into logits, by least log-loss.

    logit = slope · (asinh(bend · z / unit) / asinh(bend) − 1) + offset

The offset is the logit at z = unit, about where classes are told apart, so the three hardly
interact. First all classes share a slope, a bend, and a line of offsets against their log odds.
Then each class moves away from those, as far as its rows outweigh a normal prior.

A `parameters` array has three rows, and a column for each class: log slopes, log bends and offsets.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._types import Floats
from .minimiser import minimise
from .out_of_fold import OutOfFoldScores, Totals

_UNIT = 0.6  # of the typical z of a row's own class
# Of the log slope, the log bend, the offset, and the offsets' rise with the log odds.
_SHARED_MEANS = np.array([1.2, 0.0, 0.0, 1.0])
_SHARED_DEVIATIONS = np.array([1.5, 1.5, 10.0, 1.0])
_SHARED_INFORMATION = np.array([0.5, 0.05, 0.1, 0.05])  # roughly, in one row of the rarer side
_OWN_DEVIATIONS = np.array([[0.15], [0.3], [0.5]])  # of a class's own, around the shared ones
_LOG_RANGE = 12.0  # keeps a wild trial of the optimiser finite
# How near the best value is near enough, in standard errors, which are rough for the shared fit.
_SHARED_TOLERANCE, _OWN_TOLERANCE = 0.01, 0.1


class Curves(NamedTuple):
    """logit = slope · asinh(z / knee) + offset."""

    knees: Floats
    slopes: Floats
    offsets: Floats


def fit_curves(out_of_fold: Sequence[OutOfFoldScores], is_shared: bool = False) -> Curves:
    misfit = _Misfit(out_of_fold)
    parameters = _fit_shared(misfit)
    if not is_shared and parameters.shape[1] > 1:
        parameters = _fit_each_class(misfit, parameters)
    slopes, bends = _exp(parameters[:2])
    return Curves(misfit.unit / bends, slopes / np.arcsinh(bends), parameters[2] - slopes)


class _Misfit:
    def __init__(self, out_of_fold: Sequence[OutOfFoldScores]) -> None:
        self._out_of_fold = out_of_fold
        whole = self.totals = Totals(*np.sum([part.totals() for part in out_of_fold], axis=0))
        self.unit = max(1.0, _UNIT * np.sqrt(whole.on_score_squares.sum() / (whole.on.sum() + 1)))
        log_odds = np.log((whole.on + 0.5) / (whole.off + 0.5))
        self.level = np.average(log_odds, weights=whole.on + 0.5)
        self.log_odds = log_odds - self.level

    def with_gradient(self, parameters: Floats) -> tuple[float, Floats]:
        total, gradient = 0.0, np.zeros_like(parameters)
        for part in self._out_of_fold:
            logits, partials = self._logits(part, parameters)
            loss, gradients, _ = part.log_loss(logits, self.totals, needs_curvatures=False)
            total += loss
            gradient += [*np.einsum("ikn,kn->ik", partials, gradients), gradients.sum(axis=1)]
        return total, np.einsum("ijk,jk->ik", self._mixing(parameters), gradient)

    def hessians(self, parameters: Floats) -> Floats:
        """Give each class's own 3 × 3 block, without the logits' second derivatives."""
        total = np.zeros((3, *parameters.shape))
        for part in self._out_of_fold:
            logits, partials = self._logits(part, parameters)
            curvatures = part.log_loss(logits, self.totals, needs_curvatures=True).curvatures
            assert curvatures is not None
            partials = np.array([*partials, np.ones_like(logits)], np.float64)
            total += np.einsum("ikn,jkn->ijk", partials * curvatures, partials)
        mixing = self._mixing(parameters)
        hessians: Floats = np.einsum("iak,abk,jbk->kij", mixing, total, mixing)
        return hessians

    def _logits(self, part: OutOfFoldScores, parameters: Floats) -> tuple[Floats, Floats]:
        """Return them, with asinh(u) and u times its derivative, where u = bend · z / unit."""
        slopes, bends = _exp(parameters[:2])
        columns = bends / self.unit, slopes / np.arcsinh(bends), parameters[2] - slopes
        inner, outer, offsets = np.array(columns, np.float32)[..., None]
        u = part.scores * inner
        heights, rises = partials = np.empty((2, *u.shape), np.float32)
        np.arcsinh(u, out=heights)
        np.multiply(u, u, out=rises)
        rises += 1
        np.divide(u, np.sqrt(rises, out=rises), out=rises)
        logits = np.multiply(heights, outer, out=u)
        logits += offsets
        return logits, partials

    @staticmethod
    def _mixing(parameters: Floats) -> Floats:
        """Give a logit's derivatives in the parameters as multiples of those partials and 1."""
        slopes, bends = _exp(parameters[:2])
        outer, zeros = slopes / np.arcsinh(bends), np.zeros_like(slopes)
        shrinkage = bends / np.hypot(1, bends) / np.arcsinh(bends)
        return np.array(
            [[outer, zeros, -slopes], [-outer * shrinkage, outer, zeros], [zeros, zeros, zeros + 1]]
        )


def _fit_shared(misfit: _Misfit) -> Floats:
    def parameters_of(shared: Floats) -> Floats:
        offsets = misfit.level + shared[2] + shared[3] * misfit.log_odds
        return np.array(np.broadcast_arrays(shared[0], shared[1], offsets))

    def objective(shared: Floats) -> tuple[float, Floats]:
        loss, by_class = misfit.with_gradient(parameters_of(shared[:, 0]))
        gradient = np.append(by_class.sum(axis=1), (by_class[2] * misfit.log_odds).sum())
        errors = (shared[:, 0] - _SHARED_MEANS) / _SHARED_DEVIATIONS
        loss += 0.5 * float((errors**2).sum())
        return loss, (gradient + errors / _SHARED_DEVIATIONS)[:, None]

    n_rows = np.minimum(misfit.totals.on, misfit.totals.off).sum()
    variances = 1 / (n_rows * _SHARED_INFORMATION + _SHARED_DEVIATIONS**-2)
    start = _SHARED_MEANS[:, None]
    shared = minimise(objective, start, lambda g: variances[:, None] * g, _SHARED_TOLERANCE)
    return parameters_of(shared[:, 0])


def _fit_each_class(misfit: _Misfit, shared: Floats) -> Floats:
    on, squares = misfit.totals.on, misfit.totals.on_squares
    # A row that stands for many is no more evidence than one.
    row_weights = np.divide(squares, on, out=np.ones_like(on), where=on > 0)
    precisions = row_weights / _OWN_DEVIATIONS**2
    spacing = misfit.log_odds - misfit.log_odds.mean()

    def unshared(moves: Floats) -> Floats:
        """Forgive most of what all classes do alike: the frequent ones alone set `shared`."""
        rest: Floats = moves - moves.sum(axis=1, keepdims=True) / (len(spacing) + 1)
        rest[2] -= spacing * (spacing * rest[2]).sum() / ((spacing**2).sum() + 1)
        return rest

    def objective(parameters: Floats) -> tuple[float, Floats]:
        loss, gradient = misfit.with_gradient(parameters)
        moves = unshared(parameters - shared)
        loss += 0.5 * float((precisions * moves**2).sum())
        return loss, gradient + unshared(precisions * moves)

    hessians = misfit.hessians(shared) + precisions.T[:, None] * np.eye(3)
    adjugates = np.cross(hessians[:, [1, 2, 0]], hessians[:, [2, 0, 1]])
    inverses = adjugates / (adjugates[:, 0] * hessians[:, 0]).sum(axis=1)[:, None, None]
    return minimise(
        objective, shared, lambda g: np.einsum("kij,jk->ik", inverses, g), _OWN_TOLERANCE
    )


def _exp(logarithms: Floats) -> Floats:
    return np.exp(np.clip(logarithms, -_LOG_RANGE, _LOG_RANGE))
