"""The minimiser of a dense quadratic with an L1 penalty, against the conditions for an optimum."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mmlr_fast._kernels import load_kernels
from mmlr_fast._kernels.machine import Team


@pytest.mark.parametrize("size", [1, 7, 64, 150])
@pytest.mark.parametrize("rank_share", [3, 0.5], ids=["full", "dependent"])
@pytest.mark.parametrize("n_threads", [1, 2])
def test_each_model_ends_at_its_minimum(size, rank_share, n_threads, variant):
    rng = np.random.default_rng(size)
    rows = rng.normal(size=(4, 1 + int(rank_share * size), size)) * np.logspace(-1, 2, size)
    hessians = rows.transpose(0, 2, 1) @ rows
    gradient = np.einsum("mij,mi->mj", rows, 5 * rng.normal(size=rows.shape[:2]))
    start, l1 = rng.normal(size=(4, size)) * (rng.random((4, size)) < 0.5), np.ones((4, size))
    l1[:2, -1] = 0
    models = np.array([np.zeros_like(l1), gradient, l1, start])
    squares = np.pad(np.triu(hessians), ((0, 0), (0, 0), (0, -size % 8)))
    forcing = np.array([1e-11, 1e-11, 1e-11, 1])
    load_kernels().minimise_dense_models(Team(n_threads), squares, models, forcing)

    weights = models[3]
    assert_array_equal(weights[3], start[3])
    pull = -gradient - np.einsum("mij,mj->mi", hessians, weights - start)
    nearest = np.where(weights == 0, np.clip(pull, -l1, l1), l1 * np.sign(weights))
    assert_allclose(pull[:3], nearest[:3], atol=1e-3)
