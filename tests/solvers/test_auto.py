"""``solver="auto"`` ends at the optimum if either of its methods can get there."""

import numpy as np
import pytest
import scipy.sparse
from problems import counts, documents, every_form, every_loss, fit_and_verify

import mmlr_fast
from mmlr_fast._solvers import auto
from mmlr_fast._solvers.dual.cd import CoordinateAscent
from mmlr_fast._solvers.primal.newton import Newton


@pytest.fixture(params=[("cd", "newton"), ("newton", "cd")], ids="-".join)
def turns(request, monkeypatch):
    """Start with either method, make both methods' turns short, and give their order."""
    monkeypatch.setattr(auto, "_starts_with_newton", lambda *_: request.param[0] == "newton")
    run = CoordinateAscent.run

    def hasty(self, n_passes=2, most_work_left=None):
        return run(self, n_passes)

    monkeypatch.setattr(CoordinateAscent, "run", hasty)
    monkeypatch.setattr(auto, "_FIRST_TURN", 0.02)
    return list(request.param) * 2


def methods_of(model):
    names = [step.solver for step in model.history_]
    return [name for name, last in zip(names, ["", *names], strict=False) if name != last]


@every_form
def test_the_methods_resume_where_they_stopped(loss, n_classes, multi_class, turns):
    X, y = counts(100, 12, n_classes, length=40)
    model = fit_and_verify(X, y, loss=loss, multi_class=multi_class, tol=1e-8)
    assert methods_of(model)[:3] == turns[:3]


@every_form
def test_ascent_finishes_what_newton_cannot(loss, n_classes, multi_class, turns, monkeypatch):
    for name in "_solve_directly", "_solve_iteratively":
        monkeypatch.setattr(Newton, name, lambda self: None)
    model = fit_and_verify(*counts(100, 12, n_classes), loss=loss, multi_class=multi_class)
    assert methods_of(model)[:3] == turns[:3]


def table(n_rows, n_classes=2, noise=1.0):
    """Draw one-hot fields beside unscaled numbers, sorted by class."""
    rng = np.random.default_rng(0)
    fields = np.eye(6)[rng.integers(6, size=(n_rows, 2))].reshape(n_rows, -1)
    X = np.hstack([fields, rng.lognormal(size=(n_rows, 3)) * [0.1, 10, 1000]])
    scores = (X / X.std(axis=0)) @ rng.normal(size=(X.shape[1], n_classes))
    scores += noise * rng.gumbel(size=scores.shape) - scores.mean(axis=0)
    y = scores.argmax(axis=1)
    return X[y.argsort()], np.sort(y)


@every_form
@pytest.mark.parametrize("as_given", [np.asarray, scipy.sparse.csr_array])
def test_a_tall_table_takes_few_newton_steps(loss, n_classes, multi_class, as_given):
    X, y = table(9000, n_classes)
    model = mmlr_fast.fit(as_given(X), y, loss=loss, multi_class=multi_class)
    assert model.converged_
    assert methods_of(model) == ["newton"]
    assert model.n_iter_ < (70 if loss == "hinge" else 12)


@every_loss
def test_text_starts_with_ascent(loss):
    assert methods_of(mmlr_fast.fit(*documents(300, 2000, length=30), loss=loss)) == ["cd"]


@every_loss
def test_a_class_that_the_first_samples_lack_is_found(loss):
    X, y = table(9000)
    y = (np.arange(len(y)) == 40).astype(int)
    assert mmlr_fast.fit(X, y, loss=loss).converged_


@every_loss
def test_a_tall_fit_stops_at_tol(loss):
    X, y = table(9000)
    model = mmlr_fast.fit(X / X.std(axis=0), y, loss=loss, tol=1e-2, solver="gd")
    penalty = 0.5 * np.square(model.coef_).sum()
    assert 0.01 * penalty / model.objective_ < model.duality_gap_ <= 1e-2


def test_a_hinge_that_no_feature_helps_stops_at_tol():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(3000, 5)), rng.random(3000) < 0.1
    assert 1e-9 < mmlr_fast.fit(X, y, loss="hinge", solver="cd").duality_gap_ <= 1e-4


@pytest.mark.slow
def test_an_objective_that_falls_from_far_above_is_progress():
    rng = np.random.default_rng(0)
    y = np.arange(120) % 17
    X = rng.poisson(np.exp(rng.normal(size=(17, 15)))[y]) * (rng.random((120, 15)) < 0.5)
    model = mmlr_fast.fit(X, y, loss="hinge", C=1000, fit_intercept=False, solver="newton")
    assert model.converged_
    assert max(step.n_iter for step in model.history_ if step.gap > 0.7) > Newton.patience
