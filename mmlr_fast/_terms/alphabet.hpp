// What each character is to a tokenizer. Python knows Unicode, and is asked once about each.
#pragma once
#include <atomic>
#include <memory>

#include "buffer.hpp"

namespace mmlr {

// As in `tokenizers.py`.
enum Kind : std::uint8_t {
    SPACE,     // ends a token
    LETTER,    // a run of these is a word
    UNSPACED,  // likewise, of a script whose runs hold many words
    SYMBOL,    // a token by itself
    MARK,      // stays with whatever precedes it
};

// UTF-8, in which a lone surrogate is a character like any other.
MMLR_INLINE char* put_utf8(char32_t code, char* out) {
    if (code < 0x80) return *out = code, out + 1;
    const int n_trailing = 1 + (code >= 0x800) + (code >= 0x10000);
    *out++ = (0xFF80 >> n_trailing) | code >> 6 * n_trailing;
    if (n_trailing > 2) *out++ = 0x80 | (code >> 12 & 63);
    if (n_trailing > 1) *out++ = 0x80 | (code >> 6 & 63);
    *out++ = 0x80 | (code & 63);
    return out;
}

MMLR_INLINE int utf8_size(unsigned char first) {
    return 1 + (first >= 0xC0) + (first >= 0xE0) + (first >= 0xF0);
}

MMLR_INLINE char32_t first_code(const char* bytes) {
    const int size = utf8_size(*bytes);
    char32_t code = size == 1 ? *bytes : *bytes & 0x7F >> size;
    for (int at = 1; at < size; ++at) code = code << 6 | (bytes[at] & 63);
    return code;
}

// A character as tokens spell it, in a form that can be appended with no branch.
struct alignas(8) Letter {
    static constexpr std::uint8_t NO_RUN = 255;
    enum Flag : std::uint8_t { IS_KNOWN = 1, IS_SIMPLE = 2, STANDS_ALONE = 4 };

    char bytes[4];
    std::uint8_t size;  // 0 for a space
    std::uint8_t kind;
    std::uint8_t run;  // the kind that would continue its token
    std::uint8_t flags;

    static Letter of(char32_t code, int kind) {
        Letter letter{{}, 0, Kind(kind), kind < SYMBOL ? std::uint8_t(kind) : NO_RUN, 0};
        if (kind != SPACE) letter.size = put_utf8(code, letter.bytes) - letter.bytes;
        return letter;
    }
};

struct Spelling {
    std::vector<Letter> letters;
    bool joins_previous;  // whether it must be folded together with the character before it
};

class Alphabet {
  public:
    // Spells some characters, or returns false with a Python exception set.
    using Speller = bool (*)(void* context, const char32_t* codes, Size count, Spelling&);

    Letter ascii[128];

    Alphabet(Speller speller, void* context) : speller_(speller), context_(context) {
        if (!letters_) throw std::bad_alloc();
        for (char32_t code = 0; code < 128; ++code) ascii[code] = (*this)[code];
    }

    // A character's first letter. It is simple if that is all, and no mark.
    MMLR_INLINE Letter operator[](char32_t code) const {
        const Letter letter = if_known(code);
        return letter.flags ? letter : learn(code);
    }
    MMLR_INLINE Letter if_known(char32_t code) const {
        return letters_[code].load(std::memory_order_relaxed);
    }

    Spelling spell(const char32_t* codes, Size count) const {
        Spelling spelling;
        if (!speller_(context_, codes, count, spelling)) throw std::exception();
        return spelling;
    }

  private:
    Letter learn(char32_t code) const {
        const auto [letters, joins_previous] = spell(&code, 1);
        Letter letter = letters.empty() ? Letter{} : letters[0];
        letter.flags = Letter::IS_KNOWN | Letter::STANDS_ALONE * !joins_previous |
                       Letter::IS_SIMPLE * (letters.size() == 1 && letter.kind != MARK);
        letters_[code].store(letter, std::memory_order_relaxed);
        return letter;
    }

    const Speller speller_;
    void* const context_;
    // Only the pages of the scripts that are met take memory.
    const std::unique_ptr<std::atomic<Letter>[], void (*)(void*)> letters_ {
        static_cast<std::atomic<Letter>*>(std::calloc(0x110000, sizeof(Letter))), std::free
    };
};

}  // namespace mmlr
