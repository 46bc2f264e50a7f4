"""L1 and elastic-net penalties: optima, proofs, exact zeros and hard inputs."""

import functools
import warnings

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from problems import (
    FORMS,
    assert_honest,
    assert_optimal,
    assert_same_bits,
    counts,
    dense,
    documents,
    either_intercept,
    fit_and_verify,
    problem_of,
    separable,
    solved,
    stored_as,
    tagged,
    trainer_of,
)

import mmlr_fast
from mmlr_fast._problem.options import Options
from mmlr_fast._rows import hessian_sample
from mmlr_fast._solvers import certificate
from mmlr_fast._solvers.l1 import path as l1_path
from mmlr_fast._solvers.l1 import sampled_steps, small_lasso, sparse_point
from mmlr_fast._training.grids import onset_C

every_form = pytest.mark.parametrize(
    ("loss", "n_classes", "multi_class"), [form for form in FORMS if form[0] != "hinge"]
)
every_loss = pytest.mark.parametrize("loss", ["mmlr", "logistic", "squared_hinge"])
solved_with_l1 = functools.partial(solved, l1_ratio=1.0, C=2.0)


@pytest.fixture(params=["gram", "sampled"])
def either_kind_of_step(request, monkeypatch):
    monkeypatch.setattr(l1_path, "suits_gram_steps", lambda *_: request.param == "gram")


every_step = pytest.mark.usefixtures("either_kind_of_step")


@every_form
@either_intercept
@pytest.mark.parametrize("l1_ratio", [1.0, 0.999, 0.4])
@pytest.mark.parametrize("is_weighted", [False, True], ids=["even", "weighted"])
@every_step
def test_the_gap_bounds_the_error(
    loss, n_classes, multi_class, l1_ratio, fit_intercept, is_weighted
):
    fit, problem, optimum = solved_with_l1(
        loss, n_classes, multi_class, fit_intercept, is_weighted, l1_ratio=l1_ratio
    )
    for tol in 1e-1, 1e-4, 1e-10:
        assert_optimal(fit(tol=tol), problem, optimum)
    for max_iter in 1, 2, 4:
        model = fit(max_iter=max_iter)
        assert model.n_iter_ <= max_iter
        assert_honest(model, problem, optimum)


@every_form
@every_step
def test_unused_weights_are_exactly_zero(loss, n_classes, multi_class, variant):
    fit, _, optimum = solved_with_l1(loss, n_classes, multi_class, l1_ratio=0.9)
    model = fit(tol=1e-8)
    assert_array_equal(model.coef_ == 0, np.abs(optimum.coef) < 1e-7)
    assert_allclose(model.coef_, optimum.coef, atol=1e-2)
    assert (model.coef_ == 0).any()


@every_loss
@pytest.mark.parametrize("n_labels", [5, 100], ids=["whole", "blocks"])
@every_step
def test_several_labels(loss, n_labels):
    X, Y = tagged(300, 8, n_labels)
    model = mmlr_fast.fit(X, Y, loss=loss, l1_ratio=1, C=3)
    problem = problem_of(X, Y[:, -3:], loss=loss, l1_ratio=1, C=3)
    reached = problem.objectives(model.coef_[-3:], model.intercept_[-3:])
    assert (1 - problem.solve().objectives / reached <= model.duality_gap_ + 1e-12).all()
    assert model.converged_


@every_form
@pytest.mark.parametrize("kind", ["counts", "repeated", "separable", "scaled", "offset", "wide"])
@pytest.mark.parametrize("C", [1, 300])
@every_step
def test_hard_inputs_converge(loss, n_classes, multi_class, kind, C):
    X, y = counts(n_classes=n_classes, length=60)
    if kind == "repeated":
        X = scipy.sparse.hstack([X[:, :6], X[:, :6], 2 * X[:, :3]], format="csr") / 30
    elif kind == "separable":
        X, y = separable(n_classes=n_classes)
    elif kind == "scaled":
        X = scipy.sparse.csr_array(X.toarray() * np.logspace(-4, 2, 12))
    elif kind == "offset":
        X = scipy.sparse.csr_array(X.toarray() / 10 + [1000, *[0] * 11])
    elif kind == "wide":
        X, y = documents(15, 20, n_classes)
    fit_and_verify(X, y, loss=loss, multi_class=multi_class, l1_ratio=1, C=C)


