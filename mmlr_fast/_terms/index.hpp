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

class PairTable {
  public:
    PairTable(Span<Pair> pairs, Id first_id)
        : slots_(power_of_two_from(2 * pairs.size + 1), Slot{EMPTY, NO_ID}) {
        for (Size at = 0; at < pairs.size; ++at) {
            if (at + AHEAD < pairs.size) prefetch(&slots_[home_of(key_of(pairs[at + AHEAD]))]);
            const std::uint64_t key = key_of(pairs[at]);
            Slot& slot = slots_[place_of(key, home_of(key))];
            if (slot.key != EMPTY) throw std::invalid_argument("a phrase is listed twice");
            slot = {key, Id(first_id + at)};
        }
    }

    // Sets ids[k] to the phrase of prefixes[k] and words[k], or to `NO_ID`.
    void find(const Id* prefixes, const Id* words, Size count, Id* ids) const {
        Size homes[AHEAD];
        const auto load = [&](Size at) MMLR_INLINE_LAMBDA {
            prefetch(&slots_[homes[at % AHEAD] = home_of(key_of({prefixes[at], words[at]}))]);
        };
        for (Size at = 0; at < std::min(AHEAD, count); ++at) load(at);
        for (Size at = 0; at < count; ++at) {
            const Size home = homes[at % AHEAD];
            if (at + AHEAD < count) load(at + AHEAD);
            ids[at] = slots_[place_of(key_of({prefixes[at], words[at]}), home)].id;
        }
    }

  private:
    static constexpr Size AHEAD = 64;
    static constexpr std::uint64_t EMPTY = ~std::uint64_t(0);
    struct __attribute__((packed, aligned(4))) Slot {
        std::uint64_t key;
        Id id;
    };

    MMLR_INLINE static std::uint64_t key_of(Pair pair) {
        return std::uint64_t(pair.word) << 32 | pair.prefix;
    }
    MMLR_INLINE Size home_of(std::uint64_t key) const { return mix(key, 0) & (slots_.size() - 1); }
    MMLR_INLINE Size place_of(std::uint64_t key, Size place) const {
        while (std::min(slots_[place].key ^ key, ~slots_[place].key) != 0)
            place = (place + 1) & (slots_.size() - 1);
        return place;
    }

    Buffer<Slot> slots_;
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
};

// The term that starts at each token of a chunk, for each length of phrase.
class Phrases {
  public:
    void find(const Index& index, const Chunk& chunk, int longest) {
        Id* const word_terms = at_least(word_terms_, chunk.words.size());
        index.words.looking_ahead(
            chunk.words, [&](Size at) { word_terms[at] = index.words.find(chunk.words[at]); });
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
    Buffer<Id> word_terms_, terms_;
    Size stride_ = 0;
};

}  // namespace mmlr
