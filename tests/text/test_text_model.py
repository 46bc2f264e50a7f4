import copy
import io
import itertools
import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from text_reference import topical

import mmlr_fast
from mmlr_fast import Vectorizer, fit_text
from mmlr_fast._problem.options import Options
from mmlr_fast.formats import mmlr_model
from mmlr_fast.text._defaults import usual_C, usual_min_df

TEXTS, LABELS = topical(240, 4)
NEW, NEW_LABELS = topical(80, 4, seed=1)


def tags_of(labels):
    return [[label, "odd"] if label[-1] in "13" else [label] for label in labels]


def pair_of(labels):
    return [label < "class 2" for label in labels]


KINDS = {
    "joint": (list, {}),
    "two": (pair_of, {}),
    "tags": (tags_of, {}),
    "whole": (list, {"prune": 0, "loss": "logistic"}),
    "plain": (list, {"calibrate": False}),
    "tuned classes": (list, {"tune_thresholds": "f1_macro"}),
    "balanced": (list, {"class_weight": "balanced", "C": "auto"}),
    "thresholds": (pair_of, {"tune_thresholds": "f1_macro"}),
    "tuned tags": (tags_of, {"tune_thresholds": "f1_macro", "C": "auto"}),
}


@pytest.fixture(scope="module", params=KINDS)
def case(request):
    relabel, options = KINDS[request.param]
    return fit_text(TEXTS, relabel(LABELS), **options), relabel


def as_lists(answers):
    return answers if isinstance(answers, list) else answers.tolist()


def test_it_learns(case):
    model, relabel = case
    assert model.model.converged_
    assert model.score(NEW, relabel(NEW_LABELS)) > 0.85


def test_it_is_its_vectoriser_and_then_its_model(case):
    model, _ = case
    X, linear = model.vectorizer.transform(NEW), model.model
    assert_array_equal(model.decision_function(NEW), linear.decision_function(X))
    assert_array_equal(model.predict_top_k(NEW, 2)[0], linear.predict_top_k(X, 2)[0])
    if linear.has_probabilities:
        assert_array_equal(model.predict_proba(NEW), linear.predict_proba(X))
    expected = linear.predict(X)
    if linear.is_multilabel:
        expected = [model.classes_[row > 0].tolist() for row in expected]
    assert as_lists(model.predict(NEW)) == as_lists(expected)


def test_one_string_gets_one_answer(case):
    model, _ = case
    texts = [*NEW, "", "\ud800\0"]
    assert list(map(model.predict, texts)) == as_lists(model.predict(texts))
    if model.model.has_probabilities:
        assert_array_equal(list(map(model.predict_proba, texts)), model.predict_proba(texts))
    assert_array_equal(model.decision_function(NEW[0]), model.decision_function(NEW)[0])
    assert model.predict_top_k(NEW[0], 2)[0].shape == (2,)
    assert len(model.predict([])) == len(model.decision_function([])) == 0


def test_a_file_a_pickle_and_a_copy_give_the_same_answers(case, tmp_path):
    model, _ = case
    model.predict("so that the weights are bound")
    model.save(tmp_path / "model")
    loaded = mmlr_fast.load(tmp_path / "model")
    for other in loaded, pickle.loads(pickle.dumps(model)), copy.deepcopy(model):
        assert repr(other) == repr(model)
        assert other.vectorizer.options == model.vectorizer.options
        assert_array_equal(other.decision_function(NEW), model.decision_function(NEW))
        assert other.top_features() == model.top_features()


def test_one_text_follows_changes_to_the_model():
    model = fit_text(TEXTS, LABELS, prune=0)
    assert model.predict(TEXTS[0]) == "class 0"
    model.model.intercept_[2] = 99
    assert model.predict(TEXTS[0]) == "class 2"
    model.model.intercept_ = [0, 99, 0, 0]
    assert model.predict(TEXTS[0]) == "class 1"
    model.model.coef_ = np.zeros((4, 3))
    with pytest.raises(ValueError, match="features"):
        model.predict(TEXTS[0])


