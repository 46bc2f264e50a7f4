// The products of sparse rows and weights that have several columns, a row at a time.
//
// Both wait on memory, so they load the weights of entries further on, those of later rows too.
#pragma once
#include "matrix.hpp"
#include "weights.hpp"

namespace mmlr {

constexpr Size LINES_AHEAD =
    256;  // most are in cache already, so it takes many to keep memory busy

template <class Stored>
MMLR_INLINE Size entries_ahead(Weights<Stored> weights) {
    return std::max<Size>(
        LINES_AHEAD * CACHE_LINE / std::max<Size>(weights.width * sizeof(Stored), CACHE_LINE), 24);
}

// The features whose weights should load while a row's first `count` entries are multiplied.
template <class Index>
struct Ahead {
    const Index* features;
    Size count;

    // Unsigned, since a later row's index may be unchecked and wild.
    MMLR_INLINE std::size_t operator[](Size k) const { return features[k]; }
};

template <class Index, class Stored>
MMLR_INLINE Ahead<Index> ahead_of(const Matrix& matrix, const Index* features, Size distance,
                                  Weights<Stored> weights) {
    const Size count =
        matrix.n_indices() - (features - matrix.indices.view<Index>().data) - distance;
    if (!weights.outgrow_cache() || count <= 0) return {features, 0};
    return {features + distance, count};
}

// The width need not be a whole number of packets: a last, partial one overlaps the one before it.
template <int N, class Stored, class Row, class Index>
MMLR_INLINE void score_row_packets(Row row, Ahead<Index> ahead, Weights<Stored> weights,
                                  Real* scores) {
    constexpr int GROUP = N < LANE_COUNT ? 2 : 8;  // packets whose sums stay in registers together
    constexpr int PACKETS_IN_LINE = CACHE_LINE / (N * sizeof(Stored));
    const int n_packets = (weights.width + N - 1) / N;
    for (int first = 0; first < n_packets; first += GROUP)
        with_constant<GROUP>(n_packets - first, [&](auto group) {
            constexpr int LAST = group - 1;
            const Size last = std::min<Size>((first + LAST) * N, weights.width - N);
            const auto offset = [&](int b) { return b < LAST ? (first + b) * N : last; };
            Packet<N> sums[LAST + 1] = {};
            for (Size k = 0; k < row.count; ++k) {
                if (k < ahead.count) {
                    MMLR_UNROLL
                    for (int b = 0; b <= LAST; b += PACKETS_IN_LINE)
                        prefetch(weights.features.data, ahead[k] * weights.width + offset(b));
                }
                const Stored* feature = weights.of(row.features[k]);
                const Real value = row.values[k];
                MMLR_UNROLL
                for (int b = 0; b <= LAST; ++b) sums[b] += value * load<N>(feature + offset(b));
            }
            MMLR_UNROLL
            for (int b = 0; b <= LAST; ++b) {
                if (weights.intercepts) sums[b] += load<N>(weights.intercepts + offset(b));
                store(scores + offset(b), sums[b]);
            }
        });
}

template <class Stored>
inline void score_packets(const Matrix& matrix, Batch batch, Weights<Stored> weights,
                          Real* scores) {
    const Size distance = entries_ahead(weights);
    matrix.with_entries([&](auto entries_of) {
        if (matrix.start(*batch.rows) == 0) {  // no earlier entries have loaded these
            const auto first = ahead_of(matrix, entries_of(*batch.rows).features, 0, weights);
            for (Size k = 0; k < std::min(first.count, distance); ++k)
                for (Size at = 0; at < weights.width; at += CACHE_LINE / sizeof(Stored))
                    prefetch(weights.features.data, first[k] * weights.width + at);
        }
        with_packet_size(weights.width, [&](auto size) {
            for (int at = 0; at < batch.count; ++at) {
                const auto row = entries_of(batch.rows[at]);
                score_row_packets<decltype(size)::value>(
                    row, ahead_of(matrix, row.features, distance, weights), weights,
                    scores + at * weights.width);
            }
        });
    });
}

// Adds a row in SIZE packets, which start at the columns `chosen`.
template <int N, int SIZE, class Row, class Index, class Way>
MMLR_INLINE void add_row_packets(Row row, Ahead<Index> ahead, const int* chosen,
                                 const Real* amounts, Weights<Real> weights, const Way& way,
                                 Packet<N>& by_scores) {
    Packet<N> amount[SIZE], scores[SIZE] = {}, squares[SIZE] = {};
    Real* columns[SIZE];
    for (int b = 0; b < SIZE; ++b) {
        amount[b] = load<N>(amounts + chosen[b]);
        columns[b] = weights.features.data + chosen[b];
        asm("" : "+r"(columns[b]));  // or GCC splits the sum again, in the loop
    }
    for (Size k = 0; k < row.count; ++k) {
        if (!Way::IS_STEP && k < ahead.count)  // a step's weights are in cache from scoring
            for (int b = 0; b < SIZE; ++b) prefetch(columns[b], ahead[k] * weights.width);
        const Size at = weights.of(row.features[k]) - weights.features.data;
        const Real value = row.values[k], entry = way.entry(row.features[k], value);
        MMLR_UNROLL
        for (int b = 0; b < SIZE; ++b) {
            const Packet<N> old = load<N>(columns[b] + at), sum = old + amount[b] * entry;
            store(columns[b] + at, sum);
            scores[b] += value * old, squares[b] += sum * sum;
        }
    }
    for (int b = 0; b < SIZE; ++b) {
        if (weights.intercepts) {
            const Packet<N> old = load<N>(weights.intercepts + chosen[b]);
            Packet<N> gain = amount[b];
            if constexpr (Way::IS_STEP) gain *= load<N>(way.intercept_scales + chosen[b]);
            store(weights.intercepts + chosen[b], old + gain);
            scores[b] += old;
        }
        if constexpr (Way::IS_STEP) by_scores += amount[b] * scores[b];
        if constexpr (Way::IS_STEP && IS_FLOAT32) {
            Real* stored = way.stored_squares + chosen[b];
            store(stored, load<N>(stored) + squares[b]);
        }
    }
}

// The width is a whole number of packets. Those whose amounts are all zero are not touched.
template <class Way>
inline void add_packets(const Matrix& matrix, Batch batch, const Real* all_amounts,
                       Weights<Real> weights, Way& way) {
    with_packet_size(weights.width, [&](auto size) {
        constexpr int N = size, GROUP = N < LANE_COUNT ? 1 : 4;
        const Size distance = entries_ahead(weights);
        Packet<N> by_scores{};
        matrix.with_entries([&, way](auto entries_of) {
            for (int at = 0; at < batch.count; ++at) {
                const auto row = entries_of(batch.rows[at]);
                const Real* amounts = all_amounts + at * weights.width;
                for (int next = 0; next < weights.width;) {
                    int chosen[GROUP], n_chosen = 0;
                    for (; next < weights.width && n_chosen < GROUP; next += N) {
                        chosen[n_chosen] = next;
                        n_chosen += !is_zero<N>(load<N>(amounts + next));
                    }
                    if (n_chosen == 0) break;
                    with_constant<GROUP>(n_chosen, [&](auto group) {
                        add_row_packets<N, decltype(group)::value>(
                            row, ahead_of(matrix, row.features, distance, weights),
                            chosen, amounts, weights, way, by_scores);
                    });
                }
            }
        });
        if constexpr (Way::IS_STEP) way.amounts_by_scores += total_of(by_scores);
    });
}

}  // namespace mmlr
