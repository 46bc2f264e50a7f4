// Arrays hold a row's columns side by side, and arithmetic wants a column's rows side by side.
#pragma once
#include <algorithm>

#include "packets.hpp"

namespace mmlr {

template <int DISTANCE, int... LANE>
MMLR_INLINE void exchange_lanes(Vector& a, Vector& b, std::integer_sequence<int, LANE...>) {
#ifdef __clang__
#define MMLR_SHUFFLE(lanes) __builtin_shufflevector(a, b, lanes...)
#else
#define MMLR_SHUFFLE(lanes) __builtin_shuffle(a, b, VectorBits{lanes...})
#endif
    const Vector low = MMLR_SHUFFLE((LANE & DISTANCE ? LANE_COUNT + LANE - DISTANCE : LANE));
    b = MMLR_SHUFFLE((LANE & DISTANCE ? LANE_COUNT + LANE : LANE + DISTANCE));
    a = low;
}

template <int DISTANCE = LANE_COUNT / 2>
MMLR_INLINE void transpose(Vector (&square)[LANE_COUNT]) {
    MMLR_UNROLL
    for (int at = 0; at < LANE_COUNT; ++at)
        if (!(at & DISTANCE))
            exchange_lanes<DISTANCE>(square[at], square[at | DISTANCE],
                                     std::make_integer_sequence<int, LANE_COUNT>{});
    if constexpr (DISTANCE > 1) transpose<DISTANCE / 2>(square);
}

// A row for each lane. A run may go on through further groups of as many rows.
struct LaneRows {
    std::int64_t numbers[LANE_COUNT];
    bool is_run;  // each follows the last, so that one load or store serves all
    int n_groups;

    MMLR_INLINE std::int64_t operator[](int lane) const { return numbers[lane]; }

