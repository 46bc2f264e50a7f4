"""Splits, counts and looks up terms, without the GIL.

Threads may share an `Alphabet`, an `Index` and an `Encoder`. Callers check the arrays' contents.
"""
cimport cython
from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer
from cpython.unicode cimport PyUnicode_DATA, PyUnicode_GET_LENGTH, PyUnicode_KIND
from libc.string cimport memcpy
from libcpp cimport bool
from libcpp.memory cimport unique_ptr
from libcpp.vector cimport vector

from .headers cimport *

import numpy as np


cdef extern from "Python.h":
    bint PyUnicode_IS_ASCII(object text)
    str PyUnicode_FromKindAndData(int kind, const void* data, Py_ssize_t size)

cdef enum:
    MOST_KEPT_CHARACTERS = 3 << 19  # scratch space that has grown for more is not used again

cdef object empty = np.empty
cdef object FLOAT32 = np.dtype(np.float32), INT32 = np.dtype(np.int32)
cdef object INT64 = np.dtype(np.int64), UINT32 = np.dtype(np.uint32)


cdef Bytes memory_of(array) except *:
    """View a contiguous array, which the caller keeps alive."""
    cdef Py_buffer view
    cdef Bytes memory
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS)
    memory.data, memory.size, memory.item_size = view.buf, view.len, view.itemsize
    PyBuffer_Release(&view)
    return memory


cdef copy_of(const void* items, Size count, dtype):
    array = empty(count, dtype)
    cdef Bytes memory = memory_of(array)
    if count:
        memcpy(memory.data, items, memory.size)
    return array


cdef bool spell(void* tokenizer, const Code* codes, Size count,
                Spelling& spelling) except 0 with gil:
    cluster = PyUnicode_FromKindAndData(sizeof(Code), codes, count)
    (&spelling).joins_previous = (<object>tokenizer).joins_previous(cluster[0])
    for character, kind in (<object>tokenizer).spell(cluster):
        spelling.letters.push_back(Letter.of(ord(character), kind))
    return True


@cython.final
cdef class Chunk:
    """Texts that have been split into words."""

    cdef CChunk chunk
    cdef bytes looked_up_in

    @property
    def n_texts(self):
        return self.chunk.n_texts()

    @property
    def n_tokens(self):
        return self.chunk.tokens.size() - 2 * self.chunk.n_texts()

    def fingerprints(self):
        """Give each text a uint64, which is equal for those of the same words in the same order."""
        by_text = empty(self.chunk.n_texts(), np.uint64)
        cdef Span[uint64_t] target = memory_of(by_text).view[uint64_t]()
        with nogil:
            fingerprint(self.chunk, target)
        return by_text

    def count_only(self, is_counted, bint counts_edges):
        """Leave the other texts out of later counts, and return the tally of their words."""
        cdef Tally tally = Tally()
        cdef Bytes marks = memory_of(is_counted)
        if marks.size != self.chunk.n_texts():
            raise ValueError("each text needs one boolean")
        tally.chunk = self
        with nogil:
            memcpy(self.chunk.is_counted.data(), marks.data, marks.size)
            tally.tally.count_words(self.chunk, counts_edges, False)
        return tally

    def tally_grams(self, Alphabet alphabet, grams, bint skips_long_numbers):
        cdef Tally tally = Tally()
        cdef GramRange sizes = gram_range(grams)
        with nogil:
            tally.tally.count_grams(self.chunk, alphabet.alphabet.get()[0], sizes,
                                    skips_long_numbers)
        return tally


cdef GramRange gram_range(grams) except *:
    cdef GramRange sizes
    sizes.shortest, sizes.longest, sizes.is_for_all_words = grams
    return sizes


@cython.final
cdef class Scratch:
    """One thread's working memory. Its pool's owner makes the member that it needs."""

    cdef unique_ptr[Splitter] splitter
    cdef unique_ptr[RowWriter] writer


