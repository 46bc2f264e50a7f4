"""Calibrated probabilities, and the cross-validation behind them."""

import pickle

import numpy as np
import pytest
from problems import made_model, trainer_of
from scipy.optimize import rosen, rosen_der
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

import mmlr_fast
from mmlr_fast._checks.matrix import as_stored
from mmlr_fast._checks.targets import check_targets
from mmlr_fast._kernels.machine import Team
from mmlr_fast._problem.options import Options
from mmlr_fast._training import curves, out_of_fold
from mmlr_fast._training.cross_validation import cross_validate
from mmlr_fast._training.folds import Fold, stratified_folds
from mmlr_fast._training.held_out import HeldOut
from mmlr_fast._training.minimiser import minimise


def drawn(n_classes, n_rows=600, seed=0):
    """Return rows, and labels drawn from a softmax model."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 6)) / 3
    truth = softmax(X @ (2.5 * np.random.default_rng(9).normal(size=(6, n_classes))), axis=1)
    return X, (rng.random((n_rows, 1)) > truth.cumsum(axis=1)).sum(axis=1)


def log_loss(probabilities, y):
    return -np.log(probabilities[np.arange(len(y)), y]).mean()


def unequal(biases, n_rows=8000, seed=0):
    """Return rows, labels with these biases, and the true probabilities."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 6))
    logits = X[:, : len(biases)] + biases
    return X, (logits + rng.gumbel(size=logits.shape)).argmax(axis=1), softmax(logits, axis=1)


@pytest.mark.parametrize("loss", mmlr_fast.losses.NAMES)
@pytest.mark.parametrize(("n_classes", "multi_class"), [(2, "auto"), (4, "auto"), (4, "ovr")])
def test_probabilities_are_near_the_truth_and_decide(loss, n_classes, multi_class):
    X, y = drawn(n_classes, 1500)
    options = {"loss": loss, "multi_class": multi_class}
    model = mmlr_fast.fit(X, y, calibrate=True, **options)
    np.testing.assert_array_equal(model.coef_, mmlr_fast.fit(X, y, **options).coef_)
    peer = LogisticRegression(C=100).fit(X, y)
    X, y = drawn(n_classes, 3000, seed=1)
    probabilities = model.predict_proba(X)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    np.testing.assert_array_equal(probabilities.argmax(axis=1), model.predict(X))
    np.testing.assert_array_equal(np.argsort(-probabilities), model.predict_top_k(X, n_classes)[0])
    is_poor_ranker = loss in ("mmlr", "hinge") and multi_class == "ovr"
    allowance = 1.1 if is_poor_ranker else 1.03
    if np.abs(model.coef_).max(axis=1).min() < 1e-6:  # the hinge's optimum gives up on a class
        assert (loss, multi_class) == ("hinge", "ovr")
        allowance = 1.13
    assert log_loss(probabilities, y) < allowance * log_loss(peer.predict_proba(X), y)


@pytest.mark.parametrize("biases", [(0, -3.5), (-3.5, 0), (0, -1, -3.5, -5)])
@pytest.mark.parametrize("class_weight", [None, "balanced", {1: 20}])
@pytest.mark.parametrize("options", [{"loss": "squared_hinge"}, {"loss": "logistic", "C": 1e-4}])
def test_rare_classes_get_their_frequency_whatever_the_class_weights(biases, class_weight, options):
    X, y, _ = unequal(biases)
    model = mmlr_fast.fit(X, y, calibrate=True, class_weight=class_weight, **options)
    np.testing.assert_allclose(
        model.predict_proba(X).mean(axis=0), np.bincount(y) / len(y), rtol=0.1
    )
    X, y, truth = unequal(biases, seed=1)
    assert log_loss(model.predict_proba(X), y) < 1.04 * log_loss(truth, y)


@pytest.mark.parametrize("loss", ["mmlr", "hinge"])
@pytest.mark.parametrize("biases", [(0, -3.5), (0, -1, -3.5, -5)])
def test_scores_that_say_little_are_no_worse_than_the_frequencies(loss, biases):
    X, y, _ = unequal(biases)
    model, frequencies = mmlr_fast.fit(X, y, loss=loss, calibrate=True), np.bincount(y) / len(y)
    X, y, _ = unequal(biases, seed=1)
    np.testing.assert_allclose(model.predict_proba(X).mean(axis=0), frequencies, rtol=0.15)
    assert log_loss(model.predict_proba(X), y) < -1.02 * np.log(frequencies[y]).mean()