    // Lanes past the last row repeat it.
    MMLR_INLINE void take(const std::int64_t* rows, int count) {
        is_run = false, n_groups = 1;
        for (int lane = 0; lane < LANE_COUNT; ++lane)
            numbers[lane] = rows[std::min(lane, count - 1)];
    }
    MMLR_INLINE void take_run(std::int64_t first, int count) {
        is_run = count >= LANE_COUNT, n_groups = std::max(count / LANE_COUNT, 1);
        for (int lane = 0; lane < LANE_COUNT; ++lane)
            numbers[lane] = first + std::min(lane, count - 1);
    }
    template <class T>
    MMLR_INLINE T* run_in(Span<T> array, int group) const {
        return array.slice(numbers[0] + group * LANE_COUNT, LANE_COUNT).data;
    }
};

// One number for each row of a group.
template <class Stored>
MMLR_INLINE Lanes gather(Span<Stored> array, const LaneRows& rows, int group, double factor = 1) {
    if (rows.is_run) {
        if (factor == 1) return load<LANE_COUNT>(rows.run_in(array, group));
        typename VectorOf<Stored, LANE_COUNT>::Type stored;
        std::memcpy(&stored, rows.run_in(array, group), sizeof stored);
        using Doubles = VectorOf<double, LANE_COUNT>::Type;
        return __builtin_convertvector(factor * __builtin_convertvector(stored, Doubles), Vector);
    }
    Vector gathered;
    MMLR_UNROLL
    for (int lane = 0; lane < LANE_COUNT; ++lane) gathered[lane] = factor * array[rows[lane]];
    return gathered;
}

// Fractions that spread evenly over [0, 1) along any regular sequence of rows.
MMLR_INLINE Lanes golden_fractions(const LaneRows& rows) {
    Vector fractions;
    for (int lane = 0; lane < LANE_COUNT; ++lane)
        fractions[lane] = std::int32_t(std::uint32_t(rows[lane]) * 0x9E3779B9u >> 1);
    return fractions * Real(0x1p-31);
}

// Lists from `first`, up to `stop`, the rows that have a cost and no flag; returns their number.
MMLR_INLINE int list_rows(Size first, Size stop, Span<double> costs, Span<std::uint8_t> flags,
                          std::int64_t* rows) {
    const int size = stop - first;
    int count = 0;
    if (!flags.data) {  // nearly always all, which these two loops find many at a time
        std::int64_t n_costly = 0;
        for (int at = 0; at < size; ++at) n_costly += costs[first + at] != 0;
        for (int at = 0; at < size; ++at) rows[at] = first + at;
        if (n_costly == size) return size;
    }
    for (Size row = first; row < stop; ++row) {
        rows[count] = row;
        count += (costs[row] != 0) & !(flags.data && flags[row]);
    }
    return count;
}

// Clears the flag of each row of a group whose bit is set.
MMLR_INLINE void clear_flags(unsigned bits, const LaneRows& rows, int group,
                             Span<std::uint8_t> flags) {
    for (; bits; bits &= bits - 1) flags[rows[__builtin_ctz(bits)] + group * LANE_COUNT] = 0;
}

// Gives each row of a group its bit, as a flag.
MMLR_INLINE void write_flags(unsigned bits, const LaneRows& rows, int group,
                             Span<std::uint8_t> flags) {
    if (rows.is_run && LANE_COUNT <= 8 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__) {
        const std::uint64_t spread = (bits & 127) * 0x0002040810204081ull & 0x0101010101010101ull;
        const std::uint64_t bytes = spread | std::uint64_t(bits >> 7) << 56;
        return void(std::memcpy(rows.run_in(flags, group), &bytes, std::min(LANE_COUNT, 8)));
    }
    // From the last lane down, since those that repeat a row do not count.
    for (int lane = LANE_COUNT - 1; lane >= 0; --lane)
        flags[rows[lane] + group * LANE_COUNT] = bits >> lane & 1;
}

// Reads LANE_COUNT rows of an array that is `width` wide, padding included.
template <class Stored>
inline void read_packets(Span<Stored> array, const LaneRows& rows, Size width, Lanes* columns) {
    with_packet_size(width, [&](auto size) {
        constexpr int N = size;
        for (Size first = 0; first < width; first += N) {
            Vector square[LANE_COUNT] = {};
            MMLR_UNROLL
            for (int lane = 0; lane < LANE_COUNT; ++lane) {
                const Packet<N> packet = load<N>(array.slice(rows[lane] * width + first, N).data);
                std::memcpy(&square[lane], &packet, sizeof packet);
            }
            transpose(square);
            MMLR_UNROLL
            for (int at = 0; at < N; ++at) columns[first + at] = square[at];
        }
    });
}

template <class Stored>
MMLR_INLINE void read_columns(Span<Stored> array, const LaneRows& rows, Size width,
                              Lanes* columns) {
    if (width > 1) return read_packets(array, rows, width, columns);
    for (int group = 0; group < rows.n_groups; ++group) columns[group] = gather(array, rows, group);
}

// Writes the rows whose bits are set in `chosen`, with zeros as their padding.
inline void write_packets(const Lanes* columns, Size n_columns, const LaneRows& rows,
                          unsigned chosen, Size width, Span<Real> array) {
    if (width == 1) {
        for (; chosen; chosen &= chosen - 1)
            array[rows[__builtin_ctz(chosen)]] = columns->v[__builtin_ctz(chosen)];
        return;
    }
    with_packet_size(width, [&](auto size) {
        constexpr int N = size;
        for (Size first = 0; first < width; first += N) {
            Vector square[LANE_COUNT] = {};
            MMLR_UNROLL
            for (int at = 0; at < N; ++at)
                if (first + at < n_columns) square[at] = columns[first + at].v;
            transpose(square);
            for (unsigned left = chosen; left; left &= left - 1) {
                const int lane = __builtin_ctz(left);
                std::memcpy(array.slice(rows[lane] * width + first, N).data, &square[lane],
                            N * sizeof(Real));
            }
        }
    });
}

MMLR_INLINE void write_columns(const Lanes* columns, Size n_columns, const LaneRows& rows,
                               unsigned chosen, Size width, Span<Real> array) {
    if (width > 1 || !rows.is_run || chosen != (1u << LANE_COUNT) - 1)
        return write_packets(columns, n_columns, rows, chosen, width, array);
    for (int group = 0; group < rows.n_groups; ++group)
        store(rows.run_in(array, group), columns[group].v);
}

}  // namespace mmlr
