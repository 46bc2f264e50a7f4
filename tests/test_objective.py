import math

import numpy as np
import pytest
import scipy.optimize
from numpy.testing import assert_allclose, assert_array_equal
from problems import documents, every_form, every_loss, problem_of, stored_as, uneven_weights

import mmlr_fast
from mmlr_fast import objective_and_gradient


def random_coef(problem, scale=1.0):
    shape = (problem.is_own.shape[1], problem.X.shape[1])
    return scale * np.random.default_rng(1).normal(size=shape)


def assert_matches_finite_differences(X, y, **options):
    problem = problem_of(X, y, **options)
    coef = random_coef(problem)
    value, gradient = objective_and_gradient(coef, X, y, **options)
    assert value == pytest.approx(problem.objectives(coef).sum(), rel=1e-13)
    steps = 1e-6 * np.eye(coef.size).reshape(-1, *coef.shape)
    rises = [np.sum(problem.objectives(coef + h) - problem.objectives(coef - h)) for h in steps]
    assert_allclose(gradient, np.reshape(rises, coef.shape) / 2e-6, atol=1e-5)


@every_form
def test_gradients_match_finite_differences(variant, loss, n_classes, multi_class):
    X, y = documents(n_classes=n_classes)
    options = {"loss": loss, "multi_class": multi_class, "sample_weight": uneven_weights(len(y))}
    assert_matches_finite_differences(stored_as(X, order="duplicates"), y, C=0.7, **options)


@pytest.mark.parametrize("n_classes", [2, 9, 17])
@pytest.mark.parametrize("gamma", [0.1, 50])
def test_gradients_at_other_gammas(variant, n_classes, gamma):
    assert_matches_finite_differences(*documents(60, 4, n_classes), gamma=gamma)


@every_loss
def test_multilabel_gradients(loss):
    X, y = documents(n_classes=3)
    assert_matches_finite_differences(X, np.column_stack([y > 0, y < 2]).astype(int), loss=loss)


@every_form
@pytest.mark.parametrize("scale", [0, 1e-9, 1e3, 1e100])
def test_values_hold_at_any_scale(variant, loss, n_classes, multi_class, scale):
    X, y = documents(n_classes=n_classes)
    problem = problem_of(X, y, loss=loss, multi_class=multi_class)
    coef = random_coef(problem, scale)
    value, gradient = objective_and_gradient(coef, X, y, loss=loss, multi_class=multi_class)
    assert value == pytest.approx(problem.objectives(coef).sum(), rel=1e-13)
    assert np.isfinite(gradient).all()


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_hinge_gives_a_subgradient_on_its_corners(n_classes):
    X, y = np.eye(n_classes), np.arange(n_classes)
    problem = problem_of(X, y, loss="hinge")
    corners = [np.array([[-1.0, 1.0]])] if n_classes == 2 else [X, 0 * X]
    for coef in corners:
        value, gradient = objective_and_gradient(coef, X, y, loss="hinge")
        for step in 0.01 * np.random.default_rng(0).normal(size=(200, *coef.shape)):
            assert problem.objectives(coef + step)[0] >= value + np.sum(gradient * step)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_scipy_minimises_it(n_classes):
    X, y = documents(n_classes=n_classes)
    best = problem_of(X, y, fit_intercept=False).solve().coef
    found = scipy.optimize.minimize(
        objective_and_gradient, np.zeros(best.size), (X, y), jac=True, tol=1e-8
    )
    assert_allclose(found.x, best.ravel(), atol=1e-5)


def test_coef_is_left_alone():
    X, y = documents()
    coef = np.ones(X.shape[1])
    _, gradient = objective_and_gradient(coef, X, y)
    assert gradient.shape == coef.shape
    assert_array_equal(coef, 1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"coef": np.zeros(5)}, "shape"),
        ({"coef": np.zeros((12, 1))}, "shape"),
        ({"coef": np.full(12, np.nan)}, "NaN"),
        ({"y": np.zeros(80)}, "2 or more classes"),
        ({"loss": "hinge", "C": math.inf}, "finite C"),
        ({"sample_weight": -1}, "at least 0"),
    ],
)
def test_bad_arguments_are_refused(change, message):
    X, y = documents()
    with pytest.raises(ValueError, match=message):
        objective_and_gradient(**{"coef": np.zeros(12), "X": X, "y": y, **change})


@pytest.mark.parametrize("n_classes", [2, 20])
@pytest.mark.parametrize("weight", [0, 1])
@pytest.mark.parametrize("row", [0, 40, 79])
@pytest.mark.parametrize(
    ("array", "value"), [("indices", 12), ("indices", -1), ("data", np.nan), ("data", np.inf)]
)
def test_a_bad_row_is_named(n_classes, weight, row, array, value):
    X, y = documents(n_classes=n_classes)
    getattr(X, array)[X.indptr[row]] = value
    weights = np.where(np.arange(len(y)) == row, weight, 1)
    coef = np.zeros((1 if n_classes == 2 else n_classes, 12))
    with pytest.raises(ValueError, match=f"row {row}\\b"):
        objective_and_gradient(coef, X, y, sample_weight=weights)


@pytest.mark.parametrize("column", range(3))
def test_an_overflow_in_any_class_is_refused(column):
    X, y = documents(n_classes=3)
    model = mmlr_fast.fit(X, y)
    model.coef_[column] = 1e150
    with pytest.raises(ValueError, match="too large a scale"):
        objective_and_gradient(model.coef_, X * 1e160, y)
    with pytest.raises(ValueError, match="too large a scale"):
        model.predict(X * 1e160)
