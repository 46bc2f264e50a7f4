"""Minimises a small `Quadratic` on its Hessian, where descent on the sample is slow."""

import itertools

import numpy as np

from ..._machine.memory import FEWER_WEIGHTS, check_fits
from ..._rows.hessian_sample import ENTRY, HessianSample, Quadratic
from ..._rows.working_set import WorkingSet
from ..._types import Array, Floats

MOST_COORDINATES = 2000  # for which one factorisation does not hold up Ctrl-C
_HESSIAN_COPIES = 4
_CHUNK_VALUES = 1 << 19
_PADDING = 8  # of the kernels' squares
_FORCING = 1e-6
# In the work of reading an entry: of Python's steps, and for each multiplication in BLAS.
_FIXED_WORK, _WORK_PER_PRODUCT, _USUAL_TURNS = 1e6, 0.03, 4


def cost_in_rounds(chosen: WorkingSet, hessian_sample: HessianSample) -> Floats:
    """Give, by problem, the rounds of descent that take as long; infinity if it is too large."""
    by_problem = chosen.layout.by_problem
    sizes, n_rows = by_problem(np.diff(chosen.starts) * 1.0), np.diff(hessian_sample.drawn.starts)
    n_entries = by_problem(np.diff(hessian_sample.starts[chosen.starts]))
    products = sizes**2 * (by_problem(n_rows) + _USUAL_TURNS * sizes / 2)
    rounds = (_FIXED_WORK + _WORK_PER_PRODUCT * products) / (n_entries + 16 * sizes + 1) + 10
    fits = (sizes <= MOST_COORDINATES) & (chosen.by_problem(chosen.scales) > 0)
    return np.where(fits, np.ceil(rounds), np.inf)


def minimise_exactly(
    chosen: WorkingSet,
    hessian_sample: HessianSample,
    model: Quadratic,
    damping: Floats,
    problem: int,
    target: Floats,
) -> None:
    """Replace one problem's weights in `target`."""
    columns = (
        range(chosen.layout.n_columns) if chosen.layout.is_joint else range(problem, problem + 1)
    )
    own = slice(chosen.starts[columns.start], chosen.starts[columns.stop])
    n_bytes = 8 * _HESSIAN_COPIES * int(own.stop - own.start) ** 2
    check_fits("the copies of the Hessian", n_bytes, FEWER_WEIGHTS)
    hessian = _hessian(chosen, hessian_sample, columns)
    squares = np.pad(hessian, ((0, 0), (0, -len(hessian) % _PADDING)))[None]
    l2, weights = model.l2[own], model.weights[own]
    dense = np.array(
        [damping[own] + l2, model.gradient[own] + l2 * weights, model.l1[own], weights]
    )
    chosen.layout.kernels.minimise_dense_models(
        chosen.layout.team, squares, dense[:, None], np.full(1, _FORCING)
    )
    target[own] = dense[3]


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
