# What the headers offer the kernels.
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t
from libcpp cimport bool


cdef extern from "span.hpp" namespace "mmlr" nogil:
    cdef cppclass Span[T]:
        T* data
        Py_ssize_t size
        T& operator[](Py_ssize_t index)
        Span[T] slice(Py_ssize_t start, Py_ssize_t length)

    Span[T] part_of[T](Span[T] whole, int part, int parts)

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

    Lanes if_less(Lanes a, Lanes b, Lanes yes, Lanes no)
    Lanes if_equal(Lanes a, Lanes b, Lanes yes, Lanes no)
    unsigned lanes_less(Lanes a, Lanes b)
    bint any_less(Lanes a, Lanes b)
    Lanes lesser(Lanes a, Lanes b)
    Lanes greater(Lanes a, Lanes b)
    Lanes magnitude(Lanes x)
    Lanes square_root(Lanes x)
    double lane_sum(Lanes x)
    int lowest_bit "__builtin_ctz"(unsigned bits)


cdef extern from "packets.hpp" namespace "mmlr" nogil:
    const int NARROWEST_PACKET

    Lanes lanes_at[Stored](Span[Stored] array, Py_ssize_t at)
    void set_lanes_at(Span[Real] array, Py_ssize_t at, Lanes x)


cdef extern from "transpose.hpp" namespace "mmlr" nogil:
    cdef cppclass LaneRows:
        int64_t operator[](int lane)
        int n_groups
        void take(const int64_t* rows, int count)
        void take_run(int64_t first, int count)

    Lanes gather[Stored](Span[Stored] array, LaneRows& rows, int group, double factor)
    Lanes golden_fractions(LaneRows& rows)
    int list_rows(Py_ssize_t first, Py_ssize_t stop, Span[double] costs, Span[uint8_t] flags,
                  int64_t* rows)
    void clear_flags(unsigned bits, LaneRows& rows, int group, Span[uint8_t] flags)
    void write_flags(unsigned bits, LaneRows& rows, int group, Span[uint8_t] flags)
    void read_columns[Stored](Span[Stored] array, LaneRows& rows, Py_ssize_t width, Lanes* columns)
    void write_columns(
        const Lanes* columns, Py_ssize_t n_columns, LaneRows& rows, unsigned chosen,
        Py_ssize_t width, Span[Real] array)


cdef extern from "exp_log.hpp" namespace "mmlr" nogil:
    Lanes exponential(Lanes x)
    Lanes logarithm(Lanes x)
    Lanes logarithm_1p(Lanes x)
    Lanes logarithm_from_above(Lanes x)


cdef extern from "matrix.hpp" namespace "mmlr" nogil:
    cdef cppclass Matrix:
        Bytes offsets, indices, values
        Py_ssize_t n_rows, n_features, row_stride, feature_stride
        Span[float] origin
        bint has_short_rows
        bint is_dense()
        Py_ssize_t start(Py_ssize_t row)
        Py_ssize_t length(Py_ssize_t row)
        Py_ssize_t n_indices()

    cdef struct Batch:
        const int64_t* rows
        int count
        bool is_shuffled

    const int LOOKAHEAD

    void prefetch(const void* address)
    void prefetch_bytes(const void* first, Py_ssize_t size)
    void claim_bytes(void* first, Py_ssize_t size)


cdef extern from "weights.hpp" namespace "mmlr" nogil:
    cdef cppclass Weights[Stored]:
        Span[Stored] features
        Stored* intercepts
        Py_ssize_t width

    cdef cppclass Steps:
        Span[double] feature_scales
        const Real* intercept_scales
        Real* stored_squares
        double amounts_by_scores
        Span[double] norms
        Real* spare

    Weights[Stored] weights_in[Stored](Span[Stored] array, Py_ssize_t width)


cdef extern from "products.hpp" namespace "mmlr" nogil:
    const int PANEL_FEATURES "mmlr::Panel::FEATURES"

    void score_rows[Stored](Matrix& matrix, Batch batch, Weights[Stored] weights, Real* scores)
    void add_rows "mmlr::add_rows<mmlr::Plain>"(
        Matrix& matrix, Batch batch, const Real* amounts, Weights[Real] weights)
    void add_squared_rows "mmlr::add_rows<mmlr::Squared>"(
        Matrix& matrix, Batch batch, const Real* amounts, Weights[Real] weights)
    void add_steps(
        Matrix& matrix, Batch batch, const Real* amounts, Weights[Real] weights, Steps& steps)


