# What the headers offer the kernels.
from libc.stdint cimport uint16_t
from libcpp cimport bool


cdef extern from "span.hpp" namespace "mmlr" nogil:
    cdef cppclass Span[T]:
        T* data
        Py_ssize_t size
        T& operator[](Py_ssize_t index)
        Span[T] slice(Py_ssize_t start, Py_ssize_t length)

    cdef cppclass Bytes:
        void* data
        Py_ssize_t size
        Py_ssize_t item_size
        Span[T] view[T]()


cdef extern from "lanes.hpp" namespace "mmlr" nogil:
    # Cython sees numbers, so formulas read as formulas; C++ supplies the real types.
    ctypedef double Real
    ctypedef double Lanes
    const int LANE_COUNT
    const bint IS_FLOAT32
    const double NEGLIGIBLE, ENORMOUS, ROUNDING

    int block_count(int blocks)
    Lanes if_less(Lanes a, Lanes b, Lanes yes, Lanes no)
    Lanes if_equal(Lanes a, Lanes b, Lanes yes, Lanes no)
    bint any_less(Lanes a, Lanes b)
    Lanes lesser(Lanes a, Lanes b)
    Lanes greater(Lanes a, Lanes b)
    Lanes magnitude(Lanes x)
    double lane_sum(Lanes x)
    double lane_max(Lanes x)
    Lanes sum_across(Lanes x)
    Lanes max_across(Lanes x)
    Lanes lane_numbers(int block)
    Lanes load(const Real* source)
    Lanes load_float32 "mmlr::load"(const float* source)


cdef extern from "exp_log.hpp" namespace "mmlr" nogil:
    Lanes exponential(Lanes x)
    Lanes logarithm(Lanes x)
    Lanes logarithm_1p(Lanes x)
    Lanes logarithm_from_above(Lanes x)


cdef extern from "csr.hpp" namespace "mmlr" nogil:
    cdef cppclass Csr:
        Bytes offsets, indices, values
        Py_ssize_t n_rows, n_features
        Py_ssize_t start(Py_ssize_t row)
        Py_ssize_t length(Py_ssize_t row)

    void prefetch(const void* address)
    void prefetch_bytes(const void* first, Py_ssize_t size)
    void prefetch_row_ends(Csr& matrix, Py_ssize_t row)
    void prefetch_row(Csr& matrix, Py_ssize_t row)


cdef extern from "products.hpp" namespace "mmlr" nogil:
    Span[Real] as_reals(Span[Lanes] blocks)
    bint outgrow_cache(Span[Lanes] weights)
    void prefetch_weights(Csr& matrix, Py_ssize_t row, Span[Lanes] weights, int blocks)
    void score_row[Stored](
        Csr& matrix, Py_ssize_t row, Span[Stored] weights, Py_ssize_t width, Real* scores)
    void score_shuffled_row(
        Csr& matrix, Py_ssize_t row, Py_ssize_t coming, Span[Real] weights, Py_ssize_t width,
        Real* scores)
    void add_row(
        Csr& matrix, Py_ssize_t row, Py_ssize_t following, Span[Lanes] weights, int blocks,
        const Lanes* amounts, Lanes* stored_squares)
    void add_scaled_row(
        Csr& matrix, Py_ssize_t row, Py_ssize_t following, Span[Lanes] weights, int blocks,
        const Lanes* amounts, Span[double] feature_scales)
    void add_squared_row(
        Csr& matrix, Py_ssize_t row, Span[Lanes] weights, int blocks, const Lanes* amounts)


cdef extern from "inspect.hpp" namespace "mmlr" nogil:
    cdef enum RowOrder:
        INCREASING, UNORDERED, OUT_OF_RANGE

    RowOrder row_order(Csr& matrix, Py_ssize_t row)
    bint rows_are_in_range(Csr& matrix, Py_ssize_t first_row, Py_ssize_t stop_row)
    bint may_repeat_features(Csr& matrix, Py_ssize_t row, Span[uint16_t] stamps)
    double squared_norm(Csr& matrix, Py_ssize_t row, Span[double] scales)
    double merged_squared_norm(Csr& matrix, Py_ssize_t row, Span[double] scales, bool* repeated)
