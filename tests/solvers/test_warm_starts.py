"""`init` and `fit_path`."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from problems import (
    assert_honest,
    assert_optimal,
    assert_same_bits,
    documents,
    every_form,
    every_loss,
    every_solver,
    fit_and_verify,
    fit_quietly,
    problem_of,
    uneven_weights,
)

import mmlr_fast


@pytest.mark.parametrize("loss", ["mmlr", "logistic", "squared_hinge"])
@pytest.mark.parametrize("n_classes", [2, 4])
@every_solver
def test_a_refit_from_its_own_answer_stops_at_once(loss, n_classes, solver):
    X, y = documents(300, 30, n_classes)
    first = mmlr_fast.fit(X, y, loss=loss, solver=solver)
    again = fit_and_verify(X, y, loss=loss, solver=solver, init=first)
    assert again.n_iter_ <= 1


@every_form
@every_solver
@pytest.mark.slow
def test_a_start_from_another_problem_reaches_this_optimum(loss, n_classes, multi_class, solver):
    X, y = documents(n_classes=n_classes)
    options = {"loss": loss, "multi_class": multi_class}
    problem = problem_of(X, y, **options)
    optimum = problem.solve()
    starts = [
        mmlr_fast.fit(X, y, C=10, **options),
        mmlr_fast.fit(X, y, sample_weight=uneven_weights(len(y)), **options),
        mmlr_fast.fit(*documents(n_classes=n_classes, seed=1), **options),  # duals of other rows
        mmlr_fast.fit(X, (y + 1) % n_classes, **options),  # and of other labels
        mmlr_fast.fit(X, y, loss="squared_hinge"),
    ]
    starts.append(pickle.loads(pickle.dumps(starts[0])))
    for init in starts:
        assert_optimal(mmlr_fast.fit(X, y, solver=solver, init=init, **options), problem, optimum)
        stopped = fit_quietly(X, y, solver=solver, init=init, max_iter=1, **options)
        assert_honest(stopped, problem, optimum)


@every_loss
@every_solver
@pytest.mark.parametrize("n_classes", [2, 4])
def test_an_unwanted_intercept_of_init_is_dropped(loss, solver, n_classes):
    X, y = documents(n_classes=n_classes)
    init = mmlr_fast.fit(X, y, loss=loss)
    fit_and_verify(X, y, loss=loss, solver=solver, init=init, fit_intercept=False)


@every_solver
@pytest.mark.parametrize("n_classes", [2, 4])
def test_init_is_left_as_it_was(solver, n_classes):
    X, y = documents(n_classes=n_classes)
    init = mmlr_fast.fit(X, y, solver=solver, tol=1e-6)
    before = copy.deepcopy(init)
    first, second = (mmlr_fast.fit(X, y, C=5, solver=solver, init=init) for _ in range(2))
    assert_same_bits(init, before)
    assert_same_bits(first, second)


def test_a_wild_init_does_no_harm():
    X, y = documents(n_classes=3)
    init = mmlr_fast.fit(X, y)
    init.coef_ = 1e6 * np.random.default_rng(0).normal(size=init.coef_.shape)
    init.intercept_ = np.array([1e6, 0, -1e6])
    fit_and_verify(X, y, init=init)


def test_an_unfit_init_is_refused():
    X, y = documents()
    init = mmlr_fast.fit(X, y)
    with pytest.raises(ValueError, match="shape"):
        mmlr_fast.fit(X[:, :5], y, init=init)
    with pytest.raises(ValueError, match="classes"):
        mmlr_fast.fit(X, y + 1, init=init)
    with pytest.raises(ValueError, match="must be a Model"):
        mmlr_fast.fit(X, y, init=init.coef_)
    init.coef_[0, 0] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        mmlr_fast.fit(X, y, init=init)


@every_form
@every_solver
@pytest.mark.slow
def test_each_model_of_a_path_is_optimal(loss, n_classes, multi_class, solver):
    X, y = documents(n_classes=n_classes)
    options = {"loss": loss, "multi_class": multi_class, "sample_weight": uneven_weights(len(y))}
    Cs = [0.01, 1, 2, 4, 10, 10, 0.1]
    for C, model in zip(Cs, mmlr_fast.fit_path(X, y, Cs=Cs, solver=solver, **options), strict=True):
        assert model.options.C == C
        assert_optimal(model, problem_of(X, y, C=C, **options))


@every_solver
@pytest.mark.parametrize("n_classes", [2, 4])
def test_each_model_of_rennies_schedule_is_optimal(solver, n_classes):
    X, y = documents(n_classes=n_classes)
    gammas = [1, 10, 100, 3]
    models = mmlr_fast.fit_path(X, y, gammas=iter(gammas), solver=solver)
    for gamma, model in zip(gammas, models, strict=True):
        assert_optimal(model, problem_of(X, y, gamma=gamma))


@pytest.mark.parametrize("n_classes", [2, 4])
def test_a_path_takes_fewer_passes_than_cold_fits(n_classes):
    X, y = documents(1000, 2000, n_classes, length=30)
    Cs = np.logspace(-1, 1, 10)
    warm = mmlr_fast.fit_path(X, y, Cs=Cs)
    cold = [mmlr_fast.fit(X, y, C=C) for C in Cs]
    assert sum(model.n_iter_ for model in warm) < 0.7 * sum(model.n_iter_ for model in cold)
    assert_array_equal(warm[0].coef_, cold[0].coef_)


@pytest.mark.parametrize(
    "options", [{}, {"Cs": [1], "gammas": [1]}, {"Cs": [1], "C": 1}, {"gammas": [1], "gamma": 1}]
)
def test_a_path_runs_over_one_option(options):
    with pytest.raises(ValueError, match="either Cs"):
        mmlr_fast.fit_path(*documents(), **options)


def test_a_path_refuses_a_bad_value_before_it_reads_the_data():
    with pytest.raises(ValueError, match="C is -1"):
        mmlr_fast.fit_path(None, None, Cs=[1, -1])


@pytest.mark.parametrize("fit_intercept", [False, True])
def test_a_start_fitted_on_other_labels_is_proven_afresh(fit_intercept):
    X, y = documents(200, 20, 3, seed=6)
    init = mmlr_fast.fit(X, y, loss="hinge", fit_intercept=fit_intercept)
    assert (init.predict(X) != y).any()
    fit_and_verify(X, init.predict(X), loss="hinge", fit_intercept=fit_intercept, init=init)


@every_solver
def test_a_start_with_an_intercept_leaves_none_where_none_is_wanted(solver):
    X, y = documents(200, 20, 2)
    y[:120] = 0
    fit_and_verify(X, y, C=2, fit_intercept=False, init=mmlr_fast.fit(X, y), solver=solver)


@pytest.mark.parametrize("seed", range(10))
def test_a_path_may_fall(seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=40)
    X = rng.normal(size=(40, 1)) + rng.normal(size=(3, 1))[y]
    _, model = mmlr_fast.fit_path(X, y, Cs=[100, 1], loss="logistic")
    assert_optimal(model, problem_of(X, y, loss="logistic"))
