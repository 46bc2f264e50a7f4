"""Dense arrays, which the kernels read where they lie."""

import functools
import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from problems import (
    assert_optimal,
    every_form,
    fit_quietly,
    made_model,
    problem_of,
    separable,
    uneven_weights,
)

import mmlr_fast

pytestmark = pytest.mark.slow

LAYOUTS = {
    "C": lambda X: X,
    "Fortran": np.asfortranarray,
    "every other row": lambda X: np.repeat(X, 2, axis=0)[::2],
    "every other column": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "the first columns": lambda X: np.hstack([X, X])[:, : X.shape[1]],
    "reversed": lambda X: X[::-1].copy()[::-1],
}


def clouds(n_rows, n_features, n_classes, offset=1.0):
    rng = np.random.default_rng(n_features)
    y = np.arange(n_rows) % n_classes
    X = 0.3 * rng.normal(size=(n_classes, n_features))[y] + rng.normal(size=(n_rows, n_features))
    return (X / np.sqrt(n_features)).astype(np.float32).astype(np.float64) + offset, y


@functools.cache
def solved(loss, n_classes, multi_class, n_features, fit_intercept):
    X, y = clouds(70, n_features, n_classes, offset=0)
    X[:, 0] = np.round(X[:, 0] + 1)
    options = {"loss": loss, "multi_class": multi_class, "fit_intercept": fit_intercept}
    options["sample_weight"] = uneven_weights(len(y))
    problem = problem_of(X, y, **options)
    return X, y, options, problem, problem.solve()


@pytest.mark.parametrize("n_columns", [1, 2, 3, 5, 8, 9, 17, 24, 25, 33, 57])
@pytest.mark.parametrize("n_features", [1, 7, 33, 64, 130])
def test_scores_at_each_size_in_each_layout(variant, n_columns, n_features):
    rng = np.random.default_rng(n_columns)
    coef, intercept = rng.normal(size=(n_columns, n_features)), rng.normal(size=n_columns)
    model = made_model(coef, intercept, np.arange(max(n_columns, 2)), is_multilabel=n_columns == 2)
    X, _ = clouds(43, n_features, 2, offset=0)
    expected = (X @ coef.T + intercept).squeeze()
    for dtype in np.float32, np.float64:
        for layout in LAYOUTS.values():
            assert_allclose(model.decision_function(layout(X.astype(dtype))), expected, atol=1e-12)
    assert_array_equal(model.decision_function(X[40:41]), model.decision_function(X)[40:41])


@every_form
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_fits_reach_the_optimum(variant, loss, n_classes, multi_class, fit_intercept):
    X, y, options, problem, optimum = solved(loss, n_classes, multi_class, 19, fit_intercept)
    for dtype, solver, tol in ("f4", "cd", 1e-3), ("f8", "cd", 1e-6), ("f4", "newton", 1e-6):
        model = mmlr_fast.fit(X.astype(dtype), y, solver=solver, tol=tol, **options)
        assert_optimal(model, problem, optimum)


@pytest.mark.parametrize("n_classes", [2, 3, 20])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_wide_rows_give_what_their_sparse_copy_gives(variant, n_classes, layout):
    X, y = clouds(150, 141, n_classes)
    dense, sparse = LAYOUTS[layout](X), scipy.sparse.csr_array(X)
    model, other = (mmlr_fast.fit(rows, y, loss="logistic", tol=1e-4) for rows in (dense, sparse))
    assert model.objective_ == pytest.approx(other.objective_, rel=1e-4)
    found, expected = (mmlr_fast.objective_and_gradient(model.coef_, r, y) for r in (dense, sparse))
    assert found[0] == pytest.approx(expected[0], rel=1e-12)
    assert_allclose(found[1], expected[1], atol=1e-10)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("offset", [10, 1e3, 1e6])
def test_a_common_offset_changes_only_the_intercept(n_classes, offset):
    X, y = clouds(400, 12, n_classes, offset=0)
    plain, shifted = (mmlr_fast.fit(rows, y, tol=1e-4) for rows in (X, X + offset))
    assert shifted.converged_
    assert shifted.n_iter_ <= 3 * plain.n_iter_
    assert shifted.objective_ == pytest.approx(plain.objective_, rel=1e-4)
    reached = problem_of(X + offset, y).objectives(shifted.coef_, shifted.intercept_).sum()
    assert shifted.objective_ == pytest.approx(reached, rel=1e-8)
    assert mmlr_fast.fit(X + offset, y, init=shifted).n_iter_ == 0


def test_a_wild_row_does_not_move_the_origin():
    X, y = clouds(400, 12, 2)
    weights = np.ones(len(y))
    X[0], X[1], weights[0] = 1e20, 1e4, 0
    model = mmlr_fast.fit(X, y, sample_weight=weights, loss="logistic")
    reached = problem_of(X[1:], y[1:], loss="logistic").objectives(model.coef_, model.intercept_)
    assert model.converged_
    assert model.objective_ == pytest.approx(reached.sum(), rel=1e-10)


@pytest.mark.parametrize("layout", ["C", "Fortran"])
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(("value", "name"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_a_value_that_is_no_number_is_found(layout, n_classes, value, name):
    X, y = clouds(90, 70, n_classes)
    model = mmlr_fast.fit(X, y)
    X[50, 66] = value
    for call in model.predict, functools.partial(mmlr_fast.fit, y=y):
        with pytest.raises(ValueError, match=f"{name} in row 50, column 66"):
            call(LAYOUTS[layout](X))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_array_is_neither_copied_nor_changed(n_classes):
    X, y = clouds(20_000, 400, n_classes)
    X = X.astype(np.float32)
    X.flags.writeable, by_feature = False, np.asfortranarray(X)
    tracemalloc.start()
    try:
        model = mmlr_fast.fit(X, y, loss="logistic")
        assert_array_equal(model.predict(X), model.predict(by_feature))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < X.nbytes / 3


@pytest.mark.parametrize(("offset", "C"), [(2e3, 1e6), (1e6, 1e6), (1.7e9, 1e4)])
@pytest.mark.parametrize("seed", range(4))
def test_the_gap_covers_the_rounding_of_a_large_intercept(offset, C, seed):
    X, y = separable(20, 3, seed=seed)
    X = X.toarray() + offset
    model = fit_quietly(X, y, loss="hinge", C=C, tol=1e-8, max_iter=200)
    exactly = np.vectorize(Fraction)
    coef, intercept = exactly(model.coef_[0]), Fraction(model.intercept_[0])
    violations = 1 - (2 * y - 1) * (exactly(X) @ coef + intercept)
    reached = float(coef @ coef / 2 + Fraction(C) * np.maximum(violations, 0).sum())
    best = mmlr_fast.fit(X - offset, y, loss="hinge", C=np.inf, tol=1e-10).objective_
    assert 1 - best / reached <= model.duality_gap_ + 1e-12
