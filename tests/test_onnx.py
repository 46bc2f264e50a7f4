"""A converted estimator gives in onnxruntime what it gives in Python."""

import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from problems import dense, documents, every_form, made_model, tagged
from skl2onnx import to_onnx
from skl2onnx.common.data_types import FloatTensorType, StringTensorType
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import VotingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import mmlr_fast.onnx
from mmlr_fast._prediction.calibration import Calibration
from mmlr_fast._problem.options import Options
from mmlr_fast.sklearn import MMLRClassifier, MMLRClassifierCV, TextVectorizer

pytestmark = pytest.mark.slow

TOLERANCES = {np.float32: 1e-5, np.float64: 1e-10}
either_precision = pytest.mark.parametrize("dtype", TOLERANCES)
two_or_more = pytest.mark.parametrize("n_classes", [2, 4])


def rows(n_classes):
    X, y = documents(300, 12, n_classes)
    return X.toarray(), y


def texts():
    X, y = documents(200, 12, 3, length=20)
    return [" ".join(f"word{j}" for j in np.flatnonzero(row)) for row in X.toarray()], y


def run(estimator, X, target_opset=None, **options):
    last = estimator.steps[-1][1] if hasattr(estimator, "steps") else estimator
    graph = to_onnx(estimator, X[:1], options={id(last): options}, target_opset=target_opset)
    onnx.checker.check_model(graph, full_check=True)  # the declared shapes are the true ones
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(graph.SerializeToString(), settings).run(None, {"X": X})


def assert_same_answers(estimator, X, dtype=np.float64, **options):
    X = dense(X).astype(dtype)
    labels, values = run(estimator, X, zipmap=False, **options)
    method = getattr(estimator, "predict_proba", None) or estimator.decision_function
    assert_array_equal(labels, dense(estimator.predict(X)))
    assert values.dtype == dtype
    assert_allclose(values, method(X).reshape(len(X), -1), rtol=0, atol=TOLERANCES[dtype])


@every_form
@either_precision
@pytest.mark.parametrize("calibrate", [False, True])
def test_every_loss(loss, n_classes, multi_class, calibrate, dtype):
    X, y = rows(n_classes)
    estimator = MMLRClassifier(loss=loss, multi_class=multi_class, calibrate=calibrate)
    assert_same_answers(estimator.fit(X, y), X, dtype)


@two_or_more
@either_precision
@pytest.mark.parametrize(
    "options",
    [
        {"prune": 0.3},
        {"l1_ratio": 1.0, "C": 0.3},
        {"fit_intercept": False},
        {"loss": "logistic", "gamma": 3.0},
        {"calibrate": True, "class_weight": {1: 5.0}},
    ],
    ids=str,
)
def test_options_of_the_fit(options, n_classes, dtype):
    X, y = rows(n_classes)
    estimator = MMLRClassifier(**options).fit(X, y)
    assert_same_answers(estimator, np.vstack([X, np.zeros(12)]), dtype)


@two_or_more
def test_the_search(n_classes):
    X, y = rows(n_classes)
    assert_same_answers(MMLRClassifierCV(Cs=[0.1, 1], cv=2, calibrate=True).fit(X, y), X)


@pytest.mark.parametrize("calibrate", [False, True])
def test_a_tuned_threshold(calibrate):
    X, y = rows(4)
    estimator = MMLRClassifier(tune_thresholds="f1_macro", calibrate=calibrate).fit(X, y == 3)
    assert (estimator.predict(X) != (estimator.decision_function(X) > 0)).any()
    assert_same_answers(estimator, X)


@either_precision
@pytest.mark.parametrize("min_labels", [0, 1, 3, 6])
@pytest.mark.parametrize(
    "options",
    [{}, {"loss": "logistic", "prune": 0.1}, {"calibrate": True, "tune_thresholds": "f1_macro"}],
    ids=str,
)
def test_label_sets(options, min_labels, dtype):
    X, Y = tagged()
    assert_same_answers(MMLRClassifier(min_labels=min_labels, **options).fit(X, Y), X, dtype)


