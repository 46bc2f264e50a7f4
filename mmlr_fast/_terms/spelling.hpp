// The character n-grams of words. They depend on the word alone, so each word is spelled once.
#pragma once
#include <Python.h>

#include "splitter.hpp"

namespace mmlr {

struct GramRange {
    int shortest, longest;  // none if the longest is 0
    bool is_for_all_words;  // or else only for those of unspaced scripts
};

// Such a word may be the number of a card, an account or a telephone.
inline bool is_long_number(Text word) {
    constexpr std::size_t FEWEST_DIGITS = 6;
    std::size_t n_digits = 0;
    for (std::size_t at = 0; at < word.size(); at += utf8_size(word[at])) {
        const char32_t code = first_code(&word[at]);
        n_digits += code < 0x80 ? code - '0' < 10u : Py_UNICODE_ISDECIMAL(code);
    }
    return n_digits >= FEWEST_DIGITS;
}

class WordGrams {
  public:
    // Keeps number_of(gram) for the n-grams of each word between two spaces.
    template <class NumberOf>
    void find(const StringList& words, const Alphabet& alphabet, GramRange range,
              bool skips_long_numbers, NumberOf number_of) {
        Size count = 0;
        starts_.resize(words.size() + 1);
        for (Size id = 0; id < words.size(); ++id) {
            starts_[id] = count;
            if (id < Chunk::N_EDGES || !is_spelled(words[id], alphabet, range)) continue;
            if (skips_long_numbers && is_long_number(words[id])) continue;
            const Size length = pad(words[id]);
            Id* const ids = at_least(ids_, count + length * (range.longest - range.shortest + 1));
            for (Size n = range.shortest; n <= range.longest; ++n)
                for (Size first = n == 1, last = length - n - (n == 1); first <= last; ++first) {
                    const Size start = cuts_[first], size = cuts_[first + n] - start;
                    ids[count++] = number_of(Text(&padded_[start], size));
                }
        }
        starts_.back() = count;
    }

    bool are_none() const { return starts_.back() == 0; }
    Span<const Id> of(Id word) const {
        return {ids_.data() + starts_[word], starts_[word + 1] - starts_[word]};
    }

  private:
    static bool is_spelled(Text word, const Alphabet& alphabet, GramRange range) {
        if (range.longest == 0) return false;
        const int kind = alphabet[first_code(word.data())].kind;
        return range.is_for_all_words ? kind != SYMBOL : kind == UNSPACED;
    }

    // Returns the number of characters, the two spaces included.
    Size pad(Text word) {
        const Size size = word.size() + 2;
        char* const padded = at_least(padded_, size + OVERREAD);
        Size* const cuts = at_least(cuts_, size + 1);
        std::memcpy(padded + 1, word.data(), word.size());
        padded[0] = padded[size - 1] = ' ';
        Size length = 0;
        for (Size at = 0; at < size; at += utf8_size(padded[at])) cuts[length++] = at;
        cuts[length] = size;
        return length;
    }

    Buffer<Id> ids_;
    Buffer<Size> starts_, cuts_;
    Buffer<char> padded_;
};

}  // namespace mmlr
