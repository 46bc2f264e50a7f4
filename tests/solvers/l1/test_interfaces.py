"""The L1 penalty through the search, calibration, text, files and mapped data."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from problems import assert_same_bits, documents

import mmlr_fast
from mmlr_fast.cli import main


def reviews(n_texts=400):
    rng = np.random.default_rng(0)
    labels = rng.choice(["good", "bad"], n_texts)
    texts = [" ".join([*(f"w{n}" for n in rng.integers(500, size=12)), label]) for label in labels]
    return texts, labels.tolist()


@pytest.mark.parametrize("n_classes", [2, 4])
def test_C_is_chosen_and_probabilities_are_calibrated(n_classes):
    X, y = documents(600, 60, n_classes, length=40)
    model = mmlr_fast.fit(X, y, l1_ratio=1, C="auto", calibrate=True)
    assert model.coef_.any()
    confidence = model.predict_proba(X).max(axis=1).mean()
    assert confidence == pytest.approx(model.score(X, y), abs=0.06)
    assert_array_equal(model.coef_, mmlr_fast.fit(X, y, l1_ratio=1, C=model.options.C).coef_)


@pytest.mark.parametrize("value", [0, 1])
def test_a_search_on_useless_features_ends(value):
    model = mmlr_fast.fit(np.full((20, 2), value), np.arange(20) % 2, l1_ratio=1, C="auto")
    assert not model.coef_.any()


@pytest.mark.parametrize(("l1_ratio", "scale"), [(1e-6, 1), (1, 1e5)])
def test_a_search_goes_far_past_an_early_onset(l1_ratio, scale):
    X = np.random.default_rng(0).normal(size=(150, 4)) * [1, 1, 1, scale]
    y = X[:, :3].argmax(axis=1)
    assert mmlr_fast.fit(X, y, l1_ratio=l1_ratio, C="auto").score(X, y) > 0.9


def test_a_saved_model_keeps_its_penalty(tmp_path):
    model = mmlr_fast.fit(*documents(n_classes=3), l1_ratio=0.75)
    model.save(tmp_path / "model")
    loaded = mmlr_fast.load(tmp_path / "model")
    assert_same_bits(loaded, model)
    assert "l1_ratio=0.75" in repr(loaded)


@pytest.mark.parametrize(
    ("loss", "name"),
    [("logistic", "L1R_LR"), ("squared_hinge", "L1R_L2LOSS_SVC"), ("mmlr", "L1R_L2LOSS_SVC")],
)
def test_an_export_takes_liblinears_l1_name(tmp_path, loss, name):
    mmlr_fast.fit(*documents(), loss=loss, l1_ratio=1).save(tmp_path / "model", format="liblinear")
    loaded = mmlr_fast.load(tmp_path / "model")
    assert (loaded.solver_, loaded.options.l1_ratio) == (name, 1)


def test_mapped_data(tmp_path):
    X, y = documents(300, 40, 3)
    mmlr_fast.write_libsvm(tmp_path / "text", X, y)
    assert main(["convert", "-q", str(tmp_path / "text"), str(tmp_path / "data")]) == 0
    mapped = mmlr_fast.fit(*mmlr_fast.open_dataset(tmp_path / "data"), l1_ratio=1)
    assert_same_bits(mapped, mmlr_fast.fit(X, y, l1_ratio=1))


@pytest.mark.parametrize("options", [{}, {"C": "auto"}, {"max_bytes": 5000}])
def test_a_text_model_keeps_only_the_selected_terms(tmp_path, options):
    texts, labels = reviews()
    mmlr_fast.fit_text(texts, labels, l1_ratio=1, **options).save(tmp_path / "model")
    model = mmlr_fast.load(tmp_path / "model")
    assert {"good", "bad"} & set(model.vectorizer.get_feature_names_out())
    assert len(model.vectorizer.get_feature_names_out()) < 20
    assert model.score(texts, labels) == 1
    assert model.model.duality_gap_ <= 1e-4


def test_a_text_model_keeps_a_given_or_needed_vocabulary():
    texts, labels = reviews()
    vectorizer = mmlr_fast.Vectorizer().fit(texts)
    for options in {"vectorizer": vectorizer}, {"C": 1e-6}:
        model = mmlr_fast.fit_text(texts, labels, l1_ratio=1, **options)
        assert len(model.vectorizer.get_feature_names_out()) > 500
