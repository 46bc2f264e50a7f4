"""From scores to label sets: tags, the fewest labels, thresholds, and the choice of C."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from problems import assert_same_bits, documents, tagged
from sklearn.metrics import f1_score

import mmlr_fast
from mmlr_fast._prediction import weights
from mmlr_fast._training.trainer import Trainer

X, Y = tagged()
NAMES = np.array(list("abcdef"))
TAGS = [NAMES[row == 1].tolist() for row in Y]


def rare_labels(rates, n_rows=24_000):
    """Draw labels that each follow one feature, weakly; return halves to train and to test on."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, len(rates)))
    noisy = 1.5 * X + rng.logistic(size=X.shape)
    Y = (noisy > np.diag(np.quantile(noisy, 1 - np.array(rates), axis=0))).astype(int)
    return *np.split(X, 2), *np.split(Y.squeeze(), 2)


@pytest.mark.parametrize(
    "y",
    [
        TAGS,
        [set(row) for row in TAGS],
        tuple(tuple(reversed(row * 2)) for row in TAGS),
        pd.Series(TAGS),
        pd.Series([np.array(row) for row in TAGS]),
    ],
    ids=["lists", "sets", "repeats", "Series", "arrays"],
)
def test_tags_are_the_columns_of_a_matrix(y):
    model, plain = mmlr_fast.fit(X, y), mmlr_fast.fit(X, Y)
    assert_same_bits(model, plain)
    assert_array_equal(model.classes_, NAMES)
    assert_array_equal(model.predict(X), plain.predict(X))
    assert model.score(X, y) == plain.score(X, Y) == (plain.predict(X) == Y).all(axis=1).mean()


def test_a_column_of_rows_of_0_and_1_is_a_matrix_and_numbered_columns_are_names():
    for y in pd.Series(Y.tolist()), pd.Series(list(Y == 1)), pd.DataFrame({"y": Y.tolist()}):
        assert_same_bits(mmlr_fast.fit(X, y), mmlr_fast.fit(X, Y))
    table = pd.DataFrame(Y, columns=range(60, 0, -10))
    assert mmlr_fast.fit(X, table).classes_.tolist() == [60, 50, 40, 30, 20, 10]


def test_test_rows_may_lack_tags_or_have_new_ones():
    model = mmlr_fast.fit(np.eye(3), [{10}, {20, 30}, set()], C=10)
    assert model.classes_.tolist() == [10, 20, 30]
    assert model.score(np.eye(3), [{10}, {20}, set()]) == 2 / 3
    assert model.score(np.eye(3), [{10, 99}, {30, 20}, {99}]) == 1 / 3
    assert model.score(np.eye(3), [set()] * 3) == model.score(np.eye(3), [[]] * 3) == 1 / 3
    with pytest.raises(ValueError, match="the model predicts"):
        model.score(np.eye(3), [["10"]] * 3)


@pytest.mark.parametrize("min_labels", [0, 1, 3, 6])
def test_a_row_with_too_few_labels_gets_the_best_of_the_others(min_labels, monkeypatch):
    monkeypatch.setattr(weights, "SCORES_PER_BATCH", 100)
    model = mmlr_fast.fit(X, scipy.sparse.coo_matrix(Y), min_labels=min_labels)
    scores, predicted = model.decision_function(X), model.predict(X)
    ranks = np.argsort(np.argsort(-scores, axis=1), axis=1)
    assert isinstance(predicted, scipy.sparse.csr_array)
    assert_array_equal(predicted.toarray(), (scores > 0) | (ranks < min_labels))
    assert model.predict(X[:0]).shape == (0, 6)


def test_by_default_rows_get_a_label_only_if_nearly_all_that_count_had_one():
    model = mmlr_fast.fit(X, Y)
    assert (model.decision_function(X).max(axis=1) < 0).any()
    assert model.predict(X).any(axis=1).all()
    assert mmlr_fast.fit(X, Y * (np.arange(len(Y)) > 0)[:, None]).min_labels_ == 1
    counts = np.arange(len(Y)) % 10 > 0
    with_gap = Y * counts[:, None]
    assert mmlr_fast.fit(X, with_gap).min_labels_ == 0
    assert mmlr_fast.fit(X, with_gap, sample_weight=counts).min_labels_ == 1


