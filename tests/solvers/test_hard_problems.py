"""Ordinary data on which plain coordinate descent stalls, and the ends of each option's range."""

import math

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from problems import (
    SOLVERS,
    assert_honest,
    assert_optimal,
    counts,
    documents,
    every_form,
    every_loss,
    every_solver,
    fit_and_verify,
    fit_quietly,
    problem_of,
    separable,
    trainer_of,
    uneven_weights,
)
from sklearn.datasets import load_breast_cancer, load_digits

import mmlr_fast
from mmlr_fast._problem.options import Options

pytestmark = pytest.mark.slow


@every_loss
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_unscaled_breast_cancer(loss, fit_intercept):
    fit_and_verify(*load_breast_cancer(return_X_y=True), loss=loss, fit_intercept=fit_intercept)


@every_loss
@pytest.mark.parametrize("multi_class", ["auto", "ovr"])
def test_unscaled_digits(loss, multi_class):
    X, y = load_digits(return_X_y=True)
    model = mmlr_fast.fit(X, y, loss=loss, multi_class=multi_class)
    assert model.converged_
    problem = problem_of(X, y, loss=loss, multi_class=multi_class)
    reached = problem.objectives(model.coef_, model.intercept_).sum()
    assert model.objective_ == pytest.approx(reached, rel=1e-9)


@every_form
def test_raw_counts(loss, n_classes, multi_class):
    X, y = counts(300, 30, n_classes, length=150)
    fit_and_verify(X, y, loss=loss, multi_class=multi_class)


@every_form
@pytest.mark.parametrize("C", [1e-4, 1e-2, 1e2, 1e3])
def test_rare_classes_at_any_C(loss, n_classes, multi_class, C):
    X, y = documents(400, 20, n_classes)
    y[np.random.default_rng(0).random(len(y)) < 0.95] = 0
    fit_and_verify(X, y, loss=loss, multi_class=multi_class, C=C)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("gamma", [1e-3, 1e3])
@every_solver
def test_blunt_and_sharp_corners(n_classes, gamma, solver):
    fit_and_verify(*documents(n_classes=n_classes), gamma=gamma, solver=solver)


@every_form
@pytest.mark.parametrize("extreme", [{"C": 1e12}, {"scale": 1e12}, {"scale": 1e-150}], ids=str)
def test_extreme_scales_end_with_a_true_gap(loss, n_classes, multi_class, extreme):
    X, y = documents(40, 5, n_classes)
    scale, C = extreme.get("scale", 1), extreme.get("C", 1)
    options = {"loss": loss, "multi_class": multi_class}
    model = fit_quietly(X * scale, y, C=C, **options)
    problem = problem_of(X * scale, y, C=C, **options)
    reached = problem.objectives(model.coef_, model.intercept_)
    assert model.objective_ == pytest.approx(reached.sum(), rel=1e-6)
    # The reference cannot solve these, but any weights at all bound the optimum from above.
    rival = problem_of(X, y, C=1e4 if scale >= 1 else 1e-9, **options).solve()
    bound = problem.objectives(rival.coef / max(scale, 1), rival.intercept)
    assert np.max(1 - bound / reached) <= model.duality_gap_ + 1e-9


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("loss", ["mmlr", "logistic"])
def test_a_gamma_of_a_million_ends_with_a_true_gap(loss, n_classes):
    X, y = documents(n_classes=n_classes)
    model = fit_quietly(X, y, loss=loss, gamma=1e6)
    assert_honest(model, problem_of(X, y, loss=loss, gamma=1e6))


@pytest.mark.parametrize(("n_classes", "multi_class"), [(2, "auto"), (4, "auto"), (3, "ovr")])
@pytest.mark.parametrize("fit_intercept", [True, False])
class TestHardMargin:
    @pytest.mark.parametrize("solver", SOLVERS)
    def test_weights_are_feasible_and_shortest(self, n_classes, multi_class, fit_intercept, solver):
        X, y = separable(n_classes=n_classes)
        options = {"loss": "hinge", "multi_class": multi_class, "fit_intercept": fit_intercept}
        model = mmlr_fast.fit(X, y, C=math.inf, solver=solver, **options)
        soft = problem_of(X, y, C=1e3, **options)  # above every multiplier, C no longer matters
        best = soft.solve()
        assert soft.margins(best.coef, best.intercept).min() > 1 - 1e-8
        assert soft.margins(model.coef_, model.intercept_).min() > 1 - 1e-12
        reached = soft.objectives(model.coef_, model.intercept_)
        assert model.objective_ == pytest.approx(reached.sum(), rel=1e-9)
        assert np.max(1 - best.objectives / reached) <= model.duality_gap_ + 1e-9
        assert model.duality_gap_ <= 1e-4

    def test_only_zero_weights_matter(self, n_classes, multi_class, fit_intercept):
        X, y = separable(n_classes=n_classes)
        weights = uneven_weights(len(y))
        y[weights == 0] = (y[weights == 0] + 1) % n_classes
        options = {"multi_class": multi_class, "fit_intercept": fit_intercept, "tol": 1e-8}
        options |= {"loss": "hinge", "C": math.inf}
        weighted = mmlr_fast.fit(X, y, sample_weight=weights, **options)
        plain = mmlr_fast.fit(X[weights > 0], y[weights > 0], **options)
        assert_allclose(weighted.coef_, plain.coef_, atol=2e-3)

    @pytest.mark.parametrize("flaw", ["overlap", "contradiction", "no features"])
    def test_inseparable_classes_are_refused(self, n_classes, multi_class, fit_intercept, flaw):
        X, y = separable(n_classes=n_classes)
        if flaw == "overlap":
            X, y = documents(200, 5, n_classes)
        elif flaw == "contradiction":
            X, y = scipy.sparse.vstack([X, X[[0]]]), np.append(y, 1)
        else:
            X = 0 * X
        options = {"multi_class": multi_class, "fit_intercept": fit_intercept}
        with pytest.raises(ValueError, match="separa"):
            mmlr_fast.fit(X, y, loss="hinge", C=math.inf, **options)


