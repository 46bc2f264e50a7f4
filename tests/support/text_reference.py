"""The default vectoriser in plain Python, a whole text at a time, and small corpora."""

import math
import random
import re
import unicodedata
from collections import Counter

import numpy as np

from mmlr_fast._terms import tokenizers

KINDS = {tokenizers.SPACE: " ", tokenizers.LETTER: "l", tokenizers.UNSPACED: "u"}
KINDS |= {tokenizers.SYMBOL: "s", tokenizers.MARK: "m"}


def words_of(text, lowercase=True):
    letters = tokenizers.TOKENIZERS["unicode"](lowercase).spell(text)
    folded, kinds = "".join(c for c, _ in letters), "".join(KINDS[kind] for _, kind in letters)
    assert unicodedata.is_normalized("NFKC", folded)
    found = re.finditer("l[lm]*|u[um]*|[sm]m*", kinds)
    return [(folded[slice(*word.span())], word[0][0]) for word in found]


def terms_of(text, ngram_range, char_range, lowercase):
    words = words_of(text, lowercase)
    edged = ["<s>", *(word for word, _ in words), "</s>"] if words else []
    phrases, grams = Counter(), Counter()
    for n in range(ngram_range[0], ngram_range[1] + 1):
        phrases.update(" ".join(edged[at : at + n]) for at in range(len(edged) - n + 1))
    del phrases["<s>"], phrases["</s>"]
    for word in (f" {word} " for word, kind in words if char_range and kind != "s"):
        for n in range(char_range[0], char_range[1] + 1):
            grams.update("char:" + word[at : at + n] for at in range(len(word) - n + 1))
    del grams["char: "]
    return phrases, grams


def rows_of(
    train, texts, ngram_range=(1, 2), char_ngram_range=None, min_df=2, lowercase=True, unknown=0
):
    """Return the vocabulary, and each text's values by term."""
    settings = ngram_range, char_ngram_range, lowercase
    counts = Counter(term for text in train for part in terms_of(text, *settings) for term in part)
    counts = {term: count for term, count in counts.items() if count >= min_df}

    def row_of(text):
        row, squares = {}, 0
        for part, length in zip(terms_of(text, *settings), (1, 0.85), strict=True):
            values = {
                term: 3 * n / (n + 2)
                * (math.log((1 + len(train)) / (1 + counts[term])) + 0.5)
                * (0.85 if length == 1 and " " in term else 1)
                for term, n in part.items()
                if term in counts
            }  # fmt: skip
            n_unknown = sum(n for term, n in part.items() if term not in counts)
            rest = n_unknown**0.5 * unknown * (math.log(1 + len(train)) + 0.5)
            whole = math.hypot(rest, *values.values())
            row |= {term: length * value / whole for term, value in values.items()}
            squares += length**2 * (whole > 0)
        return {term: value / squares**0.5 for term, value in row.items()}

    return set(counts), list(map(row_of, texts))


def assert_rows(matrix, names, expected):
    assert matrix.shape == (len(expected), len(names))
    for start, stop, row in zip(matrix.indptr, matrix.indptr[1:], expected, strict=False):
        terms = names[matrix.indices[start:stop]].tolist()
        assert sorted(terms) == sorted(row)
        np.testing.assert_allclose(matrix.data[start:stop], [row[t] for t in terms], rtol=2e-6)


def topical(n_texts=300, n_classes=3, n_words=12, seed=0):
    """Texts of common words, rare ones, and a few of their class's own."""
    rng = random.Random(seed)

    def word(label):
        if rng.random() < 0.3:
            return f"{'abcdefghijklmnop'[label % 16] * 3}{label}x{rng.randrange(8)}"
        return f"w{int(rng.paretovariate(0.5))}"

    labels = [n % n_classes for n in range(n_texts)]
    texts = [" ".join(word(label) for _ in range(n_words)) for label in labels]
    return texts, [f"class {label}" for label in labels]
