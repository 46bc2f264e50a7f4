"""MMLRClassifierCV, against GridSearchCV."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from problems import tagged
from sklearn import config_context
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning, UndefinedMetricWarning
from sklearn.feature_selection import SelectFromModel
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, LeaveOneGroupOut, ShuffleSplit

from mmlr_fast._training.trainer import Trainer
from mmlr_fast.sklearn import MMLRClassifier, MMLRClassifierCV

X, y = make_classification(150, 12, n_informative=5, n_classes=3, scale=0.2, random_state=0)
Y = np.column_stack([y == 0, y < 2, X[:, 0] > 0]).astype(int)
CS = [0.03, 0.3, 3.0]


@pytest.mark.parametrize(
    ("rows", "labels", "cv", "scoring"),
    [
        (X, y, 3, None),
        (X.tolist(), np.array(list("abc"))[y].tolist(), GroupKFold(3), "f1_macro"),
        (scipy.sparse.coo_matrix(X), y == 1, ShuffleSplit(2, random_state=0), "roc_auc"),
        (pd.DataFrame(X).add_prefix("x")[::-1], pd.Series(y)[::-1], 3, "neg_log_loss"),
        (X, Y, 3, "f1_micro"),
        (X, Y, 3, None),
        (X, y, 2, lambda estimator, X, y: -np.abs(estimator.decision_function(X)).mean()),
    ],
)
def test_it_agrees_with_a_grid_search(rows, labels, cv, scoring):
    groups = np.arange(150) % 7 if isinstance(cv, GroupKFold) else None
    options, shared = {"loss": "logistic", "tol": 1e-10}, {"cv": cv, "scoring": scoring}
    ours = MMLRClassifierCV(Cs=CS[::-1], cv_tol=1e-10, **shared, **options)
    theirs = GridSearchCV(MMLRClassifier(**options), {"C": CS}, **shared)
    for search in ours, theirs:
        search.fit(rows, labels, groups=groups)
    for key in "split1_test_score", "mean_test_score", "std_test_score", "rank_test_score":
        np.testing.assert_allclose(ours.cv_results_[key], theirs.cv_results_[key], atol=1e-4)
    assert theirs.best_params_ == {"C": ours.C_}
    np.testing.assert_array_equal(ours.coef_, theirs.best_estimator_.coef_)


@pytest.mark.parametrize("scoring", [None, "accuracy"])
def test_sample_weights_weigh_the_scores(scoring):
    weights, (train, test) = np.arange(150) % 4, (np.arange(100), np.arange(100, 150))
    search = MMLRClassifierCV(Cs=[1], cv=[(train, test)], cv_tol=1e-8, scoring=scoring)
    alone = MMLRClassifier(tol=1e-8).fit(X[train], y[train], weights[train])
    expected = alone.score(X[test], y[test], weights[test])
    assert search.fit(X, y, weights).best_score_ == pytest.approx(expected)


def test_gammas():
    search = MMLRClassifierCV(Cs=CS, gammas=[10, 2], cv=3).fit(X, y)
    results = pd.DataFrame(pickle.loads(pickle.dumps(search)).cv_results_)
    assert results["param_gamma"].tolist() == [2, 2, 2, 10, 10, 10]
    best = results["params"][results["mean_test_score"].idxmax()]
    assert best == {"C": search.C_, "gamma": search.gamma_}
    np.testing.assert_array_equal(search.coef_, MMLRClassifier(**best).fit(X, y).coef_)


def test_ties_go_to_the_smallest_C():
    search = MMLRClassifierCV(Cs=3, loss="hinge", cv=2, scoring=lambda *_: 1).fit(np.eye(3)[y], y)
    assert (search.C_, search.gamma_) == (0.01, None)


@pytest.mark.parametrize("scoring", [None, "f1_micro"])
def test_sparse_label_matrix(scoring):
    search = MMLRClassifierCV(Cs=CS, cv=3, scoring=scoring)
    assert search.fit(X, scipy.sparse.coo_matrix(Y)).best_score_ == search.fit(X, Y).best_score_


@pytest.mark.parametrize(
    "labels", [pd.DataFrame(Y).astype({0: bool}), Y.astype(object), pd.Series(Y.tolist())]
)
def test_a_scorer_gets_any_label_matrix_that_a_fit_takes(labels):
    search = MMLRClassifierCV(Cs=[1], cv=3, scoring="roc_auc")
    assert search.fit(X, labels).best_score_ == search.fit(X, Y).best_score_


def test_a_fold_with_nothing_to_train_on_is_skipped():
    rows = np.arange(150)
    folds = [(rows[:stop], rows[stop:]) for stop in (30, 90)]
    both, last = (MMLRClassifierCV(Cs=[1], cv=cv).fit(X, y, rows > 40) for cv in (folds, folds[1:]))
    assert both.best_score_ == last.best_score_


@pytest.mark.parametrize("scoring", [None, "neg_log_loss"])
def test_calibration_takes_the_searchs_own_folds(scoring, monkeypatch):
    monkeypatch.setattr("mmlr_fast._training.calibration._PILOT_ROWS", 50)
    fits, run = [], Trainer.run
    monkeypatch.setattr(Trainer, "run", lambda *a, **k: fits.append(1) or run(*a, **k))
    search = MMLRClassifierCV(Cs=CS, cv=3, cv_tol=1e-6, calibrate=True, scoring=scoring).fit(X, y)
    assert (
        len(fits) == 3 * (1 + 3) + 3 + 1
    )  # the pilot's fold, the search's, the winner's, the refit
    assert search.model_.validation_.n_rows == len(y)
    alone = MMLRClassifier(C=search.C_, calibrate=True).fit(X, y)
    assert np.abs(search.predict_proba(X) - alone.predict_proba(X)).mean() < 0.04


@pytest.mark.filterwarnings("ignore:The least populated class", "ignore:Only one class")
@pytest.mark.parametrize(
    "scoring", ["neg_log_loss", "top_k_accuracy", "roc_auc_ovr", "roc_auc_ovo", "f1_macro"]
)
@pytest.mark.parametrize("n_classes", [2, 4])
def test_a_class_rarer_than_the_folds(scoring, n_classes):
    labels = np.minimum(y, n_classes - 2)
    labels[:2] = n_classes - 1
    search = MMLRClassifierCV(Cs=CS, loss="logistic", scoring=scoring)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UndefinedMetricWarning)
        assert np.isfinite(search.fit(X, labels).cv_results_["mean_test_score"]).all()


def test_a_fold_that_lacks_a_class_gets_its_own_log_loss():
    train, test = np.arange(100), 100 + np.flatnonzero(y[100:] < 2)
    options = {"loss": "logistic", "tol": 1e-9}
    search = MMLRClassifierCV(
        Cs=[1], cv=[(train, test)], cv_tol=1e-9, scoring="neg_log_loss", **options
    )
    probabilities = MMLRClassifier(**options).fit(X[train], y[train]).predict_proba(X[test])
    expected = np.log(probabilities[np.arange(len(test)), y[test]]).mean()
    assert search.fit(X, y).best_score_ == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(
    "scoring", [lambda model, X, y: model.score(X, y), make_scorer(lambda a, b: np.mean(a == b))]
)
def test_a_scorer_that_takes_no_weights(scoring):
    weights = np.arange(150) % 4
    with pytest.warns(UserWarning, match="takes no sample_weight"):
        search = MMLRClassifierCV(Cs=[1], cv=3, scoring=scoring).fit(X, y, weights)
    assert 0.5 < search.best_score_ < 1


@pytest.mark.parametrize("is_requested", [False, True])
def test_a_scorer_may_decline_the_weights_through_routing(is_requested):
    def total_weight(truth, predicted, sample_weight=None):
        return 0 if sample_weight is None else sample_weight.sum()

    with config_context(enable_metadata_routing=True):
        scoring = make_scorer(total_weight).set_score_request(sample_weight=is_requested)
        search = MMLRClassifierCV(Cs=[1], cv=3, scoring=scoring).fit(X, y, np.full(150, 2))
    assert search.best_score_ == 100 * is_requested


@pytest.mark.parametrize("scale", [1e-4, 1e-2, 1e3])
def test_the_default_grid_follows_a_rising_score(scale):
    options = {"loss": "logistic", "scoring": "neg_log_loss", "cv": 3}
    wide = np.hstack([X, np.random.default_rng(0).normal(size=(150, 100)) / 5])
    plain, scaled = (MMLRClassifierCV(**options).fit(wide * s, y) for s in (1, scale))
    assert len(plain.cv_results_["param_C"]) == 9
    Cs = scaled.cv_results_["param_C"]
    assert (np.diff(Cs) > 0).all()
    assert Cs[0] < scaled.C_ < Cs[-1]
    assert scaled.best_score_ == pytest.approx(plain.best_score_, rel=0.02)


def test_a_grid_too_low_to_change_any_prediction_is_raised_but_a_given_one_is_kept():
    labels = y == 0
    plain, scaled = (MMLRClassifierCV(cv=3).fit(X * scale, labels) for scale in (1, 1e-4))
    assert scaled.best_score_ == pytest.approx(plain.best_score_, abs=0.03)
    assert MMLRClassifierCV(Cs=CS, cv=3).fit(X * 1e-4, labels).cv_results_["param_C"].tolist() == CS


@pytest.mark.filterwarnings("ignore:The least populated class")
def test_a_class_of_one_row():
    search = MMLRClassifierCV(Cs=CS, cv=3, calibrate=True).fit(X, np.append(y[1:], 3))
    assert search.predict_proba(X).shape == (150, 4)
    assert search.predict_proba(X).min() > 0


def test_short_folds_warn():
    search = MMLRClassifierCV(Cs=[1], cv=2, cv_tol=1e-12, tol=0.9, max_iter=3)
    with pytest.warns(ConvergenceWarning, match="folds stopped above cv_tol"):
        search.fit(X, y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"Cs": []}, "Cs is"),
        ({"Cs": 0.5}, "Cs is"),
        ({"Cs": [1, -1]}, "C is -1"),
        ({"gammas": [1], "loss": "hinge"}, "gamma is"),
        ({"cv_tol": 2}, "cv_tol is"),
        ({"cv": []}, "no fold"),
        ({"cv": GroupKFold()}, "groups"),
        ({"scoring": "best"}, "not a valid scoring"),
        ({"scoring": ["f1", "accuracy"]}, "one scorer"),
        ({"scoring": f1_score}, "make_scorer"),
        ({"scoring": "neg_log_loss"}, "calibrate=True"),
        ({"scoring": lambda *_: np.nan}, "NaN"),
    ],
)
def test_bad_options(options, message):
    search = MMLRClassifierCV(**{"Cs": [1], "cv": 2, **options})
    with pytest.raises(ValueError, match=message):
        search.fit(X, y)
    assert not hasattr(search, "model_")


@pytest.mark.parametrize("group_size", [1, 20])
@pytest.mark.slow
def test_a_calibrated_fold_does_not_know_its_own_labels(group_size, monkeypatch):
    monkeypatch.setattr("mmlr_fast._training.calibration._PILOT_ROWS", 30)
    groups = np.arange(60 * group_size) // group_size
    noise = np.random.default_rng(0).normal(size=(len(groups), 5))
    plain, calibrated = (
        MMLRClassifierCV(Cs=[1], cv=LeaveOneGroupOut(), calibrate=calibrate).fit(
            noise, groups >= 30, groups=groups
        )
        for calibrate in (False, True)
    )
    assert calibrated.best_score_ < max(plain.best_score_, 0.5) + 0.1


def test_two_named_tags_are_not_two_classes():
    search = MMLRClassifierCV(Cs=[1], cv=3, scoring="average_precision")
    named = search.fit(X, pd.DataFrame(Y[:, :2], columns=["t", "b"])).best_score_
    assert search.classes_.tolist() == ["t", "b"]
    assert named == search.fit(X, Y[:, :2]).best_score_


def test_folds_of_tags_are_judged_with_their_thresholds():
    X, Y = tagged(600, 30, 12)
    tags = [set(np.flatnonzero(row).tolist()) for row in Y]
    plain, tuned = (
        MMLRClassifierCV(Cs=[0.1], scoring="f1_macro", tune_thresholds=score).fit(X, tags)
        for score in (None, "f1_macro")
    )
    assert tuned.best_score_ > plain.best_score_ + 0.03
    assert tuned.model_.thresholds_.shape == (12,)
    assert MMLRClassifierCV(Cs=[0.1], scoring="roc_auc").fit(X, tags).best_score_ > 0.7


@pytest.mark.parametrize("labels", [y, Y], ids=["classes", "labels"])
def test_an_l1_grid_starts_at_the_first_weight(labels):
    search = MMLRClassifierCV(l1_ratio=1, Cs=4, cv=3).fit(X, labels)
    first = search.cv_results_["param_C"].min()
    fits = (MMLRClassifier(l1_ratio=1, C=C).fit(X, labels) for C in (0.99 * first, first))
    assert [fit.coef_.any() for fit in fits] == [False, True]
    assert search.C_ > first


@pytest.mark.parametrize("search", [False, True])
def test_select_from_model_keeps_the_features_with_a_weight(search):
    estimator = (
        MMLRClassifierCV(l1_ratio=1, Cs=[0.1]) if search else MMLRClassifier(l1_ratio=1, C=0.1)
    )
    selector = SelectFromModel(estimator).fit(X, y)
    assert selector.get_support().tolist() == selector.estimator_.coef_.any(axis=0).tolist()
    assert 0 < selector.get_support().sum() < X.shape[1]
