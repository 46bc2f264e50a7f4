// The products of sparse rows and weights that have a single column.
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
MMLR_INLINE Packet<N> without_first(Size n_met, const Value* values) {
    Packet<N> positions;
    for (int at = 0; at < N; ++at) positions[at] = at;
    return positions < Real(n_met) ? Packet<N>{} : load<N>(values);
}

template <class Row, class Stored>
MMLR_INLINE Real sparse_dot(Row row, Row coming_entries, Span<Stored> weights) {
    constexpr int N = std::min(4, LANE_COUNT);
    const auto coming = coming_row(coming_entries);
    const auto weights_at = [&](Size k) MMLR_INLINE_LAMBDA {
        const auto of = [&](int at) { return Real(weights[row.features[k + at]]); };
        if constexpr (N == 2) return Packet<N>{of(0), of(1)};
        else return Packet<N>{of(0), of(1), of(2), of(3)};
    };
    Size k = 0;
    Real total = 0;
    if (row.count < CHUNK) {
        for (Size at = 0; at < row.count; ++at)
            total += Real(row.values[at]) * weights[row.features[at]];
    } else {
        Packet<N> sums[2] = {};
        const Size last = row.count - CHUNK;
        for (; k < last; k += CHUNK) {
            coming.fetch(k);
            for (int at = 0; at < CHUNK; at += N)
                sums[at / N % 2] += load<N>(row.values + k + at) * weights_at(k + at);
        }
        for (int at = 0; at < CHUNK; at += N)
            sums[at / N % 2] +=
                without_first<N>(k - last - at, row.values + last + at) * weights_at(last + at);
        total = total_of(sums[0] + sums[1]);
    }
    coming.fetch_from(k);
    return total;
}

// Calls use(at, features, values, first, stop) for each row. Where rows are short and in order,
// the hardware loads them in time, and anything but a plain loop costs more than it saves.
template <class Use>
MMLR_INLINE void for_rows(const Matrix& matrix, Batch batch, Use use) {
    matrix.with_arrays([&](auto offsets, auto features, auto values) MMLR_INLINE_LAMBDA {
        for (int at = 0; at < batch.count; ++at)
            use(at, features, values, offsets[batch.rows[at]], offsets[batch.rows[at] + 1]);
    });
}

template <class Stored>
inline void score_column(const Matrix& matrix, Batch batch, Weights<Stored> weights, Real* scores) {
    const Real intercept = weights.intercepts ? *weights.intercepts : 0;
    if (matrix.has_short_rows && !batch.is_shuffled)
        return for_rows(matrix, batch, [=](int at, auto features, auto values, Size k,
                                           Size stop) MMLR_INLINE_LAMBDA {
            Real score = intercept;
            for (; k < stop; ++k) score += Real(values[k]) * weights.features[features[k]];
            scores[at] = score;
        });
    // In order, what loads is about the next batch.
    const Size end = batch.is_shuffled ? 0 : matrix.start(batch.rows[batch.count - 1] + 1);
    const Size ahead = std::max<Size>(end - matrix.start(*batch.rows), 0);
    matrix.with_entries([&](auto entries_of) {
        for (int at = 0; at < batch.count; ++at) {
            const auto row = entries_of(batch.rows[at]);
            auto coming = row;
            if (batch.is_shuffled) {
                coming = entries_of(batch.rows[at + LOOKAHEAD]);
            } else if (ahead < matrix.n_indices() - matrix.start(batch.rows[at] + 1)) {
                coming.features += ahead, coming.values += ahead;
            }
            scores[at] = sparse_dot(row, coming, weights.features) + intercept;
        }
    });
}

template <class Way>
inline void add_column(const Matrix& matrix, Batch batch, const Real* amounts,
                       Weights<Real> weights, Way& way) {
    Real intercept = weights.intercepts ? *weights.intercepts : 0;
    if constexpr (!Way::IS_STEP) {
        if (matrix.has_short_rows) {
            for_rows(matrix, batch, [=, &intercept](int at, auto features, auto values, Size k,
                                                    Size stop) MMLR_INLINE_LAMBDA {
                const Real amount = amounts[at];
                intercept += amount;
                for (; k < stop && amount != 0; ++k)
                    weights.features[features[k]] += amount * way.entry(features[k], values[k]);
            });
            *weights.intercepts = intercept;
            return;
        }
    }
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
            if (row.count < CHUNK) {
                for (; k < row.count; ++k) add_entry(k, row.values[k], 0);
            } else {
                const Size last = row.count - CHUNK;
                for (; k < last; k += CHUNK) {
                    MMLR_UNROLL
                    for (int j = 0; j < CHUNK; ++j) add_entry(k + j, row.values[k + j], j % CHAINS);
                }
                Real rest[CHUNK];
                for (int j = 0; j < CHUNK; j += NARROWEST_PACKET)
                    store(rest + j,
                          without_first<NARROWEST_PACKET>(k - last - j, row.values + last + j));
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
