// Gram matrices of weighted rows, and Cholesky's method on them.
//
// BLAS would want a copy of the rows, and its idle threads spin against ours.
#pragma once
#include "dense_column_products.hpp"
#include "dense_panel_products.hpp"
#include "sparse_column_products.hpp"

namespace mmlr {

constexpr int STRIP = 8;   // rows of a square that are updated together, and its padding
constexpr int DEPTH = 64;  // rows whose outer products are added together

// A symmetric matrix, of which the upper triangle is kept. The rest may hold anything.
struct Square {
    Span<Real> values;
    Size size, stride;

    MMLR_INLINE Real* row(Size at) const { return values.slice(at * stride, stride).data; }
};

// Gives the strip from `top` SIGN times its part of rows' rows. The rows have the square's stride.
template <int SIGN>
inline void add_to_strip(Span<Real> rows, Square square, Size top) {
    const Size stride = square.stride;
    multiply<1, SIGN>(rows.data + top, stride, rows.data + top,
                      std::min<Size>(STRIP, square.size - top), rows.size / stride,
                      stride - top, stride, square.row(top) + top);
}

// Rows that wait to be added to one square, each followed by a constant feature.
struct WeightedRows {
    std::int64_t rows[DEPTH];
    Real roots[DEPTH];  // of their weights
    int count;
};

// Multiplies the rows as a dense panel, for which `room` holds DEPTH rows of the square.
inline void add_outer_panel(const Matrix& matrix, const WeightedRows& some, Real constant,
                            Span<Real> room, Square square) {
    const Span<Real> panel = room.slice(0, some.count * square.stride);
    std::fill_n(panel.data, panel.size, 0);
    const auto line_of = [&, stride = square.stride](int at) MMLR_INLINE_LAMBDA {
        const Span<Real> line = panel.slice(at * stride, square.size);
        line[matrix.n_features] = some.roots[at] * constant;
        return line;
    };
    if (matrix.is_dense()) {
        matrix.with_values([&](auto all) {
            for (int at = 0; at < some.count; ++at) {
                const auto* values = dense_row(matrix, all, some.rows[at]);
                Real *const line = line_of(at).data, root = some.roots[at];
                along_row(matrix.n_features, [&](Size k, int, auto of) MMLR_INLINE_LAMBDA {
                    store(line + k, root * (of(values) - of(matrix.origin.data)));
                });
            }
        });
    } else {
        for_rows(matrix, {some.rows, some.count, false},
                 [&](int at, auto features, auto values, Size k, Size stop) MMLR_INLINE_LAMBDA {
            const Span<Real> line = line_of(at);
            for (const Real root = some.roots[at]; k < stop; ++k)
                line[features[k]] += root * values[k];
        });
    }
    for (Size top = 0; top < square.size; top += STRIP) add_to_strip<1>(panel, square, top);
}

// Multiplies each pair of a sparse row's entries once. Unordered entries reach both triangles, so
// the Gram matrix is the square plus its transpose, which `fold` makes it.
inline void add_outer_entries(const Matrix& matrix, const WeightedRows& some, Real constant,
                              Square square) {
    const Size last = matrix.n_features;
    matrix.with_entries([&](auto entries_of) {
        for (int at = 0; at < some.count; ++at) {
            const auto row = entries_of(some.rows[at]);
            const Real weight = some.roots[at] * some.roots[at];
            // Two lines at a time share their loads.
            Size k = row.count % 2;
            const auto begin_line = [&](Size first, Real& amount) MMLR_INLINE_LAMBDA {
                Real* const line = square.row(row.features[first]);
                amount = weight * row.values[first];
                line[row.features[first]] += Real(0.5) * amount * row.values[first];
                line[last] += amount * constant;
                return line;
            };
            Real one, other;
            if (k) {
                Real* const line = begin_line(0, one);
                for (Size j = 1; j < row.count; ++j) line[row.features[j]] += one * row.values[j];
            }
            for (; k < row.count; k += 2) {
                Real *const upper = begin_line(k, one), *const lower = begin_line(k + 1, other);
                upper[row.features[k + 1]] += one * row.values[k + 1];
                for (Size j = k + 2; j < row.count; ++j) {
                    const Size feature = row.features[j];
                    const Real value = row.values[j];
                    upper[feature] += one * value;
                    lower[feature] += other * value;
                }
            }
            square.row(last)[last] += Real(0.5) * weight * constant * constant;
        }
    });
}

inline void fold(Square square) {
    for (Size top = 0; top < square.size; top += STRIP)  // whose cache lines are then read once
        for (Size j = top; j < square.size; ++j)
            for (Size i = top; i < std::min(top + STRIP, j + 1); ++i)
                square.row(i)[j] += square.row(j)[i];
}

// Turns up to DEPTH rows from `first` into those of the factor U, where U'U is the square, given
// that all earlier rows have been taken from them. Its diagonal is kept as the reciprocals.
//
// A pivot that is lost in the rounding of its `diagonal` entry gives way to that entry, which
// leaves a positive definite matrix that barely moves along the doubtful direction.
inline void factorise_rows(Square square, Size first, Span<Real> diagonal) {
    const Size stride = square.stride, stop = std::min(first + DEPTH, square.size);
    for (Size top = first; top < stop; top += STRIP) {
        add_to_strip<-1>(square.values.slice(first * stride, (top - first) * stride), square, top);
        for (Size i = top; i < std::min(top + STRIP, stop); ++i) {
            Real* const row = square.row(i);
            Real above[STRIP] = {}, pivot = row[i] + 32 * ROUNDING * diagonal[i];
            for (Size k = top; k < i; ++k) {
                above[k - top] = square.row(k)[i];
                pivot -= above[k - top] * above[k - top];
            }
            if (!(pivot > 4 * ROUNDING * diagonal[i])) pivot = diagonal[i];
            const Real scale = 1 / std::sqrt(pivot);
            for (Size j = top; j < stride; j += LANE_COUNT) {
                Vector rest = load<LANE_COUNT>(row + j);
                for (Size k = top; k < i; ++k)
                    rest -= above[k - top] * load<LANE_COUNT>(square.row(k) + j);
                store(row + j, rest * scale);
            }
            std::fill(row + top, row + i, 0);
            row[i] = scale;
        }
    }
}

// Solves U'U x = b in place. `x` is padded with zeros as the factor's rows are.
inline void solve_factorised(Square factor, Span<Real> x) {
    for (Size i = 0; i < factor.size; ++i) {
        const Real* const row = factor.row(i);
        const Real solved = x[i] * row[i];
        for (Size j = i / STRIP * STRIP; j < factor.stride; j += LANE_COUNT)
            store(&x[j], load<LANE_COUNT>(&x[j]) - solved * load<LANE_COUNT>(row + j));
        x[i] = solved;
    }
    for (Size i = factor.size - 1; i >= 0; --i) {
        const Real* const row = factor.row(i);
        const Real own = std::exchange(x[i], 0);
        Vector sum{};
        for (Size j = i / STRIP * STRIP; j < factor.stride; j += LANE_COUNT)
            sum += load<LANE_COUNT>(&x[j]) * load<LANE_COUNT>(row + j);
        x[i] = (own - total_of(sum)) * row[i];
    }
}

}  // namespace mmlr