def test_labels_above_their_thresholds_count_before_better_ones_and_ties_go_to_the_first():
    thresholds = np.array([9.0, 9, -9, 9])
    model = made_model(np.eye(4), np.zeros(4), range(4), is_multilabel=True, min_labels_=2)
    model.thresholds_ = thresholds
    labels, _ = run(MMLRClassifier.from_model(model), np.array([[2.0, 3, 1, 0], [0, 0, 0, 0]]))
    assert labels.tolist() == [[0, 1, 1, 0], [1, 0, 1, 0]]


@pytest.mark.parametrize("n_labels", [2, 6])
def test_tags_name_the_probabilities(n_labels):
    X, Y = tagged(n_labels=n_labels)
    tags = [{f"tag{j}" for j in np.flatnonzero(row)} for row in Y]
    estimator, X = MMLRClassifier(loss="logistic").fit(X, tags), X.toarray()
    labels, maps = run(estimator, X)
    assert_array_equal(labels, dense(estimator.predict(X)))
    found = [[row[tag] for tag in estimator.classes_] for row in maps]
    assert_allclose(found, estimator.predict_proba(X), atol=1e-6)


@either_precision
@pytest.mark.parametrize(
    "classes",
    [["a", "é", "日本"], [-5, 7, 2**40 + 1], [False, True], [-1.0, 2.0], np.uint8([3, 200])],
    ids=str,
)
def test_kinds_of_label_with_and_without_zipmap(classes, dtype):
    X, y = rows(len(classes))
    X = X.astype(dtype)
    estimator = MMLRClassifier(loss="logistic").fit(X, np.asarray(classes)[y])
    assert_same_answers(estimator, X, dtype)
    labels, maps = run(estimator, X)
    assert_array_equal(labels, estimator.predict(X))
    found = [[row[label] for label in estimator.classes_.tolist()] for row in maps]
    assert_allclose(found, estimator.predict_proba(X), atol=1e-6)


@two_or_more
@pytest.mark.parametrize(
    ("theirs", "loss", "options"),
    [
        (LinearSVC, "squared_hinge", {}),
        (LinearSVC, "squared_hinge", {"raw_scores": True}),
        (LinearSVC, "squared_hinge", {"nocl": True}),
        (LogisticRegression, "logistic", {"zipmap": False, "raw_scores": True}),
        (LogisticRegression, "logistic", {"zipmap": False, "output_class_labels": True}),
        (LogisticRegression, "logistic", {"zipmap": "columns"}),
    ],
)
def test_the_outputs_are_those_of_scikit_learns_model(theirs, loss, options, n_classes):
    X, y = rows(n_classes)
    X, theirs = X.astype(np.float32), theirs().fit(X, y + 10)
    ours = MMLRClassifier(loss=loss).fit(X, y + 10)
    ours.coef_, ours.intercept_ = theirs.coef_, theirs.intercept_
    graph = to_onnx(theirs, X[:1], options=options or None).SerializeToString()
    expected = onnxruntime.InferenceSession(graph).run(None, {"X": X})
    for found, wanted in zip(run(ours, X, **options), expected, strict=True):
        assert (found.shape, found.dtype) == (wanted.shape, wanted.dtype)
        assert_allclose(found, wanted, atol=1e-5)


def test_raw_scores_are_the_calibrated_decisions():
    X, y = rows(4)
    estimator = MMLRClassifier(calibrate=True, class_weight={1: 5.0}).fit(X, y)
    _, scores = run(estimator, X, zipmap=False, raw_scores=True)
    assert_allclose(scores, estimator.decision_function(X), rtol=0, atol=1e-10)


