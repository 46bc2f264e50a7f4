"""Pruned models: what they keep, what they claim, and the room that they take."""

import copy
import math
import pickle

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from problems import (
    assert_honest,
    assert_same_bits,
    dense,
    documents,
    every_form,
    made_model,
    problem_of,
    separable,
    trainer_of,
    uneven_weights,
)

import mmlr_fast
from mmlr_fast._problem.options import Options


def kept(coef, threshold):
    return np.where(np.abs(coef) >= threshold, coef, 0)


@every_form
@pytest.mark.parametrize("is_dense", [False, True])
@pytest.mark.parametrize("tol", [1e-3, 1e-7])
def test_the_objective_and_gap_are_those_of_what_is_kept(
    loss, n_classes, multi_class, is_dense, tol
):
    X, y = documents(80, 12, n_classes)
    X = X.toarray() + 0.2 if is_dense else X
    options = {"loss": loss, "multi_class": multi_class, "sample_weight": uneven_weights(80)}
    whole = mmlr_fast.fit(X, y, tol=tol, **options)
    threshold = np.median(np.abs(whole.coef_))
    model = mmlr_fast.fit(X, y, tol=tol, prune=threshold, **options)
    assert isinstance(model.coef_, scipy.sparse.csr_array)
    assert_allclose(model.coef_.toarray(), kept(whole.coef_, threshold), 1e-7 * (tol > 1e-5))
    assert_array_equal(model.intercept_, whole.intercept_)
    assert model.converged_
    assert model.duality_gap_ > whole.duality_gap_
    assert_honest(model, problem_of(X, y, **options))


def test_pruning_everything_leaves_the_intercepts():
    X, y = documents(80, 12, 3)
    with pytest.warns(UserWarning, match="dropped every weight"):
        model = mmlr_fast.fit(X, y, prune=1e9)
    assert model.coef_.nnz == 0
    assert_honest(model, problem_of(X, y))
    assert_array_equal(model.decision_function(X[:1]), [model.intercept_])
    assert model.top_features() == {0: [], 1: [], 2: []}
    assert_same_bits(pickle.loads(pickle.dumps(model)), model)


def test_a_penalised_intercept_counts():
    X, y = documents()
    options = Options(loss="squared_hinge", prune=0.2)
    trainer = trainer_of(X, y, options, intercept_penalty=4.0)
    model = mmlr_fast.Model(trainer.fit(options, trainer.footprint()))
    free = problem_of(X, y, loss="squared_hinge").objectives(dense(model.coef_), model.intercept_)
    assert model.objective_ == pytest.approx(free[0] + 2 * model.intercept_[0] ** 2)


def test_a_hard_margin_that_pruning_breaks_has_no_finite_objective():
    X, y = separable()
    options = {"loss": "hinge", "C": math.inf}
    whole = mmlr_fast.fit(X, y, **options)
    for scale in 1, 3, 1e-3, 700:
        padded = scipy.sparse.hstack([scale * X, np.full((60, 1), 1e-20)])
        model = mmlr_fast.fit(padded, y, prune=1e-12, **options)
        assert model.objective_ * scale**2 == pytest.approx(whole.objective_, rel=2e-4)
        assert model.duality_gap_ <= 1e-4
    broken = mmlr_fast.fit(X, y, prune=np.abs(whole.coef_).max(), **options)
    assert (broken.objective_, broken.duality_gap_) == (math.inf, 1)


@pytest.mark.parametrize("weights", [[0, 1, 1, 1], [0, 1, 0, 1], [0, 0, 1, 0]])
@pytest.mark.parametrize("multi_class", ["auto", "ovr"])
def test_classes_that_are_left_out_keep_their_places(weights, multi_class):
    X, y = documents(80, 12, 4)
    X.resize(80, 5000)  # and so are features
    options = {"class_weight": dict(enumerate(weights)), "multi_class": multi_class}
    whole, model = (mmlr_fast.fit(X, y, prune=prune, **options) for prune in (0, 0.2))
    assert_allclose(model.coef_.toarray(), kept(whole.coef_, 0.2), 1e-7)
    assert_array_equal(model.intercept_, whole.intercept_)


