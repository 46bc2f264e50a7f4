// The two products of a CSR row and the weights: scoring the row, and adding it to them.
//
// Weights are stored feature by feature: `width` columns for each, then the next feature. Both
// products wait on memory, so each starts loading what a later one will need.
#pragma once
#include "csr.hpp"

namespace mmlr {

template <class Stored>
MMLR_INLINE Stored* weights_of(Span<Stored> weights, Size feature, Size width) {
    return weights.slice(feature * width, width).data;
}

MMLR_INLINE Span<Real> as_reals(Span<Lanes> blocks) {
    return {reinterpret_cast<Real*>(blocks.data), blocks.size * LANE_COUNT};
}

// Smaller weights stay in a core's own cache, where prefetching them only costs time.
template <class Stored>
MMLR_INLINE bool outgrow_cache(Span<Stored> weights) {
    return weights.size * sizeof(Stored) > 1 << 20;
}

// How many features of this size can be loading at once without holding up the arithmetic.
MMLR_INLINE Size features_in_flight(int bytes) {
    return LANE_COUNT == 1 ? 0 : 1 + 128 * CACHE_LINE / (bytes + CACHE_LINE / 2);
}

// Starts loading the weights of a row's first features, if `row` is not negative. The others
// are left to `add_row`.
MMLR_INLINE void prefetch_weights(const Csr& matrix, Size row, Span<Lanes> weights, int blocks) {
    if (LANE_COUNT == 1 || row < 0) return;
    const int bytes = blocks * sizeof(Lanes);
    matrix.with_row(row, [&](auto* features, auto*, Size count) {
        for (Size k = 0, head = std::min(count, features_in_flight(bytes)); k < head; ++k)
            prefetch_bytes(weights_of(weights, features[k], blocks), bytes);
    });
}

// Calls use(constant) with `count`, at most LIMIT, as a compile-time constant.
template <int LIMIT, class Use>
MMLR_INLINE void with_constant(int count, Use use) {
    if constexpr (LIMIT > 1) {
        if (count < LIMIT) return with_constant<LIMIT - 1>(count, use);
    }
    use(std::integral_constant<int, LIMIT>{});
}

// The score in a single column. The entries of the row `coming`, if that is not negative, are
// prefetched a few at a time, which leaves room for the loads of the weights.
template <class Stored>
MMLR_INLINE Real sparse_dot(const Csr& matrix, Size row, Size coming, Span<Stored> weights) {
    constexpr int STRIDE = 8, CHAINS = 4;
    const Size distance = coming < 0 ? 0 : matrix.start(coming) - matrix.start(row);
    const Size n_coming = coming < 0 ? 0 : matrix.length(coming) + STRIDE - 1;
    return matrix.with_row(row, [&](auto* features, auto* values, Size count) {
        const auto prefetch_entries = [&](Size k) {
            prefetch(features + distance + k);
            prefetch(values + distance + k);
        };
        Real sums[CHAINS] = {};
        Size k = 0;
        for (; k + STRIDE <= count; k += STRIDE) {
            if (k < n_coming) prefetch_entries(k);
#pragma GCC unroll 8
            for (int at = 0; at < STRIDE; ++at)
                sums[at % CHAINS] += Real(values[k + at]) * weights[features[k + at]];
        }
        for (Size at = k; at < std::min(n_coming, ROW_HEAD); at += STRIDE) prefetch_entries(at);
        for (; k < count; ++k) sums[0] += Real(values[k]) * weights[features[k]];
        return (sums[0] + sums[1]) + (sums[2] + sums[3]);
    });
}

// The scores in several columns. `width` need not be a whole number of blocks, but it is at least
// one: a last, partial block overlaps the one before it. If `reads_on`, the weights of the entries
// that follow in memory are prefetched, those of later rows too.
template <class Stored>
inline void score_blocks(const Csr& matrix, Size row, bool reads_on, Span<Stored> weights,
                         Size width, Real* scores) {
    constexpr int GROUP = 8;  // blocks whose sums stay in registers together
    constexpr int BLOCKS_IN_LINE = CACHE_LINE / (LANE_COUNT * sizeof(Stored));
    constexpr Size LEAD = 48;
    const Size n_leading = reads_on ? matrix.n_entries() - matrix.start(row) - LEAD : 0;
    const int n_blocks = (width + LANE_COUNT - 1) / LANE_COUNT;
    matrix.with_row(row, [&](auto* features, auto* values, Size count) {
        for (int first = 0; first < n_blocks; first += GROUP)
            with_constant<GROUP>(n_blocks - first, [&](auto group) {
                constexpr int LAST = group - 1;
                const Size last = std::min<Size>((first + LAST) * LANE_COUNT, width - LANE_COUNT);
                const auto offset = [&](int b) {
                    return b < LAST ? (first + b) * LANE_COUNT : last;
                };
                Lanes sums[LAST + 1] = {};
                for (Size k = 0; k < count; ++k) {
                    if (k < n_leading) {
                        // As a number, since a later row's index may be unchecked and wild.
                        const std::uintptr_t feature = features[k + LEAD];
                        const auto ahead = reinterpret<std::uintptr_t>(weights.data) +
                                           feature * width * sizeof(Stored);
#pragma GCC unroll 8
                        for (int b = 0; b <= LAST; b += BLOCKS_IN_LINE)
                            prefetch(reinterpret<void*>(ahead + offset(b) * sizeof(Stored)));
                    }
                    const Stored* feature = weights_of(weights, features[k], width);
                    const Lanes value = double(values[k]);
#pragma GCC unroll 8
                    for (int b = 0; b <= LAST; ++b) sums[b] += value * load(feature + offset(b));
                }
#pragma GCC unroll 8
                for (int b = 0; b <= LAST; ++b) store(scores + offset(b), sums[b]);
            });
    });
}

// scores = row . weights, with no intercept, in a pass that takes the rows in order.
template <class Stored>
inline void score_row(const Csr& matrix, Size row, Span<Stored> weights, Size width, Real* scores) {
    if constexpr (LANE_COUNT == 1) {
        *scores = sparse_dot(matrix, row, -1, weights);
    } else {
        score_blocks(matrix, row, outgrow_cache(weights), weights, width, scores);
    }
}

// The same in a pass that jumps about, and will soon reach the row `coming`.
inline void score_shuffled_row(const Csr& matrix, Size row, Size coming, Span<Real> weights,
                               Size width, Real* scores) {
    if constexpr (LANE_COUNT == 1) {
        *scores = sparse_dot(matrix, row, coming, weights);
    } else {
        prefetch_row(matrix, coming);
        score_blocks(matrix, row, false, weights, width, scores);
    }
}

// weights[feature] += amounts * entry(feature, value) over the row. Blocks whose amounts are
// all zero are not touched. The float32 builds also add the square of each weight that they
// store to `stored_squares`, which bounds the rounding that the weights pick up.
//
// This row's weights are in cache from scoring it, so memory is idle: the loop spends that time
// loading the weights of the row `following`, if that is not negative.
template <class Entry>
MMLR_INLINE void add_entries(const Csr& matrix, Size row, Size following, Span<Lanes> weights,
                             int blocks, const Lanes* amounts, Lanes* stored_squares, Entry entry) {
    const int bytes = blocks * sizeof(Lanes);
    matrix.with_row(row, [&](auto* features, auto* values, Size count) {
        auto* coming = features;
        Size n_coming = 0;
        if (following >= 0) {
            const Size n_fetched = std::min(matrix.length(following), features_in_flight(bytes));
            coming += matrix.start(following) + n_fetched - matrix.start(row);
            n_coming = std::min(matrix.length(following) - n_fetched, count);
        }
        if constexpr (LANE_COUNT == 1) {
            constexpr int CHAINS = 4;
            const Lanes amount = *amounts;
            if (!any_less(0.0, magnitude(amount))) return;
            Lanes squares[CHAINS] = {};
            const auto add_entry = [&](Size k, int chain) {
                Lanes& weight = weights[features[k]];
                weight += amount * entry(features[k], values[k]);
                if constexpr (IS_FLOAT32) squares[chain] += weight * weight;
            };
            Size k = 0;
            for (; k + CHAINS <= count; k += CHAINS) {
                if (k + CHAINS <= n_coming)
                    for (int at = 0; at < CHAINS; ++at) prefetch(&weights[coming[k + at]]);
                for (int at = 0; at < CHAINS; ++at) add_entry(k + at, at);
            }
            for (; k < count; ++k) add_entry(k, 0);
            if (IS_FLOAT32 && stored_squares)
                *stored_squares += (squares[0] + squares[1]) + (squares[2] + squares[3]);
        } else {
            constexpr int GROUP = 4;
            for (int next = 0; next < blocks;) {
                int chosen[GROUP], n_chosen = 0;
                for (; next < blocks && n_chosen < GROUP; ++next) {
                    chosen[n_chosen] = next;
                    n_chosen += any_less(0.0, magnitude(amounts[next]));
                }
                if (n_chosen == 0) break;
                with_constant<GROUP>(n_chosen, [&](auto group) {
                    constexpr int SIZE = group;
                    Lanes amount[SIZE], squares[SIZE] = {};
                    for (int b = 0; b < SIZE; ++b) amount[b] = amounts[chosen[b]];
                    for (Size k = 0; k < count; ++k) {
                        if (k < n_coming)
                            prefetch_bytes(weights_of(weights, coming[k], blocks), bytes);
                        Lanes* feature = weights_of(weights, features[k], blocks);
                        const Lanes value = entry(features[k], values[k]);
#pragma GCC unroll 4
                        for (int b = 0; b < SIZE; ++b) {
                            const Lanes sum = feature[chosen[b]] + amount[b] * value;
                            feature[chosen[b]] = sum;
                            if constexpr (IS_FLOAT32) squares[b] += sum * sum;
                        }
                    }
                    n_coming = 0;
                    if (IS_FLOAT32 && stored_squares)
                        for (int b = 0; b < SIZE; ++b) stored_squares[chosen[b]] += squares[b];
                });
            }
        }
    });
}

inline void add_row(const Csr& matrix, Size row, Size following, Span<Lanes> weights, int blocks,
                    const Lanes* amounts, Lanes* stored_squares) {
    add_entries(matrix, row, following, weights, blocks, amounts, stored_squares,
                [](Size, double value) { return value; });
}

inline void add_scaled_row(const Csr& matrix, Size row, Size following, Span<Lanes> weights,
                           int blocks, const Lanes* amounts, Span<double> feature_scales) {
    add_entries(matrix, row, following, weights, blocks, amounts, nullptr,
                [=](Size feature, double value) { return value * feature_scales[feature]; });
}

inline void add_squared_row(const Csr& matrix, Size row, Span<Lanes> weights, int blocks,
                            const Lanes* amounts) {
    add_entries(matrix, row, -1, weights, blocks, amounts, nullptr,
                [](Size, double value) { return value * value; });
}

}  // namespace mmlr
