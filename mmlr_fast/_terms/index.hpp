// Finds the terms of a vocabulary in a chunk.
//
// Terms are numbered: words, then phrases, then character n-grams. A phrase of n words is a pair of
// earlier terms, its first n - 1 words and its last one, so no phrase is ever spelled out.
#pragma once
#include "splitter.hpp"

namespace mmlr {

struct Pair {
    Id prefix, word;
};

// A bucket is a cache line, which is searched with no branch. Few overflow into the next.
class PairTable {
  public:
    PairTable(Span<Pair> pairs, Id first_id) : buckets_(pairs.size / USUAL_SIZE + 1, Bucket{}) {
        for (Size at = 0; at < pairs.size; ++at) {
            if (at + AHEAD < pairs.size) prefetch(home_of(key_of(pairs[at + AHEAD])));
            const std::uint64_t key = key_of(pairs[at]);
            const Bucket* home = home_of(key);
            if (find(key, home) != NO_ID) throw std::invalid_argument("a phrase is listed twice");
            Bucket* bucket = &buckets_[home - buckets_.data()];
            while (bucket->n_offered++ >= CAPACITY) bucket = &buckets_[next_of(bucket)];
            bucket->keys[bucket->n_offered - 1] = key;
            bucket->inverted_ids[bucket->n_offered - 1] = ~Id(first_id + at);
        }
    }

    // Sets ids[k] to the phrase of prefixes[k] and words[k], or to `NO_ID`.
    void find(const Id* prefixes, const Id* words, Size count, Id* ids) const {
        const Bucket* homes[AHEAD];
        const auto load = [&](Size at) MMLR_INLINE_LAMBDA {
            prefetch(homes[at % AHEAD] = home_of(key_of({prefixes[at], words[at]})));
        };
        for (Size at = 0; at < std::min(AHEAD, count); ++at) load(at);
        for (Size at = 0; at < count; ++at) {
            const Bucket* home = homes[at % AHEAD];
            if (at + AHEAD < count) load(at + AHEAD);
            ids[at] = find(key_of({prefixes[at], words[at]}), home);
        }
    }

  private:
    static constexpr Size AHEAD = 64, USUAL_SIZE = 2;
    static constexpr Id CAPACITY = 5;
    struct alignas(CACHE_LINE) Bucket {
        std::uint64_t keys[CAPACITY];
        Id inverted_ids[CAPACITY];  // so that an empty place, or no match, gives `NO_ID`
        Id n_offered;
    };

    MMLR_INLINE static std::uint64_t key_of(Pair pair) {
        return std::uint64_t(pair.word) << 32 | pair.prefix;
    }
    MMLR_INLINE const Bucket* home_of(std::uint64_t key) const {
        return &buckets_[std::uint32_t(mix(key, 0)) * buckets_.size() >> 32];
    }
    Size next_of(const Bucket* bucket) const {
        return (bucket - buckets_.data() + 1) % buckets_.size();
    }
    MMLR_INLINE Id find(std::uint64_t key, const Bucket* bucket) const {
        for (;; bucket = &buckets_[next_of(bucket)]) {
            Id found = 0;
            for (Id at = 0; at < CAPACITY; ++at)
                found |= bucket->inverted_ids[at] & -Id(bucket->keys[at] == key);
            if (__builtin_expect(bucket->n_offered <= CAPACITY, true) || found) return ~found;
        }
    }

    Buffer<Bucket> buckets_;
};

struct Index {
    const StringSet words, grams;
    const PairTable phrases;
    const Id first_gram;

    Index(Text word_lines, Span<Pair> pairs, Text gram_lines)
        : words(StringList(word_lines)),
          grams(StringList(gram_lines)),
          phrases(pairs, words.size()),
          first_gram(words.size() + pairs.size) {}

    void look_up_words(Chunk& chunk) const {
        chunk.word_terms.resize(chunk.words.size());
        words.looking_ahead(chunk.words,
                            [&](Size at) { chunk.word_terms[at] = words.find(chunk.words[at]); });
    }
};

// The term that starts at each token of a chunk, for each length of phrase.
class Phrases {
  public:
    // The index must have looked up the chunk's words.
    void find(const Index& index, const Chunk& chunk, int longest) {
        const Buffer<Id>& word_terms = chunk.word_terms;
        const Size n_tokens = chunk.tokens.size();
        stride_ = n_tokens + longest;
        Id* const words = at_least(terms_, longest * stride_);
        for (Size at = 0; at < n_tokens; ++at) words[at] = word_terms[chunk.tokens[at]];
        std::fill(words + n_tokens, words + stride_, NO_ID);
        for (int n = 1; n < longest; ++n)
            index.phrases.find(words + (n - 1) * stride_, words + n, n_tokens, words + n * stride_);
    }

    const Id* of_length(int n) const { return terms_.data() + (n - 1) * stride_; }

  private:
    Buffer<Id> terms_;
    Size stride_ = 0;
};

}  // namespace mmlr
