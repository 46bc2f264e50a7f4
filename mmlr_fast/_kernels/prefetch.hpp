// Loading memory ahead of its use.
#pragma once
#include <cstdint>

#include "span.hpp"

namespace mmlr {

constexpr Size CACHE_LINE = 64;

// The empty statement counts as an effect. Without one GCC drops calls that only prefetch.
MMLR_INLINE void prefetch(const void* address) {
    __builtin_prefetch(address);
    asm volatile("");
}

// Through a number, since the address may lie outside the array.
template <class T>
MMLR_INLINE void prefetch(const T* array, Size index) {
    const auto address =
        reinterpret_cast<std::uintptr_t>(array) + std::uintptr_t(index) * sizeof(T);
    prefetch(reinterpret_cast<const void*>(address));
}

MMLR_INLINE void prefetch_bytes(const void* first, Size size) {
    for (Size offset = 0; offset < size; offset += CACHE_LINE)
        prefetch(static_cast<const char*>(first), offset);
}

// Takes these bytes out of other cores' caches, ahead of writing to them.
MMLR_INLINE void claim_bytes(void* first, Size size) {
    for (Size offset = 0; offset < size; offset += CACHE_LINE) {
        __builtin_prefetch(static_cast<char*>(first) + offset, 1);
        asm volatile("");
    }
}

}  // namespace mmlr