@pytest.mark.parametrize("relabel", [list, pair_of, tags_of])
def test_contributions_add_up_to_the_score(relabel):
    model = fit_text(TEXTS, relabel(LABELS), calibrate=False)
    names = model.vectorizer.get_feature_names_out().tolist()
    for text in NEW[:4]:
        (label, *_), (score, *_) = model.predict_top_k(text, 1)
        terms, parts = zip(*model.explain(text, 10**6), strict=True)
        at = model.classes_.tolist().index(label)
        intercept = model.model.intercept_
        assert_allclose(
            sum(parts) + (intercept[at] if len(intercept) > 1 else (2 * at - 1) * intercept[0]),
            score,
        )
        assert list(parts) == sorted(parts, reverse=True)
        assert set(terms) <= {names[j] for j in model.vectorizer.transform([text]).indices}
        assert model.explain(text, 2, label) == list(zip(terms, parts, strict=True))[:2]
    assert model.explain("") == []


def test_top_features_are_named():
    model = fit_text(TEXTS, LABELS, vectorizer=Vectorizer((1, 1), None))
    assert all(term.startswith("bbb1") for term, _ in model.top_features(5)["class 1"])


def test_a_vectoriser_is_never_changed_and_a_fitted_one_keeps_its_vocabulary():
    fresh, fitted = Vectorizer((1, 1)), Vectorizer().fit(NEW)
    assert fit_text(TEXTS, LABELS, vectorizer=fresh).vectorizer.options == fresh.options
    assert repr(fresh) == "Vectorizer(ngram_range=(1, 1))"
    model = fit_text(iter(TEXTS), iter(LABELS), vectorizer=fitted)
    assert_array_equal(model.vectorizer.get_feature_names_out(), fitted.get_feature_names_out())
    assert model.score(NEW, NEW_LABELS) > 0.85


def test_init_leaves_the_terms_and_classes_to_the_new_texts():
    first, (texts, labels) = fit_text(TEXTS, LABELS), topical(300, 5, seed=2)
    again, cold = fit_text(texts, labels, init=first), fit_text(texts, labels)
    assert len(again.classes_) == 5
    assert_array_equal(again.predict_proba(NEW), cold.predict_proba(NEW))


def test_init_is_the_start_if_its_vocabulary_is_kept():
    options = {"prune": 0, "calibrate": False, "tol": 1e-6}
    first = fit_text(TEXTS, LABELS, **options)
    second = fit_text(TEXTS, LABELS, init=first, vectorizer=first.vectorizer, **options)
    assert second.model.n_iter_ < first.model.n_iter_
    assert_allclose(second.model.objective_, first.model.objective_, rtol=2e-6)


def test_init_warns_that_its_texts_are_forgotten():
    first = fit_text(TEXTS, LABELS)
    with pytest.warns(UserWarning, match="had 240 texts, and this fit has only 80") as caught:
        fit_text(NEW, NEW_LABELS, init=first)
    assert caught[0].filename == __file__


def test_two_texts_are_enough():
    assert fit_text(["good", "bad"], [1, 0]).predict(["bad", "Good!"]).tolist() == [0, 1]


def test_the_defaults_follow_the_corpus():
    assert [usual_C(Options().loss_function(), n) for n in (5, 1500, 10**6)] == [3, 1, 0.9]
    assert usual_C(Options(loss="logistic").loss_function(), 1500) == 10
    sizes = [(99, 10**7, 50), (10**4, 10**5, 5000), (10**6, 10**8, 10**5), (10**6, 10**8, 9)]
    assert [usual_min_df(*size) for size in sizes] == [1, 2, 5, 2]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("max_bytes", [6000, 2e4])
def test_max_bytes_is_kept_and_used(kind, max_bytes, tmp_path):
    relabel, options = KINDS[kind]
    model = fit_text(TEXTS, relabel(LABELS), max_bytes=max_bytes, **options)
    model.save(tmp_path / "model")
    assert 0.6 * max_bytes < (tmp_path / "model").stat().st_size <= max_bytes
    assert model.score(NEW, relabel(NEW_LABELS)) > 0.8
    assert model.model.duality_gap_ < 1


@pytest.mark.parametrize(
    "options", [{}, {"l1_ratio": 1, "C": 10, "calibrate": False}, {"tol": 1e-6}, {"prune": 0}]
)
@pytest.mark.slow
def test_any_share_of_the_full_size_is_used(options):
    texts, labels = topical(600, 150)

    def size_of(model):
        model.save(file := io.BytesIO())
        return file.tell()

    full = size_of(fit_text(texts, labels, **options))
    for share in 0.999, 0.99, 0.97, 0.9, 0.7, 0.5:
        model = fit_text(texts, labels, max_bytes=int(share * full), **options)
        assert 0.75 * share * full < size_of(model) <= share * full


