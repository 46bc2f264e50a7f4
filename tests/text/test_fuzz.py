"""Both tokenizers against their oracles, over all of Unicode."""

import random
import sys
import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer
from text_reference import assert_rows, rows_of

from mmlr_fast import Vectorizer
from mmlr_fast._terms.tokenizers import TOKENIZERS

pytestmark = pytest.mark.slow

# Characters whose folding or splitting depends on their neighbours.
TRICKY = "aAiIzZ0_ \n\0.'<>sİıßẞΣσςǅﬁ①½ｶﾞ각ᄀ가ᅡᆨㅏกำ่हिक़ো漢ーﷺ"  # noqa: RUF001
TRICKY += "\u0301\u0323\u0307\u0338\u0345\u00ad\u200b\u200d\ufe0f😀\ud800\udc00"
CHARACTERS = st.sampled_from(TRICKY) | st.integers(0, sys.maxunicode).map(chr)
PIECES = st.lists(st.lists(CHARACTERS, max_size=5).map("".join), min_size=1, max_size=8)
RANGES = st.tuples(st.integers(1, 4), st.integers(1, 4)).map(lambda pair: tuple(sorted(pair)))
EVERY_CHARACTER = "".join(map(chr, range(sys.maxunicode + 1)))


@st.composite
def corpora(draw):
    """Texts that share their pieces, so that terms recur."""
    pieces = st.sampled_from([*draw(PIECES), " ", "some words of text "])
    texts = st.lists(st.lists(pieces, max_size=9).map("".join), min_size=1, max_size=6)
    return [*draw(texts), *["some words of text"] * 2], draw(texts)


def assert_like_sklearn(train, test, **options):
    ours = Vectorizer(tokenizer="sklearn", **options)
    theirs = TfidfVectorizer(sublinear_tf=True, **options)
    pairs = [(ours.fit_transform(train), theirs.fit_transform(train))]
    pairs.append((ours.transform(test), theirs.transform(test)))
    names = ours.get_feature_names_out()
    order = np.argsort(names)
    assert names[order].tolist() == theirs.get_feature_names_out().tolist()
    for found, expected in pairs:
        assert found.nnz == expected.nnz
        assert abs(found[:, order] - expected).max() < 1e-6


def assert_like_reference(train, test, **options):
    vectorizer = Vectorizer(**options)
    matrix, names = vectorizer.fit_transform(train), vectorizer.get_feature_names_out()
    terms, rows = rows_of(train, train + test, **options)
    assert sorted(names) == sorted(terms)
    assert_rows(matrix, names, rows[: len(train)])
    assert_rows(vectorizer.transform(test), names, rows[len(train) :])


@settings(max_examples=200)
@given(corpora(), RANGES, st.integers(1, 2), st.booleans())
def test_the_sklearn_tokenizer_gives_scikit_learns_features(corpus, sizes, min_df, lowercase):
    assert_like_sklearn(*corpus, ngram_range=sizes, min_df=min_df, lowercase=lowercase)


@settings(max_examples=200)
@given(corpora(), RANGES, st.none() | RANGES, st.integers(1, 2), st.booleans())
def test_the_default_tokenizer_follows_the_reference(corpus, sizes, chars, min_df, lowercase):
    options = {"ngram_range": sizes, "char_ngram_range": chars, "lowercase": lowercase}
    assert_like_reference(*corpus, min_df=min_df, **options)


def test_every_character_is_split_as_by_scikit_learn():
    texts = [EVERY_CHARACTER[at : at + 300] for at in range(0, len(EVERY_CHARACTER), 300)]
    assert_like_sklearn(texts, texts[:9], ngram_range=(1, 1), min_df=1)


def test_every_canonical_form_of_a_character_gives_the_same_terms():
    composed = [c for c in EVERY_CHARACTER[:0x30000] if unicodedata.normalize("NFD", c) != c]
    texts = ["x" + " x".join(composed[at : at + 20]) for at in range(0, len(composed), 20)]
    vectorizer = Vectorizer((1, 1), None, 1, lowercase=False)
    matrix = vectorizer.fit_transform(texts)
    for form in "NFC", "NFD":
        other = vectorizer.transform([unicodedata.normalize(form, text) for text in texts])
        assert (other != matrix).nnz == 0


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("alphabet", ["ab ,", "aaaaaaaaaaaaaaaaaaaab ", "aé\u0301 ,ß", TRICKY])
def test_long_texts_are_split_across_the_kernels_windows(alphabet, seed):
    rng = random.Random(seed)
    texts = ["".join(rng.choices(alphabet, k=rng.randrange(4000, 9000))) for _ in range(3)]
    texts += [alphabet[0] * 9000, "aa bb"] * 2
    assert_like_sklearn(texts, texts[:1], ngram_range=(1, 2), min_df=1)
    assert_like_reference(texts, [], char_ngram_range=(2, 3), min_df=2)


def test_letters_that_compose_since_unicode_16_are_folded_together():
    texts = ["\U00016d43\U00016d63\U00016d67\U00016d67", "\U00016d43\U00016d6a"]
    assert TOKENIZERS["unicode"](True).joins_previous("\U00016d67")
    assert_like_reference(texts, [], char_ngram_range=None, min_df=1)
