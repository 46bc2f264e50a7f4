// Lanes: adjacent columns of a weight row, computed on together.
//
// The build defines MMLR_REAL and MMLR_VECTOR_BYTES. With no vector bytes, Lanes is one plain
// number, so the same kernel source serves two classes and many.
#pragma once
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#if MMLR_VECTOR_BYTES > 16
#include <immintrin.h>
#endif

#define MMLR_INLINE inline __attribute__((always_inline))

namespace mmlr {

using Real = MMLR_REAL;
constexpr bool IS_FLOAT32 = sizeof(Real) == 4;
using RealBits = std::conditional_t<IS_FLOAT32, std::uint32_t, std::uint64_t>;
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

#if MMLR_VECTOR_BYTES == 0
constexpr int LANE_COUNT = 1;
using Vector = Real;
using VectorBits = RealBits;
#else
constexpr int LANE_COUNT = MMLR_VECTOR_BYTES / sizeof(Real);
typedef Real Vector __attribute__((vector_size(MMLR_VECTOR_BYTES)));
typedef RealBits VectorBits __attribute__((vector_size(MMLR_VECTOR_BYTES)));
#endif

// The wrapper lets a double stand wherever Lanes is wanted, without widening the arithmetic.
struct Lanes {
    Vector v;
    Lanes() = default;
#if MMLR_VECTOR_BYTES > 0
    MMLR_INLINE Lanes(Vector vector) : v(vector) {}
#endif
    MMLR_INLINE Lanes(double number) : v(Real(number) - Vector{}) {}
};

MMLR_INLINE Lanes operator+(Lanes a, Lanes b) { return a.v + b.v; }
MMLR_INLINE Lanes operator-(Lanes a, Lanes b) { return a.v - b.v; }
MMLR_INLINE Lanes operator*(Lanes a, Lanes b) { return a.v * b.v; }
MMLR_INLINE Lanes operator/(Lanes a, Lanes b) { return a.v / b.v; }
MMLR_INLINE Lanes operator-(Lanes a) { return -a.v; }
MMLR_INLINE void operator+=(Lanes& a, Lanes b) { a.v += b.v; }

MMLR_INLINE VectorBits bits_of(Lanes x) { return reinterpret<VectorBits>(x.v); }
MMLR_INLINE Lanes from_bits(VectorBits bits) { return reinterpret<Vector>(bits); }

#if MMLR_VECTOR_BYTES == 0

// Choices go through a vector, since a compiler would branch, and these branches are coin tosses.
typedef Real Register __attribute__((vector_size(16)));
MMLR_INLINE Register filled(Lanes x) { return x.v - Register{}; }
MMLR_INLINE Lanes if_less(Lanes a, Lanes b, Lanes yes, Lanes no) {
    return (filled(a) < filled(b) ? filled(yes) : filled(no))[0];
}
MMLR_INLINE Lanes if_equal(Lanes a, Lanes b, Lanes yes, Lanes no) {
    return (filled(a) == filled(b) ? filled(yes) : filled(no))[0];
}
MMLR_INLINE bool any_less(Lanes a, Lanes b) { return a.v < b.v; }
MMLR_INLINE Lanes magnitude(Lanes x) { return std::fabs(x.v); }
MMLR_INLINE Lanes sum_across(Lanes x) { return x; }
MMLR_INLINE Lanes max_across(Lanes x) { return x; }
MMLR_INLINE double lane_sum(Lanes x) { return x.v; }
MMLR_INLINE double lane_max(Lanes x) { return x.v; }
MMLR_INLINE Lanes lane_numbers(int) { return 0.0; }
template <class Stored>
MMLR_INLINE Lanes load(const Stored* source) { return *source; }
MMLR_INLINE Lanes high_word(Lanes x) { return std::int32_t(bits_of(x) >> (8 * sizeof(Real) - 32)); }

#else

typedef float FloatPerLane __attribute__((vector_size(LANE_COUNT * 4)));
typedef std::int32_t WordPerLane __attribute__((vector_size(LANE_COUNT * 4)));

MMLR_INLINE Lanes if_less(Lanes a, Lanes b, Lanes yes, Lanes no) {
    return Vector(a.v < b.v ? yes.v : no.v);
}
MMLR_INLINE Lanes if_equal(Lanes a, Lanes b, Lanes yes, Lanes no) {
    return Vector(a.v == b.v ? yes.v : no.v);
}
MMLR_INLINE Lanes magnitude(Lanes x) { return Vector(VectorBits(x.v) & (~RealBits(0) >> 1)); }

template <int DISTANCE, int... LANE>
MMLR_INLINE Vector swap_lanes(Vector x, std::integer_sequence<int, LANE...>) {
#ifdef __clang__
    return __builtin_shufflevector(x, x, (LANE ^ DISTANCE)...);
#else
    return __builtin_shuffle(x, VectorBits{(LANE ^ DISTANCE)...});
#endif
}

// Combines all lanes, and leaves the same bits in each.
template <int DISTANCE = LANE_COUNT / 2, class Combine>
MMLR_INLINE Vector butterfly(Vector x, Combine combine) {
    x = combine(x, swap_lanes<DISTANCE>(x, std::make_integer_sequence<int, LANE_COUNT>{}));
    if constexpr (DISTANCE > 1) return butterfly<DISTANCE / 2>(x, combine);
    return x;
}
MMLR_INLINE Lanes sum_across(Lanes x) {
    return butterfly(x.v, [](Vector a, Vector b) { return a + b; });
}
MMLR_INLINE Lanes max_across(Lanes x) {
    return butterfly(x.v, [](Vector a, Vector b) { return a < b ? b : a; });
}
MMLR_INLINE double lane_sum(Lanes x) { return sum_across(x).v[0]; }
MMLR_INLINE double lane_max(Lanes x) { return max_across(x).v[0]; }

MMLR_INLINE bool any_less(Lanes a, Lanes b) {
#if MMLR_VECTOR_BYTES == 64
    if constexpr (IS_FLOAT32) return _mm512_cmp_ps_mask(__m512(a.v), __m512(b.v), _CMP_LT_OQ);
    return _mm512_cmp_pd_mask(__m512d(a.v), __m512d(b.v), _CMP_LT_OQ);
#elif MMLR_VECTOR_BYTES == 32
    return _mm256_movemask_ps(__m256(a.v < b.v));
#else
    typedef std::uint64_t Words __attribute__((vector_size(16)));
    const Words less = Words(a.v < b.v);
    return less[0] | less[1];
#endif
}

// The column that each lane of a block stands for.
MMLR_INLINE Lanes lane_numbers(int block) {
    Vector numbers;
    for (int lane = 0; lane < LANE_COUNT; ++lane) numbers[lane] = lane;
    return numbers + Real(block * LANE_COUNT);
}

// Reads one value a lane from any address, widening float32 to Real.
template <class Stored>
MMLR_INLINE Lanes load(const Stored* source) {
    std::conditional_t<std::is_same_v<Stored, Real>, Vector, FloatPerLane> stored;
    std::memcpy(&stored, source, sizeof stored);
    // GCC widens a whole register in two halves unless it is shown the instruction.
#if MMLR_VECTOR_BYTES == 64
    if constexpr (sizeof stored == 32)
        return Vector(_mm512_maskz_cvtps_pd(0xFF, reinterpret<__m256>(stored)));
#elif MMLR_VECTOR_BYTES == 32
    if constexpr (sizeof stored == 16) return Vector(_mm256_cvtps_pd(reinterpret<__m128>(stored)));
#endif
    return __builtin_convertvector(stored, Vector);
}

MMLR_INLINE Lanes high_word(Lanes x) {
    const VectorBits word = VectorBits(x.v) >> (8 * sizeof(Real) - 32);
    return __builtin_convertvector(__builtin_convertvector(word, WordPerLane), Vector);
}

#endif

MMLR_INLINE Lanes lesser(Lanes a, Lanes b) { return if_less(a, b, a, b); }
MMLR_INLINE Lanes greater(Lanes a, Lanes b) { return if_less(b, a, a, b); }
MMLR_INLINE void store(Real* target, Lanes x) { std::memcpy(target, &x, sizeof x); }

// A constant in the scalar build, so that its loops over blocks vanish.
MMLR_INLINE int block_count(int blocks) { return LANE_COUNT == 1 ? 1 : blocks; }

}  // namespace mmlr
