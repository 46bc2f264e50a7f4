// Growing arrays for tables that are read at random.
#pragma once
#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <new>
#include <random>
#include <vector>

#include "prefetch.hpp"

namespace mmlr {

using Id = std::uint32_t;  // of a word, a term or a text
constexpr Id NO_ID = ~Id(0);

// Leaves new items uninitialised, and asks for huge pages where an array would fill some.
template <class T>
struct TableAllocator {
    using value_type = T;
    static constexpr std::size_t HUGE_PAGE = 2 << 20;

    TableAllocator() = default;
    template <class Other>
    TableAllocator(const TableAllocator<Other>&) {}
    bool operator==(const TableAllocator&) const { return true; }
    bool operator!=(const TableAllocator&) const { return false; }

    T* allocate(std::size_t count) {
        const std::size_t size = count * sizeof(T);
        const bool is_huge = size >= HUGE_PAGE;
        void* memory = nullptr;
        if (posix_memalign(&memory, is_huge ? HUGE_PAGE : std::max(alignof(T), sizeof(void*)),
                           size))
            throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
        if (is_huge) madvise(memory, size, MADV_HUGEPAGE);  // may fail
#endif
        return static_cast<T*>(memory);
    }
    void deallocate(T* memory, std::size_t) { std::free(memory); }
    void construct(T* item) { new (item) T; }
    void construct(T* item, const T& value) { new (item) T(value); }
};

template <class T>
using Buffer = std::vector<T, TableAllocator<T>>;

// Makes room for this many items, and returns the first.
template <class T>
T* at_least(Buffer<T>& buffer, Size size) {
    if (Size(buffer.size()) < size) buffer.resize(size + size / 2);
    return buffer.data();
}

inline Size power_of_two_from(Size least) {
    Size size = 16;
    while (size < least) size *= 2;
    return size;
}

// No result depends on a hash, so a seed that no text can know costs no repeatability.
inline std::uint64_t random_bits() {
    std::random_device device;
    return std::uint64_t(device()) << 32 | device();
}
inline const std::uint64_t SEEDS[2] = {random_bits(), random_bits()};

MMLR_INLINE std::uint64_t mix(std::uint64_t one, std::uint64_t other) {
    const __uint128_t product = __uint128_t(one ^ SEEDS[0]) * (other ^ SEEDS[1]);
    return (std::uint64_t(product >> 64) ^ std::uint64_t(product)) * 0x9E3779B97F4A7C15 >> 24;
}

}  // namespace mmlr
