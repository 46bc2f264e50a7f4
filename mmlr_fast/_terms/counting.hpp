// Counts the texts that hold each term. The terms' order shows nothing of the texts' order.
#pragma once
#include <functional>
#include <utility>

#include "index.hpp"
#include "spelling.hpp"

namespace mmlr {

// Counts a text once, however often it is seen, as long as texts come in order.
struct TextCount {
    Id count = 0, last_text = NO_ID;

    MMLR_INLINE void see(Id text) { count += text != last_text, last_text = text; }
};

// Texts with the same words in the same order get the same number, in any chunk and any run.
// Punctuation and emoji count only in a text that has nothing else.
inline void fingerprint(const Chunk& chunk, Span<std::uint64_t> by_text) {
    constexpr std::uint64_t IS_WORD = 1;
    Buffer<std::uint64_t> by_word(chunk.words.size());
    for (Size id = 0; id < chunk.words.size(); ++id) {
        const char32_t first = first_code(chunk.words[id].data());
        const bool is_word = first == '_' || Py_UNICODE_ISALNUM(first);
        by_word[id] = std::hash<Text>()(chunk.words[id]) << 1 | is_word;
    }
    const auto joined = [](std::uint64_t digest, std::uint64_t hash) {
        return (digest << 23 | digest >> 41) * 0x9E3779B97F4A7C15 + hash;
    };
    for (Size text = 0; text < chunk.n_texts(); ++text) {
        std::uint64_t of_words = 0, of_all = 0;
        for (Size at = chunk.text_start(text); at < chunk.text_ends[text]; ++at) {
            const std::uint64_t hash = by_word[chunk.tokens[at]], mask = -(hash & IS_WORD);
            of_words = (joined(of_words, hash) & mask) | (of_words & ~mask);
            of_all = joined(of_all, hash);
        }
        by_text[text] = of_words ? of_words : of_all;
    }
}

// Strings and their counts within one chunk.
struct Tally {
    const StringList* strings = nullptr;  // the chunk's words, or `grams`
    StringList grams;
    Buffer<TextCount> counts;

    // Takes the texts that are counted, or else the others.
    void count_words(const Chunk& chunk, bool counts_edges, bool of_counted) {
        strings = &chunk.words;
        count(chunk, of_counted, [&](Id word, Id text) { counts[word].see(text); });
        if (!counts_edges) counts[Chunk::START] = counts[Chunk::END] = {};
    }

    void count_grams(const Chunk& chunk, const Alphabet& alphabet, GramRange range,
                     bool skips_long_numbers) {
        StringSet distinct;
        WordGrams spelled;
        spelled.find(chunk.words, alphabet, range, skips_long_numbers,
                     [&](Text gram) { return distinct.add(gram); });
        grams.copy_from(distinct.list()), strings = &grams;
        if (spelled.are_none()) return;
        count(chunk, true, [&](Id word, Id text) {
            const Span<const Id> ids = spelled.of(word);
            for (Size at = 0; at < ids.size; ++at) counts[ids[at]].see(text);
        });
    }

  private:
    template <class See>
    void count(const Chunk& chunk, bool of_counted, See see) {
        counts.assign(strings->size(), {});
        for (Size text = 0; text < chunk.n_texts(); ++text)
            if (chunk.is_counted[text] == of_counted)
                for (Size at = chunk.text_start(text); at < chunk.text_ends[text]; ++at)
                    see(chunk.tokens[at], text);
    }
};

// The sum of the chunks' tallies.
struct Census {
    StringSet strings;
    Buffer<Id> counts;

    void add(const Tally& tally) {
        strings.looking_ahead(*tally.strings, [&](Size at) {
            const Id id = strings.add((*tally.strings)[at]);
            if (id == counts.size()) counts.push_back(0);
            counts[id] += tally.counts[at].count;
        });
    }

    // Takes back part of a tally that was added.
    void subtract(const Tally& tally) {
        for (Size at = 0; at < tally.strings->size(); ++at)
            if (const Id count = tally.counts[at].count)
                counts[strings.find((*tally.strings)[at])] -= count;
    }