@cython.final
cdef class Pool:
    """Scratch space that no thread is using. The GIL guards it."""

    cdef list idle

    def __cinit__(self):
        self.idle = []

    cdef Scratch take(self):
        return self.idle.pop() if self.idle else Scratch()

    cdef void put_back(self, Scratch scratch, Chunk used_for) except *:
        if used_for.chunk.n_characters <= MOST_KEPT_CHARACTERS:
            self.idle.append(scratch)


@cython.final
cdef class Alphabet:
    """Splits texts as a `Tokenizer` says, and remembers its answers."""

    cdef unique_ptr[CAlphabet] alphabet
    cdef object tokenizer
    cdef str trigger
    cdef Pool pool

    def __cinit__(self, tokenizer):
        self.tokenizer, self.trigger, self.pool = tokenizer, tokenizer.lowers_texts_with, Pool()
        self.alphabet.reset(new CAlphabet(spell, <void*>tokenizer))

    def split(self, list texts):
        return self.read(texts, None, False)

    def split_and_tally(self, list texts, bint counts_edges):
        """Count the words too, and so wait for the GIL only once."""
        cdef Tally tally = Tally()
        tally.chunk = self.read(texts, tally, counts_edges)
        return tally.chunk, tally

    cdef Chunk read(self, list texts, Tally tally, bint counts_edges):
        """Nothing else may change this list meanwhile."""
        cdef Chunk chunk = Chunk.__new__(Chunk)
        cdef Scratch scratch = self.pool.take()
        if not scratch.splitter:
            scratch.splitter.reset(
                new Splitter(self.alphabet.get()[0], self.tokenizer.drops_single_letters))
        cdef vector[Source] sources
        cdef list lowered = []
        sources.reserve(len(texts))
        for text in texts:
            if not isinstance(text, str):
                raise TypeError("a text is not a string")
            if self.trigger and not PyUnicode_IS_ASCII(text) and self.trigger in <str>text:
                text = str.lower(text)
                lowered.append(text)
            sources.push_back(Source(PyUnicode_DATA(text), PyUnicode_GET_LENGTH(text),
                                     PyUnicode_KIND(text), PyUnicode_IS_ASCII(text)))
        with nogil:
            scratch.splitter.get().split(sources, chunk.chunk)
            if tally is not None:
                tally.tally.count_words(chunk.chunk, counts_edges, True)
        self.pool.put_back(scratch, chunk)
        return chunk


@cython.final
cdef class Tally:
    cdef CTally tally
    cdef Chunk chunk  # whose words it may point to


@cython.final
cdef class Census:
    """Adds up the tallies of chunks."""

    cdef CCensus census

    def __len__(self):
        return self.census.counts.size()

    def add(self, Tally tally):
        with nogil:
            self.census.add(tally.tally)

    def subtract(self, Tally tally):
        """Take back part of a tally that was added."""
        with nogil:
            self.census.subtract(tally.tally)

    def frequent(self, Id least, Size n_fixed=0, bint skips_long_numbers=False):
        """Return the strings that this many texts hold, as lines, and the number for each.

        The commonest come first, after the `n_fixed` that were added first.
        """
        cdef StringList kept
        cdef Buffer[Id] counts
        with nogil:
            self.census.keep_frequent(least, n_fixed, skips_long_numbers, kept, counts)
        cdef Text lines = kept.lines()
        return lines.data()[:lines.size()], copy_of(counts.data(), counts.size(), UINT32)


@cython.final
cdef class Index:
    """Finds terms. Words and character n-grams are lines; phrases are uint32 pairs of terms."""

    cdef unique_ptr[CIndex] index
    cdef bytes words

    def __cinit__(self, bytes words, pairs, bytes grams):
        cdef Text word_lines = Text(words, len(words)), gram_lines = Text(grams, len(grams))
        cdef Span[Pair] phrases = memory_of(pairs).view[Pair]()
        with nogil:
            self.index.reset(new CIndex(word_lines, phrases, gram_lines))
        self.words = words

    cdef int look_up_words(self, Chunk chunk) except -1 nogil:
        """A corpus has several indexes of the same words, and its chunks need only the first."""
        if <void*>chunk.looked_up_in != <void*>self.words:
            self.index.get().look_up_words(chunk.chunk)
        return 0


