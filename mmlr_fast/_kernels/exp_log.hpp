// The exponential and the logarithm of lanes, inline and with no branches.
#pragma once
#include "lanes.hpp"

namespace mmlr {

constexpr int MANTISSA_BITS = std::numeric_limits<Real>::digits - 1;
constexpr int EXPONENT_BIAS = std::numeric_limits<Real>::max_exponent - 1;
constexpr double LOG_NEGLIGIBLE = IS_FLOAT32 ? -55 : -460;
constexpr double LOG_2 = 0.693147180559945309417;

// The sum of coefficient(k) x^k for k < TERMS, as two Horner chains that run side by side.
template <int TERMS, class Coefficient>
MMLR_INLINE Lanes series(Lanes x, Coefficient coefficient) {
    static_assert(TERMS % 2 == 0);
    const Lanes square = x * x;
    Lanes even = coefficient(TERMS - 2), odd = coefficient(TERMS - 1);
#pragma GCC unroll 8
    for (int k = TERMS - 4; k >= 0; k -= 2) {
        even = even * square + coefficient(k);
        odd = odd * square + coefficient(k + 1);
    }
    return odd * x + even;
}

// exp(x) for x up to 80, to a few units in the last place.
MMLR_INLINE Lanes exponential(Lanes x) {
    constexpr double ROUNDER = 1.5 * double(RealBits(1) << MANTISSA_BITS) + EXPONENT_BIAS;
    constexpr double LOG_2_HEAD = 0.693145751953125, LOG_2_TAIL = 1.42860682030941723212e-6;
    static constexpr double FACTORIALS[] = {1,    1,     2,      6,       24,       120,
                                            720,  5040,  40320,  362880,  3628800,  39916800,
                                            479001600,   6227020800};
    const Lanes shifted = x * (1 / LOG_2) + ROUNDER;  // the low bits now hold the exponent
    const Lanes whole = shifted - ROUNDER;
    const Lanes rest = x - whole * LOG_2_HEAD - whole * LOG_2_TAIL;
    const Lanes power = from_bits(bits_of(shifted) << MANTISSA_BITS);
    const Lanes taylor = series<IS_FLOAT32 ? 8 : 14>(rest, [](int k) { return 1 / FACTORIALS[k]; });
    return if_less(x, LOG_NEGLIGIBLE, 0.0, taylor * power);
}

// log(x) for normal x > 0, to a few units in the last place.
MMLR_INLINE Lanes logarithm(Lanes x) {
    constexpr double INTEGER_ORIGIN = double(RealBits(1) << MANTISSA_BITS);
    const RealBits one = reinterpret<RealBits>(Real(1));
    const RealBits root_half = reinterpret<RealBits>(Real(0.70710678118654752));
    const VectorBits biased = (bits_of(x) + (one - root_half)) >> MANTISSA_BITS;
    const Lanes exponent = from_bits(biased | reinterpret<RealBits>(Real(INTEGER_ORIGIN))) -
                           (INTEGER_ORIGIN + EXPONENT_BIAS);
    const Lanes near_one = from_bits(bits_of(x) - (biased << MANTISSA_BITS) + one);
    const Lanes s = (near_one - 1.0) / (near_one + 1.0);  // log(near_one) = 2 atanh(s)
    return exponent * LOG_2 +
           s * series<IS_FLOAT32 ? 4 : 10>(s * s, [](int k) { return 2.0 / (2 * k + 1); });
}

// At most 0.06 above log(x) and never below: a float's bits are nearly its logarithm.
MMLR_INLINE Lanes logarithm_from_above(Lanes x) {
    constexpr double UNIT = IS_FLOAT32 ? 1 << 23 : 1 << 20;
    return high_word(x) * (LOG_2 / UNIT) + (0.06 - EXPONENT_BIAS * LOG_2);
}

// log(1 + x), accurate for small x too.
MMLR_INLINE Lanes logarithm_1p(Lanes x) {
    const Lanes sum = greater(x + 1.0, NEGLIGIBLE);
    return logarithm(sum) + (x - (sum - 1.0)) / greater(sum, 0.5);
}

}  // namespace mmlr
