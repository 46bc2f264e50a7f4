"""The blocks of the Hessian, their factorisation, and what they do for unscaled features."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from problems import counts, every_form, every_loss, stored_as, trainer_of

import mmlr_fast
from mmlr_fast._kernels import load_kernels
from mmlr_fast._kernels.machine import Team
from mmlr_fast._machine import memory
from mmlr_fast._problem.options import Options
from mmlr_fast._rows.interface import BlockPlan, Blocks

ALL_ROWS = np.full(1, 1e200)


def solved(matrices, vectors, n_threads=1):
    """Solve each matrix for its column, with rubbish in the triangle that is not kept."""
    size = len(vectors)
    squares = np.zeros((len(matrices), size, -(-size // 8) * 8))
    squares[..., :size] = np.triu(matrices) + np.tril(np.full_like(matrices, 1e9), -1)
    solution = np.empty_like(vectors)
    load_kernels().Cholesky(Team(n_threads), squares).solve(vectors, solution, len(matrices))
    return solution


def symmetric(squares):
    upper = np.triu(squares[..., : squares.shape[1]])
    return upper + np.triu(upper, 1).transpose(0, 2, 1)


def fitted_rows(X, y, **options):
    trainer = trainer_of(X, y, Options(solver="newton", **options))
    trainer.fit(trainer.options, trainer.footprint())
    return trainer._rows


@pytest.mark.parametrize("n_threads", [1, 3])
@pytest.mark.parametrize("size", [1, 5, 64, 65, 203])
def test_a_stack_of_matrices_is_solved(size, n_threads):
    rng = np.random.default_rng(size)
    roots = rng.normal(size=(2, size, 2 * size)) * 10.0 ** rng.uniform(-4, 4, (size, 1))
    matrices, vectors = roots @ roots.transpose(0, 2, 1), rng.normal(size=(size, 2))
    expected = np.linalg.solve(matrices, vectors.T[..., None])[..., 0].T
    assert_allclose(solved(matrices, vectors, n_threads), expected, rtol=1e-5)


@pytest.mark.parametrize("rank", [1, 150])
def test_a_singular_matrix_still_gives_a_direction_of_descent(rank):
    rng = np.random.default_rng(0)
    roots, vectors = rng.normal(size=(300, rank)), rng.normal(size=(300, 1))
    assert 0 < (solved((roots @ roots.T)[None], vectors) * vectors).sum() < np.inf


@every_form
@pytest.mark.parametrize(
    ("storage", "n_features", "length"),
    [("dense", 5, 8), ("duplicates", 5, 8), ("duplicates", 40, 3)],
)
def test_blocks_are_those_of_the_products(
    loss, n_classes, multi_class, storage, n_features, length
):
    X, y = counts(150, n_features, n_classes, length=length)
    X = X.toarray() if storage == "dense" else stored_as(X, order="duplicates")
    rows = fitted_rows(X, y, loss=loss, multi_class=multi_class)
    size, n_columns = rows.layout.n_features + 1, rows.layout.n_columns
    hessian = np.empty((n_columns, size, n_columns, size))
    for column, feature in np.ndindex(n_columns, size):
        unit = rows.layout.zeros()
        unit[feature, column] = 1
        hessian[column, feature] = rows.hessian_product(unit)[:, :n_columns].T
    by_column = np.einsum("kikj->kij", hessian)
    expected = {Blocks.SHARED: by_column.mean(axis=0)[None], Blocks.BY_COLUMN: by_column}
    if rows.layout.is_joint:
        expected[Blocks.WHOLE] = hessian[:-1, :, :-1].reshape(1, size * (n_columns - 1), -1)
    for blocks, matrices in expected.items():
        found = rows.hessian_blocks(BlockPlan(blocks, True, ALL_ROWS, None, 1.0))
        if blocks is Blocks.WHOLE:
            found = rows.layout.kernels.couple_classes(found, size, n_columns, n_columns - 1)
        assert_allclose(symmetric(found), matrices, atol=1e-9 * np.abs(matrices).max())


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("rarities", [None, np.full(5, 0.2)])
def test_a_sample_stands_for_all_rows(rarities, n_jobs):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30_000, 4))
    rows = fitted_rows(X, X[:, 0] > rng.logistic(size=len(X)), loss="logistic", n_jobs=n_jobs)
    whole, sampled = (
        symmetric(rows.hessian_blocks(BlockPlan(Blocks.BY_COLUMN, True, rates, rarities, 100.0)))
        for rates in (ALL_ROWS, np.ones(1))
    )
    assert 1e-4 < np.abs(sampled - whole).max() / whole.max() < 0.06


def test_whoever_holds_the_rows_refuses_blocks_that_do_not_fit(monkeypatch):
    rows = fitted_rows(*counts(60, 5, 2))
    monkeypatch.setattr(memory, "ALWAYS_FITS", 0)
    monkeypatch.setattr(memory, "available_memory", lambda: 0)
    with pytest.raises(MemoryError, match="blocks of the Hessian"):
        rows.hessian_blocks(BlockPlan(Blocks.SHARED, True, ALL_ROWS, None, 1.0))


@every_loss
@pytest.mark.parametrize("as_given", [np.asarray, scipy.sparse.csr_array])
def test_large_correlated_features_converge(loss, as_given):
    rng = np.random.default_rng(0)
    y = rng.integers(4, size=3000)
    strokes = rng.normal(size=(4, 40))[y] + 4 * rng.normal(size=(len(y), 40))
    X = np.clip(np.round(8 * strokes.cumsum(axis=1)), 0, 255)
    model = mmlr_fast.fit(as_given(X), y, loss=loss, solver="newton")
    assert model.converged_
    assert model.n_iter_ < (250 if loss == "hinge" else 30)


@pytest.mark.parametrize("seed", range(3))
def test_one_huge_row_does_not_hide_the_others(seed):
    X = np.random.default_rng(seed).normal(size=(17, 7))
    X[0] *= 1e6
    assert mmlr_fast.fit(X, np.arange(17), loss="hinge", C=0.016, solver="newton").converged_


def test_heavy_rows_with_faint_curvature_are_kept():
    rng = np.random.default_rng(3)
    X = rng.normal(size=(20_000, 40))
    y = (X @ rng.normal(size=(40, 3)) + rng.gumbel(size=(len(X), 3))).argmax(axis=1)
    weights = np.exp(3 * rng.normal(size=len(X)))
    assert mmlr_fast.fit(X, y, sample_weight=weights, solver="newton", max_iter=40).converged_