@either_precision
def test_a_straight_calibration(dtype):
    X, y = rows(4)
    estimator = MMLRClassifier().fit(X, y)
    estimator.model_.calibration_ = Calibration.linear(np.arange(1.0, 5), np.arange(4.0) / 3)
    assert_same_answers(estimator, X, dtype)


@pytest.mark.parametrize("is_multilabel", [False, True])
def test_tiny_probabilities_keep_their_digits(is_multilabel):
    model = made_model(np.eye(3), np.zeros(3), range(3), Options(loss="logistic"))
    model.is_multilabel, X = is_multilabel, np.array([[-50.0, -51, -60], [-900, -901, 900]])
    _, probabilities = run(MMLRClassifier.from_model(model), X, zipmap=False)
    assert_allclose(probabilities, model.predict_proba(X), rtol=1e-12, atol=1e-300)


@pytest.mark.parametrize("order", [None, [0, 1], [1, 0], [2, 0, 1]], ids=str)
def test_ties_fall_as_in_a_liblinear_model(order):
    n_classes = len(order or "ab")
    coef = np.eye(3)[: 1 if n_classes == 2 else 3]
    model = made_model(coef, np.zeros(len(coef)), range(n_classes))
    model.label_order = order and np.array(order)
    X = np.array([[0, 0, 0], [1, 1, 0], [-1, 0, 0], [0, 1, -1]])
    assert_same_answers(MMLRClassifier.from_model(model), X)


def test_counts_as_integers():
    X, y = rows(4)
    X = (5 * X).astype(np.int64)
    estimator = MMLRClassifier().fit(X, y)
    labels, scores = run(estimator, X)
    assert_array_equal(labels, estimator.predict(X))
    assert_allclose(scores, estimator.decision_function(X), atol=1e-5)


@pytest.mark.parametrize("weight", [1, 0])
def test_pruned_weights_stay_sparse_in_the_file(weight):
    coef = np.zeros((3, 10_000))
    coef[[2, 0, 1], [5, 70, 9_999]] = weight
    estimator = MMLRClassifier.from_model(made_model(coef, np.zeros(3), range(3))).sparsify()
    assert to_onnx(estimator, coef).ByteSize() < 2_000
    assert_same_answers(estimator, coef)


@two_or_more
@either_precision
@pytest.mark.parametrize("calibrate", [False, True])
def test_after_a_scaler(calibrate, n_classes, dtype):
    X, y = rows(n_classes)
    pipeline = make_pipeline(StandardScaler(), MMLRClassifier(calibrate=calibrate))
    assert_same_answers(pipeline.fit(X, y), X, dtype)


def test_after_tfidf_with_no_options_for_the_classifier():
    X, y = texts()
    pipeline = make_pipeline(TfidfVectorizer(), MMLRClassifier(calibrate=True)).fit(X, y)
    types, options = [("X", StringTensorType([None]))], {TfidfVectorizer: {"locale": "C"}}
    graph = to_onnx(pipeline, initial_types=types, options=options).SerializeToString()
    labels, maps = onnxruntime.InferenceSession(graph).run(None, {"X": np.array(X)})
    assert_array_equal(labels, pipeline.predict(X))
    assert_allclose([[*row.values()] for row in maps], pipeline.predict_proba(X), atol=1e-5)


