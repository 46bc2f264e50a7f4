// Packets: adjacent columns of one feature's weights, or of one row's scores, in a register.
#pragma once
#include "lanes.hpp"
#include "span.hpp"

namespace mmlr {

template <int N>
using Packet = typename VectorOf<Real, N>::Type;
constexpr int NARROWEST_PACKET = 16 / sizeof(Real);

// Reads N numbers from any address, as Reals.
template <int N, class Stored>
MMLR_INLINE Packet<N> load(const Stored* source) {
    typename VectorOf<Stored, N>::Type stored;
    std::memcpy(&stored, source, sizeof stored);
    // GCC widens a whole register in two halves unless it is shown the instruction.
    [[maybe_unused]] constexpr bool WIDENS = std::is_same_v<Stored, float> && !IS_FLOAT32;
#if MMLR_VECTOR_BYTES >= 64
    if constexpr (WIDENS && N == 8) return _mm512_maskz_cvtps_pd(0xFF, stored);
#endif
#if MMLR_VECTOR_BYTES >= 32
    if constexpr (WIDENS && N == 4) return _mm256_cvtps_pd(stored);
#endif
    return __builtin_convertvector(stored, Packet<N>);
}

template <class AnyPacket>
MMLR_INLINE void store(Real* target, AnyPacket packet) {
    std::memcpy(target, &packet, sizeof packet);
}

template <int N>
MMLR_INLINE bool is_zero(Packet<N> packet) {
    Vector wide{};
    std::memcpy(&wide, &packet, sizeof packet);
    return !any_less(0.0, magnitude(wide));
}

template <int VALUE>
using Constant = std::integral_constant<int, VALUE>;

// Calls use(constant) with `count`, at most LIMIT, as a compile-time constant.
template <int LIMIT, class Use>
MMLR_INLINE void with_constant(int count, Use use) {
    if constexpr (LIMIT > 1) {
        if (count < LIMIT) return with_constant<LIMIT - 1>(count, use);
    }
    use(Constant<LIMIT>{});
}

// Calls use(constant) with the size of the largest packet that `width` columns fill.
template <int N = LANE_COUNT, class Use>
MMLR_INLINE void with_packet_size(Size width, Use use) {
    if constexpr (N > NARROWEST_PACKET) {
        if (width < N) return with_packet_size<N / 2>(width, use);
    }
    use(Constant<N>{});
}

// A register's worth of an array from `at` on, with zeros past its end.
template <class Stored>
MMLR_INLINE Lanes lanes_at(Span<Stored> array, Size at) {
    if (at + LANE_COUNT <= array.size) return load<LANE_COUNT>(array.slice(at, LANE_COUNT).data);
    Vector rest{};
    for (int lane = 0; at + lane < array.size; ++lane) rest[lane] = array[at + lane];
    return rest;
}

MMLR_INLINE void set_lanes_at(Span<Real> array, Size at, Lanes x) {
    if (at + LANE_COUNT <= array.size) return store(array.slice(at, LANE_COUNT).data, x.v);
    for (int lane = 0; at + lane < array.size; ++lane) array[at + lane] = x.v[lane];
}

}  // namespace mmlr
