"""The reported gap bounds the true error, however a fit ends."""

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from problems import (
    FORMS,
    LOSSES,
    SOLVERS,
    assert_honest,
    assert_optimal,
    counts,
    documents,
    either_intercept,
    every_form,
    every_loss,
    every_solver,
    fit_and_verify,
    fit_quietly,
    problem_of,
    solved,
    stored_as,
    uneven_weights,
)

import mmlr_fast


@every_form
@every_solver
@either_intercept
@pytest.mark.parametrize("is_weighted", [False, True], ids=["even", "weighted"])
@pytest.mark.slow
def test_the_gap_bounds_the_error(loss, n_classes, multi_class, solver, fit_intercept, is_weighted):
    fit, problem, optimum = solved(loss, n_classes, multi_class, fit_intercept, is_weighted)
    for tol in 1e-2, 1e-4, 1e-6:
        assert_optimal(fit(solver=solver, tol=tol), problem, optimum)
    for max_iter in 1, 2, 5:
        model = fit(solver=solver, max_iter=max_iter)
        assert model.n_iter_ <= max_iter
        assert model.converged_ == (model.duality_gap_ <= 1e-4)
        assert_honest(model, problem, optimum)


@every_form
@every_solver
@either_intercept
def test_a_tight_tol_is_reached(loss, n_classes, multi_class, solver, fit_intercept):
    fit, problem, optimum = solved(loss, n_classes, multi_class, fit_intercept)
    assert_optimal(fit(solver=solver, tol=1e-10), problem, optimum)


@pytest.mark.parametrize(
    ("form", "penalty", "bound"),
    [
        *((form, {}, 1e-10) for form in FORMS),
        *((form, {"l1_ratio": 1.0, "C": 2.0}, 1e-11) for form in FORMS if form[0] != "hinge"),
    ],
    ids=str,
)
def test_a_tol_below_rounding_ends(form, penalty, bound):
    fit, problem, optimum = solved(*form, **penalty)
    model = fit(tol=0)
    assert 0 < model.duality_gap_ < bound
    assert_honest(model, problem, optimum)


@every_form
@every_solver
@pytest.mark.parametrize("C", [1e-4, 1e-9])
def test_tiny_C_gives_the_real_weights(loss, n_classes, multi_class, solver, C):
    X, y = documents(n_classes=n_classes)
    options = {"loss": loss, "multi_class": multi_class, "C": C, "fit_intercept": False}
    model = mmlr_fast.fit(X, y, solver=solver, **options)
    best = problem_of(X, y, **options).solve().coef
    assert np.linalg.norm(model.coef_ - best) <= 0.1 * np.linalg.norm(model.coef_)


@every_form
@every_solver
def test_tiny_C_gives_the_real_weights_beside_an_intercept(loss, n_classes, multi_class, solver):
    # With equal classes in the joint form, or any smooth loss, the optimum is not W = 0.
    X, y = documents(n_classes=n_classes, length=30)
    options = {"loss": loss, "multi_class": multi_class, "C": 1e-4, "class_weight": "balanced"}
    model = mmlr_fast.fit(X, y, solver=solver, **options)
    best = problem_of(X, y, **options).solve().coef
    assert np.linalg.norm(model.coef_ - best) <= 0.1 * np.linalg.norm(model.coef_)


@every_loss
@pytest.mark.parametrize("multi_class", ["auto", "ovr"])
@pytest.mark.parametrize("values", ["float32", "float64"])
def test_float32_sweeps_are_certified_at_their_tightest_tol(loss, multi_class, values):
    X, y = documents(400, 20, 5, seed=1)
    fit_and_verify(stored_as(X, values), y, loss=loss, multi_class=multi_class, tol=2e-5)