@pytest.mark.parametrize("n_classes", [2, 3])
@every_step
def test_a_sharp_mmlr_is_reached_in_stages(n_classes):
    fit_and_verify(*documents(n_classes=n_classes), l1_ratio=1, gamma=1000, C=3)


@pytest.mark.parametrize("n_classes", [2, 4])
@either_intercept
@pytest.mark.parametrize(
    "store",
    [
        functools.partial(stored_as, values="float32", indices="int64"),
        functools.partial(stored_as, order="shuffled"),
        functools.partial(stored_as, order="duplicates"),
        lambda X: X.toarray(),
        lambda X: np.asfortranarray(X.toarray(), np.float32),
    ],
)
@every_step
def test_every_storage(store, fit_intercept, n_classes, variant):
    X, y = counts(n_classes=n_classes)
    fit_and_verify(store(X), y, l1_ratio=1, C=0.5, fit_intercept=fit_intercept)


@every_loss
@pytest.mark.parametrize("l1_ratio", [1, 0.5])
@every_step
def test_a_penalised_intercept_is_a_feature(loss, l1_ratio):
    X, y = documents()
    options = Options(loss=loss, l1_ratio=l1_ratio, C=3, tol=1e-9)
    trainer = trainer_of(X, y, options, intercept_penalty=1 / 4**2)
    fitted = trainer.fit(options, trainer.footprint())
    widened = np.column_stack([X.toarray(), np.full(len(y), 4)])
    optimum = problem_of(widened, y, loss=loss, l1_ratio=l1_ratio, C=3, fit_intercept=False).solve()
    assert fitted.report.objective == pytest.approx(optimum.objectives[0], rel=2e-9)
    assert fitted.weights.intercept[0] == pytest.approx(4 * optimum.coef[0, -1], abs=1e-3)


@every_form
@either_intercept
@pytest.mark.parametrize("l1_ratio", [1, 0.2])
@every_step
def test_the_onset_is_where_a_weight_appears(loss, n_classes, multi_class, fit_intercept, l1_ratio):
    X, y = documents(n_classes=n_classes)
    given = {"loss": loss, "multi_class": multi_class, "fit_intercept": fit_intercept}
    given |= {"l1_ratio": l1_ratio, "class_weight": {0: 3}}
    C = onset_C(trainer_of(X, y, Options(**given)), Options(**given))
    assert mmlr_fast.fit(X, y, C=C, **given).coef_.any()
    assert not fit_and_verify(X, y, C=C / 1.002, **given).coef_.any()


@every_form
@every_step
def test_a_path_is_certified_at_every_C(loss, n_classes, multi_class):
    X, y = documents(n_classes=n_classes)
    options = {"loss": loss, "multi_class": multi_class, "l1_ratio": 1}
    Cs = [0.01, 0.5, 0.7, 1, 1, 1.4, 0.9, 0.6, 30]
    for C, model in zip(Cs, mmlr_fast.fit_path(X, y, Cs=Cs, **options), strict=True):
        assert_optimal(model, problem_of(X, y, C=C, **options))


@pytest.mark.parametrize("n_classes", [2, 4])
@every_step
def test_starts_from_either_penalty(n_classes):
    X, y = documents(n_classes=n_classes)
    sparse, ridge = mmlr_fast.fit(X, y, l1_ratio=1), mmlr_fast.fit(X, y)
    assert fit_and_verify(X, y, l1_ratio=1, init=sparse).n_iter_ == 0
    assert (fit_and_verify(X, y, l1_ratio=1, init=ridge).coef_ == 0).any()
    fit_and_verify(X, y, l1_ratio=1, init=sparse, fit_intercept=False)
    fit_and_verify(X, y, init=sparse)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_pruning_keeps_the_proof(n_classes):
    X, y = documents(n_classes=n_classes)
    whole = mmlr_fast.fit(X, y, l1_ratio=0.9)
    kept = fit_and_verify(X, y, l1_ratio=0.9, prune="auto")
    assert_array_equal(dense(kept.coef_), whole.coef_)
    assert_honest(mmlr_fast.fit(X, y, l1_ratio=0.9, prune=0.5), problem_of(X, y, l1_ratio=0.9))


