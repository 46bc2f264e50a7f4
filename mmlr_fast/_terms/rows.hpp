// Turns a chunk into weighted rows, of one length with any unknown terms that count.
#pragma once
#include <cmath>

#include "index.hpp"
#include "spelling.hpp"

namespace mmlr {

// What a term is to the matrix. One that is unknown, or only part of a phrase, has no column.
struct Feature {
    std::int32_t column;  // or -1
    float weight;
};

// `Weighting` in Python describes the numbers.
struct Recipe {
    Span<Feature> features;  // one for `NO_ID`, and then by term
    int shortest, longest;   // phrase
    bool marks_edges;
    GramRange grams;
    float saturation, gram_weight, row_length;

    float worth_of(Id count) const {
        return saturation ? count * (saturation + 1) / (count + saturation) : 1 + std::log(count);
    }
};

class RowWriter {
  public:
    Buffer<std::int32_t> columns;
    Buffer<float> values;
    Buffer<std::int64_t> starts;

    RowWriter(const Index& index, const Alphabet& alphabet, const Recipe& recipe)
        : index_(index), alphabet_(alphabet), recipe_(recipe) {
        for (Id count = 1; count < USUAL_COUNTS; ++count) worths_[count] = recipe.worth_of(count);
    }

    void write(const Chunk& chunk) {
        phrases_.find(index_, chunk, recipe_.longest);
        grams_.find(chunk.words, alphabet_, recipe_.grams, false, [&](Text gram) {
            const Id id = index_.grams.find(gram);
            return id == NO_ID ? NO_ID : index_.first_gram + id;
        });
        starts.assign(1, n_values_ = 0);
        for (Size text = 0; text < chunk.n_texts(); ++text) {
            write_row(chunk, chunk.text_start(text), chunk.text_ends[text]);
            starts.push_back(n_values_);
        }
    }

  private:
    static constexpr Id USUAL_COUNTS = 64, GRAMS_PER_WORD = 12;
    static constexpr Size SLOTS_PER_TERM = 8, MOST_SPARE_SLOTS = 1 << 16;
    struct Occurrence {
        Id feature, count;
    };

    // Words and phrases are one part, and character n-grams another, each with its own length.
    void write_row(const Chunk& chunk, Size start, Size end) {
        const Size first = n_values_;
        make_room((end - start) * (recipe_.longest - recipe_.shortest + 1));
        for (int n = recipe_.shortest; n <= recipe_.longest; ++n) {
            const Size edge = n == 1 || !recipe_.marks_edges;  // is then no term, not an unknown one
            const Size n_terms = std::max<Size>(end - start - n + 1 - 2 * edge, 0);
            count({phrases_.of_length(n) + start + edge, n_terms});
        }
        const double of_words = weigh();
        const Size first_gram = n_values_;
        Size n_unspelled = 0;  // unknown words, beside which a few n-grams must not stand for all
        if (!grams_.are_none()) {
            Size n_grams = 0;
            for (Size at = start + 1; at < end - 1; ++at) {
                const Size count = grams_.of(chunk.tokens[at]).size;
                n_grams += count, n_unspelled += count == 0 && phrases_.of_length(1)[at] == NO_ID;
            }
            make_room(n_grams);
            for (Size at = start; at < end; ++at) count(grams_.of(chunk.tokens[at]));
        }
        double of_grams = weigh();
        const double unknown = recipe_.features[0].weight;
        if (of_grams > 0) of_grams += GRAMS_PER_WORD * n_unspelled * unknown * unknown;
        const double gram_share = recipe_.gram_weight * recipe_.gram_weight;
        const double whole = (of_words > 0) + gram_share * (of_grams > 0), length = recipe_.row_length;
        if (of_words > 0) scale(first, first_gram, length / std::sqrt(of_words * whole));
        if (of_grams > 0)
            scale(first_gram, n_values_, length * std::sqrt(gram_share / (of_grams * whole)));
    }

    // A small hash table finds a row's repeats. Places count on from row to row, which empties it.
    void make_room(Size n_terms) {
        n_terms = std::min(n_terms, recipe_.features.size);
        const Size size =
            power_of_two_from(std::min(SLOTS_PER_TERM * n_terms, MOST_SPARE_SLOTS + 2 * n_terms));
        if (Size(places_.size()) < size || first_place_ > NO_ID / 2)
            places_.assign(std::max<Size>(size, places_.size()), 0), first_place_ = 1;
        at_least(met_, n_terms + 1);
        shift_ = 64 - __builtin_ctzll(size);
    }

    MMLR_INLINE void count(Span<const Id> terms) {
        Occurrence* const met = met_.data();
        Id* const places = places_.data();
        const Feature* const features = recipe_.features.data;
        const Id first_place = first_place_;
        const int shift = shift_;
        Id n_met = n_met_;
        for (Size at = 0; at < terms.size; ++at) {
            const Id feature = terms[at] + 1;
            prefetch(features, feature);
            met[n_met] = {feature, 0};
            std::uint64_t slot = feature * 0x9E3779B97F4A7C15 >> shift;
            Id place;
            while (met[place = std::min(places[slot] - first_place, n_met)].feature != feature)
                slot = (slot + 1) & ~std::uint64_t(0) >> shift;
            places[slot] = first_place + place;
            ++met[place].count;
            n_met += place == n_met;
        }
        n_met_ = n_met;
    }

    // Appends what has been counted, and returns its squared length. Terms without a column cannot
    // all be told apart, so each of their occurrences counts as a term of its own.
    double weigh() {
        std::int32_t* const column = at_least(columns, n_values_ + n_met_);
        float* const value = at_least(values, n_values_ + n_met_);
        Size stop = n_values_;
        double squares = 0;
        for (Size at = 0; at < n_met_; ++at) {
            const auto [id, count] = met_[at];
            const Feature feature = recipe_.features[id];
            const float worth = count < USUAL_COUNTS ? worths_[count] : recipe_.worth_of(count);
            column[stop] = feature.column;
            value[stop] = worth * feature.weight;
            const double size = feature.column >= 0 ? value[stop] : feature.weight;
            squares += size * size * (feature.column >= 0 ? 1 : count);
            stop += feature.column >= 0;
        }
        n_values_ = stop, first_place_ += n_met_, n_met_ = 0;
        return squares;
    }

    void scale(Size start, Size stop, float factor) {
        float* const value = values.data();
        for (Size at = start; at < stop; ++at) value[at] *= factor;
    }

    const Index& index_;
    const Alphabet& alphabet_;
    const Recipe& recipe_;
    Phrases phrases_;
    WordGrams grams_;
    Buffer<Id> places_;
    Buffer<Occurrence> met_;
    Size n_met_ = 0, n_values_ = 0;
    Id first_place_ = 1;
    int shift_ = 0;
    float worths_[USUAL_COUNTS] = {};
};

}  // namespace mmlr
