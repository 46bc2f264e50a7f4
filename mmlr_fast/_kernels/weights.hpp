// Weights as the products see them, and the ways in which rows are added to them.
#pragma once
#include "packets.hpp"

namespace mmlr {

// Stored feature by feature: `width` columns for each, then the next feature.
template <class Stored>
struct Weights {
    Span<Stored> features;
    Stored* intercepts;  // null to leave them out
    Size width;

    MMLR_INLINE Stored* of(Size feature) const {
        return features.slice(feature * width, width).data;
    }
    // Smaller weights stay in a core's own cache, where prefetching them only costs time.
    MMLR_INLINE bool outgrow_cache() const { return features.size * sizeof(Stored) > 1 << 19; }
};

// An array whose last row is the intercepts.
template <class Stored>
MMLR_INLINE Weights<Stored> weights_in(Span<Stored> array, Size width) {
    const Size size = array.size - width;
    return {array.slice(0, size), array.slice(size, width).data, width};
}

// A weight gains a row's amount times entry(feature, value).
struct Plain {
    static constexpr bool IS_STEP = false;
    MMLR_INLINE Real entry(Size, Real value) const { return value; }
};

struct Squared {
    static constexpr bool IS_STEP = false;
    MMLR_INLINE Real entry(Size, Real value) const { return value * value; }
};

// Steps of coordinate ascent are measured as they are added.
struct Steps {
    static constexpr bool IS_STEP = true;
    Span<double> feature_scales;   // optional
    const Real* intercept_scales;  // by column
    // By column, the float32 builds add the square of each weight that they store. That bounds
    // the rounding that the weights pick up.
    Real* stored_squares;
    // Gains each amount times its row's score, as the rows before it have left that.
    double amounts_by_scores;
    // For dense rows: their squared norms under the scales, and room for a panel's weights.
    Span<double> norms;
    Real* spare;

    MMLR_INLINE Real entry(Size, Real value) const { return value; }
};

struct ScaledSteps : Steps {
    MMLR_INLINE Real entry(Size feature, Real value) const {
        return value * Real(feature_scales[feature]);
    }
};

}  // namespace mmlr
