// The products of dense rows and weights that have several columns.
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
    MMLR_INLINE void fill(const Matrix& matrix, Batch batch, Size first, Way way) {
        const float* origin = matrix.origin.slice(first, n_features).data;
        const Size stride = matrix.feature_stride;
        matrix.with_values([&](auto all) {
            const auto source_of = [&](int at) {
                return &all[batch.rows[at] * matrix.row_stride + first * stride];
            };
            for (int at = 0; at < n_rows; ++at) {
                const auto* __restrict source = source_of(at);
                const auto copy = [&](Size count, Size step) MMLR_INLINE_LAMBDA {
                    for (Size k = 0; k < count; ++k)
                        values[at][k] = way.entry(k, Real(source[k * step]) - origin[k]);
                };
                if (stride != 1) {
                    copy(n_features, stride);
                    continue;
                }
                // The piece that follows; after a row's last, the start of a later row.
                const bool is_last = first + n_features == matrix.n_features;
                const auto* coming = !is_last ? source + FEATURES
                    : batch.is_shuffled ? source_of(n_rows + at % LOOKAHEAD) - first
                    : source - first + n_rows * matrix.row_stride;
                prefetch_bytes(coming, FEATURES * sizeof *source);
                n_features == FEATURES ? copy(FEATURES, 1) : copy(n_features, 1);
            }
        });
    }
};

// Calls use(panel, its first row in the batch, its first feature) until all are covered.
template <class Way, class Use>
MMLR_INLINE void for_each_panel(const Matrix& matrix, Batch batch, Way way, Use use) {
    Panel panel;
    // Whole groups of rows or features are multiplied, used or not.
    std::memset(panel.values, 0, std::min(Panel::ROWS, batch.count + 7) * sizeof *panel.values);
    for (int row = 0; row < batch.count; row += Panel::ROWS)
        for (Size feature = 0; feature < matrix.n_features; feature += Panel::FEATURES) {
            panel.n_rows = std::min(Panel::ROWS, batch.count - row);
            panel.n_features = std::min<Size>(Panel::FEATURES, matrix.n_features - feature);
            panel.fill(matrix, {batch.rows + row, panel.n_rows, batch.is_shuffled}, feature, way);
            use(panel, row, feature);
        }
}

// sums[i] += SIGN * left[i * I_STRIDE + k * k_stride] * right[k], over k < depth, for i < height.
// `sums` and `right` have rows of `width` columns, `stride` apart, of which the last packet may
// overlap another.
template <int I_STRIDE, int SIGN = 1, class Stored>
inline void multiply(const Real* left, Size k_stride, const Stored* right, Size height, Size depth,
                     Size width, Size stride, Real* sums) {
    constexpr int TALL = MMLR_VECTOR_BYTES == 64 ? 8 : 4;  // by three packets: all the registers
    with_packet_size(width, [&](auto size) {
        constexpr int N = size, GROUP = N < LANE_COUNT ? 2 : 3;
        // From the last packet down, so that overlapping ones are in one group.
        for (int stop = (width + N - 1) / N; stop > 0; stop -= GROUP)
            with_constant<GROUP>(stop, [&](auto group) {
                constexpr int WIDE = group;
                Size offset[WIDE];
                for (int b = 0; b < WIDE; ++b)
                    offset[b] = std::min<Size>((stop - WIDE + b) * N, width - N);
                for (Size top = 0; top < height; top += TALL) {
                    Packet<N> tile[TALL][WIDE];
                    const auto for_tile = [&](auto use) MMLR_INLINE_LAMBDA {
                        MMLR_UNROLL
                        for (int i = 0; i < TALL; ++i) {
                            MMLR_UNROLL
                            for (int b = 0; b < WIDE; ++b) use(i, b);
                        }
                    };
                    const auto sum_at = [&](int i, int b) {
                        return sums + std::min(top + i, height - 1) * stride + offset[b];
                    };
                    for_tile([&](int i, int b) { tile[i][b] = load<N>(sum_at(i, b)); });
                    for (Size k = 0; k < depth; ++k)
                        for_tile([&](int i, int b) {
                            tile[i][b] += left[(top + i) * I_STRIDE + k * k_stride] *
                                          (Real(SIGN) * load<N>(right + k * stride + offset[b]));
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
        multiply<Panel::FEATURES>(panel.values[0], 1, weights.of(feature), panel.n_rows,
                                  panel.n_features, width, width, scores + row * width);
    });
}

template <class Way>
inline void add_panels(const Matrix& matrix, Batch batch, const Real* amounts,
                       Weights<Real> weights, Way way) {
    const Size width = weights.width;
    for_each_panel(matrix, batch, way, [&](const Panel& panel, int row, Size feature) {
        multiply<1>(panel.values[0], Panel::FEATURES, amounts + row * width, panel.n_features,
                    panel.n_rows, width, width, weights.of(feature));
    });
    for (int at = 0; at < batch.count; ++at)
        for (Size column = 0; column < width; ++column)
            weights.intercepts[column] += amounts[at * width + column];
}

// Sums the batch's steps before it adds them, so the rounding has no bound and is not tallied.
template <class Way>
inline void add_panel_steps(const Matrix& matrix, Batch batch, const Real* amounts,
                            Weights<Real> weights, Way& way) {
    with_packet_size(weights.width, [&, width = weights.width](auto size) {
        constexpr int N = size;
        // Half the growth of the weights' squared length, less each step's own part in that.
        Packet<N> growth[2] = {};
        for_each_panel(matrix, batch, Plain{}, [&](const Panel& panel, int row, Size first) {
            Real* const sums = way.spare;
            std::fill_n(sums, panel.n_features * width, 0);
            multiply<1>(panel.values[0], Panel::FEATURES, amounts + row * width, panel.n_features,
                        panel.n_rows, width, width, sums);
            for (Size feature = 0; feature < panel.n_features; ++feature) {
                const Real scale = way.entry(first + feature, 1);
                Real* const columns = weights.of(first + feature);
                for (Size at = 0; at < width; at += N) {
                    const Packet<N> sum = load<N>(sums + feature * width + at);
                    const Packet<N> old = load<N>(columns + at), gain = sum * scale;
                    store(columns + at, old + gain);
                    growth[0] += sum * (old + Real(0.5) * gain);
                    std::swap(growth[0], growth[1]);
                }
            }
        });
        for (int row = 0; row < batch.count; ++row)
            for (Size at = 0; at < width; at += N) {
                const Packet<N> amount = load<N>(amounts + row * width + at);
                const Packet<N> old = load<N>(weights.intercepts + at);
                store(weights.intercepts + at, old + amount * load<N>(way.intercept_scales + at));
                growth[0] += amount * (old - Real(0.5 * way.norms[batch.rows[row]]) * amount);
            }
        way.amounts_by_scores += total_of(growth[0] + growth[1]);
    });
}

}  // namespace mmlr
