// A matrix as it lies in memory, and the loading of its rows ahead of their use.
#pragma once
#include <algorithm>

#include "lanes.hpp"
#include "prefetch.hpp"

namespace mmlr {

template <class Index, class Value>
struct Entries {
    const Index* features;
    const Value* values;
    Size count;
};

// CSR arrays, with either width of offset, index and value; or else a dense array of values.
struct Matrix {
    Bytes offsets, indices, values;
    Size n_rows, n_features;
    // Of a dense matrix. Only `score_rows` takes a feature stride other than 1.
    Size row_stride, feature_stride;
    Span<float> origin;  // is subtracted from every row
    bool has_short_rows;  // which a pass in order multiplies in the plainest way

    MMLR_INLINE bool is_dense() const { return !offsets.data; }
    // The entries before this row.
    MMLR_INLINE Size start(Size row) const {
        if (offsets.item_size == 4) return offsets.view<std::int32_t>()[row];
        return is_dense() ? row * n_features : offsets.view<std::int64_t>()[row];
    }
    MMLR_INLINE Size length(Size row) const { return start(row + 1) - start(row); }
    MMLR_INLINE Size n_indices() const { return indices.size >> (indices.item_size == 4 ? 2 : 3); }

    template <class Use>
    static MMLR_INLINE auto with_integers(Bytes array, Use use) {
        if (array.item_size == 4) return use(array.view<const std::int32_t>());
        return use(array.view<const std::int64_t>());
    }

    template <class Use>
    MMLR_INLINE auto with_values(Use use) const {
        if (values.item_size == 8) return use(values.view<const double>());
        return use(values.view<const float>());
    }

    // Calls use(offsets, indices, values), each in its own type.
    template <class Use>
    MMLR_INLINE void with_arrays(Use use) const {
        with_integers(offsets, [&](auto starts) MMLR_INLINE_LAMBDA {
            with_integers(indices, [&](auto features) MMLR_INLINE_LAMBDA {
                with_values([&](auto numbers) MMLR_INLINE_LAMBDA {
                    use(starts, features, numbers);
                });
            });
        });
    }

    // Calls use(entries_of), where entries_of(row) has a sparse matrix's own types.
    template <class Use>
    MMLR_INLINE auto with_entries(Use use) const {
        return with_integers(indices, [&](auto features) MMLR_INLINE_LAMBDA {
            return with_values([&](auto numbers) MMLR_INLINE_LAMBDA {
                return use([&, features, numbers](Size row) MMLR_INLINE_LAMBDA {
                    const Size first = start(row), count = start(row + 1) - first;
                    return entries(features.slice(first, count), numbers.slice(first, count));
                });
            });
        });
    }

  private:
    template <class Index, class Value>
    static MMLR_INLINE Entries<Index, Value> entries(Span<const Index> features,
                                                     Span<const Value> numbers) {
        return {features.data, numbers.data, numbers.size};
    }
};

// Rows to be read now. If `is_shuffled`, LOOKAHEAD more follow them, which will be read next.
struct Batch {
    const std::int64_t* rows;
    int count;
    bool is_shuffled;
};
constexpr int LOOKAHEAD = 8;

// Loads a coming row a little at a time, which leaves room for the loads of the present one.
template <class Index, class Value>
struct ComingRow {
    static constexpr int STRIDE = 8;
    static constexpr Size HEAD = 256;  // entries; the hardware follows a longer row by itself
    Entries<Index, Value> row;

    MMLR_INLINE void fetch(Size k) const {
        if (k >= row.count + STRIDE - 1) return;
        prefetch(row.features, k);
        prefetch(row.values, k);
    }
    MMLR_INLINE void fetch_from(Size k) const {
        for (; k < std::min(row.count + STRIDE - 1, HEAD); k += STRIDE) fetch(k);
    }
};

template <class Index, class Value>
MMLR_INLINE ComingRow<Index, Value> coming_row(Entries<Index, Value> row) {
    return {row};
}

}  // namespace mmlr
