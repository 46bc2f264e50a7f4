"""MMLRClassifier among scikit-learn's tools."""

import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse
from problems import tagged
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import mmlr_fast
from mmlr_fast._machine.cpus import thread_count, usable_cpus
from mmlr_fast.sklearn import MMLRClassifier

X, y = make_classification(200, 12, n_informative=5, n_classes=3, scale=0.2, random_state=0)


def test_it_is_fit():
    options = {"C": 0.3, "gamma": 4, "class_weight": "balanced", "calibrate": True}
    estimator = MMLRClassifier(**options).fit(X, y, sample_weight=1 + y)
    model = mmlr_fast.fit(X, y, sample_weight=1 + y, **options)
    np.testing.assert_array_equal(estimator.coef_, model.coef_)
    np.testing.assert_array_equal(estimator.predict_proba(X), model.predict_proba(X))
    assert MMLRClassifier().fit(X, y).model_.options == mmlr_fast.fit(X, y).options


def test_the_logistic_loss_is_logistic_regression():
    ours = MMLRClassifier(loss="logistic", tol=1e-10).fit(X, y)
    theirs = LogisticRegression(tol=1e-10, max_iter=1000).fit(X, y)
    np.testing.assert_allclose(ours.predict_log_proba(X), theirs.predict_log_proba(X), atol=1e-3)


def test_pipeline_of_texts():
    pipeline = make_pipeline(TfidfVectorizer(), MMLRClassifier())
    pipeline.fit(["good fine", "bad poor", "good nice", "bad awful"], ["+", "-", "+", "-"])
    assert pipeline.predict(["nice", "awful"]).tolist() == ["+", "-"]
    with pytest.raises(ValueError, match="vectoriser"):
        pipeline[-1].predict(["nice"])


@pytest.mark.slow
def test_grid_search_workers_share_the_cpus():
    def threads(estimator, X, y):
        return thread_count(estimator.model_.options.n_jobs, useful=1000)

    scoring = {"accuracy": "accuracy", "threads": threads}
    grid = {"C": [1e-4, 1]}
    search = GridSearchCV(MMLRClassifier(), grid, scoring=scoring, refit="accuracy", n_jobs=2)
    search.fit(X, y)
    assert search.best_params_ == {"C": 1}
    assert search.cv_results_["mean_test_threads"].max() <= max(1, usable_cpus() // 2)


def test_meta_estimators():
    assert CalibratedClassifierCV(MMLRClassifier(), cv=2).fit(X, y).score(X, y) > 0.6
    selector = SelectFromModel(MMLRClassifier(), max_features=3, threshold=0).fit(X, y)
    heaviest = np.abs(mmlr_fast.fit(X, y).coef_).sum(axis=0).argsort()[-3:]
    assert set(selector.get_support(indices=True)) == set(heaviest)


def test_warm_start():
    estimator = MMLRClassifier(warm_start=True).fit(X, y)
    cold = estimator.model_
    assert estimator.fit(X, y).n_iter_ < cold.n_iter_ / 2
    assert estimator.model_.objective_ == pytest.approx(cold.objective_, rel=1e-4)


def test_a_failed_fit_leaves_the_last_one_whole():
    estimator = MMLRClassifier().fit(X, y)
    before = estimator.predict(X)
    with pytest.raises(ValueError, match="NaN"):
        estimator.fit(X[:, :3] * np.nan, y)
    np.testing.assert_array_equal(estimator.predict(X), before)


def test_predict_proba_exists_when_it_is_valid():
    for options in {}, {"loss": "hinge"}, {"loss": "logistic"}, {"calibrate": True}:
        is_valid = options in ({"loss": "logistic"}, {"calibrate": True})
        estimator = MMLRClassifier(**options)
        assert hasattr(estimator, "predict_proba") == is_valid
        estimator.fit(X, y).set_params(loss="mmlr", calibrate=not is_valid)  # the fit decides
        assert hasattr(estimator, "predict_proba") == is_valid


@pytest.mark.parametrize("category", [ConvergenceWarning, mmlr_fast.ConvergenceWarning])
def test_either_filter_catches_the_warning(category):
    estimator = MMLRClassifier(max_iter=1, tol=1e-12)
    with pytest.warns(category, match="max_iter") as caught:
        estimator.fit(X, y)
    assert [warning.filename for warning in caught] == [__file__]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", category)
        estimator.fit(X, y)


def test_from_model_and_feature_names(tmp_path):
    frame = pd.DataFrame(X).add_prefix("x")
    model = mmlr_fast.fit(frame, y, C=2, calibrate=True)
    model.save(tmp_path / "a.mmlr")
    estimator = MMLRClassifier.from_model(mmlr_fast.load(tmp_path / "a.mmlr"))
    assert (estimator.C, estimator.n_features_in_) == (2, 12)
    np.testing.assert_array_equal(estimator.predict_proba(frame), model.predict_proba(frame))
    with pytest.raises(ValueError, match="same order"):
        estimator.predict(frame.iloc[:, ::-1])
    assert not hasattr(estimator.fit(X, y), "feature_names_in_")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "table",
    [pd.DataFrame(X, columns=list("ab") * 6), pa.record_batch(list(X.T), list("abcdefghijkl"))],
    ids=["repeated names", "Arrow batch"],
)
def test_the_table_of_the_fit_is_taken_without_complaint(table):
    assert MMLRClassifier().fit(table, y).score(table, y) == MMLRClassifier().fit(X, y).score(X, y)


def test_attributes_are_the_models():
    estimator = MMLRClassifier()
    with pytest.raises(NotFittedError):
        _ = estimator.coef_
    estimator.fit(X, y).intercept_ = np.array([0, 1e6, 0])
    assert (estimator.predict(X) == 1).all()


def test_sparse_label_matrix():
    Y = np.column_stack([y == 0, y < 2, y < 0])
    estimator = MMLRClassifier(random_state=None).fit(X, scipy.sparse.csr_array(Y))
    assert estimator.score(X, Y) == (estimator.predict(X) == Y).all(axis=1).mean() > 0.5


def test_weights_are_pruned_and_stored_either_way():
    X, Y = tagged()
    estimator = MMLRClassifier(prune=0.3).fit(X, Y)
    coef, gap, top = (
        estimator.coef_.toarray(),
        estimator.duality_gap_,
        estimator.predict_top_k(X, 2),
    )
    np.testing.assert_array_equal(estimator.densify().densify().coef_, coef)
    np.testing.assert_array_equal(estimator.sparsify().sparsify().coef_.toarray(), coef)
    np.testing.assert_array_equal(estimator.predict_top_k(X, 2), top)
    assert estimator.duality_gap_ == gap
    assert (estimator.coef_.nnz, estimator.n_features_in_) == (np.count_nonzero(coef), 30)
