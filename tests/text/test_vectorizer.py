import pickle
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from text_reference import assert_rows, rows_of, topical

from mmlr_fast import Vectorizer
from mmlr_fast._terms import tokenizers
from mmlr_fast._terms.kernels import Alphabet

TEXTS = topical(40)[0]


def terms(text, **options):
    options = {"ngram_range": (1, 1), "char_ngram_range": None, "min_df": 1} | options
    return Vectorizer(**options).fit([text]).get_feature_names_out().tolist()


def assert_identical(one, other):
    assert one.shape == other.shape
    for name in "data", "indices", "indptr":
        assert_array_equal(getattr(one, name), getattr(other, name))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("I have a 2nd card?! 😀😀", "i have a 2nd card ? ! 😀"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
        ("বাংলা ভাষা", "বাংলা ভাষা"),
        ("สวัสดี ครับ", "สวัสดี ครับ"),
        ("مُحَمَّدٌ", unicodedata.normalize("NFC", "مُحَمَّدٌ")),
        ("我爱Python。カード", "我 爱 python 。 カ ー ド"),
        ("한국어 문장", "한국어 문장"),
        ("one\ntwo\0three\ud800four\u2028five", "one two three \ud800 four five"),
        ("soft\u00adly zero\u200bwidth", "softly zero width"),
        ("Acme™ ™shoes 1½ №5 m²", "acme tm shoes 1 \u2044 2 no 5 m2"),
    ],
)
def test_words_in_every_script(text, words):
    assert sorted(terms(text)) == sorted(words.split())


@pytest.mark.parametrize(
    "spellings",
    [
        ("café", "cafe\u0301", "CAFÉ", "ＣＡＦＥ\u0301"),  # noqa: RUF001
        ("straße", "STRASSE"),
        ("ΟΔΟΣ", "οδος", "οδοσ"),
        ("İSTANBUL", "istanbul", "Istanbul"),
        ("ガ", "ｶﾞ", "カ\u3099"),
        ("don't", "don\u2019t"),
        ("\u2764", "\u2764\ufe0f"),
    ],
)
def test_spellings_of_one_text_have_the_same_features(spellings):
    assert len({tuple(terms(text, char_ngram_range=(2, 3))) for text in spellings}) == 1


def test_phrases_take_in_the_edges_of_a_text():
    assert set(terms("a b", ngram_range=(2, 2))) == {"<s> a", "a b", "b </s>"}


def test_character_ngrams_are_for_small_corpora_and_unspaced_scripts(monkeypatch):
    def grams(text):
        return {t for t in terms(text, char_ngram_range="auto") if t.startswith("char:")}

    assert "char:car" in grams("my card " * 100)
    monkeypatch.setattr("mmlr_fast._terms.options._MOST_WORDS_TO_SPELL", 100)
    assert "char:car" in grams("my card")
    assert grams("my card " * 100) == grams("漢字") == set()
    assert grams("my card " * 100 + "ภาษาไทย") == grams("ภาษาไทย") != set()


@pytest.mark.parametrize("n_words", [20, 200])
@pytest.mark.parametrize("n_languages", [1, 10])
def test_a_large_corpus_is_spelled_if_it_has_many_languages(n_languages, n_words, monkeypatch):
    monkeypatch.setattr("mmlr_fast._terms.options._MOST_WORDS_TO_SPELL", 100)
    rng = np.random.default_rng(0)
    rows = enumerate(rng.zipf(1.3, (300, n_words)) % 200)
    texts = [" ".join(f"l{at % n_languages}w{word}" for word in row) for at, row in rows]
    names = Vectorizer().fit(texts).get_feature_names_out()
    assert names[-1].startswith("char:") == (n_languages > 1)


def test_rows_are_float32_of_length_one_or_else_zero():
    vectorizer = Vectorizer().fit([*TEXTS, "", ""])
    matrix = vectorizer.transform([TEXTS[0], "", " \n", "ЖЖЖ"])
    assert (matrix.format, matrix.dtype, matrix.indices.dtype) == ("csr", np.float32, np.int32)
    assert_allclose(matrix.power(2).sum(axis=1), [1, 0, 0, 0], rtol=1e-6)
    assert vectorizer.transform([]).shape == (0, matrix.shape[1])


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr("mmlr_fast._checks.texts._FEWEST_CHARACTERS", 200)
    monkeypatch.setattr("mmlr_fast._terms.corpus._WORDS_PER_THREAD", 1)
    for name in "_FEWEST_SHARED_WORDS", "_LEAST_WORDS_PER_TERM":
        monkeypatch.setattr(f"mmlr_fast._terms.phrases.{name}", 0)


@pytest.mark.parametrize("n_jobs", [1, 2, 7])
def test_threads_and_batches_change_nothing(n_jobs, request):
    texts = topical(400)[0]
    whole = Vectorizer((1, 3), n_jobs=1)
    expected = whole.fit_transform(texts)
    request.getfixturevalue("small_batches")
    vectorizer = Vectorizer((1, 3), n_jobs=n_jobs)
    assert_identical(vectorizer.fit_transform(iter(texts)), expected)
    assert_identical(vectorizer.transform(texts), expected)
    names = vectorizer.get_feature_names_out()
    assert_array_equal(names, whole.get_feature_names_out())
    assert_rows(expected, names, rows_of(texts, texts, (1, 3), (2, 4))[1])


