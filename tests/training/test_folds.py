"""Which rows are held out, and what is said of them."""

import io
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import confusion_matrix, f1_score, multilabel_confusion_matrix

import mmlr_fast
from mmlr_fast._problem.options import Options
from mmlr_fast._training.folds import default_folds
from mmlr_fast._training.local_set import LocalSet
from mmlr_fast.formats import mmlr_model


def noisy(n_rows=900, biases=(0, -0.5, -1), seed=0, n_features=3):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_features))
    logits = 2.5 * X[:, : len(biases)] + biases
    return X / 2, (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)


def folds_of(y, wordings=None, **options):
    data = LocalSet(np.ones((len(y), 1)), y, None, 1)
    data.wordings = wordings
    return default_folds(data, np.arange(len(y)), Options(**options))


def saved_and_loaded(model):
    model.save(file := io.BytesIO())
    return mmlr_fast.load(io.BytesIO(file.getvalue()))


@pytest.mark.parametrize(
    ("n_rows", "period", "folds", "sizes"),
    [
        (4000, 2, "auto", [800] * 5),
        (12_000, 2, "auto", [2400] * 2),
        (100_000, 2, "auto", [5000]),
        (100_000, 20, "auto", [20_000]),  # for enough rows of the rare class
        (100_000, 2, 5, [20_000] * 5),
        (100, 2, 2, [20] * 2),
    ],
)
def test_how_many_rows_are_held_out(n_rows, period, folds, sizes):
    found = folds_of(np.arange(n_rows) % period == 0, folds=folds)
    assert [len(fold.test) for fold in found] == sizes
    assert all(len(fold.train) + len(fold.test) == n_rows for fold in found)


@pytest.mark.parametrize("n_wordings", [2, 3, 40])
def test_rows_of_one_wording_share_a_fold(n_wordings):
    wordings = np.random.default_rng(0).integers(n_wordings, size=300)
    folds = folds_of(np.arange(300) % 3, wordings)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(300))
    assert not any(set(wordings[fold.train]) & set(wordings[fold.test]) for fold in folds)


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("n_features", [3, 400])  # so a fold keeps its weights, or its scores
def test_the_scores_are_scikit_learns(is_weighted, n_features):
    X, y = noisy(n_features=n_features)
    weights = np.arange(900) % 3 if is_weighted else np.ones(900)
    validation = mmlr_fast.fit(X, y, C=0.1, calibrate=True, sample_weight=weights).validation_
    rows, labels, predicted, _ = map(list, zip(*validation.suspects(900), strict=True))
    assert sorted(rows) == np.flatnonzero(weights).tolist()
    assert labels == y[rows].tolist()
    own = weights[rows] / weights[rows].mean()
    assert_allclose(validation.confusion, confusion_matrix(labels, predicted, sample_weight=own))
    assert_allclose(validation.accuracy, np.average(np.equal(labels, predicted), weights=own))
    expected = f1_score(labels, predicted, average="macro", sample_weight=own)
    assert_allclose(validation.f1_macro, expected)
    fresh = mmlr_fast.fit(X, y, C=0.1, calibrate=True).score(*noisy(seed=1, n_features=n_features))
    assert validation.accuracy == pytest.approx(fresh, abs=0.1)


def test_the_scores_of_label_sets():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 3))
    Y = (3 * X + rng.logistic(size=X.shape) > 0).astype(int)
    Y[7] = X[7] < 0
    validation = mmlr_fast.fit(X, Y, tune_thresholds="f1_micro").validation_
    suspects = validation.suspects(500)
    assert 7 in [suspect.row for suspect in suspects[:3]]
    predicted = np.zeros_like(Y)
    for row, _, labels, _ in suspects:
        predicted[row, labels] = 1
    assert_array_equal(validation.confusion, multilabel_confusion_matrix(Y, predicted))
    assert validation.accuracy == (predicted == Y).all(axis=1).mean()


def test_only_a_fit_with_folds_has_scores():
    assert mmlr_fast.fit(*noisy()).validation_ is None
    assert mmlr_fast.fit(*noisy(), folds=2).validation_.n_rows == 360
    model = mmlr_fast.fit(*noisy(), C="auto")
    assert (model.validation_.n_rows, model.has_probabilities) == (900, False)