@pytest.mark.parametrize("biases", [(0, -2), (0, -1, -2)])
def test_predictions_follow_the_probabilities_weighed_by_the_class_weights(biases):
    X, y, _ = unequal(biases, 2000)
    model = mmlr_fast.fit(X, y, calibrate=True, class_weight={1: 6})
    weighed = model.predict_proba(X) * [1, 6, 1][: len(biases)]
    np.testing.assert_array_equal(model.predict(X), weighed.argmax(axis=1))
    np.testing.assert_array_equal(model.predict_top_k(X, 2)[0], np.argsort(-weighed)[:, :2])
    scores = model.decision_function(X)
    lead = scores if scores.ndim == 1 else scores[:, 1] - scores[:, 0]
    np.testing.assert_allclose(lead, np.log(weighed[:, 1] / weighed[:, 0]), atol=1e-9)


@pytest.mark.parametrize("biases", [(0, -1), (0, -1, -2)])
@pytest.mark.parametrize("unit", [1, 1e-6])
def test_sample_weights_count(biases, unit):
    X, y, _ = unequal(biases, 3000)
    weights = np.where(y == 1, 4.0, 1.0)
    model = mmlr_fast.fit(X, y, sample_weight=unit * weights, C=1 / unit, calibrate=True)
    expected = np.bincount(y, weights) / weights.sum()
    found = np.average(model.predict_proba(X), axis=0, weights=weights)
    np.testing.assert_allclose(found, expected, rtol=0.05)


def test_memorised_noise_gets_no_confidence():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 600)) / 10, np.arange(200) % 2
    model = mmlr_fast.fit(X, y, calibrate=True)
    assert model.score(X, y) == 1
    assert 0.5 < model.predict_proba(X).max() < 0.75


def test_flawless_scores_get_platts_target():
    y = np.arange(50) % 2
    model = mmlr_fast.fit(np.eye(2)[y], y, loss="hinge", calibrate=True)
    assert model.predict_proba([[0, 1]])[0, 1] == pytest.approx(26 / 27, abs=0.003)


@pytest.mark.parametrize("sizes", [(1, 1), (1, 9), (2, 2), (1, 1, 1), (1, 2, 20), (20, 1, 20, 2)])
def test_classes_of_one_or_two_rows(sizes):
    y = np.repeat(np.arange(len(sizes)), sizes)
    X = np.eye(len(sizes))[y]
    model = mmlr_fast.fit(X, y, calibrate=True)
    probabilities = model.predict_proba(X)
    assert ((probabilities > 0) & (probabilities < 1)).all()
    np.testing.assert_array_equal(probabilities.argmax(axis=1), model.predict(X))


def test_rows_of_no_weight_are_left_out():
    X, y = drawn(3)
    is_kept = np.arange(600) % 3 > 0
    weighted = mmlr_fast.fit(X, y, sample_weight=is_kept, calibrate=True)
    alone = mmlr_fast.fit(X[is_kept], y[is_kept], calibrate=True)
    np.testing.assert_allclose(weighted.predict_proba(X), alone.predict_proba(X), atol=0.02)


@pytest.mark.parametrize("n_classes", [2, 3, 4])
def test_a_class_of_no_weight_has_no_probability(n_classes):
    X, y = drawn(n_classes)
    model = mmlr_fast.fit(X, y, class_weight={0: 0}, calibrate=True)
    assert not model.predict_proba(X)[:, 0].any()
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)


@pytest.mark.parametrize("class_weight", [None, {2: 30}])
def test_labels_get_their_frequencies(class_weight):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 6))
    Y = rng.logistic(size=(len(X), 6)) < 1.5 * X + [1, -2, -4, -6, -99, 99]
    model = mmlr_fast.fit(X, Y, calibrate=True, class_weight=class_weight, loss="squared_hinge")
    probabilities = model.predict_proba(X)
    np.testing.assert_allclose(probabilities.mean(axis=0), Y.mean(axis=0), rtol=0.1)
    factors = np.where(np.arange(6) == 2, 30 if class_weight else 1, 1)
    np.testing.assert_array_equal(factors * probabilities > 1 - probabilities, model.predict(X))
    is_sure = (probabilities > 0.7) & (probabilities < 1)
    assert probabilities[is_sure].mean() == pytest.approx(Y[is_sure].mean(), abs=0.02)


def test_a_sample_of_the_rows_is_enough_for_rare_classes_too(monkeypatch):
    X, y, truth = unequal((0, -1, -3.5, -5))
    monkeypatch.setattr(out_of_fold, "_ROWS_PER_FOLD", 200)
    probabilities = mmlr_fast.fit(X, y, loss="logistic", calibrate=True).predict_proba(X)
    np.testing.assert_allclose(probabilities.mean(axis=0), np.bincount(y) / len(y), rtol=0.25)
    assert log_loss(probabilities, y) < 1.02 * log_loss(truth, y)