def test_callers_may_share_a_vectoriser():
    vectorizer = Vectorizer()
    expected = vectorizer.fit_transform(texts := [text + " हिन्दी" for text in TEXTS])
    with ThreadPoolExecutor(4) as pool:
        for matrix in pool.map(vectorizer.transform, [texts] * 40):
            assert_identical(matrix, expected)


@pytest.mark.parametrize(
    "wrap",
    [
        tuple,
        iter,
        np.array,
        lambda texts: np.array(texts, object)[:, None],
        lambda texts: pd.Series(texts, index=range(len(texts), 0, -1)),
        lambda texts: pd.Series(texts, dtype="category"),
        lambda texts: pd.DataFrame({"columns": texts}),
        pd.DataFrame,
        pa.array,
        lambda texts: pa.chunked_array([texts[:5], texts[5:]]),
        lambda texts: pa.table({"text": texts}),
    ],
)
def test_columns_give_their_values(wrap):
    assert_identical(Vectorizer().fit_transform(wrap(TEXTS)), Vectorizer().fit_transform(TEXTS))


@pytest.mark.usefixtures("small_batches")
@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ([*TEXTS, None], "row 40 is None"),
        (["a", np.nan], "row 1 is nan"),
        (pd.Series(["a", None], dtype="string"), "row 1 is <NA>"),
        (pa.array(["a", None]), "row 1 is None"),
        (["a", b"b"], "row 1 .* decode"),
        ("a b", "one string"),
        ({"a", "b"}, "in an order"),
        (None, "not a NoneType"),
        (pd.DataFrame({"a": ["x"], "b": ["y"]}), "2 columns"),
        ([], "0 texts"),
        (["a", "b"], "min_df=1"),
    ],
)
def test_bad_texts_are_named(texts, message):
    with pytest.raises(ValueError, match=message):
        Vectorizer().fit(texts)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("ngram_range", [(0, 1), (2, 1), (1, 17), 2, "12", (1.0, 2)]),
        ("char_ngram_range", [(0, 0), "yes", True]),
        ("min_df", [0, -1, 1.5, None, True]),
        ("max_features", [0, 2.5]),
        ("lowercase", ["no"]),
        ("tokenizer", [str.split, "bert"]),
        ("n_jobs", [0]),
    ],
)
def test_bad_options_are_named(name, values):
    for value in values:
        with pytest.raises(ValueError, match=f"{name} is .* must be"):
            Vectorizer(**{name: value})


def test_an_unfitted_vectoriser_says_so():
    with pytest.raises(ValueError, match="call fit"):
        Vectorizer().transform(["a"])


def test_min_df_may_be_a_share():
    by_share, by_count = (Vectorizer(min_df=least).fit_transform(TEXTS) for least in (0.11, 5))
    assert_identical(by_share, by_count)


@pytest.mark.parametrize("sizes", [(1, 3), (3, 3)])
def test_max_features_keeps_the_terms_of_the_most_texts(sizes):
    whole, part = (Vectorizer(sizes, None, 1, most) for most in (None, 25))
    counts, kept = (
        dict(
            zip(
                each.fit(TEXTS).get_feature_names_out(),
                (each.transform(TEXTS) > 0).sum(0),
                strict=True,
            )
        )
        for each in (whole, part)
    )
    assert kept.items() <= counts.items()
    assert sorted(kept.values()) == sorted(counts.values())[-25:]


def test_a_fitted_vectoriser_pickles():
    vectorizer = Vectorizer()
    matrix = vectorizer.fit_transform(TEXTS)
    assert_identical(pickle.loads(pickle.dumps(vectorizer)).transform(TEXTS), matrix)


@pytest.mark.parametrize(
    "text",
    ["ab" * 500_000, "a" + "\u0301\u0323" * 300_000, "ﷺ" * 50_000, "a b " * 1_100_000],
    ids=len,
)
def test_huge_texts_words_and_runs_of_marks_get_one_row(text):
    matrix = Vectorizer(char_ngram_range=(2, 4)).fit_transform([text, text, "other"])
    assert_allclose(matrix.power(2).sum(axis=1)[:2], 1, rtol=1e-5)


def test_an_interrupt_inside_a_question_to_python_leaves_the_alphabet_whole():
    class Interrupted(tokenizers.TOKENIZERS["unicode"]):
        n_to_fail = 1

        def spell(self, cluster):
            if cluster == "é" and self.n_to_fail:
                self.n_to_fail -= 1
                raise KeyboardInterrupt
            return super().spell(cluster)

    alphabet = Alphabet(Interrupted(True))
    with pytest.raises(KeyboardInterrupt):
        alphabet.split(["un café"])
    assert alphabet.split(["un café"]).n_tokens == 2
