"""The options of a vectoriser, checked once, and the recipe that follows from them."""

import math
import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._problem.options import is_number, is_whole, require
from .kernels import Alphabet
from .tokenizers import TOKENIZERS, alphabet_of

LONGEST_NGRAM = 16
_AUTO_GRAMS = (2, 4)
# Character n-grams take several times the work. They repay it where words alone teach too little:
# in a small corpus, and where texts share few words, as those in many languages do.
_MOST_WORDS_TO_SPELL, _LEAST_AMPLE_OVERLAP = 2_000_000, 0.125


class GramRange(NamedTuple):
    """The lengths of character n-grams. Runs of unspaced scripts get them, or else all words."""

    shortest: int = 0
    longest: int = 0
    is_for_all_words: bool = False


class Weighting(NamedTuple):
    """A value is worth(count) · (log((1 + texts) / (1 + texts with the term)) + `idf_offset`).

    Attributes
    ----------
    saturation : float
        The k of BM25's worth, count · (k + 1) / (count + k). With 0 the worth is 1 + log(count).
    phrase_weight : float
        A further factor on the values of phrases.
    gram_weight : float
        The length of a row's character n-grams, over that of its words and phrases.
    unknown_weight : float
        What a term outside the vocabulary counts for in a row's length, over what one of no
        training text would be worth.
    row_length : float
        With those terms.
    """

    saturation: float
    idf_offset: float
    phrase_weight: float
    gram_weight: float
    unknown_weight: float = 0
    row_length: float = 1


@dataclass(frozen=True)
class TextOptions:
    """`Vectorizer` describes these."""

    ngram_range: tuple[int, int] = (1, 2)
    char_ngram_range: tuple[int, int] | str | None = "auto"
    min_df: int | float = 2
    max_features: int | None = None
    lowercase: bool = True
    tokenizer: str = "unicode"

    def __post_init__(self) -> None:
        lengths = f"two whole numbers from 1 to {LONGEST_NGRAM}, the smaller first"
        require(self, "ngram_range", _is_range(self.ngram_range), lengths)
        grams = self.char_ngram_range
        is_known = grams is None or (
            grams == "auto" if isinstance(grams, str) else _is_range(grams)
        )
        require(self, "char_ngram_range", is_known, f"'auto', None, or {lengths}")
        least, most = self.min_df, self.max_features
        is_df = least >= 1 if is_whole(least) else is_number(least) and 0 < least <= 1
        require(self, "min_df", is_df, "a number of texts from 1 up, or a share of them up to 1.0")
        is_count = most is None or (is_whole(most) and most > 0)
        require(self, "max_features", is_count, "None or a whole number above 0")
        require(self, "lowercase", isinstance(self.lowercase, bool | np.bool_), "True or False")
        is_known = isinstance(self.tokenizer, str) and self.tokenizer in TOKENIZERS
        require(self, "tokenizer", is_known, " or ".join(map(repr, TOKENIZERS)))
        for name, value in list(vars(self).items()):
            object.__setattr__(self, name, _plain(value))

    @property
    def alphabet(self) -> Alphabet:
        return alphabet_of(self.tokenizer, self.lowercase)

    @property
    def marks_edges(self) -> bool:
        """Whether phrases take in the start and the end of a text."""
        return not self._follows_sklearn

    @property
    def weighting(self) -> Weighting:
        return Weighting(0, 1, 1, 1) if self._follows_sklearn else Weighting(2, 0.5, 0.85, 0.85)

    def fewest_texts(self, n_texts: int) -> int:
        """Settle `min_df`."""
        least = self.min_df if isinstance(self.min_df, int) else math.ceil(self.min_df * n_texts)
        return max(1, min(least, n_texts + 1))

    def gram_range(self, n_tokens: int, overlap: float) -> GramRange:
        """Settle `char_ngram_range`. `overlap` is the part of a text's words that another has."""
        if isinstance(self.char_ngram_range, tuple):
            return GramRange(*self.char_ngram_range, is_for_all_words=True)
        if self.char_ngram_range is None or self._follows_sklearn:
            return GramRange()
        needs_spelling = n_tokens <= _MOST_WORDS_TO_SPELL or overlap < _LEAST_AMPLE_OVERLAP
        return GramRange(*_AUTO_GRAMS, needs_spelling)

    @property
    def _follows_sklearn(self) -> bool:
        return self.tokenizer == "sklearn"


def _is_range(value: Any) -> bool:
    is_pair = isinstance(value, Sequence) and len(value) == 2 and all(map(is_whole, value))
    return is_pair and 1 <= value[0] <= value[1] <= LONGEST_NGRAM


def _plain(value: Any) -> Any:
    if isinstance(value, str | None):
        return value
    if isinstance(value, Sequence):
        return tuple(map(int, value))
    if isinstance(value, bool | np.bool_):
        return bool(value)
    return int(value) if isinstance(value, numbers.Integral) else float(value)
