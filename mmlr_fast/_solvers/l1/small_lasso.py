"""Minimises a `Quadratic` of few coordinates exactly, by an interior-point method on its Hessian.

Features that depend on each other leave directions in which only the penalty changes. Coordinate
descent needs about √(C · rows) rounds to cross one.
"""

import contextlib
import itertools

import numpy as np

from ..._machine.memory import FEWER_WEIGHTS, check_fits
from ..._rows.hessian_sample import ENTRY, HessianSample, Quadratic
from ..._rows.working_set import WorkingSet
from ..._types import Array, Floats
from ..problem import TINY

_MOST_COORDINATES = 2000  # for which one factorisation does not hold up Ctrl-C
_HESSIAN_COPIES = 4
_CHUNK_VALUES = 1 << 19
_MOST_STEPS, _NARROWING, _TO_BOUNDARY = 60, 0.1, 0.995
_ROUNDING = 1e-14  # of a unit diagonal
_LAST_BARRIER = 1e-13  # of the first at which a weight could be told from zero
# In the work of reading an entry: of Python's steps, and for each multiplication in BLAS.
_FIXED_WORK, _WORK_PER_PRODUCT, _USUAL_STEPS = 4e6, 0.03, 25


def cost_in_rounds(chosen: WorkingSet, hessian_sample: HessianSample) -> Floats:
    """Give, by problem, the rounds of descent that take as long; infinity if it is too large."""
    by_problem = chosen.layout.by_problem
    sizes, n_rows = by_problem(np.diff(chosen.starts) * 1.0), np.diff(hessian_sample.drawn.starts)
    n_entries = by_problem(np.diff(hessian_sample.starts[chosen.starts]))
    products = sizes**2 * (by_problem(n_rows) + _USUAL_STEPS * sizes / 2)
    rounds = (_FIXED_WORK + _WORK_PER_PRODUCT * products) / (n_entries + 16 * sizes + 1) + 10
    fits = (sizes <= _MOST_COORDINATES) & (chosen.by_problem(chosen.scales) > 0)
    return np.where(fits, np.ceil(rounds), np.inf)


def minimise_exactly(
    chosen: WorkingSet,
    hessian_sample: HessianSample,
    model: Quadratic,
    damping: Floats,
    problem: int,
    target: Floats,
) -> None:
    """Replace one problem's weights in `target`, unless rounding leaves the new ones no better."""
    columns = (
        range(chosen.layout.n_columns) if chosen.layout.is_joint else range(problem, problem + 1)
    )
    own = slice(chosen.starts[columns.start], chosen.starts[columns.stop])
    n_bytes = 8 * _HESSIAN_COPIES * int(own.stop - own.start) ** 2
    check_fits("the copies of the Hessian", n_bytes, FEWER_WEIGHTS)
    hessian = _hessian(chosen, hessian_sample, columns)
    hessian.flat[:: len(hessian) + 1] += damping[own] + model.l2[own]
    if chosen.layout.is_joint and chosen.scales[-1] == 0:  # only the intercepts' differences count
        hessian[-1, -1] *= 2
    scales = (np.diag(hessian) + TINY) ** -0.5
    hessian *= scales
    hessian *= scales[:, None]
    gradient = scales * (model.gradient[own] + model.l2[own] * model.weights[own])
    l1, start = scales * model.l1[own], model.weights[own] / scales

    def value_at(weights: Floats) -> float:
        move = weights - start
        return float(move @ (gradient + 0.5 * hessian @ move) + l1 @ (abs(weights) - abs(start)))

    with contextlib.suppress(np.linalg.LinAlgError):
        exact = _interior_point(hessian, gradient, l1, start)
        if value_at(exact) < value_at(target[own] / scales):
            target[own] = scales * exact


def _hessian(chosen: WorkingSet, hessian_sample: HessianSample, columns: range) -> Floats:
    sample, starts = hessian_sample.drawn, chosen.starts - chosen.starts[columns.start]
    if sample.couplings is None:
        hessian = np.empty((starts[columns.stop],) * 2)
    else:
        places = np.unique(sample.rows, return_inverse=True)[1]
        hessian = -_gram(chosen, hessian_sample, columns, places, sample.couplings)
    for k in columns:
        n_drawn = sample.starts[k + 1] - sample.starts[k]
        own = slice(starts[k], starts[k + 1])
        hessian[own, own] = _gram(
            chosen, hessian_sample, range(k, k + 1), np.arange(n_drawn), np.ones(n_drawn)
        )
    return hessian


def _gram(
    chosen: WorkingSet, hessian_sample: HessianSample, columns: range, places: Array, by_row: Floats
) -> Floats:
    """Multiply these columns' runs by each other, with each drawn row at its place and weighed."""
    entries, row_starts = hessian_sample.entries.view(ENTRY), hessian_sample.drawn.starts
    runs = [
        (entries[start:stop], slice(*row_starts[k : k + 2] - row_starts[columns.start]))
        for k in columns
        for start, stop in itertools.pairwise(
            hessian_sample.starts[chosen.starts[k] : chosen.starts[k + 1] + 1]
        )
    ]
    gram, height = np.zeros((len(runs),) * 2), 1 + _CHUNK_VALUES // max(len(runs), 1)
    edges = np.arange(0, places.max(initial=0) + 1 + height, height)
    cuts = [
        np.searchsorted(run["row"], np.searchsorted(places[drawn], edges)) for run, drawn in runs
    ]
    for at, top in enumerate(edges[:-1]):
        chunk = np.zeros((len(runs), min(height, places.max(initial=0) + 1 - top)))
        for line, (run, drawn), cut in zip(chunk, runs, cuts, strict=True):
            part = run[cut[at] : cut[at + 1]]
            line[places[drawn][part["row"]] - top] = part["value"] * by_row[drawn][part["row"]]
        gram += chunk @ chunk.T
    return gram * hessian_sample.unit**2


def _interior_point(hessian: Floats, gradient: Floats, l1: Floats, start: Floats) -> Floats:
    """Minimise  gradient · d + ½ d · hessian · d + l1 · |start + d|;  return start + d.

    A penalised weight is its positive part less its negative part. Each part has a slack, by which
    the weight's slope is short of the penalty's, and their products are led to zero together.
    """
    bound, signs = l1 > 0, np.array([[1.0], [-1.0]])
    size = np.abs(start[bound]).mean() + np.abs(gradient).mean() + l1.mean()
    parts = np.maximum(signs * start[bound], 0) + size
    slacks, move = np.tile(l1[bound], (2, 1)), np.zeros_like(start)
    for _ in range(_MOST_STEPS):
        barrier = _NARROWING * np.mean(parts * slacks)
        if not barrier > _LAST_BARRIER * l1[bound].min() ** 2:
            break
        give, wish = (parts / slacks).sum(axis=0), barrier / slacks - parts
        system, residual = hessian.copy(), -gradient - hessian @ move
        system[bound, bound] += 1 / give
        system.flat[:: len(system) + 1] += _ROUNDING
        residual[bound] += (wish[0] - wish[1]) / give - 0.5 * (slacks[1] - slacks[0])
        step = np.linalg.solve(system, residual)
        slack_steps = -signs * (step[bound] - wish[0] + wish[1]) / give
        part_steps = wish - parts / slacks * slack_steps
        fastest = max((-part_steps / parts).max(), (-slack_steps / slacks).max())
        length = _TO_BOUNDARY / max(fastest, _TO_BOUNDARY)
        move, parts = move + length * step, parts + length * part_steps
        slacks = slacks + length * slack_steps
    weights = start + move
    weights[bound] *= (parts > slacks).any(axis=0)
    return weights