@pytest.mark.parametrize("copy", [saved_and_loaded, lambda m: pickle.loads(pickle.dumps(m))])
def test_a_copy_keeps_the_scores_and_the_cut_but_no_rows(copy):
    X, y = noisy()
    model = mmlr_fast.fit(X, y, calibrate=True, min_precision=0.9)
    other = copy(model)
    assert str(other.validation_) == str(model.validation_)
    assert_array_equal(other.validation_.confusion, model.validation_.confusion, strict=True)
    assert_array_equal(other.validation_.above_cuts, model.validation_.above_cuts)
    assert other.predict(X).tolist() == model.predict(X).tolist()
    with pytest.raises(ValueError, match="nothing about single rows"):
        other.validation_.suspects(1)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("validation.counts", lambda counts: counts[:, 1:]),
        ("validation.errors", lambda errors: errors + 3),
        ("validation.above_cuts", lambda counts: counts[0]),
        ("validation", lambda fields: {}),
        ("min_probability", lambda least: least + 1),
    ],
)
def test_malformed_scores_are_refused(name, change, monkeypatch):
    model = mmlr_fast.fit(*noisy(), calibrate=True, min_precision=0.9)
    sections = mmlr_model._to_sections(model._fitted)
    sections[name] = change(sections[name])
    monkeypatch.setattr(mmlr_model, "_to_sections", lambda _: sections)
    with pytest.raises(ValueError, match=r"malformed|does not match|from 0 to 1"):
        saved_and_loaded(model)


@pytest.mark.parametrize("biases", [(0, -1), (0, -0.5, -1)])
def test_min_precision_holds_on_new_rows(biases):
    model = mmlr_fast.fit(*noisy(5000, biases), calibrate=True, min_precision=0.95)
    X, y = noisy(20_000, biases, seed=1)
    answers = model.predict(X)
    is_sure = np.not_equal(answers, None)
    assert_array_equal(is_sure, model.predict_proba(X).max(axis=1) >= model.min_probability_)
    assert (answers == y)[is_sure].mean() == pytest.approx(0.95, abs=0.012)
    accuracy = model.score(X, y)
    model.min_probability_ = None
    assert (model.predict(X) == y).mean() == accuracy


def test_an_unreachable_precision_names_the_best():
    X, _ = noisy()
    with pytest.raises(ValueError, match=r"the best precision on the held-out rows is 0\.[4-8]"):
        mmlr_fast.fit(X, np.arange(900) % 2, calibrate=True, min_precision=0.99)


def test_a_cut_is_checked_when_it_is_assigned():
    with pytest.raises(ValueError, match="from 0 to 1"):
        mmlr_fast.fit(*noisy(), calibrate=True).min_probability_ = 95
    with pytest.raises(ValueError, match="not probabilities"):
        mmlr_fast.fit(*noisy()).min_probability_ = 0.5
    model = mmlr_fast.fit(*noisy(), loss="logistic")
    model.min_probability_ = 1
    assert set(model.predict(noisy()[0])) == {None}
    with pytest.raises(ValueError, match="cannot hold min_precision"):
        model.save(io.BytesIO(), format="liblinear")


@pytest.mark.parametrize("calibrate", [False, True])
def test_thresholds_raise_the_macro_f1_of_many_classes(calibrate):
    train, (X, y) = (noisy(8000, (0, -9, -10), seed) for seed in (0, 1))
    train[0][:, 1:] += np.random.default_rng(2).normal(size=(8000, 2)) / 2
    X[:, 1:] += np.random.default_rng(3).normal(size=(8000, 2)) / 2
    plain = mmlr_fast.fit(*train, loss="logistic", calibrate=True)
    tuned = mmlr_fast.fit(*train, loss="logistic", calibrate=calibrate, tune_thresholds="f1_macro")
    before, after = (f1_score(y, model.predict(X), average="macro") for model in (plain, tuned))
    assert after > before + 0.02
    assert_array_equal(tuned.predict_top_k(X, 1)[0][:, 0], tuned.predict(X))
    assert_array_equal(tuned.predict_proba(X), plain.predict_proba(X))


@pytest.mark.parametrize("biases", [(0, -1), (0, -0.5, -1)])
def test_the_best_labels_may_come_with_probabilities(biases):
    X, y = noisy(biases=biases)
    model = mmlr_fast.fit(X, y, calibrate=True)
    labels, chances = model.predict_top_k(X, 2, probabilities=True)
    assert_array_equal(chances, np.take_along_axis(model.predict_proba(X), labels, axis=1))
    with pytest.raises(ValueError, match="not probabilities"):
        mmlr_fast.fit(X, y).predict_top_k(X, 2, probabilities=True)
