// A CSR matrix, and the loading of its rows ahead of their use.
#pragma once
#include <algorithm>

#include "lanes.hpp"
#include "span.hpp"

namespace mmlr {

// A CSR matrix as it lies in memory, with either width of offset, index and value.
struct Csr {
    Bytes offsets, indices, values;
    Size n_rows, n_features;

    MMLR_INLINE Size start(Size row) const {
        return offsets.item_size == 4 ? Size(offsets.view<std::int32_t>()[row])
                                      : Size(offsets.view<std::int64_t>()[row]);
    }
    MMLR_INLINE Size n_entries() const { return indices.size >> (indices.item_size == 4 ? 2 : 3); }
    MMLR_INLINE Size length(Size row) const { return start(row + 1) - start(row); }

    // Calls use(indices, values, length) with the row's own types. The branches go the same
    // way for a whole matrix, so they cost nothing.
    template <class Use>
    MMLR_INLINE auto with_row(Size row, Use use) const {
        const Size first = start(row), count = start(row + 1) - first;
        const auto with_indices = [&](auto all_indices) __attribute__((always_inline)) {
            const auto* features = all_indices.slice(first, count).data;
            if (values.item_size == 8)
                return use(features, values.view<const double>().slice(first, count).data, count);
            return use(features, values.view<const float>().slice(first, count).data, count);
        };
        if (indices.item_size == 4) return with_indices(indices.view<const std::int32_t>());
        return with_indices(indices.view<const std::int64_t>());
    }
};

constexpr Size CACHE_LINE = 64;
constexpr Size ROW_HEAD = 256;  // entries; the hardware follows a longer row by itself

// The empty statement counts as an effect. Without one GCC drops calls that only prefetch.
MMLR_INLINE void prefetch(const void* address) {
    __builtin_prefetch(address);
    asm volatile("");
}

MMLR_INLINE void prefetch_bytes(const void* first, Size size) {
    const char* bytes = static_cast<const char*>(first);
    for (Size offset = 0; offset < size; offset += CACHE_LINE) prefetch(bytes + offset);
}

MMLR_INLINE void prefetch_row_ends(const Csr& matrix, Size row) {
    for (const Size entry : {matrix.start(row), matrix.start(row + 1)})
        for (const Bytes* array : {&matrix.indices, &matrix.values})
            prefetch(static_cast<const char*>(array->data) + entry * array->item_size);
}

MMLR_INLINE void prefetch_row(const Csr& matrix, Size row) {
    const Size first = matrix.start(row), count = std::min(matrix.length(row), ROW_HEAD);
    for (const Bytes* array : {&matrix.indices, &matrix.values})
        prefetch_bytes(static_cast<const char*>(array->data) + first * array->item_size,
                       count * array->item_size + CACHE_LINE - 1);
}

}  // namespace mmlr
