"""Fits on several threads, which own features or keep replicas of the weights."""

import functools

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal
from problems import (
    assert_honest,
    assert_optimal,
    assert_same_bits,
    documents,
    every_form,
    fit_quietly,
    problem_of,
    stored_as,
    uneven_weights,
)

import mmlr_fast
from mmlr_fast._checks.matrix import as_csr
from mmlr_fast._rows.data import CheckedMatrix, TrainingData
from mmlr_fast._rows.schedule import Schedule, threads_that_pay

pytestmark = pytest.mark.slow


@functools.cache
def many_rows(n_classes):
    """Repeat a few rows many times, so that the reference need only solve the few."""
    X, y = documents(200, 24, n_classes, length=40)
    picks = np.random.default_rng(0).integers(len(y), size=30_000)
    picks = picks[np.argsort(y[picks], kind="stable")]  # sorted by class, as corpora often are
    return X, y, picks, X[picks], y[picks]


@functools.cache
def solved(loss, n_classes, multi_class, fit_intercept=True):
    X, y, picks, many_X, many_y = many_rows(n_classes)
    weights = uneven_weights(len(picks))
    options = {"loss": loss, "multi_class": multi_class, "fit_intercept": fit_intercept, "C": 0.02}
    problem = problem_of(X, y, sample_weight=np.bincount(picks, weights), **options)
    fit = functools.partial(fit_quietly, many_X, many_y, sample_weight=weights, **options)
    return fit, problem, problem.solve()


@pytest.mark.parametrize("n_classes", [2, 3, 4])
def test_these_matrices_are_large_enough_to_share(n_classes):
    csr = as_csr(many_rows(n_classes)[3])
    labels, costs = np.zeros(csr.shape[0], np.int32), np.ones(csr.shape[0])
    ones = np.ones(1 if n_classes == 2 else n_classes)
    data = TrainingData(CheckedMatrix(csr, costs, False), labels, None, costs, ones, ones)
    schedule = Schedule(data, min(8, threads_that_pay(csr)))
    assert (schedule.n_replicas, schedule.n_owners) == ((4, 1) if n_classes == 2 else (1, 4))


@every_form
@pytest.mark.parametrize(("n_jobs", "fit_intercept"), [(2, True), (3, False), (8, True)])
def test_threads_reach_the_optimum(loss, n_classes, multi_class, n_jobs, fit_intercept):
    fit, problem, optimum = solved(loss, n_classes, multi_class, fit_intercept)
    assert_optimal(fit(n_jobs=n_jobs), problem, optimum)
    assert_honest(fit(n_jobs=n_jobs, max_iter=2), problem, optimum)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("solver", ["cd", "gd", "newton"])
def test_threads_repeat_their_bits(variant, n_classes, solver):
    fit, problem, optimum = solved("logistic", n_classes, "auto")
    first, second = (fit(n_jobs=3, solver=solver, tol=1e-6) for _ in range(2))
    assert_optimal(first, problem, optimum)
    assert_same_bits(first, second)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_threads_sum_duplicate_entries(n_classes):
    X, y, picks, many_X, many_y = many_rows(n_classes)
    model = mmlr_fast.fit(stored_as(many_X, order="duplicates"), many_y, C=0.02, n_jobs=4)
    assert_optimal(model, problem_of(X, y, C=0.02, sample_weight=np.bincount(picks)))


@pytest.mark.parametrize("n_classes", [2, 4])
def test_threads_score_as_one_does(n_classes):
    X, y, picks, many_X, _ = many_rows(n_classes)
    model = mmlr_fast.fit(X, y, n_jobs=4)
    assert_array_equal(model.decision_function(many_X), model.decision_function(X)[picks])


@pytest.mark.parametrize("row", [0, 12_345, 29_999])
def test_any_thread_finds_a_bad_row(row):
    X, y, _, many_X, many_y = many_rows(2)
    bad = many_X.copy()
    bad.indices[bad.indptr[row]] = 2**31 - 1
    with pytest.raises(ValueError, match=f"row {row} "):
        mmlr_fast.fit(bad, many_y, n_jobs=4)
    with pytest.raises(ValueError, match=f"row {row} "):
        mmlr_fast.fit(X, y, n_jobs=4).predict(bad)


@pytest.mark.parametrize("storage", [("float32", "int64"), ("float64", "int32")], ids="-".join)
@pytest.mark.parametrize("n_classes", [3, 20])
def test_owners_of_many_features_take_the_steps_of_one_thread(variant, storage, n_classes):
    X, y = documents(4000, 3000, n_classes, length=60)
    X = stored_as(X, *storage, order="shuffled")
    alone, shared = (mmlr_fast.fit(X, y, loss="logistic", n_jobs=n_jobs) for n_jobs in (1, 4))
    assert abs(shared.n_iter_ - alone.n_iter_) <= 1
    assert shared.objective_ == pytest.approx(alone.objective_, rel=1e-4)
    reached = problem_of(X, y, loss="logistic").objectives(shared.coef_, shared.intercept_)
    assert shared.objective_ == pytest.approx(reached.sum(), rel=1e-10)


@pytest.mark.parametrize("loss", ["mmlr", "logistic"])
def test_threads_add_few_passes_where_rows_share_their_features(loss):
    rng = np.random.default_rng(0)
    sizes = np.array([2, 3, 10, 40, 200, 1000])
    fields = (sizes * rng.random((60_000, len(sizes))) ** 3).astype(int) + sizes.cumsum() - sizes
    starts = np.arange(0, fields.size + 1, len(sizes))
    X = scipy.sparse.csr_array((np.ones(fields.size), fields.ravel(), starts))
    y = X @ rng.normal(size=X.shape[1]) > rng.logistic(size=X.shape[0])
    alone, shared = (mmlr_fast.fit(X, y, loss=loss, n_jobs=n_jobs) for n_jobs in (1, 8))
    assert shared.converged_
    assert shared.n_iter_ <= 1.5 * alone.n_iter_
