// The products of rows and weights that have a single column.
#pragma once
#include "matrix.hpp"
#include "weights.hpp"

namespace mmlr {

constexpr int CHAINS = 4;  // sums that run side by side

MMLR_INLINE Real total_of_chains(const Real (&sums)[CHAINS]) {
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

// A loop's end is mispredicted once a row, and a loop over the remainder would be too. So a row's
// last chunk overlaps the one before it, with zeros for the values that were met already.
constexpr int CHUNK = 8;

template <int N, class Value>
MMLR_INLINE Block<N> without_first(Size n_met, const Value* values) {
    Block<N> positions;
    for (int at = 0; at < N; ++at) positions[at] = at;
    return positions < Real(n_met) ? Block<N>{} : load<N>(values);
}

template <class Row, class Stored>
MMLR_INLINE Real sparse_dot(Row row, Row coming_entries, Span<Stored> weights) {
    constexpr int N = std::min(4, LANE_COUNT);
    const auto coming = coming_row(coming_entries);
    const auto weights_at = [&](Size k) MMLR_INLINE_LAMBDA {
        const auto of = [&](int at) { return Real(weights[row.features[k + at]]); };
        if constexpr (N == 2) return Block<N>{of(0), of(1)};
        else return Block<N>{of(0), of(1), of(2), of(3)};
    };
    Size k = 0;
    Real total = 0;
    if (row.count < CHUNK) {
        for (Size at = 0; at < row.count; ++at) total += Real(row.values[at]) * weights[row.features[at]];
    } else {
        Block<N> sums[2] = {};
        const Size last = row.count - CHUNK;
        for (; k < last; k += CHUNK) {
            coming.fetch(k);
            for (int at = 0; at < CHUNK; at += N)
                sums[at / N % 2] += load<N>(row.values + k + at) * weights_at(k + at);
        }
        for (int at = 0; at < CHUNK; at += N)
            sums[at / N % 2] += without_first<N>(k - last - at, row.values + last + at) * weights_at(last + at);
        total = total_of(sums[0] + sums[1]);
    }
    coming.fetch_from(k);
    return total;
}

template <class Row, class Stored>
MMLR_INLINE Real dense_dot(Row row, Row coming, Span<Stored> weights) {
    constexpr int N = LANE_COUNT;
    const auto product = [&](Size k) {
        for (Size at = 0; at < N; at += CACHE_LINE / sizeof *row.values)
            prefetch(coming.values, k + at);
        return load<N>(row.values + k) * load<N>(weights.slice(k, N).data);
    };
    Vector even{}, odd{};
    Size k = 0;
    for (; k + 2 * N <= row.count; k += 2 * N) even += product(k), odd += product(k + N);
    if (k + N <= row.count) even += product(k), k += N;
    Real total = total_of(even + odd);
    prefetch(coming.values, k);
    for (; k < row.count; ++k) total += Real(row.values[k]) * weights[k];
    return total;
}

template <class Stored>
inline void score_column(const Matrix& matrix, Batch batch, Weights<Stored> weights, Real* scores) {
    constexpr int DENSE_LEAD = 2;
    const Real intercept = weights.intercepts ? *weights.intercepts : 0;
    const int last = batch.count - 1 + batch.is_shuffled * LOOKAHEAD;
    matrix.with_entries([&](auto entries_of) {
        for (int at = 0; at < batch.count; ++at) {
            const auto row = entries_of(batch.rows[at]);
            if (matrix.is_dense()) {
                const auto coming = entries_of(batch.rows[std::min(at + DENSE_LEAD, last)]);
                scores[at] = dense_dot(row, coming, weights.features) + intercept;
            } else if (batch.is_shuffled) {
                const auto coming = entries_of(batch.rows[at + LOOKAHEAD]);
                scores[at] = sparse_dot(row, coming, weights.features) + intercept;
            } else {
                const decltype(row) nothing{nullptr, nullptr, -CACHE_LINE};
                scores[at] = sparse_dot(row, nothing, weights.features) + intercept;
            }
        }
    });
}

// Adds as much of a dense row as fills whole registers, and returns its length.
template <class Row, class Way>
MMLR_INLINE Size add_dense_head(Row row, Real amount, Span<Real> weights, const Way& way,
                                Real& score, Real& squares) {
    constexpr int N = LANE_COUNT;
    Vector scores{}, stored{};
    Size k = 0;
    for (; k + N <= row.count; k += N) {
        const Vector values = load<N>(row.values + k), old = load<N>(weights.slice(k, N).data);
        Vector entries = values;
        if constexpr (std::is_same_v<Way, Squared>) entries *= values;
        if constexpr (std::is_same_v<Way, ScaledSteps>)
            entries *= load<N>(way.feature_scales.slice(k, N).data);
        const Vector sum = old + amount * entries;
        store(&weights[k], sum);
        scores += values * old, stored += sum * sum;
    }
    score += total_of(scores), squares += total_of(stored);
    return k;
}

template <class Way>
inline void add_column(const Matrix& matrix, Batch batch, const Real* amounts,
                       Weights<Real> weights, Way& way) {
    Real intercept = weights.intercepts ? *weights.intercepts : 0;
    Real intercept_scale = 1, all_squares = 0, amounts_by_scores = 0;
    if constexpr (Way::IS_STEP) intercept_scale = *way.intercept_scales;
    matrix.with_entries([&, way, column = weights.features](auto entries_of) {
        for (int at = 0; at < batch.count; ++at) {
            const Real amount = amounts[at];
            if (amount == 0) continue;
            const auto row = entries_of(batch.rows[at]);
            Real scores[CHAINS] = {intercept}, squares[CHAINS] = {};
            const auto add_entry = [&](Size k, Real value, int chain) MMLR_INLINE_LAMBDA {
                const Size feature = row.features[k];
                const Real old = column[feature], sum = old + amount * way.entry(feature, value);
                column[feature] = sum;
                scores[chain] += value * old, squares[chain] += sum * sum;
            };
            Size k = 0;
            if (matrix.is_dense()) k = add_dense_head(row, amount, column, way, *scores, *squares);
            if (row.count - k < CHUNK) {
                for (; k < row.count; ++k) add_entry(k, row.values[k], 0);
            } else {
                const Size last = row.count - CHUNK;
                for (; k < last; k += CHUNK) {
                    MMLR_UNROLL
                    for (int j = 0; j < CHUNK; ++j) add_entry(k + j, row.values[k + j], j % CHAINS);
                }
                Real rest[CHUNK];
                for (int j = 0; j < CHUNK; j += NARROWEST_BLOCK)
                    store(rest + j, without_first<NARROWEST_BLOCK>(k - last - j, row.values + last + j));
                MMLR_UNROLL
                for (int j = 0; j < CHUNK; ++j) add_entry(last + j, rest[j], j % CHAINS);
            }
            intercept += intercept_scale * amount;
            if constexpr (Way::IS_STEP) amounts_by_scores += amount * total_of_chains(scores);
            if constexpr (Way::IS_STEP && IS_FLOAT32) all_squares += total_of_chains(squares);
        }
    });
    if (weights.intercepts) *weights.intercepts = intercept;
    if constexpr (Way::IS_STEP) {
        way.amounts_by_scores += amounts_by_scores;
        *way.stored_squares += all_squares;
    }
}

}  // namespace mmlr