def test_a_long_label_is_held_once(tmp_path):
    long = "x" * 20_000
    labels = [long if label == "class 0" else label for label in LABELS]
    tracemalloc.start()
    try:
        fit_text(10 * TEXTS, 10 * labels).save(tmp_path / "model")
        model = mmlr_fast.load(tmp_path / "model")
        assert model.predict(10 * TEXTS).tolist().count(long) > 500
        assert model.predict_top_k(10 * TEXTS, 2)[0].shape == (2400, 2)
        assert model.score(10 * TEXTS, 10 * labels) > 0.95
        assert tracemalloc.get_traced_memory()[1] < 2400 * len(long) / 2
    finally:
        tracemalloc.stop()
    assert model.score(NEW[1:4], NEW_LABELS[1:4]) > 0  # short labels are of the same kind


def test_a_model_that_fits_is_left_whole():
    whole, limited = fit_text(TEXTS, LABELS), fit_text(TEXTS, LABELS, max_bytes=10**7)
    assert_array_equal(whole.decision_function(NEW), limited.decision_function(NEW))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_bytes": 100}, "a single term takes"),
        ({"max_bytes": "2MB"}, "whole number"),
        ({"vectorizer": "tfidf"}, "Vectorizer, not a str"),
        ({"init": mmlr_fast.fit(np.eye(2), [0, 1])}, "TextModel, not a Model"),
        ({"labels": LABELS[1:]}, "texts has 240 rows but labels has 239"),
        ({"texts": TEXTS[0]}, "one string"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        fit_text(**{"texts": TEXTS, "labels": LABELS} | options)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("vocabulary.phrases", lambda pairs: pairs + np.uint16(60000)),
        ("vocabulary.phrases", lambda pairs: pairs[:, :1]),
        ("vocabulary.phrases", lambda pairs: pairs * 0),
        ("vocabulary.phrases", lambda pairs: pairs + np.uint16([len(pairs) // 2, 0])),
        ("vocabulary.counts", lambda counts: counts[1:]),
        ("vocabulary.counts", lambda counts: counts * 0),
        ("vocabulary.counts", lambda counts: counts.astype(float)),
        ("vocabulary.words", lambda words: np.where(words == 10, words, 97).astype(np.uint8)),
        ("vocabulary.words", lambda words: np.where(words == 119, 255, words).astype(np.uint8)),
        ("vocabulary", lambda fields: fields | {"longest": 10**6}),
        ("vocabulary", lambda fields: fields | {"idf_offset": float("nan")}),
        ("vectorizer", lambda fields: fields | {"tokenizer": "bert"}),
        ("vectorizer", lambda fields: None),
    ],
)
def test_a_malformed_vocabulary_is_refused(name, change, tmp_path, monkeypatch):
    model = fit_text(TEXTS, LABELS)
    sections = mmlr_model._to_sections(model._fitted)
    sections = {
        k: v for k, v in (sections | {name: change(sections[name])}).items() if v is not None
    }
    monkeypatch.setattr(mmlr_model, "_to_sections", lambda _: sections)
    model.save(tmp_path / "model")
    with pytest.raises(ValueError, match=r"malformed|newer|does not match"):
        mmlr_fast.load(tmp_path / "model")


def test_only_what_the_docs_name_is_public():
    page = (Path(__file__).parents[2] / "docs/text.md").read_text(encoding="utf-8")
    model = fit_text(TEXTS, LABELS)
    assert [name for name in dir(model) if name[0] != "_" and f"`{name}" not in page] == []


def test_the_clock_does_not_sway_max_bytes(monkeypatch):
    def fit_with(clock):
        monkeypatch.setattr("time.perf_counter", clock.__next__)
        return fit_text(TEXTS, LABELS, max_bytes=9000).decision_function(NEW)

    assert_array_equal(fit_with(itertools.count()), fit_with(itertools.count(0, 1 / 7)))


def test_one_warning_points_to_the_caller():
    with pytest.warns(mmlr_fast.ConvergenceWarning) as caught:
        fit_text(TEXTS, LABELS, max_iter=1, max_bytes=9000)
    assert [warning.filename for warning in caught] == [__file__]


def test_an_option_of_the_vectoriser_is_sent_there():
    with pytest.raises(TypeError, match=r"vectorizer=Vectorizer\(min_df="):
        fit_text(TEXTS, LABELS, min_df=1)
