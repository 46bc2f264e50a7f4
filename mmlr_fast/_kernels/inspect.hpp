// The primitives that may read a row which nobody has checked yet.
#pragma once
#include <utility>
#include <vector>

#include "dense_column_products.hpp"
#include "matrix.hpp"

namespace mmlr {

// Calls use(features, values, count) with the row's own types.
template <class Use>
MMLR_INLINE auto with_row(const Matrix& matrix, Size row, Use use) {
    return matrix.with_entries([&](auto entries_of) {
        const auto entries = entries_of(row);
        return use(entries.features, entries.values, entries.count);
    });
}

enum RowOrder { INCREASING, UNORDERED, OUT_OF_RANGE };

inline RowOrder row_order(const Matrix& matrix, Size row) {
    if (matrix.is_dense()) return INCREASING;
    const Size first = matrix.start(row), stop = matrix.start(row + 1);
    if (first < 0 || stop < first || stop > matrix.n_indices())
        return OUT_OF_RANGE;
    return with_row(matrix, row, [&](auto* features, auto*, Size count) {
        using Index = std::decay_t<decltype(*features)>;
        if (count == 0) return INCREASING;
        Index lowest = features[0], highest = features[0], descents = 0;
        for (Size k = 1; k < count; ++k) {
            lowest = std::min(lowest, features[k]);
            highest = std::max(highest, features[k]);
            descents |= features[k] <= features[k - 1];
        }
        if (lowest < 0 || highest >= matrix.n_features) return OUT_OF_RANGE;
        return descents ? UNORDERED : INCREASING;
    });
}

// Says whether these rows can be read. Many at once are checked much faster than each by itself.
inline bool rows_are_in_range(const Matrix& matrix, Size first_row, Size stop_row) {
    if (matrix.is_dense()) return true;
    const Size first = matrix.start(first_row), stop = matrix.start(stop_row);
    bool is_wrong = first < 0 || stop > matrix.n_indices();
    for (Size row = first_row; row < stop_row; ++row)
        is_wrong |= matrix.start(row + 1) < matrix.start(row);
    if (is_wrong) return false;
    const auto are_features = [&](auto indices) {
        std::decay_t<decltype(indices[0])> lowest = 0, highest = -1;
        for (Size k = first; k < stop; ++k) {
            lowest = std::min(lowest, indices[k]);
            highest = std::max(highest, indices[k]);
        }
        return lowest == 0 && highest < matrix.n_features;
    };
    return matrix.indices.item_size == 4 ? are_features(matrix.indices.view<std::int32_t>())
                                         : are_features(matrix.indices.view<std::int64_t>());
}

// Finds the norms of short rows, if they are all in range and increasing; says whether they are.
inline bool inspect_short_rows(const Matrix& matrix, Size first_row, Size stop_row,
                               Span<double> norms) {
    if (!rows_are_in_range(matrix, first_row, stop_row)) return false;
    Size n_descents = 0;  // within rows
    matrix.with_arrays([&](auto offsets, auto features, auto values) MMLR_INLINE_LAMBDA {
        const Size first = offsets[first_row], stop = offsets[stop_row];
        for (Size k = first + 1; k < stop; ++k) n_descents += features[k] <= features[k - 1];
        for (Size row = first_row; row < stop_row; ++row) {
            Size k = offsets[row];
            const Size end = offsets[row + 1];
            if (first < k && k < end) n_descents -= features[k] <= features[k - 1];
            double total = 0;
            for (; k < end; ++k) total += double(values[k]) * values[k];
            norms[row] = total;
        }
    });
    return n_descents == 0;
}

// False only if no feature occurs twice. `stamps` has a power-of-two size and is never cleared:
// a stale or colliding stamp merely sends the row to merged_squared_norm.
inline bool may_repeat_features(const Matrix& matrix, Size row, Span<std::uint16_t> stamps) {
    return with_row(matrix, row, [&](auto* features, auto*, Size count) {
        const std::uint16_t stamp = row + 1;
        const Size mask = stamps.size - 1;
        int seen = 0;
#pragma GCC unroll 4
        for (Size k = 0; k < count; ++k)
            seen |= std::exchange(stamps[features[k] & mask], stamp) == stamp;
        return bool(seen);
    });
}

// The sum of value^2, each times its feature's scale if there are scales.
inline double squared_norm(const Matrix& matrix, Size row, Span<double> scales) {
    if (matrix.is_dense()) return dense_squared_norm(matrix, row, scales);
    return with_row(matrix, row, [&](auto* features, auto* values, Size count) {
        constexpr int CHAINS = 8;
        double sums[CHAINS] = {}, total = 0;
        Size k = 0;
        if (scales.data) {
            for (; k < count; ++k) {
                // Rounded by itself, or a compiler fuses it with the sum for some index types only.
                const volatile double term = double(values[k]) * values[k] * scales[features[k]];
                total += term;
            }
            return total;
        }
        for (; k + CHAINS <= count; k += CHAINS)
            for (int c = 0; c < CHAINS; ++c) sums[c] += double(values[k + c]) * values[k + c];
        for (; k < count; ++k) total += double(values[k]) * values[k];
        return total + ((sums[0] + sums[4]) + (sums[2] + sums[6])) +
               ((sums[1] + sums[5]) + (sums[3] + sums[7]));
    });
}

// As squared_norm, after entries of one feature are added up. Sets `repeated` if there were any.
inline double merged_squared_norm(const Matrix& matrix, Size row, Span<double> scales,
                                  bool* repeated) {
    std::vector<std::pair<Size, double>> entries;
    with_row(matrix, row, [&](auto* features, auto* values, Size count) {
        for (Size k = 0; k < count; ++k) entries.emplace_back(features[k], values[k]);
    });
    std::sort(entries.begin(), entries.end(), [](auto a, auto b) { return a.first < b.first; });
    double total = 0, value = 0;
    for (std::size_t k = 0; k < entries.size(); ++k) {
        const Size feature = entries[k].first;
        value += entries[k].second;
        if (k + 1 < entries.size() && entries[k + 1].first == feature) {
            *repeated = true;
            continue;
        }
        total += value * value * (scales.data ? scales[feature] : 1);
        value = 0;
    }
    return total;
}

}  // namespace mmlr