@two_or_more
@pytest.mark.parametrize(
    "estimator",
    [
        GridSearchCV(MMLRClassifier(), {"C": [1]}),
        GridSearchCV(MMLRClassifier(loss="logistic"), {"C": [1]}),
        CalibratedClassifierCV(MMLRClassifier()),
        OneVsRestClassifier(MMLRClassifier(loss="logistic")),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_inside_scikit_learns_wrappers(estimator, n_classes):
    X, y = rows(n_classes)
    assert_same_answers(clone(estimator).fit(X, y), X, np.float32)


@two_or_more
def test_an_ensemble_of_margins_needs_raw_scores(n_classes):
    X, y = rows(n_classes)
    X, estimator = X.astype(np.float32), OneVsRestClassifier(MMLRClassifier()).fit(X, y)
    with pytest.raises(ValueError, match="margins for probabilities"):
        run(estimator, X)
    assert_array_equal(run(estimator, X, raw_scores=True)[0], estimator.predict(X))


@two_or_more
def test_a_vote_of_margins(n_classes):
    X, y = rows(n_classes)
    voters = [(str(C), MMLRClassifier(C=C)) for C in (0.1, 1, 10)]
    X, estimator = X.astype(np.float32), VotingClassifier(voters, flatten_transform=False).fit(X, y)
    assert_array_equal(run(estimator, X)[0], estimator.predict(X))


def test_the_oldest_opset():
    X, Y = tagged()
    estimator = MMLRClassifier(calibrate=True, prune=0.1).fit(X, Y)
    assert_same_answers(estimator, X, target_opset=13)
    with pytest.raises(ValueError, match="target_opset of 13"):
        run(estimator, X.toarray(), target_opset=12)


@pytest.mark.parametrize("classes", [[b"a", b"b"], [0.0, 1e30], np.uint64([0, 2**63])], ids=str)
def test_other_labels_need_nocl(classes):
    X, y = rows(2)
    estimator = MMLRClassifier(loss="logistic").fit(X, np.asarray(classes)[y])
    with pytest.raises(ValueError, match="strings or int64"):
        run(estimator, X)
    assert_array_equal(estimator.classes_[run(estimator, X, nocl=True)[0]], estimator.predict(X))


def test_our_tokenizer_is_refused():
    X, y = texts()
    pipeline = make_pipeline(TextVectorizer(), MMLRClassifier()).fit(X, y)
    for model in pipeline, mmlr_fast.fit_text(X, y), mmlr_fast.Vectorizer().fit(X):
        with pytest.raises(ValueError, match=r"cannot be converted.*TfidfVectorizer"):
            to_onnx(model, initial_types=[("X", StringTensorType([None]))])


def test_what_is_not_a_fitted_estimator_is_refused():
    X, y = rows(2)
    with pytest.raises(ValueError, match="from_model"):
        to_onnx(mmlr_fast.fit(X, y), X)
    with pytest.raises(NotFittedError):
        to_onnx(MMLRClassifier(), X)


def test_weights_too_large_for_onnx_are_refused():
    estimator = MMLRClassifier.from_model(made_model(np.eye(512), np.zeros(512), range(512)))
    estimator.coef_ = scipy.sparse.csr_array((512, 2**20))
    with pytest.raises(ValueError, match="2 GiB"):
        to_onnx(estimator, initial_types=[("X", FloatTensorType([None, 2**20]))])


@pytest.mark.parametrize("package", ["onnx", "skl2onnx", "sklearn"])
def test_a_missing_package_names_the_extra(package, child_environment):
    code = (
        f"import sys, mmlr_fast; assert {package!r} not in sys.modules; "
        f"sys.modules[{package!r}] = None; import mmlr_fast.onnx"
    )
    result = subprocess.run(
        [sys.executable, "-c", code], env=child_environment, capture_output=True, text=True
    )
    assert 'pip install ".[onnx]"' in result.stderr


def test_the_doubt_and_the_thresholds_of_a_text_model():
    model = mmlr_fast.fit_text(*texts(), tune_thresholds="f1_macro")
    X = model.vectorizer.transform([*texts()[0], "word1 and words that it never saw"])
    assert model.model.calibration_.weak_scores is not None
    model.model.thresholds_ = np.array([0.0, 1.0, -1.0])
    assert_same_answers(MMLRClassifier.from_model(model.model), X)


def test_a_model_that_may_not_answer_is_refused():
    X, y = rows(2)
    with pytest.raises(ValueError, match="min_probability_"):
        run(MMLRClassifier(calibrate=True, min_precision=0.5).fit(X, y), X)
