// A pointer with a length. A checked build (MMLR_FAST_CHECKED) tests every index.
#pragma once
#include <cstddef>
#include <cstdio>
#include <cstdlib>

#define MMLR_INLINE inline __attribute__((always_inline))
#define MMLR_INLINE_LAMBDA __attribute__((always_inline))

namespace mmlr {

using Size = std::ptrdiff_t;

inline void check_bounds([[maybe_unused]] Size index, [[maybe_unused]] Size size) {
#ifdef MMLR_FAST_CHECKED
    if (index < 0 || index >= size) {
        std::fprintf(stderr, "mmlr_fast: index %td is outside [0, %td)\n", index, size);
        std::abort();
    }
#endif
}

template <class T>
struct Span {
    T* data = nullptr;
    Size size = 0;

    T& operator[](Size index) const {
        check_bounds(index, size);
        return data[index];
    }
    Span slice(Size start, Size length) const {
        check_bounds(start + length, size + 1);
        return {data + start, length};
    }
};

// One of so many equal shares.
template <class T>
Span<T> part_of(Span<T> whole, int part, int parts) {
    return whole.slice(part * (whole.size / parts), whole.size / parts);
}

// The memory of a NumPy array, before it is given a type.
struct Bytes {
    void* data;
    Size size;
    Size item_size;

    template <class T>
    Span<T> view() const {
        return {static_cast<T*>(data), size / Size(sizeof(T))};
    }
};

}  // namespace mmlr
