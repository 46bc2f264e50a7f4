"""Finds the frequent phrases of one length. `counting.hpp` says how."""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate, pairwise

import numpy as np

from .._machine.memory import check_fits
from .._machine.threads import Cancellation, map_in_order, side_by_side
from .._types import Array
from .kernels import Chunk, Index, PhraseSorter, frequent_pairs

_PHRASES_PER_TASK = 1 << 20
_FEWEST_SHARED_WORDS = 1 << 18
_LEAST_WORDS_PER_TERM = 4  # for each thread, since it needs a place for every term


def frequent_phrases(
    chunks: Sequence[Chunk], index: Index, n: int, sizes: tuple[int, int], least: int, n_jobs: int
) -> tuple[Array, Array]:
    """Return the phrases of n words that this many texts hold, as pairs of terms, and the counts.

    `index` has the shorter ones, and `sizes` are its numbers of words and of all terms.
    """
    n_words, n_terms = sizes
    if sum(chunk.n_tokens for chunk in chunks) < _FEWEST_SHARED_WORDS:
        n_jobs = 1
    phrase_ends, starts = _sorted_phrase_ends(chunks, index, n, n_terms, n_jobs)
    n_tasks = max(n_jobs, len(phrase_ends) // max(_PHRASES_PER_TASK, n_words))
    cuts = np.searchsorted(starts, np.arange(n_tasks) * len(phrase_ends) // n_tasks).tolist()

    def find(prefixes: tuple[int, int]) -> tuple[Array, Array]:
        first, stop = prefixes
        return frequent_pairs(phrase_ends, starts[first : stop + 1], first, n_words, least)

    found = map_in_order(find, pairwise([*cuts, n_terms]), n_jobs)
    pairs, counts = map(np.concatenate, zip(*found, strict=True))
    return pairs, counts


def _sorted_phrase_ends(
    chunks: Sequence[Chunk], index: Index, n: int, n_terms: int, n_jobs: int
) -> tuple[Array, Array]:
    """Each thread takes a run of the chunks, so a prefix's phrases stay in the order of texts."""
    ends = np.cumsum([chunk.n_tokens for chunk in chunks])
    n_runs = int(np.clip(ends[-1] // (_LEAST_WORDS_PER_TERM * n_terms + 1), 1, n_jobs))
    cuts = np.searchsorted(ends, np.arange(1, n_runs) * ends[-1] / n_runs).tolist()
    runs = [range(*bounds) for bounds in pairwise([0, *cuts, len(chunks)])]
    first_texts = list(accumulate((chunk.n_texts for chunk in chunks), initial=0))
    places = np.zeros((n_runs, n_terms), np.int64)

    def visit(phrase_ends: Array | None, run: int, cancellation: Cancellation) -> None:
        sorter = PhraseSorter(index, n, places[run])
        for at in runs[run]:
            if cancellation.is_set():
                return
            if phrase_ends is None:
                sorter.measure(chunks[at])
            else:
                sorter.sort(chunks[at], first_texts[at], phrase_ends)

    def visit_all(phrase_ends: Array | None) -> None:
        if n_runs == 1:
            visit(phrase_ends, 0, Cancellation(None))
        else:
            side_by_side(partial(visit, phrase_ends), range(n_runs), n_runs, None)

    visit_all(None)
    starts = np.append(0, np.cumsum(places.sum(axis=0)))
    places[:] = starts[:-1] + np.cumsum(places, axis=0) - places
    check_fits(f"the {starts[-1]:,} phrases of the texts", 8 * int(starts[-1]), "Use fewer texts")
    phrase_ends = np.empty(starts[-1], np.uint64)
    visit_all(phrase_ends)
    return phrase_ends, starts
