"""Training texts, read once and kept as their words' numbers: four bytes a word."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from .._checks.texts import batches_of
from .._machine.cpus import thread_count
from .._machine.memory import check_fits, naming_shortage
from .._machine.threads import map_in_order
from .._rows.data import Csr
from .._rows.growing import GrowingMatrix
from .._types import Array
from .._wording import Message, option
from .kernels import Census, Chunk, Index, Tally
from .options import GramRange, TextOptions
from .phrases import frequent_phrases
from .vocabulary import MOST_TERMS, Vocabulary

_N_EDGES = 2  # the first words, if they are counted
_WORDS_PER_THREAD = 40_000
_MOST_TEXTS = 2**32 - 2
_FEWEST_PRIVATE_TEXTS = 2
_GROWTH_BYTES_PER_STRING = 80  # that a census takes when its tables double
_INDEX_BYTES_PER_TERM = 48
_FEWER_TERMS = Message(
    t"Raise {option('min_df')}, lower {option('ngram_range')}, or use fewer texts"
)


class Corpus:
    """Learns one vocabulary, and then makes rows with it or with any part of it.

    Parameters
    ----------
    is_private : bool
        Keep no term that could identify a text: no long number, no phrase or character n-gram of
        a single text and, unless `min_df` is 1, no such word.
    compares_texts : bool
        Keep `wordings`, as a private corpus does.

    Attributes
    ----------
    n_counted : int
        The texts from which a vocabulary is learnt.
    wordings : uint64 array
        By text, a number that is equal for those with the same words in the same order.
    """

    def __init__(
        self,
        texts: Any,
        options: TextOptions,
        n_jobs: int | None,
        is_private: bool = False,
        compares_texts: bool = False,
    ) -> None:
        alphabet, self._marks_edges = options.alphabet, options.marks_edges

        def read(batch: list[str]) -> tuple[Chunk, Tally, list[Array]]:
            chunk, tally = alphabet.split_and_tally(batch, options.marks_edges)
            return chunk, tally, [chunk.fingerprints()] if is_private or compares_texts else []

        self._chunks: list[Chunk] = []
        wordings = [np.empty(0, np.uint64)]
        self._words, self._has_vocabulary, self._is_private = Census(), False, is_private
        self.n_texts = self.n_tokens = 0
        with self._naming_shortage():
            for chunk, tally, fingerprints in map_in_order(read, batches_of(texts), n_jobs):
                self._chunks.append(chunk)
                wordings += fingerprints
                self.n_texts += chunk.n_texts
                self.n_tokens += chunk.n_tokens
                self._add(tally, self._words)
        self.n_counted, self.wordings = self.n_texts, np.concatenate(wordings)
        useful = min(len(self._chunks), self.n_tokens // _WORDS_PER_THREAD)
        self._n_jobs = thread_count(n_jobs, useful)
        if not 0 < self.n_texts <= _MOST_TEXTS:
            raise ValueError(f"there are {self.n_texts:,} texts, but must be 1 to {_MOST_TEXTS:,}")

    def count_distinct(self, may_count: Array) -> None:
        """Learn only from these texts of a private corpus, and from each wording once."""
        rows = np.flatnonzero(may_count)
        rows = rows[np.unique(self.wordings[rows], return_index=True)[1]]
        is_counted, start = np.zeros(self.n_texts, bool), 0
        is_counted[rows] = True
        for chunk in self._chunks:
            own, start = is_counted[start : start + chunk.n_texts], start + chunk.n_texts
            if not own.all():
                self._words.subtract(chunk.count_only(own, self._marks_edges))
        self.n_counted = len(rows)

    def vocabulary(self, options: TextOptions) -> Vocabulary:
        """Count the terms, once. The options' tokenizer must be the one that split the texts."""
        least = options.fewest_texts(self.n_counted)
        with self._naming_shortage():
            words, counts = self._words.frequent(least, _N_EDGES, self._is_private)
            self._words, self._has_vocabulary = Census(), True
            sizes = counts[_N_EDGES * options.marks_edges :].astype(float)
            overlap = np.square(sizes).sum() / max(sizes.sum() * self.n_counted, 1)
            gram_range = options.gram_range(self.n_tokens, float(overlap))
            least = max(least, _FEWEST_PRIVATE_TEXTS * self._is_private)
            pairs, counts = self._phrases(words, counts, options, least)
            grams, their_counts = self._grams(options, gram_range).frequent(least)
        terms = words, pairs, grams, _joined(counts, their_counts)
        return _within_limits(
            Vocabulary(options, gram_range, options.weighting, self.n_counted, *terms), least
        )

    def matrix(self, vocabulary: Vocabulary, is_last_use: bool = True) -> Csr:
        """Give the rows. The last use frees each chunk as it goes."""
        chunks = _drained(self._chunks) if is_last_use else self._chunks
        # Any vocabulary that is used after one was counted here is that one, or part of it.
        n_values = int(vocabulary.counts.sum(dtype=np.int64)) if self._has_vocabulary else 0
        n_values = n_values * self.n_texts // self.n_counted
        n_bytes = 8 * n_values + _INDEX_BYTES_PER_TERM * len(vocabulary.counts)
        check_fits(f"the {n_values:,} values of the texts' matrix", n_bytes, _FEWER_TERMS)
        with self._naming_shortage():
            vocabulary.prepare()
            rows = map_in_order(vocabulary.rows_of_chunk, chunks, self._n_jobs)
            # Unless all texts were counted, the number is a guess. Unused room takes no memory.
            return stacked(rows, n_values + n_values // 4 * self._is_private)

    def _phrases(
        self, words: bytes, counts: Array, options: TextOptions, least: int
    ) -> tuple[Array, Array]:
        """Give the phrases, and the counts of the words followed by theirs."""
        shortest, longest = options.ngram_range
        n_words, pairs, first_feature = len(counts), np.empty((0, 2), np.uint32), 0
        for n in range(2, longest + 1):
            first_feature = len(counts) if n == shortest else first_feature
            index, sizes = Index(words, pairs, b""), (n_words, len(counts))
            more, their_counts = frequent_phrases(
                self._chunks, index, n, sizes, least, self._n_jobs
            )
            pairs, counts = np.concatenate([pairs, more]), _joined(counts, their_counts)
        counts[: max(first_feature, _N_EDGES * options.marks_edges)] = 0
        return pairs, counts

    def _grams(self, options: TextOptions, gram_range: GramRange) -> Census:
        def count(chunk: Chunk) -> Tally:
            return chunk.tally_grams(options.alphabet, gram_range, self._is_private)

        census = Census()
        for tally in map_in_order(count, self._chunks if gram_range.longest else [], self._n_jobs):
            self._add(tally, census)
        return census

    def _add(self, tally: Tally, census: Census) -> None:
        """Refuse in time, since a control group would end the process and raise no error."""
        n_bytes = _GROWTH_BYTES_PER_STRING * len(census) + self.n_tokens
        check_fits(f"the tables for {self._spell_size()}", n_bytes, "Use fewer texts")
        census.add(tally)

    def _naming_shortage(self) -> contextlib.AbstractContextManager[None]:
        return naming_shortage(lambda: f"the terms of {self._spell_size()}", _FEWER_TERMS)

    def _spell_size(self) -> str:
        return f"{self.n_texts:,} texts with {self.n_tokens:,} words"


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
        raise ValueError(Message(t"the texts have over {MOST_TERMS:,} terms. {_FEWER_TERMS}"))
    return np.concatenate([counts, more])


def _within_limits(vocabulary: Vocabulary, least: int) -> Vocabulary:
    options = vocabulary.options
    if vocabulary.n_features == 0:
        advice = (
            "they have too few words" if least == 1 else t"pass {option(min_df=1)}, or more texts"
        )
        raise ValueError(
            Message(
                t"the vocabulary is empty, since no term is in {least:,} of the "
                t"{vocabulary.n_texts:,} text(s): {advice}"
            )
        )
    if options.max_features is None or vocabulary.n_features <= options.max_features:
        return vocabulary
    order = np.argsort(~vocabulary.counts[vocabulary.terms], kind="stable")
    return vocabulary.keeping(order[: options.max_features])