@every_loss
@every_solver
def test_each_label_of_a_multilabel_fit_is_certified(loss, solver):
    X, y = documents(n_classes=4)
    Y = np.column_stack([y == 0, y <= 1, y % 2 == 1, y == 3]).astype(int)
    fit_and_verify(X, Y, loss=loss, solver=solver, sample_weight=uneven_weights(len(y)))


# Shrinking would repeat a stalled fit hundreds of times, and these cases are small already.
unshrunk = settings(max_examples=200, phases=[Phase.generate], report_multiple_bugs=False)


@st.composite
def training_sets(draw):
    n_classes = draw(st.sampled_from([2, 2, 3, 4, 5, 9]))
    n_rows, n_features = draw(st.integers(n_classes, 40)), draw(st.integers(1, 12))
    seed = draw(st.integers(0, 999))
    rng = np.random.default_rng(seed)
    make = draw(st.sampled_from([documents, counts]))
    X, y = make(n_rows, n_features, n_classes, length=draw(st.sampled_from([1, 4, 12])), seed=seed)
    if draw(st.booleans()):
        X.data *= rng.normal(size=X.nnz)
    X = stored_as(
        X,
        draw(st.sampled_from(["float64", "float32"])),
        draw(st.sampled_from(["int32", "int64"])),
        order=draw(st.sampled_from(["sorted", "shuffled", "duplicates"])),
    )
    loss = draw(st.sampled_from(LOSSES))
    options = {
        "loss": loss,
        "C": draw(st.sampled_from([1, 1e-3, 0.1, 10, 100])),
        "multi_class": draw(st.sampled_from(["auto", "ovr"])),
        "fit_intercept": draw(st.booleans()),
        "class_weight": draw(st.sampled_from([None, "balanced", {0: 0.1}, {1: 7}])),
        "tol": draw(st.sampled_from([1e-4, 0.1, 1e-3, 1e-7])),
        "random_state": seed,
    }
    if loss in ("mmlr", "logistic"):
        options["gamma"] = draw(st.sampled_from([None, 0.1, 3, 100]))
    if draw(st.booleans()):
        options["sample_weight"] = uneven_weights(n_rows, seed)
        options["sample_weight"][np.unique(y, return_index=True)[1]] = 1  # every class counts
    return X, y, options


@unshrunk
@given(training_sets())
@pytest.mark.slow
def test_any_small_problem_is_solved(training_set):
    X, y, options = training_set
    fit_and_verify(X, y, **options)


@unshrunk
@given(training_sets(), st.sampled_from(SOLVERS), st.sampled_from([1, 3, 10, 40]))
@pytest.mark.slow
def test_any_solver_stopped_anywhere_is_honest(training_set, solver, max_iter):
    X, y, options = training_set
    model = fit_quietly(X, y, solver=solver, max_iter=max_iter, **options)
    assert model.n_iter_ <= max_iter
    assert_honest(model, problem_of(X, y, **options))


@st.composite
def dense_sets(draw):
    """Enough features that conjugate gradients run long, and finish at different times by class."""
    n_classes, n_features = draw(st.sampled_from([2, 5, 9])), draw(st.sampled_from([40, 100, 200]))
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    y = np.arange(draw(st.sampled_from([60, 300]))) % n_classes
    centres = rng.normal(size=(n_classes, n_features)) * rng.choice([0, 0.1, 1], (n_classes, 1))
    X = (centres[y] + rng.normal(size=(len(y), n_features))) * rng.uniform(0.1, 3, n_features)
    is_multilabel = draw(st.booleans())
    return X, np.eye(n_classes)[y] if is_multilabel else y


@settings(unshrunk, max_examples=20)
@given(dense_sets(), st.sampled_from(["mmlr", "logistic", "squared_hinge"]), st.booleans())
@pytest.mark.slow
def test_newton_solves_independent_problems_of_many_features(dense_set, loss, fit_intercept):
    fit_and_verify(
        *dense_set, loss=loss, multi_class="ovr", solver="newton", fit_intercept=fit_intercept
    )
