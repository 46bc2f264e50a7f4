"""What weights mean, and the classes and features that a solve leaves out."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from problems import (
    assert_optimal,
    documents,
    every_form,
    every_loss,
    every_solver,
    fit_and_verify,
    problem_of,
    uneven_weights,
)

import mmlr_fast


@every_form
def test_whole_weights_repeat_rows_or_leave_them_out(loss, n_classes, multi_class):
    X, y = documents(n_classes=n_classes)
    weights = np.resize([3, 1, 0, 1, 2], len(y))
    rows = np.repeat(np.arange(len(y)), weights)
    options = {"loss": loss, "multi_class": multi_class, "class_weight": "balanced", "tol": 1e-8}
    model = mmlr_fast.fit(X, y, sample_weight=weights, **options)
    assert_optimal(model, problem_of(X[rows], y[rows], **options))


@every_loss
@pytest.mark.parametrize("multi_class", ["auto", "ovr"])
@pytest.mark.parametrize(("n_classes", "absent"), [(3, 0), (3, 1), (3, 2), (5, 2)])
@pytest.mark.parametrize("means", ["sample_weight", "class_weight"])
def test_a_class_without_weight_is_left_out(loss, multi_class, n_classes, absent, means):
    X, y = documents(n_classes=n_classes)
    options = {"loss": loss, "multi_class": multi_class, "tol": 1e-8}
    weights = {means: y != absent if means == "sample_weight" else {absent: 0}}
    model = mmlr_fast.fit(X, y, **weights, **options)
    without = mmlr_fast.fit(X[y != absent], y[y != absent], **options)
    assert model.classes_.tolist() == list(range(n_classes))
    assert not model.coef_[absent].any()
    assert np.isfinite(model.intercept_).all()
    assert model.objective_ == pytest.approx(without.objective_, rel=1e-7)
    assert_array_equal(model.predict(X), without.predict(X))
    assert absent not in model.predict(-1e6 * X)
    if loss == "logistic":
        expected = np.insert(without.predict_proba(X), absent, 0, axis=1)
        assert_allclose(model.predict_proba(X), expected, atol=1e-3)


@pytest.mark.parametrize(("n_classes", "kept"), [(2, 0), (2, 1), (3, 0), (3, 2)])
@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_the_only_class_with_weight_is_always_predicted(n_classes, kept, class_weight):
    X, y = documents(n_classes=n_classes)
    model = mmlr_fast.fit(X, y, sample_weight=y == kept, class_weight=class_weight)
    assert model.converged_
    assert not model.coef_.any()
    assert np.isfinite(model.intercept_).all()
    assert_array_equal(model.predict(X), kept)


@every_loss
@pytest.mark.parametrize("n_live", [0, 1, 2])
def test_a_constant_label_is_fixed_and_the_others_keep_their_meaning(loss, n_live):
    X, y = documents(n_classes=3)
    weights = uneven_weights(len(y))
    live = np.column_stack([y == 0, y == 2]).astype(int)[:, :n_live]
    labels = np.column_stack([weights == 0, live, weights > 0])
    model = mmlr_fast.fit(X, labels, loss=loss, sample_weight=weights, tol=1e-9)
    assert not model.coef_[[0, -1]].any()
    assert np.isfinite(model.intercept_).all()
    assert_array_equal(model.predict(1e6 * X)[:, [0, -1]], [[0, 1]] * len(y))
    for column, label in enumerate(live.T, start=1):
        best = problem_of(X, label, loss=loss, sample_weight=weights).solve()
        assert_allclose(model.coef_[column], best.coef[0], atol=1e-3)


def test_balanced_labels_are_balanced_one_by_one():
    X, y = documents(n_classes=3)
    labels = np.column_stack([y == 0, y > 0, y == 2]).astype(int)
    options = {"class_weight": "balanced", "sample_weight": uneven_weights(len(y))}
    model = mmlr_fast.fit(X, labels, tol=1e-9, **options)
    best = [problem_of(X, label, **options).solve().coef[0] for label in labels.T]
    assert_allclose(model.coef_, best, atol=1e-3)


@pytest.mark.parametrize("multi_class", ["auto", "ovr"])
def test_a_class_that_init_left_out_can_return(multi_class):
    X, y = documents(n_classes=3)
    init = mmlr_fast.fit(X, y, class_weight={1: 0}, multi_class=multi_class)
    fit_and_verify(X, y, init=init, multi_class=multi_class)


@every_form
@every_solver
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_empty_rows_and_columns_and_a_lone_row(loss, n_classes, multi_class, solver, fit_intercept):
    X, y = documents(40, 8, n_classes)
    X = X.toarray()
    X[::3] = X[:, ::3] = 0
    y[y == 1] = 0
    y[4] = 1
    options = {"loss": loss, "multi_class": multi_class, "fit_intercept": fit_intercept}
    assert not fit_and_verify(X, y, solver=solver, **options).coef_[:, ::3].any()


@every_form
@every_solver
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_a_matrix_of_zeros(loss, n_classes, multi_class, solver, fit_intercept):
    X, y = documents(n_classes=n_classes)
    options = {"loss": loss, "multi_class": multi_class, "fit_intercept": fit_intercept}
    assert not fit_and_verify(np.zeros(X.shape), y, solver=solver, **options).coef_.any()


@every_solver
def test_the_intercept_is_not_penalised(solver):
    X, y = np.zeros((100, 3)), np.arange(100) < 10
    model = mmlr_fast.fit(X, y, loss="logistic", C=0.01, solver=solver)
    assert_allclose(model.predict_proba(X)[:, 1], 0.10, atol=1e-3)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_hashed_matrix_gives_the_model_of_its_used_columns(n_classes):
    X, y = documents(n_classes=n_classes)
    used = np.linspace(2**18 - 1, 0, X.shape[1]).astype(np.int32)
    hashed = scipy.sparse.csr_array((X.data, used[X.indices], X.indptr), (len(y), 2**18))
    model = mmlr_fast.fit(hashed, y, init=mmlr_fast.fit(hashed, y, C=0.5), tol=1e-9)
    assert_allclose(model.coef_[:, used], problem_of(X, y).solve().coef, atol=1e-3)
    assert not np.delete(model.coef_, used, axis=1).any()
