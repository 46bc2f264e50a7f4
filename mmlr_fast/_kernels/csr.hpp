// The sparse primitives: everything that reads a CSR row's indices and values.
#pragma once
#include <algorithm>

#include "lanes.hpp"
#include "span.hpp"

namespace mmlr {

// A CSR matrix as it lies in memory, with either width of offset, index and value.
struct Csr {
    Bytes offsets, indices, values;
    Size n_rows, n_columns;

    MMLR_INLINE Size start(Size row) const {
        return offsets.item_size == 4 ? Size(offsets.view<std::int32_t>()[row])
                                      : Size(offsets.view<std::int64_t>()[row]);
    }
    MMLR_INLINE Size length(Size row) const { return start(row + 1) - start(row); }

    // Calls use(indices, values, length) with the row's own types. The branches go the same
    // way for a whole matrix, so they cost nothing.
    template <class Use>
    MMLR_INLINE auto with_row(Size row, Use use) const {
        const Size first = start(row), count = start(row + 1) - first;
        const auto with_indices = [&](auto all_indices) __attribute__((always_inline)) {
            const auto* columns = all_indices.slice(first, count).data;
            if (values.item_size == 8)
                return use(columns, values.view<const double>().slice(first, count).data, count);
            return use(columns, values.view<const float>().slice(first, count).data, count);
        };
        if (indices.item_size == 4) return with_indices(indices.view<const std::int32_t>());
        return with_indices(indices.view<const std::int64_t>());
    }
};

// Weights are stored feature by feature: `width` columns for each, then the next feature.
template <class Stored>
MMLR_INLINE Stored* weights_of(Span<Stored> weights, Size feature, Size width) {
    return weights.slice(feature * width, width).data;
}

MMLR_INLINE Span<Real> reals_of(Span<Lanes> blocks) {
    return {reinterpret_cast<Real*>(blocks.data), blocks.size * LANE_COUNT};
}

// Calls use(constant) with `count`, at most LIMIT, as a compile-time constant.
template <int LIMIT, class Use>
MMLR_INLINE void with_constant(int count, Use use) {
    if constexpr (LIMIT > 1) {
        if (count < LIMIT) return with_constant<LIMIT - 1>(count, use);
    }
    use(std::integral_constant<int, LIMIT>{});
}

constexpr Size CACHE_LINE = 64;

// The empty statement counts as an effect. Without one GCC drops calls that only prefetch.
MMLR_INLINE void prefetch(const void* address) {
    __builtin_prefetch(address);
    asm volatile("");
}

MMLR_INLINE void prefetch_bytes(const void* first, Size size) {
    const char* bytes = static_cast<const char*>(first);
    for (Size offset = 0; offset < size; offset += CACHE_LINE)
        prefetch(bytes + offset);
}

MMLR_INLINE void prefetch_row_ends(const Csr& matrix, Size row) {
    for (const Size entry : {matrix.start(row), matrix.start(row + 1)})
        for (const Bytes* array : {&matrix.indices, &matrix.values})
            prefetch(static_cast<const char*>(array->data) + entry * array->item_size);
}

// Starts loading the head of a row. The hardware follows a long row by itself.
MMLR_INLINE void prefetch_row(const Csr& matrix, Size row) {
    constexpr Size HEAD = 256;
    const Size first = matrix.start(row), count = std::min(matrix.length(row), HEAD);
    for (const Bytes* array : {&matrix.indices, &matrix.values})
        prefetch_bytes(static_cast<const char*>(array->data) + first * array->item_size,
                       count * array->item_size + CACHE_LINE - 1);
}

// As many features as can be loading at once without holding up the arithmetic.
MMLR_INLINE Size features_in_head(int blocks) {
    return LANE_COUNT == 1 ? 0 : 64 * CACHE_LINE / (blocks * int(sizeof(Lanes)) + CACHE_LINE / 2);
}

// Starts loading the weights of a row's first features, which take `bytes` each.
MMLR_INLINE void prefetch_weights(const Csr& matrix, Size row, const void* weights, int blocks,
                                  Size bytes) {
    if constexpr (LANE_COUNT > 1) {
        const Size head = features_in_head(blocks);
        matrix.with_row(row, [&](auto* columns, auto*, Size count) {
            for (Size k = 0; k < std::min(count, head); ++k)
                prefetch_bytes(static_cast<const char*>(weights) + columns[k] * bytes, bytes);
        });
    }
}

template <class Index, class Value, class Stored>
MMLR_INLINE double sparse_dot(const Index* columns, const Value* values, Size count,
                              Span<Stored> weights) {
    double sums[4] = {};
    Size k = 0;
    for (; k + 4 <= count; k += 4)
        for (int lane = 0; lane < 4; ++lane)
            sums[lane] += double(values[k + lane]) * weights[columns[k + lane]];
    for (; k < count; ++k) sums[0] += double(values[k]) * weights[columns[k]];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

// scores = row . weights, with no intercept. `width` need not be a whole number of blocks,
// but it is at least one: a last, partial block overlaps the one before it.
template <class Stored>
MMLR_INLINE void score_row(const Csr& matrix, Size row, Span<Stored> weights, Size width,
                           Real* scores) {
    matrix.with_row(row, [&](auto* columns, auto* values, Size count) {
        if constexpr (LANE_COUNT == 1) {
            *scores = sparse_dot(columns, values, count, weights);
        } else {
            constexpr int GROUP = 8;  // blocks whose sums stay in registers together
            for (Size first = 0; first < width; first += GROUP * LANE_COUNT) {
                const int blocks_left = (width - first + LANE_COUNT - 1) / LANE_COUNT;
                with_constant<GROUP>(blocks_left, [&](auto blocks) {
                    constexpr int LAST = blocks - 1;
                    const Size last = std::min(first + LAST * LANE_COUNT, width - LANE_COUNT);
                    const auto offset = [&](int b) { return b < LAST ? first + b * LANE_COUNT : last; };
                    Lanes sums[LAST + 1] = {};
                    for (Size k = 0; k < count; ++k) {
                        const Stored* feature = weights_of(weights, columns[k], width);
                        const Lanes value = double(values[k]);
#pragma GCC unroll 8
                        for (int b = 0; b <= LAST; ++b) sums[b] += value * load(feature + offset(b));
                    }
#pragma GCC unroll 8
                    for (int b = 0; b <= LAST; ++b) store(scores + offset(b), sums[b]);
                });
            }
        }
    });
}

// weights[feature] += amounts * entry(feature, value) over the row. Blocks whose amounts are
// all zero are not touched. The float32 build also adds the square of each weight that it
// stores to `stored_squares`, which bounds the rounding that the weights pick up.
//
// This row's weights are in cache from scoring it, so memory is idle: the loop spends that time
// loading the weights of the row `following`, if that is not negative.
template <class Entry>
MMLR_INLINE void add_entries(const Csr& matrix, Size row, Size following, Span<Lanes> weights,
                             int blocks, const Lanes* amounts, Lanes* stored_squares, Entry entry) {
    matrix.with_row(row, [&](auto* columns, auto* values, Size count) {
        auto* coming = columns;
        Size n_coming = 0;
        if (following >= 0) {
            const Size n_fetched = std::min(matrix.length(following), features_in_head(blocks));
            coming += matrix.start(following) + n_fetched - matrix.start(row);
            n_coming = std::min(matrix.length(following) - n_fetched, count);
        }
        if constexpr (LANE_COUNT == 1) {
            const Lanes amount = *amounts;
            if (!any_less(0.0, magnitude(amount))) return;
            Size k = 0;
#pragma GCC unroll 4
            for (; k < n_coming; ++k) {
                __builtin_prefetch(&weights[coming[k]]);
                weights[columns[k]] += amount * entry(columns[k], values[k]);
            }
#pragma GCC unroll 4
            for (; k < count; ++k) weights[columns[k]] += amount * entry(columns[k], values[k]);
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
                            prefetch_bytes(weights_of(weights, coming[k], blocks),
                                           blocks * sizeof(Lanes));
                        Lanes* feature = weights_of(weights, columns[k], blocks);
                        const Lanes value = entry(columns[k], values[k]);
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
