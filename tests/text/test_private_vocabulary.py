"""A vocabulary that `fit_text` chooses gives no single text away."""

import random
from collections import Counter

import pytest
from text_reference import assert_rows, rows_of, terms_of, topical, words_of

from mmlr_fast import Vectorizer, fit, fit_text

TEXTS, LABELS = topical(150)
SECRET = "I am Zuzanka Quorvexel"


def terms(texts, labels=None, **options):
    labels = labels or [n % 2 for n in range(len(texts))]
    return fit_text(texts, labels, **options).vectorizer.get_feature_names_out().tolist()


def test_the_counts_are_those_of_the_distinct_texts_with_a_weight(monkeypatch):
    monkeypatch.setattr("mmlr_fast._checks.texts._FEWEST_CHARACTERS", 500)  # many chunks
    rng = random.Random(0)
    plain = [" ".join(word[:5] for word in text.split()) for text in topical(300, seed=1)[0]]
    texts = [rng.choice([str.upper, "  {}\n".format])(rng.choice(plain)) for _ in range(600)]
    weights = [rng.choice([0, 1, 2]) for _ in texts]
    model = fit_text(texts, [n % 2 for n in range(600)], sample_weight=weights)
    counted = {tuple(words_of(t)): t for t, weight in zip(texts, weights, strict=True) if weight}
    vocabulary, rows = rows_of(list(counted.values()), plain, char_ngram_range=(2, 4), unknown=0.5)
    names = model.vectorizer.get_feature_names_out()
    assert set(names) == vocabulary
    assert_rows(model.vectorizer.transform(plain), names, rows)


@pytest.mark.parametrize("vectorizer", [None, Vectorizer((1, 3)), Vectorizer(min_df=1e-9)])
def test_nothing_is_left_of_a_text_however_often_it_is_repeated(vectorizer):
    found = terms([*TEXTS, SECRET, SECRET.lower(), f" {SECRET}!\U0001f600"], vectorizer=vectorizer)
    assert sorted(found) == sorted(terms([*TEXTS, "?"], vectorizer=vectorizer))


def test_texts_of_nothing_but_signs_are_told_apart():
    assert "\U0001f600" in terms([*TEXTS, "\U0001f600", "\U0001f600!"])


def test_under_100_texts_only_the_words_of_one_text_are_kept():
    texts = [*TEXTS[:98], SECRET]
    counts = Counter(
        t for text in texts for part in terms_of(text, (1, 2), (2, 4), True) for t in part
    )
    lone = {term for term in terms(texts * 2) if counts[term] == 1}
    assert "quorvexel" in lone
    assert not any(" " in term or ":" in term for term in lone)


@pytest.mark.parametrize(
    "number", ["907788", "ab90cd77ef88", "\u0669\u0660\u0667\u0667\u0668\u0668"]
)
def test_a_long_number_leaves_no_term(number):
    assert terms([f"one {number}", f"two {number}"]) == ["one", "two"]
    assert number[:-1] in terms([f"one {number[:-1]}", f"two {number[:-1]}"])


@pytest.mark.parametrize("weights", [{"sample_weight": [1, 1, 0, 0]}, {"class_weight": {"c": 0}}])
def test_a_row_of_weight_zero_leaves_no_term(weights):
    assert terms(["one", "two", "secret a", "secret b"], [*"abcc"], **weights) == ["one", "two"]


def test_the_order_of_the_terms_does_not_follow_that_of_the_texts():
    assert terms(TEXTS) == terms(TEXTS[::-1])


@pytest.mark.parametrize("vectorizer", [Vectorizer(min_df=1), Vectorizer().fit(["a 1234567"] * 2)])
def test_the_user_may_ask_for_every_term(vectorizer):
    assert "a 1234567" in terms([*TEXTS, "a 1234567"], vectorizer=vectorizer)


def test_the_rows_may_hold_far_more_values_than_the_counts_suggest():
    long = " ".join(TEXTS)
    texts = [*TEXTS, *[long] * 30]
    model = fit_text(texts, [*LABELS, *LABELS[:30]], prune=0)
    X = model.vectorizer.transform(texts)
    same = fit(X, [*LABELS, *LABELS[:30]], C=model.model.options.C)
    assert same.objective_ == pytest.approx(model.model.objective_, rel=1e-4)
