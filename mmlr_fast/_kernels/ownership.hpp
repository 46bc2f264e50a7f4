// Threads that share a sweep's weights each own some features, and touch no others.
#pragma once
#include "packets.hpp"
#include "matrix.hpp"

namespace mmlr {

// Features are owned in groups of 2^shift, dealt by a hash so that any numbering is shared evenly.
class Owned {
  public:
    Owned(int owner, int n_owners, int shift)
        : shift_(shift), first_(bound(owner, n_owners)),
          last_(bound(owner + 1, n_owners) - 1 - first_) {}

    // Appends the row's entries that are owned, and returns how many. May write COPY_SLACK more.
    template <class Index, class Value>
    MMLR_INLINE Size copy(Entries<Index, Value> row, Entries<Index, Value> coming_entries,
                          Index* features, Real* values) const {
        const auto coming = coming_row(coming_entries);
        Size size = 0, k = 0;
#if MMLR_VECTOR_BYTES == 64
        if constexpr (sizeof(Index) == 4) {
            for (; k < row.count; k += 16) {
                coming.fetch(k), coming.fetch(k + 8);
                size += copy_16(row, k, features + size, values + size);
            }
        }
#endif
        for (; k < row.count; ++k) {
            if (k % coming.STRIDE == 0) coming.fetch(k);
            const Index feature = row.features[k];
            features[size] = feature, values[size] = row.values[k];
            size += std::uint32_t(feature >> shift_) * GOLDEN - first_ <= last_;
        }
        coming.fetch_from(k);
        return size;
    }

  private:
    static constexpr std::uint32_t GOLDEN = 0x9E3779B9;
    static std::uint32_t bound(std::uint64_t owner, int n_owners) {
        return (owner << 32) / n_owners;
    }

#if MMLR_VECTOR_BYTES == 64
    template <class Row>
    MMLR_INLINE int copy_16(Row row, Size k, std::int32_t* features, Real* values) const {
        using Words = VectorOf<std::uint32_t, 16>::Type;
        const __mmask16 inside = (1u << std::min<Size>(row.count - k, 16)) - 1;
        const __m512i indices = _mm512_maskz_loadu_epi32(inside, row.features + k);
        const Words hashes = (Words(indices) >> shift_) * GOLDEN - first_;
        const __mmask16 owned =
            _mm512_mask_cmple_epu32_mask(inside, __m512i(hashes), _mm512_set1_epi32(last_));
        _mm512_storeu_si512(features, _mm512_maskz_compress_epi32(owned, indices));
        for (int first = 0; first < 16; first += 8) {
            typename VectorOf<std::decay_t<decltype(*row.values)>, 8>::Type half;
            const __mmask8 readable = inside >> first, kept = owned >> first;
            if constexpr (sizeof half == 64)
                half = _mm512_maskz_compress_pd(
                    kept, _mm512_maskz_loadu_pd(readable, row.values + k + first));
            else
                half = _mm256_maskz_compress_ps(
                    kept, _mm256_maskz_loadu_ps(readable, row.values + k + first));
            store(values, __builtin_convertvector(half, Packet<8>));
            values += __builtin_popcount(kept);
        }
        return __builtin_popcount(owned);
    }
#endif

    int shift_;
    std::uint32_t first_, last_;  // of the hashes, the last counted from the first
};

constexpr Size COPY_SLACK = 16;

// Copies the owned entries of the batch's sparse rows to the rows of `target`, which has room,
// int64 offsets, the matrix's type of index, and Real values.
inline void copy_owned(const Matrix& matrix, Batch batch, int owner, int n_owners, int shift,
                       const Matrix& target) {
    matrix.with_entries([&, owned = Owned(owner, n_owners, shift)](auto entries_of) {
        using Index = std::decay_t<decltype(*entries_of(0).features)>;
        const Span<Index> features = target.indices.view<Index>();
        const Span<Real> values = target.values.view<Real>();
        Size size = 0;
        for (int at = 0; at < batch.count; ++at) {
            const auto row = entries_of(batch.rows[at]);
            size += owned.copy(row, entries_of(batch.rows[at + LOOKAHEAD]),
                               features.slice(size, row.count + COPY_SLACK).data,
                               values.slice(size, row.count + COPY_SLACK).data);
            target.offsets.view<std::int64_t>()[at + 1] = size;
        }
    });
}

}  // namespace mmlr
