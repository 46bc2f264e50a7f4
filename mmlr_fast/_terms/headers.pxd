# The C++ that `kernels.pyx` wraps.
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libcpp cimport bool
from libcpp.vector cimport vector


cdef extern from "strings.hpp" namespace "mmlr" nogil:
    ctypedef Py_ssize_t Size
    ctypedef uint32_t Id

    cdef cppclass Span[T]:
        T* data
        Size size

    cdef cppclass Bytes:
        void* data
        Size size, item_size
        Span[T] view[T]()

    cdef cppclass Buffer[T]:
        T* data()
        Size size()

    cdef cppclass Text:
        Text()
        Text(const char* data, size_t size)
        const char* data()
        Size size()

    cdef cppclass StringList:
        Text lines()


cdef extern from "splitter.hpp" namespace "mmlr" nogil:
    ctypedef uint32_t Code "char32_t"

    cdef cppclass Letter:
        @staticmethod
        Letter of(Code code, int kind)

    cdef cppclass Spelling:
        vector[Letter] letters
        bool joins_previous

    ctypedef bool (*Speller)(void* context, const Code* codes, Size count,
                             Spelling& spelling) except 0 nogil

    cdef cppclass CAlphabet "mmlr::Alphabet":
        CAlphabet(Speller speller, void* context) except +

    cdef struct Source:
        const void* data
        Size length
        int character_size
        bool is_ascii

    cdef cppclass CChunk "mmlr::Chunk":
        Buffer[Id] tokens
        Buffer[uint8_t] is_counted
        Size n_characters
        Size n_texts()

    cdef cppclass Splitter:
        Splitter(const CAlphabet& alphabet, bool drops_single_letters) except +
        void split(const vector[Source]& texts, CChunk& chunk) except +


cdef extern from "counting.hpp" namespace "mmlr" nogil:
    cdef struct GramRange:
        int shortest, longest
        bool is_for_all_words

    cdef struct Pair:
        Id prefix, word

    cdef struct PhraseEnd:
        Id word, text

    cdef cppclass CIndex "mmlr::Index":
        CIndex(Text words, Span[Pair] pairs, Text grams) except +
        void look_up_words(CChunk& chunk) except +

    cdef cppclass Phrases:
        void find(const CIndex& index, const CChunk& chunk, int longest) except +

    cdef cppclass CTally "mmlr::Tally":
        void count_words(const CChunk& chunk, bool counts_edges, bool of_counted) except +
        void count_grams(const CChunk& chunk, const CAlphabet& alphabet, GramRange range,
                         bool skips_long_numbers) except +

    cdef cppclass CCensus "mmlr::Census":
        Buffer[Id] counts
        void add(const CTally& tally) except +
        void subtract(const CTally& tally)
        void keep_frequent(Id least, Size n_fixed, bool skips_long_numbers, StringList& kept,
                           Buffer[Id]& counts) except +

    void fingerprint(const CChunk& chunk, Span[uint64_t] by_text) except +
    void measure_phrase_ends(const CChunk& chunk, const Phrases& phrases, int n, Span[Size] sizes)
    void sort_phrase_ends(const CChunk& chunk, const Phrases& phrases, int n, Id first_text,
                          Span[Size] places, Span[PhraseEnd] phrase_ends)

    cdef cppclass FrequentPairs:
        Buffer[Pair] pairs
        Buffer[Id] counts
        void find(Span[PhraseEnd] phrase_ends, Span[Size] starts, Id first_prefix, Size n_words,
                  Id least) except +


cdef extern from "rows.hpp" namespace "mmlr" nogil:
    cdef struct Feature:
        int32_t column
        float weight

    cdef cppclass Recipe:
        Span[Feature] features
        int shortest, longest
        bool marks_edges
        GramRange grams
        float saturation, gram_weight, row_length

    cdef cppclass RowWriter:
        Buffer[int32_t] columns
        Buffer[float] values
        Buffer[int64_t] starts
        RowWriter(const CIndex& index, const CAlphabet& alphabet, const Recipe& recipe) except +
        void write(const CChunk& chunk) except +
