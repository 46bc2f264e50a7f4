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

// One number for each of LANE_COUNT rows.
template <class Stored>
MMLR_INLINE Lanes gather(Span<Stored> array, const std::int64_t* rows, double factor = 1) {
    Vector gathered;
    MMLR_UNROLL
    for (int lane = 0; lane < LANE_COUNT; ++lane) gathered[lane] = factor * array[rows[lane]];
    return gathered;
}

// Reads LANE_COUNT rows of an array that is `width` wide, padding included.
template <class Stored>
inline void read_columns(Span<Stored> array, const std::int64_t* rows, Size width, Lanes* columns) {
    if (width == 1) {
        *columns = gather(array, rows);
        return;
    }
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

// Writes the rows whose bits are set in `chosen`, with zeros as their padding.
inline void write_columns(const Lanes* columns, Size n_columns, const std::int64_t* rows,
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

}  // namespace mmlr