@pytest.mark.parametrize(("n_classes", "multi_class"), [(2, "auto"), (5, "auto"), (5, "ovr")])
@pytest.mark.slow
def test_threads_and_thin_samples_reach_the_same_optimum(n_classes, multi_class, monkeypatch):
    X, y = documents(8000, 1500, n_classes, length=60)
    fit = functools.partial(mmlr_fast.fit, X, y, l1_ratio=1, multi_class=multi_class, C=0.5)
    one, several = fit(n_jobs=1), fit(n_jobs=4)
    assert_same_bits(several, fit(n_jobs=4))
    monkeypatch.setattr(sampled_steps, "sample_bytes", lambda *_: 100_000 * n_classes)
    for model in several, fit():
        assert model.converged_
        assert model.objective_ == pytest.approx(one.objective_, rel=1e-4)


@pytest.mark.parametrize("n_jobs", [1, 3])
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.slow
def test_a_sample_is_the_same_whether_its_staged_entries_fit_or_not(n_classes, n_jobs, monkeypatch):
    X, y = documents(8000, 1500, n_classes, length=60)
    fit = functools.partial(mmlr_fast.fit, X, y, l1_ratio=1, n_jobs=n_jobs)
    noted = fit()
    for room in 1, 2, 3, 5:
        monkeypatch.setattr(hessian_sample, "_ROOM_TO_GROW", room)
        assert_same_bits(fit(), noted)


@pytest.mark.parametrize("l1_ratio", [1, 0.5])
@pytest.mark.parametrize("n_classes", [2, 4])
@every_step
def test_agrees_with_saga(l1_ratio, n_classes):
    linear_model = pytest.importorskip("sklearn.linear_model")
    X, y = documents(300, 40, n_classes, length=30)
    peer = linear_model.LogisticRegression(
        C=3, l1_ratio=l1_ratio, solver="saga", tol=1e-9, max_iter=20_000, random_state=0
    )
    if peer.get_params().get("penalty") == "l2":  # before l1_ratio alone chose it
        peer.set_params(penalty="elasticnet")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        peer.fit(X.toarray(), y)
    options = {"loss": "logistic", "C": 3, "l1_ratio": l1_ratio}
    theirs = problem_of(X, y, **options).objectives(peer.coef_, peer.intercept_).sum()
    assert mmlr_fast.fit(X, y, tol=1e-9, **options).objective_ == pytest.approx(theirs, rel=1e-7)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"l1_ratio": 1, "loss": "hinge"}, "use loss='mmlr'"),
        ({"l1_ratio": 1, "solver": "gd"}, "solver is 'gd'"),
        *(({"l1_ratio": bad}, "from 0 to 1") for bad in (-0.1, 1.1, np.nan, None, "1", True)),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        mmlr_fast.fit(*documents(), **options)


@every_form
@either_intercept
@every_step
def test_dependent_features_take_the_exact_solver(
    loss, n_classes, multi_class, fit_intercept, monkeypatch
):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 3)) @ rng.normal(size=(3, 7))
    y = (X[:, :n_classes] + rng.normal(size=(150, n_classes))).argmax(axis=1)
    monkeypatch.setattr(sampled_steps, "cost_in_rounds", lambda chosen, *_: np.ones(1))
    monkeypatch.setattr(small_lasso, "_CHUNK_VALUES", 300)
    options = {"loss": loss, "multi_class": multi_class, "fit_intercept": fit_intercept}
    model = fit_and_verify(X, y, l1_ratio=1, C=100, **options)
    assert np.count_nonzero(model.coef_, axis=1).max() <= 3 or model.is_joint
    assert model.n_iter_ < 60


