"""What `fit_text` decides with no options, and with those that move its decisions."""

import io
import random

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import f1_score, recall_score
from text_reference import topical

import mmlr_fast
from mmlr_fast import Vectorizer, fit_text
from mmlr_fast._training.trainer import Trainer


def unequal(n_texts, seed, n_classes=2):
    """Long texts, in which the rare classes use their own words a little more often."""
    rng = random.Random(seed)
    labels = [max(0, n % (10 + n_classes) - 10) for n in range(n_texts)]

    def word(label):
        return f"t{label}w{rng.randrange(60)}" if rng.random() < 0.08 else any_word()

    def any_word():
        is_topical = rng.random() < 0.15
        topic = f"t{rng.randrange(n_classes)}w{rng.randrange(60)}"
        return topic if is_topical else f"w{rng.randrange(3000)}"

    return [" ".join(word(label) for _ in range(60)) for label in labels], labels


def macro_f1(model, texts, labels):
    return f1_score(labels, model.predict(texts), average="macro")


WORDS = Vectorizer(ngram_range=(1, 1), char_ngram_range=None)


@pytest.mark.parametrize("options", [{}, {"C": "auto"}])
def test_a_rare_class_is_found(options):
    train, test = unequal(1200, 0), unequal(3000, 1)
    plain = fit_text(*train, vectorizer=WORDS, calibrate=False)
    model = fit_text(*train, vectorizer=WORDS, **options)
    assert macro_f1(model, *test) > macro_f1(plain, *test) + 0.1
    assert model.score(*test) >= plain.score(*test)
    assert_array_equal(model.predict(test[0]), model.predict_proba(test[0]).argmax(axis=1))


@pytest.mark.parametrize("n_classes", [2, 4])
def test_balancing_moves_only_the_decisions(n_classes):
    train, (texts, labels) = unequal(1400, 0, n_classes), unequal(3000, 1, n_classes)
    plain, balanced = (
        fit_text(*train, vectorizer=WORDS, class_weight=way) for way in (None, "balanced")
    )
    assert_array_equal(balanced.predict_proba(texts), plain.predict_proba(texts))
    assert balanced.validation_.f1_macro >= plain.validation_.f1_macro - 0.01
    before, after = (
        recall_score(labels, m.predict(texts), average="macro") for m in (plain, balanced)
    )
    assert after > before + 0.02


def test_a_dict_of_class_weights_stays_a_cost():
    texts, labels = unequal(600, 0)
    model = fit_text(texts, labels, class_weight={1: 7}, prune=0)
    exact = mmlr_fast.fit(
        model.vectorizer.transform(texts), labels, class_weight={1: 7}, C=model.model.options.C
    )
    assert_allclose(model.model.objective_, exact.objective_, rtol=2e-4)


@pytest.mark.parametrize(
    ("texts", "labels"),
    [
        (["good film", "bad film"], "pn"),
        (["a good film", "so good", "bad film", "so bad", "buy now", "buy it"], "ppnnss"),
        (["good film", "great movie", "nice one", "lovely", "bad film"], "ppppn"),
        (["good"] * 50 + ["bad"] * 5, "p" * 50 + "n" * 5),
        (["good"] * 50 + ["bad"] * 50 + ["spam"], "p" * 50 + "n" * 50 + "s"),
    ],
)
def test_a_few_distinct_texts_are_learnt(texts, labels):
    assert "".join(fit_text(texts, list(labels)).predict(texts)) == labels


@pytest.mark.parametrize("vectorizer", [None, Vectorizer(min_df=1)])
def test_copies_do_not_flatter_the_score(vectorizer):
    texts, _ = topical(200, 1, n_words=30)
    labels = np.random.default_rng(0).integers(2, size=200).tolist()
    copies = [*texts, *map(str.upper, texts), *(text + "!" for text in texts)]
    assert fit_text(copies, 3 * labels, vectorizer=vectorizer).validation_.accuracy < 0.62


