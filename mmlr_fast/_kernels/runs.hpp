// A run holds one feature's entries in a sample of rows. These are its products.
#pragma once
#include <algorithm>

#include "packets.hpp"

namespace mmlr {

struct Entry {
    float value;
    std::int32_t row;  // in its column's sample
};

// Runs are read a packet at a time, since converting and multiplying would outlast the loads.
constexpr int RUN_PACKET = std::min(4, LANE_COUNT);
using RunPacket = Packet<RUN_PACKET>;

MMLR_INLINE RunPacket values_at(Span<Entry> run, Size k) {
    VectorOf<std::uint64_t, RUN_PACKET>::Type pairs;
    std::memcpy(&pairs, run.slice(k, RUN_PACKET).data, sizeof pairs);
    if constexpr (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__) pairs >>= 32;
    const auto bits = __builtin_convertvector(pairs, VectorOf<std::uint32_t, RUN_PACKET>::Type);
    return load<RUN_PACKET>(reinterpret_cast<const float*>(&bits));
}

template <class Stored>
MMLR_INLINE RunPacket rows_at(Span<Entry> run, Size k, Span<Stored> by_row) {
    Stored gathered[RUN_PACKET];
    for (int j = 0; j < RUN_PACKET; ++j) gathered[j] = by_row[run[k + j].row];
    return load<RUN_PACKET>(gathered);
}

MMLR_INLINE double run_dot(Span<Entry> run, Span<Real> by_row) {
    RunPacket sums[2] = {};
    Size k = 0;
    for (; k + 2 * RUN_PACKET <= run.size; k += 2 * RUN_PACKET)
        for (int b = 0; b < 2; ++b)
            sums[b] +=
                values_at(run, k + b * RUN_PACKET) * rows_at(run, k + b * RUN_PACKET, by_row);
    Real rest = 0;
    for (; k < run.size; ++k) rest += run[k].value * by_row[run[k].row];
    return total_of(sums[0] + sums[1]) + rest;
}

// Of a repeated row, only the last entry counts.
MMLR_INLINE void add_run(Span<Entry> run, Real amount, Span<Real> by_row) {
    Size k = 0;
    for (; k + RUN_PACKET <= run.size; k += RUN_PACKET) {
        const RunPacket sums = rows_at(run, k, by_row) + amount * values_at(run, k);
        for (int j = 0; j < RUN_PACKET; ++j) by_row[run[k + j].row] = sums[j];
    }
    for (; k < run.size; ++k) by_row[run[k].row] += amount * run[k].value;
}

// A row that holds a feature twice gives two adjacent entries. The later one takes their sum.
inline void merge_repeats(Span<Entry> run) {
    for (Size k = 1; k < run.size; ++k)
        if (run[k].row == run[k - 1].row) run[k].value += std::exchange(run[k - 1].value, 0);
}

struct Moments {
    double squares, across, mass;  // Σ value², Σ value root and Σ root²
};

MMLR_INLINE Moments moments_of(Span<Entry> run, Span<float> roots) {
    RunPacket squares = {}, across = {}, mass = {};
    const auto add = [&](RunPacket values, RunPacket of_rows) MMLR_INLINE_LAMBDA {
        squares += values * values, across += values * of_rows, mass += of_rows * of_rows;
    };
    Size k = 0;
    for (; k + RUN_PACKET <= run.size; k += RUN_PACKET)
        add(values_at(run, k), rows_at(run, k, roots));
    for (; k < run.size; ++k) add(RunPacket{run[k].value}, RunPacket{roots[run[k].row]});
    return {total_of(squares), total_of(across), total_of(mass)};
}

}  // namespace mmlr