@pytest.mark.parametrize("is_multilabel", [False, True])
def test_the_gradient_of_the_log_loss(is_multilabel):
    rng = np.random.default_rng(0)
    scores, y = rng.normal(size=(300, 4)), rng.integers(4, size=300)
    targets = check_targets(y[:, None] == np.arange(4) if is_multilabel else y, 300)
    weights = rng.random(300) + 0.1
    identity = made_model(np.eye(4), np.zeros(4), np.arange(4))._fitted
    held_out = HeldOut(np.arange(300), identity, as_stored(scores), Team(1))
    part = out_of_fold.gather(
        held_out, out_of_fold.Moments.of(scores, weights), targets, weights, np.arange(4), 0
    )
    objective, shapes = curves._Misfit([part]).with_gradient, rng.normal(size=(3, 4)) / 2
    for step in 0.01 * np.eye(12).reshape(12, 3, 4):
        change = (objective(shapes + step)[0] - objective(shapes - step)[0]) / 2
        assert change == pytest.approx((objective(shapes)[1] * step).sum(), abs=1e-3)


def test_each_model_of_a_path_is_calibrated():
    X, y = drawn(3)
    for model in mmlr_fast.fit_path(X, y, Cs=[0.01, 1], calibrate=True):
        alone = mmlr_fast.fit(X, y, C=model.options.C, calibrate=True)
        np.testing.assert_allclose(model.predict_proba(X), alone.predict_proba(X), atol=0.03)
    assert mmlr_fast.fit_path(X, y, Cs=[], calibrate=True) == []


def test_calibration_is_repeatable_and_saved(tmp_path):
    X, y = drawn(3)
    model = mmlr_fast.fit(X, y, calibrate=True)
    model.save(tmp_path / "a.mmlr")
    again = mmlr_fast.fit(X, y, calibrate=True)
    for other in mmlr_fast.load(tmp_path / "a.mmlr"), pickle.loads(pickle.dumps(model)), again:
        np.testing.assert_array_equal(other.predict_proba(X), model.predict_proba(X))


def test_margins_are_not_probabilities():
    X, y = drawn(2)
    with pytest.raises(ValueError, match="calibrate"):
        mmlr_fast.fit(X, y).predict_proba(X)


def test_folds_share_out_each_class():
    _, y = drawn(4, 103)
    folds = stratified_folds(check_targets(y, 103), 5, seed=0)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(103))
    assert all(sorted([*fold.train, *fold.test]) == list(range(103)) for fold in folds)
    counts = [np.bincount(y[fold.test], minlength=4) for fold in folds]
    assert np.ptp(counts, axis=0).max() <= 1


def test_a_fold_is_a_fit_on_its_rows_alone():
    X, y = drawn(3, 150)
    options = {"loss": "logistic", "class_weight": "balanced", "tol": 1e-9}
    folds = [Fold(np.r_[0:100, 0:20], np.arange(100, 150)), Fold(np.arange(50, 150), np.arange(50))]
    settings = [Options(C=C, **options) for C in (0.1, 2)]

    def scores_of(held):
        return held.fitted.weights.scores(held.stored, held.team, held.rows)

    results = cross_validate(trainer_of(X, y, settings[0]), folds, settings, scores_of)
    for (train, test), by_setting in zip(folds, results, strict=True):
        for setting, scores in zip(settings, by_setting, strict=True):
            alone = mmlr_fast.fit(X[train], y[train], C=setting.C, **options)
            np.testing.assert_allclose(scores, alone.decision_function(X[test]), atol=1e-3)


@pytest.mark.parametrize("biases", [(0, -6), (0, -1, -6)])
@pytest.mark.parametrize("unit", [1, 1e-9])
def test_common_classes_may_be_thinned_and_weighted_up(biases, unit):
    X, y, truth = unequal(biases, 200_000)
    is_rare = y == len(biases) - 1
    is_kept = is_rare | (np.arange(len(y)) % 200 == 0)
    weights = unit * np.where(is_rare, 1, 200)[is_kept]
    options = {"loss": "logistic", "C": 1 / unit, "calibrate": True}
    probabilities = mmlr_fast.fit(
        X[is_kept], y[is_kept], sample_weight=weights, **options
    ).predict_proba(X)
    assert probabilities[:, -1].mean() == pytest.approx(is_rare.mean(), rel=0.2)
    assert log_loss(probabilities, y) < 1.02 * log_loss(truth, y)


def test_the_minimiser_finds_the_bottom_of_a_curved_valley():
    def objective(point):
        return 1 + 100 * rosen(point[:, 0]), 100 * rosen_der(point[:, 0])[:, None]

    found = minimise(objective, np.array([[-1.2], [1.0], [0.5]]), lambda g: g / 100, 1e-6)
    np.testing.assert_allclose(found, 1, atol=1e-3)