@pytest.mark.parametrize("calibrate", [False, True])
@pytest.mark.parametrize("average", ["micro", "macro"])
@pytest.mark.parametrize("rates", [[0.04], [0.3, 0.05, 0.02, 0.01]], ids=["two classes", "labels"])
@pytest.mark.slow
def test_thresholds_come_near_the_best_in_hindsight(rates, average, calibrate, tmp_path):
    X, X_test, Y, Y_test = rare_labels(rates)
    options = {"loss": "squared_hinge", "class_weight": "balanced", "calibrate": calibrate}
    model = mmlr_fast.fit(X, Y, tune_thresholds=f"f1_{average}", **options)
    decisions, predicted = model.decision_function(X_test), model.predict(X_test)
    assert_array_equal(predicted, decisions > model.thresholds_)
    assert_array_equal(decisions, mmlr_fast.fit(X, Y, **options).decision_function(X_test))

    cuts = model.thresholds_.copy()
    reached = best = f1_score(Y_test, predicted, average=average)
    for label in range(len(cuts)):
        tried = cuts + np.outer(np.linspace(-1, 1, 9), np.arange(len(cuts)) == label)
        scores = [f1_score(Y_test, decisions > row, average=average) for row in tried]
        cuts, best = tried[np.argmax(scores)], max(scores)
    assert reached > best - 0.015
    assert reached > f1_score(Y_test, decisions > 0, average=average) + 0.05

    for format in ["mmlr", "liblinear"][: 1 + (Y.ndim == 1)]:
        model.save(tmp_path / "model", format)
        assert_array_equal(mmlr_fast.load(tmp_path / "model").predict(X_test), predicted)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X_test), predicted)


def test_fixed_and_hopeless_labels_are_not_given_to_every_row():
    X, X_test, Y, _ = rare_labels([0.3, 0.2], 4000)
    noise = np.random.default_rng(1).random(len(Y)) < 0.005
    Y = np.column_stack([Y, noise, np.zeros(len(Y)), np.ones(len(Y))])
    shares = mmlr_fast.fit(X, Y, tune_thresholds="f1_macro").predict(X_test).mean(axis=0)
    assert shares[2] < 0.02
    assert shares[3:].tolist() == [0, 1]


def test_scoring_a_few_labels_at_a_time_changes_nothing(monkeypatch):
    options = {"calibrate": True, "tune_thresholds": "f1_macro", "prune": 0.05}
    whole = mmlr_fast.fit(X, Y, **options)
    monkeypatch.setattr(weights, "SCORES_PER_BATCH", 1)
    monkeypatch.setattr(weights, "FEWEST_COLUMNS_PER_BATCH", 4)
    assert_allclose(mmlr_fast.fit(X, Y, **options).thresholds_, whole.thresholds_, atol=1e-4)


@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
def test_the_search_for_C_follows_the_scale_and_widens(scale):
    # The classes are told apart only by a feature that is a thirtieth of the other' size.
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=300)
    X = scale * np.column_stack(
        [rng.normal(size=300) + 0.3 * y, 0.03 * (y + rng.normal(size=300) / 4)]
    )
    model = mmlr_fast.fit(X, y, C="auto")
    assert model.options.C * scale**2 > 10
    assert model.score(X, y) > 0.95 > mmlr_fast.fit(X, y, C=scale**-2).score(X, y)
    assert_same_bits(model, mmlr_fast.fit(X, y, C=model.options.C))


@pytest.mark.parametrize("weight", [1e-6, 1e6])
def test_the_choice_of_C_follows_the_scale_of_the_weights(weight):
    plain, weighted = (mmlr_fast.fit(X, Y, C="auto", sample_weight=w) for w in (None, weight))
    assert pytest.approx(plain.options.C) == weighted.options.C * weight


def test_a_small_C_that_only_ranks_as_well_is_not_chosen():
    labels = (np.random.default_rng(0).random((300, 10)) < 0.25).astype(int)
    model = mmlr_fast.fit(0.45 * labels, labels, C="auto")
    assert model.score(0.45 * labels, labels) == 1


def test_calibration_and_thresholds_share_the_loose_folds_that_follow_a_search(monkeypatch):
    run, tolerances = Trainer.run, []
    monkeypatch.setattr(
        Trainer, "run", lambda *given: tolerances.append(given[1].options.tol) or run(*given)
    )
    mmlr_fast.fit(X, TAGS, C="auto")
    n_fits = len(tolerances)
    mmlr_fast.fit(X, TAGS, C="auto", tune_thresholds="f1_micro")
    assert len(tolerances) == 2 * n_fits
    tolerances.clear()
    model = mmlr_fast.fit(X, TAGS, C="auto", calibrate=True, tune_thresholds="f1_micro")
    assert tolerances[-1] == 1e-4
    assert set(tolerances[:-1]) == {1e-2}
    assert model.thresholds_.shape == model.calibration_.means.shape == (6,)


def test_each_gamma_of_a_path_gets_its_own_C():
    X, y = documents(60, 12, 3)
    for model in mmlr_fast.fit_path(X, y, gammas=[1, 10], C="auto"):
        assert model.options.C == mmlr_fast.fit(X, y, gamma=model.options.gamma, C="auto").options.C
    with pytest.raises(ValueError, match="Cs must be numbers"):
        mmlr_fast.fit_path(X, y, Cs=[1, "auto"])


def test_a_path_takes_no_count():
    with pytest.raises(ValueError, match="Cs is 5, but must be a list"):
        mmlr_fast.fit_path(X, Y, Cs=5)
