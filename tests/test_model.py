"""Multi-label fits, and the ways of looking at a model."""

import copy
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from problems import made_model

import mmlr_fast
from mmlr_fast._prediction import weights as weights_module

RNG = np.random.default_rng(0)
X = scipy.sparse.csr_array(RNG.random((120, 15)) * (RNG.random((120, 15)) < 0.3))
TRUTH = X @ RNG.normal(size=(15, 4))
Y = (TRUTH > 0.2).astype(int)
LABELS = np.array(list("abcd"))[TRUTH.argmax(axis=1)]


def model_of(coef, classes, **fields):
    coef = np.array(coef, float)
    return made_model(coef, np.zeros(len(coef)), classes, **fields)


@pytest.mark.parametrize("loss", mmlr_fast.losses.NAMES)
@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_multilabel_is_one_binary_model_a_column(loss, class_weight):
    weights = np.arange(120) % 3
    options = {"loss": loss, "class_weight": class_weight, "sample_weight": weights, "tol": 1e-6}
    model = mmlr_fast.fit(X, Y, **options)
    alone = [mmlr_fast.fit(X, column, **options) for column in Y.T]
    assert model.objective_ == pytest.approx(sum(part.objective_ for part in alone), rel=2e-6)
    np.testing.assert_allclose(model.coef_, np.vstack([part.coef_ for part in alone]), atol=0.03)


@pytest.mark.parametrize(
    "form", [scipy.sparse.csr_array, scipy.sparse.coo_matrix, pd.DataFrame, np.ndarray.tolist]
)
def test_every_form_of_label_matrix_gives_the_same_model(form):
    model = mmlr_fast.fit(X, form(Y.astype(bool)))
    np.testing.assert_array_equal(model.coef_, mmlr_fast.fit(X, Y).coef_)
    assert model.score(X, form(Y)) == (model.predict(X) == Y).all(axis=1).mean()


@pytest.mark.parametrize("n_live", [0, 1, 2, 4])
@pytest.mark.parametrize("options", [{"loss": "logistic"}, {"calibrate": True}])
def test_labels_never_or_always_on(n_live, options):
    targets = np.column_stack([np.zeros(120), Y[:, :n_live], np.ones(120)])
    model = mmlr_fast.fit(X, targets, **options)
    assert np.isfinite(model.intercept_).all()
    assert not model.coef_[[0, -1]].any()
    np.testing.assert_array_equal(model.predict(X * 1e6)[:, [0, -1]], targets[:, [0, -1]])
    np.testing.assert_array_equal(model.predict_proba(X)[:, [0, -1]], targets[:, [0, -1]])
    for column in range(n_live):
        alone = mmlr_fast.fit(X, Y[:, column], **options)
        np.testing.assert_allclose(model.coef_[1 + column], alone.coef_[0], atol=0.1)


def test_multilabel_file(tmp_path):
    mmlr_fast.write_libsvm(tmp_path / "a.svm", X, Y)
    model = mmlr_fast.fit(*mmlr_fast.read_libsvm(tmp_path / "a.svm", multilabel=True))
    np.testing.assert_array_equal(model.predict(X).toarray(), mmlr_fast.fit(X, Y).predict(X))


def test_bad_label_matrices():
    with pytest.raises(ValueError, match="only 0 and 1"):
        mmlr_fast.fit(X, 2 * Y)
    with pytest.raises(ValueError, match="multi-label"):
        mmlr_fast.fit(X, Y, multi_class="crammer_singer")
    with pytest.raises(ValueError, match="3 column"):
        mmlr_fast.fit(X, Y).score(X, Y[:, :3])


@pytest.mark.parametrize("y", [LABELS, Y])
@pytest.mark.parametrize("k", [1, 3, 4])
def test_top_k_is_the_head_of_a_full_sort(y, k, monkeypatch):
    monkeypatch.setattr(weights_module, "SCORES_PER_BATCH", 28)
    model = mmlr_fast.fit(X, y)
    scores = model.decision_function(X)
    order = np.argsort(-scores, axis=1, kind="stable")[:, :k]
    labels, best = model.predict_top_k(X, k)
    np.testing.assert_array_equal(labels, model.classes_[order])
    np.testing.assert_array_equal(best, np.take_along_axis(scores, order, axis=1))
    assert [part.shape for part in model.predict_top_k(X[:0], k)] == [(0, k), (0, k)]


