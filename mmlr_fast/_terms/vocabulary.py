"""The terms that a vectoriser knows, as plain arrays, and the rows that they make of texts."""

import dataclasses
import functools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._rows.data import Csr
from .._types import Array
from .kernels import Chunk, Encoder, Index
from .options import LONGEST_NGRAM, GramRange, TextOptions, Weighting

MOST_TERMS = 2**31 - 2
_GRAM_PREFIX = "char:"  # no word or phrase has a colon beside a letter
_FEATURE = np.dtype([("column", np.int32), ("weight", np.float32)])


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Terms are numbered: words, then phrases, then character n-grams.

    Attributes
    ----------
    words, grams : bytes
        In UTF-8, each followed by a line feed.
    pairs : uint32 array of shape (phrases, 2)
        Each phrase as an earlier term and a last word.
    counts : uint32 array
        By term, how many of the `n_texts` held it. With 0 it has no column, and is only part of
        longer phrases. The others are the columns, in order.
    """

    options: TextOptions
    gram_range: GramRange
    weighting: Weighting
    n_texts: int
    words: bytes
    pairs: Array
    grams: bytes
    counts: Array

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    @functools.cached_property
    def n_words(self) -> int:
        return self.words.count(b"\n")

    @property
    def first_gram(self) -> int:
        return self.n_words + len(self.pairs)

    @functools.cached_property
    def terms(self) -> Array:
        """Give each column's."""
        return np.flatnonzero(self.counts)

    @functools.cached_property
    def n_features(self) -> int:
        return int(np.count_nonzero(self.counts))

    def features_by_kind(self) -> list[int]:
        """Count the words, the phrases and the character n-grams that have columns."""
        kinds = np.split(self.counts, [self.n_words, self.first_gram])
        return [int(np.count_nonzero(counts)) for counts in kinds]

    @functools.cached_property
    def encoder(self) -> Encoder:
        options, weighting, counts = self.options, self.weighting, self.counts
        features = np.zeros(1 + len(counts), _FEATURE)
        features["column"] = -1
        features["column"][1 + self.terms] = np.arange(self.n_features, dtype=np.int32)
        idfs = np.log((1 + self.n_texts) / (1.0 + counts)) + weighting.idf_offset
        idfs[self.n_words : self.first_gram] *= weighting.phrase_weight
        unknown = weighting.unknown_weight * (np.log(1 + self.n_texts) + weighting.idf_offset)
        features["weight"] = np.append(unknown, np.where(counts > 0, idfs, unknown))
        index = Index(self.words, self.pairs, self.grams)
        gram_range = self.gram_range if self.grams else GramRange()
        return Encoder(index, options.alphabet, features, options, gram_range, weighting)

    def rows_of(self, texts: list[str]) -> Csr:
        return self.rows_of_chunk(self.options.alphabet.split(texts))

    def rows_of_chunk(self, chunk: Chunk) -> Csr:
        return Csr(*self.encoder.rows(chunk), (chunk.n_texts, self.n_features))

    def names_of(self, columns: Iterable[int]) -> list[str]:
        words, grams = self._strings
        n_words, first_gram, pairs = len(words), self.first_gram, self.pairs.ravel().data

        def name_of(term: int) -> str:
            if term < n_words:
                return words[term]
            if term >= first_gram:
                return _GRAM_PREFIX + grams[term - first_gram]
            at = 2 * (term - n_words)
            return f"{name_of(pairs[at])} {words[pairs[at + 1]]}"

        return list(map(name_of, self.terms[np.fromiter(columns, np.intp)].tolist()))

    def reweighted(self, **numbers: float) -> Vocabulary:
        """Replace some fields of the `Weighting`."""
        return dataclasses.replace(self, weighting=self.weighting._replace(**numbers))

    def keeping(self, columns: Array) -> Vocabulary:
        """Leave only these columns, in their old order, and the terms that they are made of."""
        counts = np.zeros_like(self.counts)
        counts[self.terms[columns]] = self.counts[self.terms[columns]]
        is_kept, phrases = counts > 0, slice(self.n_words, self.first_gram)
        for _ in range(1, self.options.ngram_range[1]):
            is_kept[self.pairs[is_kept[phrases]]] = True
        return dataclasses.replace(
            self,
            words=_kept_lines(self.words, is_kept[: self.n_words]),
            pairs=(np.cumsum(is_kept) - 1).astype(np.uint32)[self.pairs[is_kept[phrases]]],
            grams=_kept_lines(self.grams, is_kept[self.first_gram :]),
            counts=counts[is_kept],
        )

    def check(self) -> None:
        """Refuse what a file may hold, but no fit could have made."""
        pairs, counts, (shortest, longest, _) = self.pairs, self.counts, self.gram_range
        n_terms = self.first_gram + self.grams.count(b"\n")
        if counts.shape != (n_terms,) or pairs.shape[1:] != (2,) or n_terms > MOST_TERMS:
            raise ValueError("the vocabulary's terms do not match their counts")
        lengths = np.ones(self.first_gram, np.int8)
        if (pairs[:, 0] >= self.first_gram).any() or (pairs[:, 1] >= self.n_words).any():
            raise ValueError("a phrase of the vocabulary is made of no terms")
        for _ in range(self.options.ngram_range[1]):  # a loop of prefixes keeps growing
            lengths[self.n_words :] = lengths[pairs[:, 0]] + 1
        is_range = (shortest, longest) == (0, 0) or 1 <= shortest <= longest <= LONGEST_NGRAM
        if not is_range or lengths.max(initial=0) > self.options.ngram_range[1]:
            raise ValueError("the vocabulary has n-grams of impossible lengths")
        is_weighting = all(0 <= number < 1e6 for number in self.weighting)
        if not is_weighting or not counts.max(initial=0) <= self.n_texts < 2**32:
            raise ValueError("the vocabulary's weighting is impossible")
        for lines in self.words, self.grams:
            lines.decode(errors="surrogatepass")
        self.prepare()  # which finds terms that are listed twice

    def prepare(self) -> Encoder:
        """Build the tables now, and not on several threads at once."""
        return self.encoder

    @functools.cached_property
    def _strings(self) -> tuple[list[str], list[str]]:
        words, grams = (
            lines.decode(errors="surrogatepass").split("\n")[:-1]
            for lines in (self.words, self.grams)
        )
        return words, grams


def line_lengths(lines: bytes) -> Array:
    return np.diff(np.flatnonzero(np.frombuffer(lines, np.uint8) == ord("\n")), prepend=-1)


def _kept_lines(lines: bytes, is_kept: Array) -> bytes:
    return np.frombuffer(lines, np.uint8)[np.repeat(is_kept, line_lengths(lines))].tobytes()
