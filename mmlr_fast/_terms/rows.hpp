// Turns a chunk into weighted rows of length one.
#pragma once
#include <cmath>

#include "index.hpp"
#include "spelling.hpp"

namespace mmlr {

// What a term is to the matrix. One that is only part of a phrase has no column, and no weight.
struct Feature {
    std::int32_t column;  // or -1
    float weight;
};

// `Weighting` in Python describes the numbers.
struct Recipe {
    Span<Feature> features;  // one for `NO_ID`, and then by term
    int shortest, longest;   // phrase
    GramRange grams;
    float saturation, gram_weight;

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
        : index_(index), alphabet_(alphabet), recipe_(recipe), places_(recipe.features.size, 0) {
        for (Id count = 1; count < USUAL_COUNTS; ++count) worths_[count] = recipe.worth_of(count);
    }

    void write(const Chunk& chunk) {
        phrases_.find(index_, chunk, recipe_.longest);
        grams_.find(chunk.words, alphabet_, recipe_.grams, [&](Text gram) {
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
    static constexpr Id USUAL_COUNTS = 64;
    struct Occurrence {
        Id feature, count;
    };

    // Words and phrases are one part, and character n-grams another, each with its own length.
    void write_row(const Chunk& chunk, Size start, Size end) {
        const Size first = n_values_;
        for (int n = recipe_.shortest; n <= recipe_.longest; ++n)
            count({phrases_.of_length(n) + start, std::max<Size>(end - start - n + 1, 0)});
        const double of_words = weigh();
        const Size first_gram = n_values_;
        if (!grams_.are_none())
            for (Size at = start; at < end; ++at) count(grams_.of(chunk.tokens[at]));
        const double of_grams = weigh(), gram_share = recipe_.gram_weight * recipe_.gram_weight;
        const double whole = (of_words > 0) + gram_share * (of_grams > 0);
        if (of_words > 0) scale(first, first_gram, 1 / std::sqrt(of_words * whole));
        if (of_grams > 0) scale(first_gram, n_values_, std::sqrt(gram_share / (of_grams * whole)));
    }

    // A feature's place is believed only if the feature is there, so places are never cleared.
    MMLR_INLINE void count(Span<const Id> terms) {
        Occurrence* const met = at_least(met_, n_met_ + std::min<Size>(terms.size, places_.size()) + 1);
        Id* const places = places_.data();
        Id n_met = n_met_;
        for (Size at = 0; at < terms.size; ++at) {
            const Id feature = terms[at] + 1;
            met[n_met] = {feature, 0};
            const Id guess = std::min(places[feature], n_met);
            const Id place = met[guess].feature == feature ? guess : n_met;
            places[feature] = place;
            ++met[place].count;
            n_met += place == n_met;
        }
        n_met_ = n_met;
    }

    // Appends what has been counted, and returns its squared length.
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
            squares += double(value[stop]) * value[stop];
            stop += feature.column >= 0;
        }
        n_values_ = stop, n_met_ = 0;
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
    float worths_[USUAL_COUNTS] = {};
};

}  // namespace mmlr
