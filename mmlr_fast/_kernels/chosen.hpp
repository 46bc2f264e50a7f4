// The entries of a row in a few chosen features: counted, transposed into runs, or packed.
#pragma once
#include "matrix.hpp"
#include "runs.hpp"

namespace mmlr {

// Marks which of 32 features are chosen, and counts the chosen ones before them.
struct Marks {
    std::uint32_t bits, n_before;
};

// `features` rise. Only their own words are written, so that unmarking is as cheap.
inline void mark_features(Span<std::int64_t> features, bool are_chosen, Span<Marks> marks) {
    for (Size at = features.size - 1; at >= 0; --at) {
        Marks& word = marks[features[at] / 32];
        word.bits = are_chosen ? word.bits | 1u << features[at] % 32 : 0;
        word.n_before = at;
    }
}

// Calls use(position among the chosen features, value) for a row's entries in those.
template <class Use>
MMLR_INLINE void for_chosen_entries(const Matrix& matrix, Size row, Span<std::int64_t> features,
                                    Span<Marks> marks, Use use) {
    if (matrix.is_dense())
        return matrix.with_values([&](auto values) {
            for (Size at = 0; at < features.size; ++at) {
                const Size feature = features[at];
                const double value =
                    double(values[row * matrix.row_stride + feature]) - matrix.origin[feature];
                if (value != 0) use(at, value);
            }
        });
    matrix.with_entries([&](auto entries_of) {
        constexpr Size RUN = 256;
        const auto entries = entries_of(row);
        for (Size first = 0; first < entries.count; first += RUN) {
            // Listed first, since a branch on each entry would be mispredicted.
            int hits[RUN], n_hits = 0;
            const auto* indices = entries.features + first;
            const int count = std::min(RUN, entries.count - first);
#pragma GCC unroll 4
            for (int k = 0; k < count; ++k) {
                const std::size_t feature = indices[k];
                hits[n_hits] = k;
                n_hits += marks[feature / 32].bits >> feature % 32 & 1;
            }
            for (int hit = 0; hit < n_hits; ++hit) {
                const std::size_t feature = indices[hits[hit]];
                const Marks word = marks[feature / 32];
                use(word.n_before + __builtin_popcount(word.bits & ((1u << feature % 32) - 1)),
                    entries.values[first + hits[hit]]);
            }
        }
    });
}

inline void prefetch_row(const Matrix& matrix, Size row, bool with_values) {
    if (matrix.is_dense()) return;
    matrix.with_entries([&](auto entries_of) {
        const auto entries = entries_of(row);
        const Size count = std::min<Size>(entries.count, 512);
        prefetch_bytes(entries.features, count * sizeof *entries.features);
        if (with_values) prefetch_bytes(entries.values, count * sizeof *entries.values);
    });
}

inline void count_entries(const Matrix& matrix, Size row, Span<std::int64_t> features,
                          Span<Marks> marks, Span<std::int64_t> counts) {
    for_chosen_entries(matrix, row, features, marks, [=](Size at, double) { ++counts[at]; });
}

// An entry that waits for its place. A negative position ends a row.
struct Staged {
    float value;
    std::int32_t position;
};

// Counts, and stages the entries from `end` on. The new end is past the buffer's if some are lost.
inline Size note_entries(const Matrix& matrix, Size row, Span<std::int64_t> features,
                         Span<Marks> marks, Span<std::int64_t> counts, double factor,
                         Span<Staged> staged, Size end) {
    const auto add = [&](Staged entry) MMLR_INLINE_LAMBDA {
        staged[std::min(end++, staged.size - 1)] = entry;
    };
    for_chosen_entries(matrix, row, features, marks, [&](Size at, double value) {
        ++counts[at];
        add({float(value * factor), std::int32_t(at)});
    });
    add({0, -1});
    return end;
}

MMLR_INLINE void place(Entry entry, std::int64_t& cursor, Span<Entry> entries) {
    const Size at = cursor++;
    entries[at] = entry;
    prefetch(entries.data, at + CACHE_LINE / sizeof(Entry));
}

inline void place_entries(const Matrix& matrix, Size row, Span<std::int64_t> features,
                          Span<Marks> marks, Span<std::int64_t> cursors, std::int32_t sampled_row,
                          double factor, Span<Entry> entries) {
    for_chosen_entries(matrix, row, features, marks, [=](Size at, double value) {
        place({float(value * factor), sampled_row}, cursors[at], entries);
    });
}

// Places the row whose staged entries start `at`; returns where the next row's do.
inline Size place_staged(Span<Staged> staged, Size at, Span<std::int64_t> cursors,
                         std::int32_t sampled_row, Span<Entry> entries) {
    for (; staged[at].position >= 0; ++at)
        place({staged[at].value, sampled_row}, cursors[staged[at].position], entries);
    return at + 1;
}

// Writes a row's chosen entries at `end`, numbered by their position; returns the new end.
inline Size pack_entries(const Matrix& matrix, Size row, Span<std::int64_t> features,
                         Span<Marks> marks, Span<std::int32_t> indices, Bytes values, Size end) {
    const auto pack_into = [&](auto numbers) MMLR_INLINE_LAMBDA {
        for_chosen_entries(matrix, row, features, marks,
                           [&](Size at, auto value) { indices[end] = at, numbers[end++] = value; });
    };
    values.item_size == 8 ? pack_into(values.view<double>()) : pack_into(values.view<float>());
    return end;
}

}  // namespace mmlr
