"""Calibrated probabilities, and the cross-validation behind them."""

import pickle

import numpy as np
import pytest
from scipy.special import softmax

import mmlr_fast
from mmlr_fast._checks.options import Options
from mmlr_fast._checks.targets import check_targets
from mmlr_fast._training import calibration
from mmlr_fast._training.cross_validation import Fold, cross_validate, stratified_folds
from mmlr_fast._training.trainer import Trainer


def drawn(n_classes, n_rows=600, seed=0):
    """Return rows, and labels drawn from a softmax model."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 6)) / 3
    truth = softmax(X @ (2.5 * np.random.default_rng(9).normal(size=(6, n_classes))), axis=1)
    return X, (rng.random((n_rows, 1)) > truth.cumsum(axis=1)).sum(axis=1)


def log_loss(probabilities, y):
    return -np.log(probabilities[np.arange(len(y)), y]).mean()


@pytest.mark.parametrize("loss", mmlr_fast.losses.NAMES)
@pytest.mark.parametrize(("n_classes", "multi_class"), [(2, "auto"), (4, "auto"), (4, "ovr")])
def test_probabilities_have_the_best_temperature_and_keep_the_ranking(loss, n_classes, multi_class):
    X, y = drawn(n_classes)
    options = {"loss": loss, "multi_class": multi_class}
    model = mmlr_fast.fit(X, y, calibrate=True, **options)
    np.testing.assert_array_equal(model.coef_, mmlr_fast.fit(X, y, **options).coef_)
    X, y = drawn(n_classes, 3000, seed=1)
    probabilities = model.predict_proba(X)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    np.testing.assert_array_equal(np.argsort(-probabilities), model.predict_top_k(X, n_classes)[0])
    logits = np.log(probabilities)
    best = min(log_loss(softmax(t * logits, axis=1), y) for t in np.geomspace(0.25, 4, 41))
    assert log_loss(probabilities, y) < 1.02 * best


def test_memorised_noise_gets_no_confidence():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 600)) / 10, np.arange(200) % 2
    model = mmlr_fast.fit(X, y, calibrate=True)
    assert model.score(X, y) == 1
    assert 0.5 < model.predict_proba(X).max() < 0.75


def test_flawless_scores_get_platts_target():
    y = np.arange(50) % 2
    model = mmlr_fast.fit(np.eye(2)[y], y, loss="hinge", calibrate=True)
    assert model.predict_proba([[0, 1]])[0, 1] == pytest.approx(51 / 52, abs=0.003)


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
    np.testing.assert_allclose(weighted.calibration_, alone.calibration_, rtol=0.02)


@pytest.mark.parametrize("n_classes", [2, 3, 4])
def test_a_class_of_no_weight_has_no_probability(n_classes):
    X, y = drawn(n_classes)
    model = mmlr_fast.fit(X, y, class_weight={0: 0}, calibrate=True)
    assert not model.predict_proba(X)[:, 0].any()
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("is_balanced", [False, True])
def test_class_weights_count_as_sample_weights(n_classes, is_balanced):
    X, y = drawn(n_classes)
    is_kept = (y > 0) | (np.arange(600) % 5 == 0)
    X, y = X[is_kept], y[is_kept]
    factors = len(y) / n_classes / np.bincount(y) if is_balanced else np.array([9, 1, 2])
    class_weight = "balanced" if is_balanced else dict(enumerate(factors[:n_classes]))
    by_class = mmlr_fast.fit(X, y, class_weight=class_weight, calibrate=True)
    by_row = mmlr_fast.fit(X, y, sample_weight=factors[y], calibrate=True)
    np.testing.assert_allclose(by_class.calibration_, by_row.calibration_, rtol=0.02)


@pytest.mark.parametrize("is_multilabel", [False, True])
def test_dividing_by_a_class_weight_restores_the_frequency(is_multilabel):
    X, y = drawn(2, 4000)
    is_kept = (y == 0) | (np.arange(4000) % 10 == 0)
    X, y = X[is_kept], y[is_kept]
    labels = np.column_stack([y, y]) if is_multilabel else y
    class_weight = {0: 10, 1: 10} if is_multilabel else {1: 10}
    model = mmlr_fast.fit(X, labels, class_weight=class_weight, calibrate=True)
    weighted = model.predict_proba(X)[:, 1]
    assert (weighted / (weighted + 10 * (1 - weighted))).mean() == pytest.approx(y.mean(), rel=0.1)


def test_multilabel_probabilities_match_the_frequencies():
    X, y = drawn(3)
    Y = np.column_stack([y == 0, y == 1, y != 2])
    model = mmlr_fast.fit(X, Y, calibrate=True)
    probabilities = model.predict_proba(X)
    np.testing.assert_array_equal(probabilities > 0.5, model.predict(X))
    is_sure = probabilities > 0.7
    assert probabilities[is_sure].mean() == pytest.approx(Y[is_sure].mean(), abs=0.04)


def test_a_sample_of_the_rows_is_enough(monkeypatch):
    X, y = drawn(3, 6000)
    whole = mmlr_fast.fit(X, y, calibrate=True).calibration_
    monkeypatch.setattr(calibration, "_SCORES_PER_FOLD", 1)
    sampled = mmlr_fast.fit(X, y, calibrate=True).calibration_
    assert 0 < abs(sampled[0, 0] / whole[0, 0] - 1) < 0.1


def test_each_model_of_a_path_is_calibrated():
    X, y = drawn(3)
    for model in mmlr_fast.fit_path(X, y, Cs=[0.01, 1], calibrate=True):
        alone = mmlr_fast.fit(X, y, C=model.options.C, calibrate=True)
        np.testing.assert_allclose(model.calibration_, alone.calibration_, rtol=0.1)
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
    results = cross_validate(Trainer(X, y, settings[0]), folds, settings, lambda held: held.scores)
    for (train, test), by_setting in zip(folds, results, strict=True):
        for setting, scores in zip(settings, by_setting, strict=True):
            alone = mmlr_fast.fit(X[train], y[train], C=setting.C, **options)
            np.testing.assert_allclose(scores, alone.decision_function(X[test]), atol=1e-3)