@pytest.mark.parametrize("n_classes", [2, 5])
def test_a_fitted_model_is_pruned_in_place(n_classes, tmp_path):
    X, y = documents(80, 12, n_classes)
    whole = mmlr_fast.fit(X, y)
    model = copy.copy(whole)
    assert model.prune(0.1).prune(0.4).prune(0.2) is model
    assert_array_equal(model.coef_.toarray(), kept(whole.coef_, 0.4))
    assert model.options.prune == 0.4
    assert np.isnan([model.objective_, model.duality_gap_]).all()
    assert f"{model.coef_.nnz} weights" in repr(model)
    with pytest.raises(ValueError, match="read-only"):
        model.coef_.data[0] = 1
    with pytest.raises(ValueError, match="prune is -1"):
        model.prune(-1)

    whole.coef_ = model.coef_.toarray()
    assert_array_equal(model.predict_top_k(X, 2)[0], whole.predict_top_k(X, 2)[0])
    assert model.top_features(k=1) == whole.top_features(k=1)
    model.save(tmp_path / "model", "liblinear")
    assert_array_equal(mmlr_fast.load(tmp_path / "model").coef_, whole.coef_)


def test_weights_and_intercepts_that_disagree_are_not_made_sparse():
    model = mmlr_fast.fit(*documents(80, 12, 3))
    sparse = copy.copy(model).prune(0.1)
    model.intercept_ = [0.0, 0.0]
    with pytest.raises(ValueError, match="but intercept_"):
        model.prune(0.1)
    with pytest.raises(ValueError, match="but intercept_"):
        model.coef_ = sparse.coef_
    with pytest.raises(ValueError, match="but intercept_"):
        sparse.intercept_ = [0.0, 0.0]


def test_a_pruned_model_is_a_start_and_a_path_is_pruned():
    X, y = documents(80, 12, 3)
    path = mmlr_fast.fit_path(X, y, Cs=[0.5, 1], prune=0.3)
    for model in path:
        assert_honest(model, problem_of(X, y, C=model.options.C))
    resumed = mmlr_fast.fit(X, y, init=path[-1])
    assert resumed.converged_
    assert_honest(resumed, problem_of(X, y))


def test_a_matrix_too_wide_for_dense_weights_is_fitted_and_saved(tmp_path):
    X, y = documents(80, 12, 3)
    wide = scipy.sparse.csr_array((X.data, X.indices.astype(int) << 40, X.indptr), (80, 2**45))
    mmlr_fast.fit(wide, y, prune=0.1).save(tmp_path / "model")
    model, narrow = mmlr_fast.load(tmp_path / "model"), mmlr_fast.fit(X, y, prune=0.1)
    assert_array_equal(model.coef_.indices >> 40, narrow.coef_.indices)
    assert_allclose(model.decision_function(wide), narrow.decision_function(X), atol=1e-13)


@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("used", "density", "size"), [(1, 1, 1.0), (0.1, 1, 0.11), (1, 0.05, 0.1), (1, 0, 0.0)]
)
def test_files_and_pickles_are_small_and_exact(used, density, size, dtype, is_sparse, tmp_path):
    rng = np.random.default_rng(0)
    coef = rng.normal(size=(40, 2000)).astype(dtype)
    coef *= (rng.random(coef.shape) < density) & (rng.random(2000) < used)
    model = made_model(coef.astype(float), np.zeros(40), np.arange(40))
    if is_sparse:
        model.prune(0)
    model.save(tmp_path / "model")
    pickled = pickle.dumps(model)
    assert max(len(pickled), (tmp_path / "model").stat().st_size) < size * coef.nbytes + 2500
    for other in pickle.loads(pickled), mmlr_fast.load(tmp_path / "model"):
        assert scipy.sparse.issparse(other.coef_) == is_sparse
        assert other.coef_.dtype == np.float64
        assert_array_equal(dense(other.coef_), coef)


@every_form
def test_auto_drops_a_fiftieth_of_each_columns_squares_at_any_scale(loss, n_classes, multi_class):
    X, y = documents(200, 900, n_classes)
    for C in 1e-4, 3:
        options = {"loss": loss, "multi_class": multi_class, "C": C}
        whole, model = (mmlr_fast.fit(X, y, prune=prune, **options) for prune in (0, "auto"))
        shares = model.coef_.power(2).sum(axis=1) / np.square(whole.coef_).sum(axis=1)
        assert_allclose(shares, 0.982, atol=0.0021)
        assert_allclose(dense(whole.prune("auto").coef_), dense(model.coef_), rtol=1e-6)
        problem = problem_of(X, y, **options)
        found = problem.objectives(dense(model.coef_), model.intercept_).sum()
        assert_allclose(model.objective_, found, rtol=1e-9)
        sparse = mmlr_fast.fit(X, y, prune=1e-20, **options).prune("auto")
        assert_allclose(dense(sparse.coef_), dense(model.coef_), rtol=1e-6)