    // Gives the first `n_fixed` strings first, and the others by falling count and then spelling.
    void keep_frequent(Id least, Size n_fixed, bool skips_long_numbers, StringList& kept,
                       Buffer<Id>& kept_counts) const {
        struct Entry {
            std::uint64_t
                rank;  // the count and the first four bytes, which settle most comparisons
            Id id;
        };
        const StringList& list = strings.list();
        Buffer<Entry> entries;
        for (Size id = 0; id < list.size(); ++id) {
            if (counts[id] < least || (skips_long_numbers && is_long_number(list[id]))) continue;
            const std::uint64_t start =
                __builtin_bswap64(Key::of(list[id].substr(0, 4)).head) >> 32;
            entries.push_back(
                {id < n_fixed ? id : std::uint64_t(~counts[id]) << 32 | start, Id(id)});
        }
        std::sort(entries.begin(), entries.end(), [&](Entry one, Entry other) {
            return one.rank != other.rank ? one.rank < other.rank : list[one.id] < list[other.id];
        });
        for (const auto [rank, id] : entries)
            kept.append(list[id]), kept_counts.push_back(counts[id]);
    }
};

// Where a phrase goes on after its prefix.
struct PhraseEnd {
    Id word, text;
};

// Phrases are counted by sorting their ends by prefix, as a sparse matrix is transposed. Those
// of one prefix then need only a table by word. Hashing would hold every phrase that occurs once.
//
// Calls use(prefix, phrase_end) for the phrases of n words whose parts are terms.
template <class Use>
MMLR_INLINE void for_each_phrase_end(const Chunk& chunk, const Phrases& phrases, int n,
                                     Id first_text, Use use) {
    const Id *prefixes = phrases.of_length(n - 1), *words = phrases.of_length(1) + n - 1;
    for (Size text = 0; text < chunk.n_texts(); ++text) {
        const Size start = chunk.text_start(text), end = chunk.text_ends[text];
        if (!chunk.is_counted[text] || end - start == Chunk::N_EDGES) continue;  // or it is empty
        for (Size at = start; at + n <= end; ++at)
            if (std::max(prefixes[at], words[at]) != NO_ID)
                use(prefixes[at], PhraseEnd{words[at], Id(first_text + text)});
    }
}

inline void measure_phrase_ends(const Chunk& chunk, const Phrases& phrases, int n,
                                Span<Size> sizes) {
    for_each_phrase_end(chunk, phrases, n, 0, [&](Id prefix, PhraseEnd) { ++sizes[prefix]; });
}

inline void sort_phrase_ends(const Chunk& chunk, const Phrases& phrases, int n, Id first_text,
                             Span<Size> places, Span<PhraseEnd> phrase_ends) {
    for_each_phrase_end(chunk, phrases, n, first_text, [&](Id prefix, PhraseEnd phrase_end) {
        phrase_ends[places[prefix]++] = phrase_end;
    });
}

struct FrequentPairs {
    Buffer<Pair> pairs;
    Buffer<Id> counts;

    // `starts` divides the phrases among the prefixes from `first_prefix` on.
    void find(Span<PhraseEnd> phrase_ends, Span<Size> starts, Id first_prefix, Size n_words,
              Id least) {
        Buffer<TextCount> by_word(n_words);
        Buffer<Id> met(n_words + 1);
        for (Size k = 0; k + 1 < starts.size; ++k) {
            Size n_met = 0, n_kept = 0;
            for (Size at = starts[k]; at < starts[k + 1]; ++at) {
                TextCount& count = by_word[met[n_met] = phrase_ends[at].word];
                n_met += count.count == 0;
                count.see(phrase_ends[at].text);
            }
            for (Size at = 0; at < n_met; ++at) {
                TextCount& count = by_word[met[n_kept] = met[at]];
                const bool is_kept = count.count >= least;
                count = {count.count * is_kept, NO_ID}, n_kept += is_kept;
            }
            std::sort(met.begin(), met.begin() + n_kept);
            for (Size at = 0; at < n_kept; ++at) {
                pairs.push_back({Id(first_prefix + k), met[at]});
                counts.push_back(std::exchange(by_word[met[at]], {}).count);
            }
        }
    }
};

}  // namespace mmlr
