// The products of many dense rows and weights that have several columns.
//
// BLAS would want one precision throughout, and its idle threads spin against ours.
#pragma once
#include "matrix.hpp"
#include "weights.hpp"

namespace mmlr {

// A piece of the rows, converted to Real, that stays in the nearest cache.
struct Panel {
    static constexpr int ROWS = 32, FEATURES = 64;
    alignas(CACHE_LINE) Real values[ROWS][FEATURES];
    int n_rows, n_features;

    template <class Way>
    MMLR_INLINE void fill(const Matrix& matrix, const std::int64_t* rows, Size first, Way way) {
        matrix.with_values([&](auto all) {
            const Size stride = matrix.feature_stride;
            for (int at = 0; at < n_rows; ++at) {
                const auto* source = &all[rows[at] * matrix.row_stride + first * stride];
                if (stride == 1) {
                    prefetch_bytes(source + n_features, FEATURES * sizeof *source);
                    for (int k = 0; k < n_features; ++k) values[at][k] = way.entry(k, source[k]);
                } else {
                    for (int k = 0; k < n_features; ++k)
                        values[at][k] = way.entry(k, source[k * stride]);
                }
            }
        });
    }
};

// Calls use(panel, its first row in the batch, its first feature) until all are covered.
template <class Way, class Use>
MMLR_INLINE void for_each_panel(const Matrix& matrix, Batch batch, Way way, Use use) {
    Panel panel = {};  // whole groups of rows or features are multiplied, used or not
    for (int row = 0; row < batch.count; row += Panel::ROWS)
        for (Size feature = 0; feature < matrix.n_features; feature += Panel::FEATURES) {
            panel.n_rows = std::min(Panel::ROWS, batch.count - row);
            panel.n_features = std::min<Size>(Panel::FEATURES, matrix.n_features - feature);
            panel.fill(matrix, batch.rows + row, feature, way);
            use(panel, row, feature);
        }
}

// sums[i] += left[i * I_STRIDE + k * K_STRIDE] * right[k], over k < depth, for each i < height.
// `sums` and `right` have rows of `width` columns, of which the last block may overlap another.
template <int I_STRIDE, int K_STRIDE, class Stored>
inline void multiply(const Real* left, const Stored* right, int height, int depth, Size width,
                     Real* sums) {
    constexpr int TALL = MMLR_VECTOR_BYTES == 64 ? 8 : 4;  // by three blocks: all the registers
    with_block_size(width, [&](auto size) {
        constexpr int N = size, GROUP = N < LANE_COUNT ? 2 : 3;
        // From the last block down, so that overlapping ones are in one group.
        for (int stop = (width + N - 1) / N; stop > 0; stop -= GROUP)
            with_constant<GROUP>(stop, [&](auto group) {
                constexpr int WIDE = group;
                Size offset[WIDE];
                for (int b = 0; b < WIDE; ++b)
                    offset[b] = std::min<Size>((stop - WIDE + b) * N, width - N);
                for (int top = 0; top < height; top += TALL) {
                    Block<N> tile[TALL][WIDE];
                    const auto for_tile = [&](auto use) MMLR_INLINE_LAMBDA {
                        MMLR_UNROLL
                        for (int i = 0; i < TALL; ++i) {
                            MMLR_UNROLL
                            for (int b = 0; b < WIDE; ++b) use(i, b);
                        }
                    };
                    const auto sum_at = [&](int i, int b) {
                        return sums + std::min(top + i, height - 1) * width + offset[b];
                    };
                    for_tile([&](int i, int b) { tile[i][b] = load<N>(sum_at(i, b)); });
                    for (int k = 0; k < depth; ++k)
                        for_tile([&](int i, int b) {
                            tile[i][b] += left[(top + i) * I_STRIDE + k * K_STRIDE] *
                                          load<N>(right + k * width + offset[b]);
                        });
                    for_tile([&](int i, int b) {
                        if (top + i < height) store(sum_at(i, b), tile[i][b]);
                    });
                }
            });
    });
}

template <class Stored>
inline void score_panels(const Matrix& matrix, Batch batch, Weights<Stored> weights, Real* scores) {
    const Size width = weights.width;
    for (int at = 0; at < batch.count; ++at)
        std::copy_n(weights.intercepts, width, scores + at * width);
    for_each_panel(matrix, batch, Plain{}, [&](const Panel& panel, int row, Size feature) {
        multiply<Panel::FEATURES, 1>(panel.values[0], weights.of(feature), panel.n_rows,
                                     panel.n_features, width, scores + row * width);
    });
}

template <class Way>
inline void add_panels(const Matrix& matrix, Batch batch, const Real* amounts,
                       Weights<Real> weights, Way way) {
    const Size width = weights.width;
    for_each_panel(matrix, batch, way, [&](const Panel& panel, int row, Size feature) {
        multiply<1, Panel::FEATURES>(panel.values[0], amounts + row * width, panel.n_features,
                                     panel.n_rows, width, weights.of(feature));
    });
    for (int at = 0; at < batch.count; ++at)
        for (Size column = 0; column < width; ++column)
            weights.intercepts[column] += amounts[at * width + column];
}

// A single column's scores where a row's values lie apart, as in Fortran order.
template <class Stored>
inline void score_by_feature(const Matrix& matrix, Batch batch, Weights<Stored> weights,
                             Real* __restrict scores) {
    bool is_run = matrix.row_stride == 1;
    for (int at = 0; at < batch.count; ++at) is_run &= batch.rows[at] == *batch.rows + at;
    std::fill_n(scores, batch.count, *weights.intercepts);
    matrix.with_values([&](auto all) {
        for (Size feature = 0; feature < matrix.n_features; ++feature) {
            const Real weight = weights.features[feature];
            const Size first = feature * matrix.feature_stride;
            if (is_run) {
                const auto* values = all.slice(first + *batch.rows, batch.count).data;
                for (int at = 0; at < batch.count; ++at) scores[at] += weight * Real(values[at]);
            } else {
                for (int at = 0; at < batch.count; ++at)
                    scores[at] += weight * Real(all[first + batch.rows[at] * matrix.row_stride]);
            }
        }
    });
}

}  // namespace mmlr
