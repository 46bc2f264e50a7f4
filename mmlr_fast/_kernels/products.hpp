// The two products of a batch of rows and the weights: scoring the rows, and adding them.
//
// Scores and amounts have a row of the weights' width for each row of the batch.
#pragma once
#include "sparse_packet_products.hpp"
#include "sparse_column_products.hpp"
#include "dense_panel_products.hpp"
#include "dense_column_products.hpp"

namespace mmlr {

template <class Stored>
inline void score_rows(const Matrix& matrix, Batch batch, Weights<Stored> weights, Real* scores) {
    if (!matrix.is_dense()) {
        if (weights.width == 1) return score_column(matrix, batch, weights, scores);
        return score_packets(matrix, batch, weights, scores);
    }
    if (weights.width > 1) return score_panels(matrix, batch, weights, scores);
    if (matrix.feature_stride != 1) return score_by_feature(matrix, batch, weights, scores);
    score_dense_column(matrix, batch, weights, scores);
}

template <class Way>
inline void add_in_way(const Matrix& matrix, Batch batch, const Real* amounts,
                       Weights<Real> weights, Way& way) {
    if (!matrix.is_dense()) {
        if (weights.width == 1) return add_column(matrix, batch, amounts, weights, way);
        return add_packets(matrix, batch, amounts, weights, way);
    }
    if (weights.width == 1) return add_dense_column(matrix, batch, amounts, weights, way);
    if constexpr (Way::IS_STEP) add_panel_steps(matrix, batch, amounts, weights, way);
    else add_panels(matrix, batch, amounts, weights, way);
}

template <class Way>
inline void add_rows(const Matrix& matrix, Batch batch, const Real* amounts,
                     Weights<Real> weights) {
    Way way;
    add_in_way(matrix, batch, amounts, weights, way);
}

inline void add_steps(const Matrix& matrix, Batch batch, const Real* amounts, Weights<Real> weights,
                      Steps& steps) {
    if (!steps.feature_scales.data) return add_in_way(matrix, batch, amounts, weights, steps);
    ScaledSteps scaled{steps};
    add_in_way(matrix, batch, amounts, weights, scaled);
    steps = scaled;
}

}  // namespace mmlr
