// Lanes: one number for each of several rows, computed on together.
//
// The build defines MMLR_REAL and MMLR_VECTOR_BYTES.
#pragma once
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

#include "span.hpp"

#define MMLR_UNROLL _Pragma("GCC unroll 16")

namespace mmlr {

using Real = MMLR_REAL;
constexpr bool IS_FLOAT32 = sizeof(Real) == 4;
using RealBits = std::conditional_t<IS_FLOAT32, std::uint32_t, std::uint64_t>;
constexpr int LANE_COUNT = MMLR_VECTOR_BYTES / sizeof(Real);
// Far enough inside the range of Real that products with ordinary numbers stay normal.
constexpr double NEGLIGIBLE = IS_FLOAT32 ? 1e-24 : 1e-200;
constexpr double ENORMOUS = 1 / NEGLIGIBLE;
constexpr double ROUNDING = std::numeric_limits<Real>::epsilon();

template <class To, class From>
MMLR_INLINE To reinterpret(From from) {
    To to;
    std::memcpy(&to, &from, sizeof to);
    return to;
}

template <class T, int N>
struct VectorOf {
    typedef T Type __attribute__((vector_size(N * sizeof(T))));
};
using Vector = VectorOf<Real, LANE_COUNT>::Type;
using VectorBits = VectorOf<RealBits, LANE_COUNT>::Type;

// The wrapper lets a double stand wherever Lanes is wanted, without widening the arithmetic.
struct Lanes {
    Vector v;
    Lanes() = default;
    MMLR_INLINE Lanes(Vector vector) : v(vector) {}
    MMLR_INLINE Lanes(double number) : v(Real(number) - Vector{}) {}
};

MMLR_INLINE Lanes operator+(Lanes a, Lanes b) { return a.v + b.v; }
MMLR_INLINE Lanes operator-(Lanes a, Lanes b) { return a.v - b.v; }
MMLR_INLINE Lanes operator*(Lanes a, Lanes b) { return a.v * b.v; }
MMLR_INLINE Lanes operator/(Lanes a, Lanes b) { return a.v / b.v; }
MMLR_INLINE Lanes operator-(Lanes a) { return -a.v; }
MMLR_INLINE void operator+=(Lanes& a, Lanes b) { a.v += b.v; }

MMLR_INLINE VectorBits bits_of(Lanes x) { return VectorBits(x.v); }
MMLR_INLINE Lanes from_bits(VectorBits bits) { return Vector(bits); }

MMLR_INLINE Lanes if_less(Lanes a, Lanes b, Lanes yes, Lanes no) {
    return Vector(a.v < b.v ? yes.v : no.v);
}
MMLR_INLINE Lanes if_equal(Lanes a, Lanes b, Lanes yes, Lanes no) {
    return Vector(a.v == b.v ? yes.v : no.v);
}
MMLR_INLINE Lanes magnitude(Lanes x) { return from_bits(bits_of(x) & (~RealBits(0) >> 1)); }
MMLR_INLINE Lanes high_word(Lanes x) {
    using Words = VectorOf<std::int32_t, LANE_COUNT>::Type;
    const VectorBits word = bits_of(x) >> (8 * sizeof(Real) - 32);
    return __builtin_convertvector(__builtin_convertvector(word, Words), Vector);
}

// GCC makes a comparison and a blend of these unless it is shown the instructions.
#if MMLR_VECTOR_BYTES == 64
#define MMLR_X86(name, a, b)                                                      \
    (IS_FLOAT32 ? Vector(_mm512_maskz_##name##_ps(0xFFFF, __m512(a), __m512(b))) \
                : Vector(_mm512_maskz_##name##_pd(0xFF, __m512d(a), __m512d(b))))
#elif MMLR_VECTOR_BYTES == 32
#define MMLR_X86(name, a, b)                                       \
    (IS_FLOAT32 ? Vector(_mm256_##name##_ps(__m256(a), __m256(b))) \
                : Vector(_mm256_##name##_pd(__m256d(a), __m256d(b))))
#endif
#ifdef MMLR_X86
MMLR_INLINE Lanes lesser(Lanes a, Lanes b) { return MMLR_X86(min, a.v, b.v); }
MMLR_INLINE Lanes greater(Lanes a, Lanes b) { return MMLR_X86(max, a.v, b.v); }
#else
MMLR_INLINE Lanes lesser(Lanes a, Lanes b) { return if_less(a, b, a, b); }
MMLR_INLINE Lanes greater(Lanes a, Lanes b) { return if_less(b, a, a, b); }
#endif

MMLR_INLINE Lanes square_root(Lanes x) {
    for (int lane = 0; lane < LANE_COUNT; ++lane) x.v[lane] = std::sqrt(x.v[lane]);
    return x;
}

// A bit for each lane in which a < b.
MMLR_INLINE unsigned lanes_less(Lanes a, Lanes b) {
#if MMLR_VECTOR_BYTES == 64
    if constexpr (IS_FLOAT32) return _mm512_cmp_ps_mask(__m512(a.v), __m512(b.v), _CMP_LT_OQ);
    return _mm512_cmp_pd_mask(__m512d(a.v), __m512d(b.v), _CMP_LT_OQ);
#elif MMLR_VECTOR_BYTES == 32
    if constexpr (IS_FLOAT32) return _mm256_movemask_ps(__m256(a.v < b.v));
    return _mm256_movemask_pd(__m256d(a.v < b.v));
#else
    const auto is_less = a.v < b.v;
    unsigned bits = 0;
    for (int lane = 0; lane < LANE_COUNT; ++lane) bits |= is_less[lane] & 1 << lane;
    return bits;
#endif
}
MMLR_INLINE bool any_less(Lanes a, Lanes b) { return lanes_less(a, b) != 0; }

// Adds up a vector of any size, half upon half.
template <class AnyVector>
MMLR_INLINE Real total_of(AnyVector x) {
    constexpr int N = sizeof x / sizeof(Real);
    if constexpr (N == 2) {
        return x[0] + x[1];
    } else {
        typename VectorOf<Real, N / 2>::Type halves[2];
        std::memcpy(halves, &x, sizeof x);
        return total_of(halves[0] + halves[1]);
    }
}
MMLR_INLINE double lane_sum(Lanes x) { return total_of(x.v); }

}  // namespace mmlr
