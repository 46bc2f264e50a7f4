"""The blocks of the Hessian, their factorisation, and what they do for unscaled features."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from problems import counts, every_form, every_loss, stored_as, trainer_of

import mmlr_fast
from mmlr_fast._machine import memory
from mmlr_fast._problem.options import Options
from mmlr_fast._rows.interface import BlockPlan, Blocks
from mmlr_fast._solvers.primal.cholesky import Cholesky


@pytest.mark.parametrize("size", [1, 5, 192, 193, 450])
def test_a_stack_of_matrices_is_solved(size):
    rng = np.random.default_rng(size)
    roots = rng.normal(size=(2, size, 2 * size)) * 10.0 ** rng.uniform(-4, 4, (size, 1))
    matrices, vectors = roots @ roots.transpose(0, 2, 1), rng.normal(size=(2, 3, size))
    expected = np.linalg.solve(matrices, vectors.transpose(0, 2, 1)).transpose(0, 2, 1)
    assert_allclose(Cholesky(matrices).solve(vectors), expected, rtol=1e-5)


def test_a_singular_matrix_still_gives_a_direction_of_descent():
    vectors = np.random.default_rng(0).normal(size=(1, 1, 300))
    assert 0 < (Cholesky(np.ones((1, 300, 300))).solve(vectors) * vectors).sum() < np.inf


@every_form
@pytest.mark.parametrize("storage", ["dense", "duplicates"])
def test_blocks_are_those_of_the_products(loss, n_classes, multi_class, storage):
    X, y = counts(60, 5, n_classes)
    X = X.toarray() if storage == "dense" else stored_as(X, order="duplicates")
    trainer = trainer_of(X, y, Options(loss=loss, multi_class=multi_class, solver="newton"))
    trainer.fit(trainer.options, trainer.footprint())
    rows, n_columns = trainer._rows, trainer.columns.n_solved
    rows.mark_flat_rows()
    hessian = np.empty((n_columns, 6, n_columns, 6))
    for column, feature in np.ndindex(n_columns, 6):
        unit = rows.layout.zeros()
        unit[feature, column] = 1
        hessian[column, feature] = rows.hessian_product(unit)[:, :n_columns].T
    by_column = np.einsum("kikj->kij", hessian)
    expected = {Blocks.SHARED: by_column.mean(axis=0)[None], Blocks.BY_COLUMN: by_column}
    if rows.layout.is_joint:
        expected[Blocks.WHOLE] = hessian.reshape(1, 6 * n_columns, -1)
    for blocks, matrices in expected.items():
        found = rows.hessian_blocks(BlockPlan(blocks, np.arange(5), np.ones(6), len(y)))
        assert_allclose(found, matrices, atol=1e-9 * np.abs(matrices).max())


def test_whoever_holds_the_rows_refuses_blocks_that_do_not_fit(monkeypatch):
    trainer = trainer_of(*counts(60, 5, 2), Options(solver="newton"))
    trainer.fit(trainer.options, trainer.footprint())
    monkeypatch.setattr(memory, "available_memory", lambda: 0)
    with pytest.raises(MemoryError, match="blocks of the Hessian"):
        trainer._rows.hessian_blocks(BlockPlan(Blocks.SHARED, np.arange(5), np.ones(6), 60))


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
