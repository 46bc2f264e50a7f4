// What each character is to a tokenizer. Python knows Unicode, and is asked once about each.
#pragma once
#include <atomic>
#include <memory>
#include <string>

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

// A character as tokens spell it.
struct Letter {
    char32_t code : 24;
    char32_t kind : 8;
};

struct Spelling {
    std::vector<Letter> letters;
    bool joins_previous;  // whether it must be folded together with the character before it
};

class Alphabet {
  public:
    // Spells some characters, or returns false with a Python exception set.
    using Speller = bool (*)(void* context, const char32_t* codes, Size count, Spelling&);

    struct Entry {
        std::uint32_t code : 24, kind : 5, is_known : 1, is_one_letter : 1, joins_previous : 1;
    };

    Alphabet(Speller speller, void* context) : speller_(speller), context_(context) {
        if (!entries_) throw std::bad_alloc();
        for (char32_t code = 0; code < 128; ++code) {
            const Entry entry = (*this)[code];
            const std::uint8_t kind = entry.kind;
            ascii[code] = {char(entry.code), kind, kind == SYMBOL ? NO_RUN : kind, kind != SPACE};
        }
    }

    MMLR_INLINE Entry operator[](char32_t code) const {
        const Entry entry = entries_[code].load(std::memory_order_relaxed);
        return entry.is_known ? entry : learn(code);
    }

    Spelling spell(const char32_t* codes, Size count) const {
        Spelling spelling;
        if (!speller_(context_, codes, count, spelling)) throw std::exception();
        return spelling;
    }

    // All that the inner loop needs of a character, so that it has no branch.
    static constexpr std::uint8_t NO_RUN = 255;
    struct Ascii {
        char byte;
        std::uint8_t kind, run, size;  // `run` is the kind that would continue its token
    } ascii[128];

  private:
    Entry learn(char32_t code) const {
        const auto [letters, joins_previous] = spell(&code, 1);
        const Letter letter = letters.empty() ? Letter{} : letters[0];
        const Entry entry{letter.code, letter.kind, true, letters.size() == 1, joins_previous};
        entries_[code].store(entry, std::memory_order_relaxed);
        return entry;
    }

    const Speller speller_;
    void* const context_;
    // Only the pages of the scripts that are met take memory.
    const std::unique_ptr<std::atomic<Entry>[], void (*)(void*)> entries_{
        static_cast<std::atomic<Entry>*>(std::calloc(0x110000, sizeof(Entry))), std::free};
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

}  // namespace mmlr