@pytest.mark.parametrize("order", [None, [0, 1], [1, 0], [0, 1, 2], [2, 0, 1]])
def test_the_top_label_is_the_prediction_even_in_a_tie(order):
    coef = [[1, -1]] if order is None or len(order) == 2 else [[1, 0], [1, 0], [0, 1]]
    classes = list("abc")[: max(2, len(coef))]
    model = model_of(coef, classes, label_order=order and np.array(order))
    rows = [[0, 0], [1, 0], [0, 1], [1, 1]]
    np.testing.assert_array_equal(model.predict_top_k(rows, 2)[0][:, 0], model.predict(rows))


@pytest.mark.parametrize("k", [0, 5, 1.5, None])
def test_top_k_refuses(k):
    with pytest.raises(ValueError, match="k is"):
        mmlr_fast.fit(X, LABELS).predict_top_k(X, k)


def test_top_features():
    model = model_of([[1, -3, 2]], ["no", "yes"])
    assert model.top_features(list("xyz"), 2) == {
        "no": [("y", 3), ("x", -1)],
        "yes": [("z", 2), ("x", 1)],
    }
    assert model.top_features()["yes"] == [(2, 2), (0, 1), (1, -3)]
    named = model_of(np.eye(3), [5, 6, 7], feature_names_in_=np.array(list("xyz"), object))
    assert named.top_features(k=1) == {5: [("x", 1)], 6: [("y", 1)], 7: [("z", 1)]}


@pytest.mark.parametrize("names", [["x", "y"], {"x": 2, "y": 0, "z": 1}, "xyz"])
def test_top_features_wants_a_name_for_each_column(names):
    with pytest.raises(ValueError, match="names"):
        model_of([[1, -3, 2]], [0, 1]).top_features(names)


@pytest.mark.parametrize(
    ("y", "options", "text"),
    [
        (Y[:, 0], {}, "loss='mmlr', C=1, gamma=10: 2 classes, 15 features, gap "),
        (LABELS, {"loss": "hinge", "C": 0.5}, "loss='hinge', C=0.5: 4 classes (joint)"),
        (LABELS, {"multi_class": "ovr"}, "4 classes (one-vs-rest)"),
        (Y, {"calibrate": True}, "4 labels, 15 features, calibrated"),
    ],
)
def test_repr(y, options, text):
    assert text in repr(pickle.loads(pickle.dumps(mmlr_fast.fit(X, y, **options))))


@pytest.mark.parametrize(("extra", "package"), [("sklearn", "sklearn"), ("plot", "matplotlib")])
def test_an_extra_is_not_imported_and_says_how_to_install_it(extra, package):
    code = (
        f"import sys, mmlr_fast; assert {package!r} not in sys.modules; "
        f"sys.modules[{package!r}] = None; import mmlr_fast.{extra}"
    )
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert f'pip install ".[{extra}]"' in run.stderr


@pytest.mark.parametrize("y", [[b"a", b"b"], [0, 1]])
def test_labels_of_another_type_are_not_scored_as_wrong(y):
    with pytest.raises(ValueError, match="but the model predicts"):
        mmlr_fast.fit(np.eye(2), ["a", "b"]).score(np.eye(2), y)


def test_only_what_the_docs_name_is_public():
    model = mmlr_fast.fit(np.eye(2), [0, 1])
    page = (Path(__file__).parents[1] / "docs/api.md").read_text(encoding="utf-8")
    assert [name for name in dir(model) if name[0] != "_" and f"`{name}" not in page] == []


def test_a_copy_is_changed_alone():
    model = mmlr_fast.fit(np.eye(2), [0, 1])
    other = copy.copy(model)
    other.intercept_, other.classes_ = np.array([9.0]), np.array(["a", "b"])
    assert other.predict(np.eye(2)).tolist() == ["b", "b"]
    assert model.predict(np.eye(2)).tolist() == [0, 1]