@pytest.mark.parametrize("options", [{"max_bytes": 6000}, {"l1_ratio": 1, "C": 10}])
def test_terms_are_not_chosen_with_the_labels_that_judge_them(options):
    texts, _ = unequal(1000, 0)
    labels = np.random.default_rng(0).integers(2, size=1000)
    model = fit_text(texts, labels, vectorizer=WORDS, **options)
    assert len(model.vectorizer.get_feature_names_out()) < 1000
    assert model.validation_.accuracy < 0.56
    assert model.predict_proba(unequal(500, 1)[0]).max(axis=1).mean() < 0.6


@pytest.mark.parametrize("stranger", ["qua zed lorem ipsum vox mundi {}", "{}カードを盗まれました"])
def test_a_text_of_mostly_unknown_words_is_unsure(stranger):
    model = fit_text(*topical(600, 12, n_words=6))
    assert model.predict_proba("bbb1x1").max() > 0.95
    assert model.predict_proba(stranger.format("bbb1x1")).max() < 0.8


def test_only_a_text_models_rows_are_shortened_by_unknown_terms():
    texts, labels = topical()
    own, text = Vectorizer().fit(texts), [texts[0] + " never seen before"]
    model = fit_text(texts, labels, vectorizer=own)
    assert_allclose(own.transform(text).power(2).sum(), 1, rtol=1e-6)
    assert model.vectorizer.transform(text).power(2).sum() < 0.9


@pytest.mark.parametrize("options", [{}, {"max_bytes": 9000}])
def test_a_saved_model_is_as_unsure(options):
    texts, labels = topical(300, 4, n_words=5)
    model = fit_text(texts, labels, min_precision=0.97, **options)
    model.save(file := io.BytesIO())
    loaded, new = mmlr_fast.load(io.BytesIO(file.getvalue())), [*texts, "never seen"]
    assert_array_equal(loaded.predict_proba(new), model.predict_proba(new))
    assert list(map(loaded.predict, new)) == model.predict(new).tolist()
    assert loaded.predict("never seen") is None
    loaded.min_probability_ = None
    assert loaded.predict("never seen") in labels


def test_planted_errors_are_the_first_suspects():
    texts, labels = topical(600, 6, n_words=25)
    wrong = range(0, 600, 41)
    noisy = [labels[row - 1] if row in wrong else label for row, label in enumerate(labels)]
    suspects = fit_text(texts, noisy).validation_.suspects(len(wrong))
    assert {(s.row, s.label, s.predicted) for s in suspects} == {
        (row, noisy[row], labels[row]) for row in wrong
    }


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize(
    "options",
    [{}, {"loss": "hinge"}, {"multi_class": "ovr"}, {"solver": "newton"}, {"tol": 1e-7}],
)
def test_going_on_from_a_fold_ends_at_the_optimum_of_all_rows(n_classes, options, monkeypatch):
    starts, go_on = [], Trainer.go_on_from
    monkeypatch.setattr(
        Trainer, "go_on_from", lambda *a: (go_on(*a), starts.append(a[0].has_start))
    )
    texts, labels = topical(500, n_classes, n_words=6)
    model = fit_text(texts, labels, folds=1, prune=0, **options)
    assert (starts, model.validation_.n_rows) == ([True], pytest.approx(100, abs=10))
    found, X = model.model, model.vectorizer.transform(texts)
    best = mmlr_fast.fit(X, labels, C=found.options.C, **options | {"tol": 1e-9}).objective_
    assert -1e-9 <= 1 - best / found.objective_ <= found.duality_gap_ <= found.options.tol


@pytest.mark.slow
def test_a_tiny_model_does_not_claim_the_score_of_a_larger_one():
    model = fit_text(*topical(1500, 60, 20), max_bytes=9000)
    fresh = model.score(*topical(1500, 60, 20, seed=1))
    assert 0.1 < model.validation_.accuracy < fresh + 0.05 < 0.95