cdef extern from "gram.hpp" namespace "mmlr" nogil:
    const int STRIP, DEPTH

    cdef cppclass Square:
        Span[Real] values
        Py_ssize_t size, stride
        Real* row(Py_ssize_t at)

    cdef cppclass WeightedRows:
        int64_t* rows
        Real* roots
        int count

    void add_outer_panel(
        Matrix& matrix, WeightedRows& some, Real constant, Span[Real] room, Square square)
    void add_outer_entries(Matrix& matrix, WeightedRows& some, Real constant, Square square)
    void fold(Square square)
    void take_from_strip "mmlr::add_to_strip<-1>"(Span[Real] rows, Square square, Py_ssize_t top)
    void factorise_rows(Square square, Py_ssize_t first, Span[Real] diagonal)
    void solve_factorised(Square factor, Span[Real] x)


cdef extern from "pruned_products.hpp" namespace "mmlr" nogil:
    cdef cppclass PrunedWeights:
        Span[int64_t] listed, starts
        Span[int32_t] columns, full_rows
        Bytes values, full
        Py_ssize_t fewest_full, full_width
        Span[Real] intercepts

    void score_pruned(Matrix& matrix, Batch batch, PrunedWeights& weights, Span[Real] scores)


cdef extern from "largest.hpp" namespace "mmlr" nogil:
    void find_largest(Span[Real] values, Span[int64_t] positions, Span[Real] best)


cdef extern from "ownership.hpp" namespace "mmlr" nogil:
    const Py_ssize_t COPY_SLACK

    void copy_owned(
        Matrix& matrix, Batch batch, int owner, int n_owners, int shift, Matrix& target)


cdef extern from "inspect.hpp" namespace "mmlr" nogil:
    cdef enum RowOrder:
        INCREASING, UNORDERED, OUT_OF_RANGE

    bint inspect_short_rows(
        Matrix& matrix, Py_ssize_t first_row, Py_ssize_t stop_row, Span[double] norms)
    RowOrder row_order(Matrix& matrix, Py_ssize_t row)
    bint rows_are_in_range(Matrix& matrix, Py_ssize_t first_row, Py_ssize_t stop_row)
    bint may_repeat_features(Matrix& matrix, Py_ssize_t row, Span[uint16_t] stamps)
    double squared_norm(Matrix& matrix, Py_ssize_t row, Span[double] scales)
    double merged_squared_norm(Matrix& matrix, Py_ssize_t row, Span[double] scales, bool* repeated)


cdef extern from "runs.hpp" namespace "mmlr" nogil:
    cdef struct Entry:
        float value
        int32_t row

    cdef struct Moments:
        double squares, across, mass

    double run_dot(Span[Entry] run, Span[Real] by_row)
    void add_run(Span[Entry] run, Real amount, Span[Real] by_row)
    void merge_repeats(Span[Entry] run)
    Moments moments_of(Span[Entry] run, Span[float] roots)


cdef extern from "chosen.hpp" namespace "mmlr" nogil:
    cdef struct Marks:
        pass

    void mark_features(Span[int64_t] features, bint are_chosen, Span[Marks] marks)
    void prefetch_row(Matrix& matrix, Py_ssize_t row, bint with_values)
    void count_entries(Matrix& matrix, Py_ssize_t row, Span[int64_t] features, Span[Marks] marks,
                       Span[int64_t] counts)
    cppclass Staged:
        pass
    Py_ssize_t note_entries(Matrix& matrix, Py_ssize_t row, Span[int64_t] features,
                            Span[Marks] marks, Span[int64_t] counts, double factor,
                            Span[Staged] staged, Py_ssize_t end)
    Py_ssize_t place_staged(Span[Staged] staged, Py_ssize_t at, Span[int64_t] cursors,
                            int32_t sampled_row, Span[Entry] entries)
    void place_entries(Matrix& matrix, Py_ssize_t row, Span[int64_t] features, Span[Marks] marks,
                       Span[int64_t] cursors, int32_t sampled_row, double factor,
                       Span[Entry] entries)
    Py_ssize_t pack_entries(Matrix& matrix, Py_ssize_t row, Span[int64_t] features,
                            Span[Marks] marks, Span[int32_t] indices, Bytes values, Py_ssize_t end)
