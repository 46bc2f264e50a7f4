// Counts the texts that hold each term. Terms come out in an order that only the texts decide.
#pragma once
#include <utility>

#include "index.hpp"
#include "spelling.hpp"

namespace mmlr {

// Counts a text once, however often it is seen, as long as texts come in order.
struct TextCount {
    Id count = 0, last_text = NO_ID;

    MMLR_INLINE void see(Id text) { count += text != last_text, last_text = text; }
};

// Strings and their counts within one chunk.
struct Tally {
    const StringList* strings = nullptr;  // the chunk's words, or `grams`
    StringList grams;
    Buffer<TextCount> counts;

    void count_words(const Chunk& chunk, bool counts_edges) {
        strings = &chunk.words;
        count(chunk, [&](Id word, Id text) { counts[word].see(text); });
        if (!counts_edges) counts[Chunk::START] = counts[Chunk::END] = {};
    }

    void count_grams(const Chunk& chunk, const Alphabet& alphabet, GramRange range) {
        StringSet distinct;
        WordGrams spelled;
        spelled.find(chunk.words, alphabet, range, [&](Text gram) { return distinct.add(gram); });
        grams.copy_from(distinct.list()), strings = &grams;
        if (spelled.are_none()) return;
        count(chunk, [&](Id word, Id text) {
            const Span<const Id> ids = spelled.of(word);
            for (Size at = 0; at < ids.size; ++at) counts[ids[at]].see(text);
        });
    }

  private:
    template <class See>
    void count(const Chunk& chunk, See see) {
        counts.assign(strings->size(), {});
        Id text = 0;
        for (const Id word : chunk.tokens) see(word, text), text += word == Chunk::END;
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

    void keep_frequent(Id least, StringList& kept, Buffer<Id>& kept_counts) const {
        for (Size id = 0; id < strings.size(); ++id)
            if (counts[id] >= least)
                kept.append(strings.list()[id]), kept_counts.push_back(counts[id]);
    }
};

// Where a phrase goes on after its prefix.
struct Sequel {
    Id word, text;
};

// Phrases are counted by sorting their sequels by prefix, as a sparse matrix is transposed. Those
// of one prefix then need only a table by word. Hashing would hold every phrase that occurs once.
//
// Calls use(prefix, sequel) for the phrases of n words whose parts are terms.
template <class Use>
MMLR_INLINE void for_each_sequel(const Chunk& chunk, const Phrases& phrases, int n, Id first_text,
                                 Use use) {
    const Id *prefixes = phrases.of_length(n - 1), *words = phrases.of_length(1) + n - 1;
    for (Size text = 0; text < chunk.n_texts(); ++text) {
        const Size start = chunk.text_start(text), end = chunk.text_ends[text];
        if (end - start == Chunk::N_EDGES) continue;  // an empty text has no terms
        for (Size at = start; at + n <= end; ++at)
            if (std::max(prefixes[at], words[at]) != NO_ID)
                use(prefixes[at], Sequel{words[at], Id(first_text + text)});
    }
}

inline void measure_sequels(const Chunk& chunk, const Phrases& phrases, int n, Span<Size> sizes) {
    for_each_sequel(chunk, phrases, n, 0, [&](Id prefix, Sequel) { ++sizes[prefix]; });
}

inline void sort_sequels(const Chunk& chunk, const Phrases& phrases, int n, Id first_text,
                         Span<Size> places, Span<Sequel> sequels) {
    for_each_sequel(chunk, phrases, n, first_text,
                    [&](Id prefix, Sequel sequel) { sequels[places[prefix]++] = sequel; });
}

struct FrequentPairs {
    Buffer<Pair> pairs;
    Buffer<Id> counts;

    // `starts` divides the sequels among the prefixes from `first_prefix` on.
    void find(Span<Sequel> sequels, Span<Size> starts, Id first_prefix, Size n_words, Id least) {
        Buffer<TextCount> by_word(n_words);
        Buffer<Id> met(n_words + 1);
        for (Size k = 0; k + 1 < starts.size; ++k) {
            Size n_met = 0, n_kept = 0;
            for (Size at = starts[k]; at < starts[k + 1]; ++at) {
                TextCount& count = by_word[met[n_met] = sequels[at].word];
                n_met += count.count == 0;
                count.see(sequels[at].text);
            }
            const Size n_earlier = pairs.size();
            pairs.resize(n_earlier + n_met), counts.resize(n_earlier + n_met);
            for (Size at = 0; at < n_met; ++at) {
                const Id count = std::exchange(by_word[met[at]], {}).count;
                pairs[n_earlier + n_kept] = {Id(first_prefix + k), met[at]};
                counts[n_earlier + n_kept] = count;
                n_kept += count >= least;
            }
            pairs.resize(n_earlier + n_kept), counts.resize(n_earlier + n_kept);
        }
    }
};

}  // namespace mmlr
