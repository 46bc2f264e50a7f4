// The product of rows and weights of which only the non-zeros are stored, feature by feature.
#pragma once
#include <algorithm>

#include "matrix.hpp"

namespace mmlr {

struct PrunedWeights {
    Span<std::int64_t> listed;  // the features that `starts` covers, rising; if null, all
    Span<std::int64_t> starts;  // of each one's weights
    Span<std::int32_t> columns;
    Bytes values;
    Span<Real> intercepts;
};

template <class Stored>
MMLR_INLINE void add_feature(const PrunedWeights& weights, Size feature, Real value,
                             Span<Real> scores) {
    if (const auto listed = weights.listed; listed.data) {
        const Size at = std::lower_bound(listed.data, listed.data + listed.size, feature) - listed.data;
        if (at == listed.size || listed[at] != feature) return;
        feature = at;
    }
    const Size first = weights.starts[feature], count = weights.starts[feature + 1] - first;
    const Span<Stored> values = weights.values.view<Stored>().slice(first, count);
    if (count == scores.size) {  // it has every column, in order
        for (Size k = 0; k < count; ++k) scores[k] += value * values[k];
        return;
    }
    const Span<std::int32_t> columns = weights.columns.slice(first, count);
#pragma GCC unroll 4
    for (Size k = 0; k < count; ++k) scores[columns[k]] += value * values[k];
}

// Calls use(feature, value) for the entries of a row that are not known to be zero.
template <class Use>
MMLR_INLINE void for_each_entry(const Matrix& matrix, Size row, Use use) {
    if (!matrix.is_dense())
        return matrix.with_entries([&](auto entries_of) {
            const auto entries = entries_of(row);
            for (Size k = 0; k < entries.count; ++k) use(entries.features[k], entries.values[k]);
        });
    matrix.with_values([&](auto values) {
        for (Size feature = 0; feature < matrix.n_features; ++feature) {
            const Real value = values[row * matrix.row_stride + feature * matrix.feature_stride];
            if (value != matrix.origin[feature]) use(feature, value - matrix.origin[feature]);
        }
    });
}

// Finding a feature's weights takes two loads in turn, so all of a row's are asked for at once.
inline void load_weights_of(const Matrix& matrix, Size row, const PrunedWeights& weights) {
    for_each_entry(matrix, row, [&](Size feature, Real) { prefetch(weights.starts.data, feature); });
    for_each_entry(matrix, row, [&](Size feature, Real) {
        const Size first = weights.starts[feature];
        prefetch(weights.columns.data, first);
        prefetch(static_cast<const char*>(weights.values.data), first * weights.values.item_size);
    });
}

inline void score_pruned(const Matrix& matrix, Batch batch, const PrunedWeights& weights,
                         Span<Real> all_scores) {
    const Size width = weights.intercepts.size;
    for (int at = 0; at < batch.count; ++at) {
        const Span<Real> scores = all_scores.slice(at * width, width);
        std::copy_n(weights.intercepts.data, width, scores.data);
        if (!matrix.is_dense() && !weights.listed.data)
            load_weights_of(matrix, batch.rows[at], weights);
        Real nothing = 0;  // unless a value is not finite, which must show even if it has no weight
        for_each_entry(matrix, batch.rows[at], [&](Size feature, Real value) {
            nothing += 0 * value;
            if (weights.values.item_size == 4) add_feature<float>(weights, feature, value, scores);
            else add_feature<double>(weights, feature, value, scores);
        });
        scores[0] += nothing;
    }
}

}  // namespace mmlr
