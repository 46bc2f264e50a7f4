// The products of dense rows and weights that have a single column.
#pragma once
#include "matrix.hpp"
#include "weights.hpp"

namespace mmlr {

// Calls use(k, chain, at) along a row, where at(array) is the array's part from k on: registers of
// several numbers at first, which take turns as `chain` 0 and 1, and then single ones.
template <class Use>
MMLR_INLINE void along_row(Size n_features, Use use) {
    constexpr int N = LANE_COUNT;
    const auto use_packet = [&](Size k, int chain) MMLR_INLINE_LAMBDA {
        use(k, chain, [k](const auto* array) MMLR_INLINE_LAMBDA { return load<N>(array + k); });
    };
    Size k = 0;
    for (; k + 2 * N <= n_features; k += 2 * N) use_packet(k, 0), use_packet(k + N, 1);
    if (k + N <= n_features) use_packet(k, 0), k += N;
    for (; k < n_features; ++k) use(k, 0, [k](const auto* array) { return Real(array[k]); });
}

// A sum of what `along_row` yields.
struct RowSum {
    Vector chains[2] = {};
    Real rest = 0;

    MMLR_INLINE void add(int chain, Vector terms) { chains[chain] += terms; }
    MMLR_INLINE void add(int, Real term) { rest += term; }
    MMLR_INLINE Real total() const { return total_of(chains[0] + chains[1]) + rest; }
};

template <class Value>
MMLR_INLINE const Value* dense_row(const Matrix& matrix, Span<const Value> values, Size row) {
    return values.slice(row * matrix.row_stride, matrix.n_features).data;
}

// The sum of value^2, each times its feature's scale if there are scales.
inline double dense_squared_norm(const Matrix& matrix, Size row, Span<double> scales) {
    return matrix.with_values([&](auto all) {
        const auto* values = dense_row(matrix, all, row);
        RowSum sum;
        along_row(matrix.n_features, [&](Size, int chain, auto at) MMLR_INLINE_LAMBDA {
            const auto value = at(values) - at(matrix.origin.data);
            sum.add(chain, (scales.data ? value * at(scales.data) : value) * value);
        });
        return sum.total();
    });
}

template <class Stored>
inline void score_dense_column(const Matrix& matrix, Batch batch, Weights<Stored> weights,
                               Real* scores) {
    const int last = batch.count - 1 + batch.is_shuffled * LOOKAHEAD;
    const int lead = std::min<Size>(1 + 1024 / matrix.n_features, LOOKAHEAD);
    matrix.with_values([&](auto all) {
        for (int row = 0; row < batch.count; ++row) {
            const auto* values = dense_row(matrix, all, batch.rows[row]);
            const auto* coming = dense_row(matrix, all, batch.rows[std::min(row + lead, last)]);
            RowSum sum;
            along_row(matrix.n_features, [&](Size k, int chain, auto at) MMLR_INLINE_LAMBDA {
                prefetch(coming, k), prefetch(coming, k + LANE_COUNT / 2);
                sum.add(chain, (at(values) - at(matrix.origin.data)) * at(weights.features.data));
            });
            scores[row] = sum.total() + *weights.intercepts;
        }
    });
}

// The same where a row's values lie apart, as in Fortran order.
template <class Stored>
inline void score_by_feature(const Matrix& matrix, Batch batch, Weights<Stored> weights,
                             Real* __restrict scores) {
    bool is_run = matrix.row_stride == 1;
    for (int at = 0; at < batch.count; ++at) is_run &= batch.rows[at] == *batch.rows + at;
    std::fill_n(scores, batch.count, *weights.intercepts);
    matrix.with_values([&](auto all) {
        for (Size feature = 0; feature < matrix.n_features; ++feature) {
            const Real weight = weights.features[feature], origin = matrix.origin[feature];
            const Size first = feature * matrix.feature_stride;
            if (is_run) {
                const auto* values = all.slice(first + *batch.rows, batch.count).data;
                prefetch_bytes(values + matrix.feature_stride, batch.count * sizeof *values);
                for (int at = 0; at < batch.count; ++at)
                    scores[at] += weight * (Real(values[at]) - origin);
            } else {
                for (int at = 0; at < batch.count; ++at)
                    scores[at] +=
                        weight * (Real(all[first + batch.rows[at] * matrix.row_stride]) - origin);
            }
        }
    });
}

template <class Way>
inline void add_dense_column(const Matrix& matrix, Batch batch, const Real* amounts,
                             Weights<Real> weights, Way& way) {
    Real* const column = weights.features.data;
    const float* const origin = matrix.origin.data;
    matrix.with_values([&, n_features = matrix.n_features](auto all) {
        for (int row = 0; row < batch.count; ++row) {
            const Real amount = amounts[row];
            if (amount == 0) continue;
            const auto* values = dense_row(matrix, all, batch.rows[row]);
            RowSum score;
            along_row(n_features, [&, way](Size k, int chain, auto at) MMLR_INLINE_LAMBDA {
                const auto value = at(values) - at(origin), old = at(column);
                auto entry = value;
                if constexpr (std::is_same_v<Way, Squared>) entry *= value;
                if constexpr (std::is_same_v<Way, ScaledSteps>)
                    entry *= at(way.feature_scales.data);
                store(column + k, old + amount * entry);
                score.add(chain, value * old);
            });
            if constexpr (Way::IS_STEP) {
                way.amounts_by_scores += amount * (score.total() + *weights.intercepts);
                *weights.intercepts += amount * *way.intercept_scales;
            } else {
                *weights.intercepts += amount;
            }
        }
    });
}

}  // namespace mmlr
