// Finds the largest few of many values.
#pragma once
#include <algorithm>

#include "packets.hpp"

namespace mmlr {

// As many as `positions` holds, from the largest down. Of equal values the first comes first.
inline void find_largest(Span<Real> values, Span<std::int64_t> positions, Span<Real> best) {
    const auto comes_first = [values](std::int64_t one, std::int64_t other) {
        return values[one] > values[other] || (values[one] == values[other] && one < other);
    };
    std::int64_t *const heap = positions.data, *const end = heap + positions.size;
    for (Size at = 0; at < positions.size; ++at) positions[at] = at;
    std::make_heap(heap, end, comes_first);  // with the weakest on top
    for (Size first = positions.size; first < values.size; first += LANE_COUNT) {
        unsigned rivals = lanes_less(values[*heap], lanes_at(values, first));
        for (; rivals; rivals &= rivals - 1) {
            const Size at = first + __builtin_ctz(rivals);
            if (at >= values.size || values[at] <= values[*heap]) continue;
            std::pop_heap(heap, end, comes_first);
            end[-1] = at;
            std::push_heap(heap, end, comes_first);
        }
    }
    std::sort_heap(heap, end, comes_first);
    for (Size at = 0; at < positions.size; ++at) best[at] = values[positions[at]];
}

}  // namespace mmlr
