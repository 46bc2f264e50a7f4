"""Training texts, read once and kept as their words' numbers: four bytes a word."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from .._checks.memory import check_fits
from .._checks.texts import batches_of
from .._rows.data import Csr
from .._rows.growing import GrowingMatrix
from .._tasks import map_in_order
from .._threads import thread_count
from .._types import Array
from .kernels import Census, Chunk, Index, Tally
from .options import TextOptions
from .phrases import frequent_phrases
from .vocabulary import MOST_TERMS, Vocabulary

_N_EDGES = 2  # the first words, if they are counted
_WORDS_PER_THREAD = 40_000
_MOST_TEXTS = 2**32 - 2
_FEWER_TERMS = "Raise min_df, lower ngram_range, or use fewer texts"


class Corpus:
    def __init__(self, texts: Any, options: TextOptions, n_jobs: int | None) -> None:
        alphabet = options.alphabet

        def read(batch: list[str]) -> tuple[Chunk, Tally]:
            return alphabet.split_and_tally(batch, options.marks_edges)

        self._chunks: list[Chunk] = []
        self._words, self._is_counted = Census(), False
        for chunk, tally in map_in_order(read, batches_of(texts), n_jobs):
            self._chunks.append(chunk)
            self._words.add(tally)
        self.n_texts = sum(chunk.n_texts for chunk in self._chunks)
        self.n_tokens = sum(chunk.n_tokens for chunk in self._chunks)
        useful = min(len(self._chunks), self.n_tokens // _WORDS_PER_THREAD)
        self._n_jobs = thread_count(n_jobs, useful)
        if not 0 < self.n_texts <= _MOST_TEXTS:
            raise ValueError(f"there are {self.n_texts:,} texts, but must be 1 to {_MOST_TEXTS:,}")

    def vocabulary(self, options: TextOptions) -> Vocabulary:
        """Count the terms, once. The options' tokenizer must be the one that split the texts."""
        least, (shortest, longest) = options.fewest_texts(self.n_texts), options.ngram_range
        words, counts = self._words.frequent(least)
        self._words, self._is_counted = Census(), True
        n_words, pairs, first_feature = len(counts), np.empty((0, 2), np.uint32), 0
        for n in range(2, longest + 1):
            first_feature = len(counts) if n == shortest else first_feature
            index, sizes = Index(words, pairs, b""), (n_words, len(counts))
            more, their_counts = frequent_phrases(
                self._chunks, index, n, sizes, least, self._n_jobs
            )
            pairs, counts = np.concatenate([pairs, more]), _joined(counts, their_counts)
        counts[: max(first_feature, _N_EDGES * options.marks_edges)] = 0

        gram_range = options.gram_range(self.n_texts, self.n_tokens)
        census, alphabet = Census(), options.alphabet
        chunks = self._chunks if gram_range.longest else []
        for tally in map_in_order(
            lambda c: c.tally_grams(alphabet, gram_range), chunks, self._n_jobs
        ):
            census.add(tally)
        grams, their_counts = census.frequent(least)
        terms = words, pairs, grams, _joined(counts, their_counts)
        return _within_limits(
            Vocabulary(options, gram_range, options.weighting, self.n_texts, *terms)
        )

    def matrix(self, vocabulary: Vocabulary, is_last_use: bool = True) -> Csr:
        """Give the rows. The last use frees each chunk as it goes."""
        chunks = _drained(self._chunks) if is_last_use else self._chunks
        # Any vocabulary that is used after one was counted here is that one, or part of it.
        n_values = int(vocabulary.counts.sum(dtype=np.int64)) if self._is_counted else 0
        check_fits(f"the {n_values:,} values of the texts' matrix", 8 * n_values, _FEWER_TERMS)
        vocabulary.prepare()
        return stacked(map_in_order(vocabulary.rows_of_chunk, chunks, self._n_jobs), n_values)


def stacked(batches: Iterable[Csr], n_expected_values: int = 0) -> Csr:
    matrix = GrowingMatrix(np.float32, n_expected_values)
    for rows in batches:
        matrix.append(rows)
    return matrix.finish()


def _drained(chunks: list[Chunk]) -> Iterator[Chunk]:
    chunks.reverse()
    while chunks:
        yield chunks.pop()


def _joined(counts: Array, more: Array) -> Array:
    if len(counts) + len(more) > MOST_TERMS:
        raise ValueError(f"the texts have over {MOST_TERMS:,} terms. {_FEWER_TERMS}")
    return np.concatenate([counts, more])


def _within_limits(vocabulary: Vocabulary) -> Vocabulary:
    options = vocabulary.options
    if vocabulary.n_features == 0:
        least = options.fewest_texts(vocabulary.n_texts)
        advice = "they have too few words" if least == 1 else "pass min_df=1, or more texts"
        raise ValueError(
            f"the vocabulary is empty, since no term is in {least:,} of the "
            f"{vocabulary.n_texts:,} text(s): {advice}"
        )
    if options.max_features is None or vocabulary.n_features <= options.max_features:
        return vocabulary
    order = np.argsort(~vocabulary.counts[vocabulary.terms], kind="stable")
    return vocabulary.keeping(order[: options.max_features])