@pytest.mark.parametrize(("n_classes", "multi_class"), [(2, "auto"), (3, "auto"), (3, "ovr")])
@pytest.mark.parametrize("bar", [l1_path._SCREEN_BAR, 3], ids=["usual", "failing"])
def test_a_screened_path_matches_cold_fits(n_classes, multi_class, bar, monkeypatch):
    X, y = documents(600, 2000, n_classes, length=30)
    X = stored_as(X, "float32", "int64", order="duplicates")
    options = {"l1_ratio": 1, "multi_class": multi_class, "n_jobs": 3}
    screens, solve = [], l1_path._solve_screened
    monkeypatch.setattr(l1_path, "_solve_screened", lambda *given: screens.append(solve(*given)))
    monkeypatch.setattr(l1_path, "_LEAST_WORK", 0)
    monkeypatch.setattr(l1_path, "_SCREEN_BAR", bar)
    Cs = [0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.3]
    for C, model in zip(Cs, mmlr_fast.fit_path(X, y, Cs=Cs, **options), strict=True):
        best = mmlr_fast.fit(X, y, C=C, tol=1e-9, **options).objective_
        assert 1 - best / model.objective_ <= model.duality_gap_ <= 1e-4
    assert len(screens) > 2


@every_step
def test_a_start_is_kept_only_if_it_helps():
    X, y = documents()
    sharp = mmlr_fast.fit(X, y, l1_ratio=1, gamma=1000)
    assert mmlr_fast.fit(X, y, l1_ratio=1, gamma=1000, init=sharp).n_iter_ == 0
    for scale in 1e10, 1e200:
        wild = mmlr_fast.fit(X, y)
        wild.coef_ = scale * wild.coef_
        assert_same_bits(
            mmlr_fast.fit(X, y, l1_ratio=1, init=wild), mmlr_fast.fit(X, y, l1_ratio=1)
        )


@pytest.mark.parametrize("scale", [1e-20, 1e-6, 1e10])
@every_step
def test_the_scale_of_X_is_that_of_C(scale):
    X, y = documents()
    scaled, plain = (mmlr_fast.fit(X * s, y, l1_ratio=1, C=2 / s) for s in (scale, 1))
    assert scaled.objective_ * scale == pytest.approx(plain.objective_, rel=1e-4)
    assert scaled.n_iter_ < 2 * plain.n_iter_


@every_step
def test_a_proof_with_too_many_features_to_list_is_honest(monkeypatch):
    monkeypatch.setattr(certificate, "_MOST_LISTED", 1)
    monkeypatch.setattr(sparse_point, "_FIRST_QUOTA_RANGE", (1, 1))
    fit, problem, optimum = solved_with_l1("logistic", 2, "auto", l1_ratio=0.05)
    for max_iter in 1, 2, 3, None:
        assert_honest(fit(max_iter=max_iter), problem, optimum)


@every_loss
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(("mean", "spread", "most_steps"), [(1.7e9, 1e5, 20), (1e6, 1, 150)])
def test_a_sparse_feature_with_a_large_mean(loss, n_classes, mean, spread, most_steps):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 8))
    y = np.digitize(X[:, 0] + 0.5 * rng.normal(size=300), [0, 1][: n_classes - 1])
    X[:, 0] *= spread
    centred = mmlr_fast.fit(X, y, loss=loss, l1_ratio=1)
    X[:, 0] += mean
    model = mmlr_fast.fit(scipy.sparse.csr_array(X), y, loss=loss, l1_ratio=1)
    assert model.objective_ == pytest.approx(centred.objective_, rel=1e-4)
    assert model.n_iter_ < most_steps


def test_fewer_rows_than_features_of_a_large_scale():
    X = 1e5 * np.random.default_rng(3).normal(size=(12, 15))
    assert mmlr_fast.fit(X, np.arange(12) % 3, loss="squared_hinge", l1_ratio=1).n_iter_ < 60