@pytest.mark.parametrize("scale", [1e-4, 1e4])
def test_the_hard_margin_does_not_depend_on_the_unit(scale):
    X, y = separable()
    plain, scaled = (mmlr_fast.fit(X * s, y, loss="hinge", C=math.inf) for s in (1, scale))
    assert scaled.objective_ * scale**2 == pytest.approx(plain.objective_, rel=2e-4)


@every_loss
@pytest.mark.parametrize("n_shifted", [1, 5])
def test_features_far_from_zero(loss, n_shifted):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=200)
    X = rng.normal(size=(200, 5)) + y[:, None]
    X[:, :n_shifted] += 2000  # as a column of years is
    fit_and_verify(X, y, loss=loss)


@pytest.mark.parametrize("multi_class", ["auto", "ovr"])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_separable_rows_need_not_be_met_to_the_last_bit(n_classes, multi_class):
    X, y = separable(60, 6, n_classes)
    options = {"loss": "hinge", "multi_class": multi_class}
    model = mmlr_fast.fit(1e4 * X, y, solver="cd", max_iter=400, **options)
    problem = problem_of(1e4 * X, y, **options)
    assert problem.margins(model.coef_, model.intercept_).min() >= 1
    assert model.objective_ == pytest.approx(0.5 * (model.coef_**2).sum(), rel=1e-12)
    hard = mmlr_fast.fit(X, y, C=math.inf, tol=1e-8, **options).objective_
    assert 0 <= 1 - hard * (1 - 1e-8) / (1e8 * model.objective_) <= model.duality_gap_ + 2e-8


def test_the_hard_margin_counts_a_penalised_intercept():
    options = Options(loss="hinge", C=math.inf)
    trainer = trainer_of([[1], [2], [4], [5]], [0, 0, 1, 1], options, intercept_penalty=1.0)
    model = mmlr_fast.Model(trainer.fit(options, trainer.footprint()))
    assert 5 <= model.objective_ <= 5 / (1 - model.duality_gap_) + 1e-12  # w = 1 and b = -3
    assert model.converged_


def test_the_hard_margin_names_max_iter_when_that_stops_it():
    X, y = counts(60, 4, 2)
    with pytest.raises(ValueError, match="max_iter"):
        mmlr_fast.fit(X, y, loss="hinge", C=math.inf, max_iter=1)


@pytest.mark.parametrize("C", [0.02, 0.2])
def test_a_rare_class_does_not_stall_the_intercept(C):
    X, _ = documents(20_000, 300, length=30)
    y = np.arange(20_000) == 7
    model = mmlr_fast.fit(X, y, C=C)
    assert model.converged_
    assert model.n_iter_ < 30


@every_loss
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("weight", [1e-44, 3e38, 1e44])
def test_a_scale_may_be_split_between_C_and_the_weights(loss, n_classes, weight):
    X, y = documents(200, 20, n_classes)
    model = mmlr_fast.fit(X, y, loss=loss, C=1 / weight, sample_weight=np.full(len(y), weight))
    assert_optimal(model, problem_of(X, y, loss=loss))


@every_loss
def test_a_label_may_weigh_more_than_float32_holds(loss):
    X, y = documents(200, 20, 3)
    model = fit_quietly(X, y[:, None] == np.arange(3), loss=loss, class_weight={0: 1e40})
    assert np.isfinite(model.intercept_).all()
    assert 0 < model.duality_gap_ <= 1


@pytest.mark.parametrize("light_class", [0, 1])
def test_either_class_may_weigh_next_to_nothing(light_class):
    X, y = documents(200, 20)
    model = mmlr_fast.fit(X, y, loss="logistic", class_weight={light_class: 1e-17})
    assert model.converged_
    assert (model.predict(X) != light_class).all()
