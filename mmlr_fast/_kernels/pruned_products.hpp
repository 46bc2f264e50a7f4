// The product of rows and weights of which only the non-zeros are stored, feature by feature.
//
// Frequent features have weights in many columns, so a few of them would take most of the time.
// Those with at least `fewest_full` are also stored with their zeros, and summed in registers.
#pragma once
#include <algorithm>

#include "packets.hpp"
#include "matrix.hpp"

namespace mmlr {

struct PrunedWeights {
    Span<std::int64_t> listed;  // the features that `starts` covers, rising; if null, all
    Span<std::int64_t> starts;  // of each one's weights
    Span<std::int32_t> columns;
    Bytes values;
    Size fewest_full;
    // Such a feature's row in `full`, at its start over the largest power of two that it fills.
    Span<std::int32_t> full_rows;
    Bytes full;
    Size full_width;  // whole packets
    Span<Real> intercepts;
};

// Some weights, and the value that multiplies them.
struct Run {
    Size first, count;
    Real value;
};
constexpr int RUNS_AT_ONCE = 256;

template <class Stored>
MMLR_INLINE void add_full_rows(Span<Stored> full, const Run* runs, int n_runs, Span<Real> scores) {
    constexpr int N = std::min(LANE_COUNT, 8), GROUP = 10;  // packets whose sums stay in registers
    for (Size first = 0; n_runs && first < scores.size; first += GROUP * N) {
        const Size n_columns = std::min<Size>(scores.size - first, GROUP * N);
        Real totals[GROUP * N];
        with_constant<GROUP>((n_columns + N - 1) / N, [&](auto group) {
            constexpr int N_PACKETS = decltype(group)::value;
            Packet<N> sums[N_PACKETS] = {};
            for (int at = 0; at < n_runs; ++at) {
                const Stored* row = full.slice(runs[at].first + first, N_PACKETS * N).data;
                MMLR_UNROLL
                for (int b = 0; b < N_PACKETS; ++b)
                    sums[b] += runs[at].value * load<N>(row + b * N);
            }
            MMLR_UNROLL
            for (int b = 0; b < N_PACKETS; ++b) store(totals + b * N, sums[b]);
        });
        for (Size k = 0; k < n_columns; ++k) scores[first + k] += totals[k];
    }
}

// Each entry's `first` is a place in `starts`. Finding its weights takes loads in turn, so each
// stage is done for all the entries before the next.
template <class Stored>
inline void add_entries(const PrunedWeights weights, const Run* entries, int n_entries,
                        Span<Real> scores) {
    const Span<Stored> values = weights.values.view<Stored>(), table = weights.full.view<Stored>();
    const int shift = 63 - __builtin_clzll(weights.fewest_full);
    const Size head_bytes = std::min<Size>(weights.full_width * sizeof(Stored), 4 * CACHE_LINE);
    Run full[RUNS_AT_ONCE], sparse[RUNS_AT_ONCE];
    int n_full = 0, n_sparse = 0;
    for (int at = 0; at < n_entries; ++at) {
        const Size first = weights.starts[entries[at].first];
        const Size count = weights.starts[entries[at].first + 1] - first;
        full[n_full] = sparse[n_sparse] = {first, count, entries[at].value};
        n_full += count >= weights.fewest_full;
        n_sparse += (count > 0) & (count < weights.fewest_full);
    }
    for (int at = 0; at < n_full; ++at) prefetch(weights.full_rows.data, full[at].first >> shift);
    for (int at = 0; at < n_sparse; ++at)
        prefetch(weights.columns.data, sparse[at].first), prefetch(values.data, sparse[at].first);
    for (int at = 0; at < n_full; ++at) {
        full[at].first = weights.full_rows[full[at].first >> shift] * weights.full_width;
        prefetch_bytes(table.data + full[at].first, head_bytes);
    }
    for (int at = 0; at < n_sparse; ++at) {
        const auto [first, count, value] = sparse[at];
        for (Size k = first; k < first + count; ++k)
            scores[weights.columns[k]] += value * values[k];
    }
    add_full_rows(table, full, n_full, scores);
}

// Calls use(feature, value) for the entries of a row that are not known to be zero.
template <class Use>
MMLR_INLINE void for_each_entry(const Matrix& matrix, Size row, Use use) {
    if (!matrix.is_dense())
        return matrix.with_entries([&](auto entries_of) {
            const auto entries = entries_of(row);
            for (Size k = 0; k < entries.count; ++k) use(entries.features[k], entries.values[k]);
        });
    matrix.with_values([&](auto values) {
        for (Size feature = 0; feature < matrix.n_features; ++feature) {
            const Real value = values[row * matrix.row_stride + feature * matrix.feature_stride];
            if (value != matrix.origin[feature]) use(feature, value - matrix.origin[feature]);
        }
    });
}

inline void score_pruned(const Matrix& matrix, Batch batch, const PrunedWeights& weights,
                         Span<Real> all_scores) {
    const Size width = weights.intercepts.size;
    const Span<std::int64_t> listed = weights.listed, starts = weights.starts;
    const auto add = weights.values.item_size == 4 ? add_entries<float> : add_entries<double>;
    for (int at = 0; at < batch.count; ++at) {
        const Span<Real> scores = all_scores.slice(at * width, width);
        std::copy_n(weights.intercepts.data, width, scores.data);
        Run entries[RUNS_AT_ONCE];
        int n_entries = 0;
        Real nothing = 0;  // unless a value is not finite, which must show even if it has no weight
        for_each_entry(matrix, batch.rows[at], [&](Size place, Real value) MMLR_INLINE_LAMBDA {
            nothing += 0 * value;
            if (listed.data) {
                const Size feature = place;
                place =
                    std::lower_bound(listed.data, listed.data + listed.size, place) - listed.data;
                if (place == listed.size || listed[place] != feature) return;
            }
            prefetch(starts.data, place);
            entries[n_entries] = {place, 0, value};
            if (++n_entries == RUNS_AT_ONCE)
                add(weights, entries, n_entries, scores), n_entries = 0;
        });
        add(weights, entries, n_entries, scores);
        scores[0] += nothing;
    }
}

}  // namespace mmlr