@cython.final
cdef class PhraseSorter:
    """Sorts the phrases of n words in some chunks by prefix. `places` is int64, by term."""

    cdef Index index
    cdef int n
    cdef object places
    cdef Phrases phrases

    def __init__(self, Index index, int n, places):
        self.index, self.n, self.places = index, n, places

    def measure(self, Chunk chunk):
        """Add the chunk's phrases to `places`."""
        cdef Span[Size] sizes = memory_of(self.places).view[Size]()
        with nogil:
            self.index.look_up_words(chunk)
            self.phrases.find(self.index.index.get()[0], chunk.chunk, self.n - 1)
            measure_phrase_ends(chunk.chunk, self.phrases, self.n, sizes)
        chunk.looked_up_in = self.index.words

    def sort(self, Chunk chunk, Id first_text, phrase_ends):
        """Write eight bytes for each phrase of a measured chunk at its prefix's moving place."""
        cdef Span[Size] places = memory_of(self.places).view[Size]()
        cdef Span[PhraseEnd] target = memory_of(phrase_ends).view[PhraseEnd]()
        with nogil:
            self.phrases.find(self.index.index.get()[0], chunk.chunk, self.n - 1)
            sort_phrase_ends(chunk.chunk, self.phrases, self.n, first_text, places, target)


def frequent_pairs(phrase_ends, starts, Id first_prefix, Size n_words, Id least):
    """Return the phrases of some prefixes that this many texts hold, and the number for each."""
    cdef FrequentPairs found
    cdef Span[PhraseEnd] source = memory_of(phrase_ends).view[PhraseEnd]()
    cdef Span[Size] bounds = memory_of(starts).view[Size]()
    with nogil:
        found.find(source, bounds, first_prefix, n_words, least)
    return (copy_of(found.pairs.data(), 2 * found.pairs.size(), UINT32).reshape(-1, 2),
            copy_of(found.counts.data(), found.counts.size(), UINT32))


@cython.final
cdef class Encoder:
    """Turns chunks into rows. `features` holds the `Recipe`'s."""

    cdef Index index
    cdef Alphabet alphabet
    cdef Recipe recipe
    cdef object features
    cdef Pool pool

    def __cinit__(self, Index index, Alphabet alphabet, features, options, grams, weighting):
        self.index, self.alphabet, self.features, self.pool = index, alphabet, features, Pool()
        self.recipe.features = memory_of(features).view[Feature]()
        self.recipe.shortest, self.recipe.longest = options.ngram_range
        self.recipe.marks_edges = options.marks_edges
        self.recipe.grams = gram_range(grams)
        self.recipe.saturation = weighting.saturation
        self.recipe.gram_weight = weighting.gram_weight
        self.recipe.row_length = weighting.row_length

    def rows(self, Chunk chunk):
        """Return the values, columns and starts of a CSR matrix."""
        return self.encode(chunk, True)

    def row(self, text):
        """Return one text's values and columns."""
        return self.encode(self.alphabet.read([text], None, False), False)

    cdef tuple encode(self, Chunk chunk, bint needs_starts):
        cdef Scratch scratch = self.pool.take()
        if not scratch.writer:
            scratch.writer.reset(new RowWriter(
                self.index.index.get()[0], self.alphabet.alphabet.get()[0], self.recipe))
        cdef RowWriter* writer = scratch.writer.get()
        with nogil:
            self.index.look_up_words(chunk)
            writer.write(chunk.chunk)
        chunk.looked_up_in = self.index.words
        cdef Size n_texts = chunk.chunk.n_texts(), n_values = writer.starts.data()[n_texts]
        arrays = (copy_of(writer.values.data(), n_values, FLOAT32),
                  copy_of(writer.columns.data(), n_values, INT32))
        if needs_starts:
            arrays += (copy_of(writer.starts.data(), n_texts + 1, INT64),)
        self.pool.put_back(scratch, chunk)
        return arrays
