// Splits texts into words, and numbers those within a chunk, whose table stays in the cache.
#pragma once
#include "alphabet.hpp"
#include "strings.hpp"

namespace mmlr {

// The characters of a Python string.
struct Source {
    const void* data;
    Size length;
    int character_size;
    bool is_ascii;
};

// Some texts, each as its words' numbers between two edges.
struct Chunk {
    enum : Id { START, END, N_EDGES };  // words that no text can spell
    StringList words;
    Buffer<Id> tokens;
    Buffer<Size> text_ends;
    Size n_characters = 0;
    Buffer<Id> word_terms;            // in the last index that looked them up
    Buffer<std::uint8_t> is_counted;  // by text: whether a vocabulary is learnt from it

    Size n_texts() const { return text_ends.size(); }
    Size text_start(Size text) const { return text ? text_ends[text - 1] : 0; }
};

class Splitter {
  public:
    Splitter(const Alphabet& alphabet, bool drops_single_letters)
        : alphabet_(alphabet), drops_single_letters_(drops_single_letters) {}

    void split(const std::vector<Source>& texts, Chunk& chunk) {
        Size length = 0;
        for (const Source& text : texts) length += text.length;
        chunk.n_characters = length;
        words_.clear(std::min(length / 4, std::max(words_.size(), USUAL_WORDS)));
        n_tokens_ = 0, open_ = {};
        make_room(0);
        for (const char* edge : EDGES) words_.add(edge);
        chunk.text_ends.clear();
        for (const Source& text : texts) {
            open_.run = SPACE;
            put_token(Chunk::START);
            if (text.character_size == 1)
                read<std::uint8_t>(text);
            else if (text.character_size == 2)
                read<std::uint16_t>(text);
            else
                read<std::uint32_t>(text);
            number_words(open_.n_tokens);
            put_token(Chunk::END);
            chunk.text_ends.push_back(n_tokens_);
        }
        chunk.is_counted.assign(texts.size(), true);
        chunk.words.copy_from(words_.list());
        chunk.tokens.assign(tokens_.begin(), tokens_.begin() + n_tokens_);
    }

  private:
    static constexpr char EDGES[Chunk::N_EDGES][OVERREAD] = {"<s>", "</s>"};
    static constexpr Size WINDOW = 4096;  // characters between two numberings
    static constexpr Size USUAL_WORDS = 20000;
    // Python takes quadratic time to normalise a run of marks. No language has one this long.
    static constexpr Size LONGEST_CLUSTER = 32;
    static constexpr Size MOST_CLUSTERS = 1 << 16;

    void put_token(Id token) { at_least(tokens_, n_tokens_ + 1)[n_tokens_] = token, ++n_tokens_; }

    // The tokens that have no number yet. Spaces are left out, so each ends where the next starts.
    struct Open {
        char* bytes;
        Size* starts;
        Size n_bytes, n_tokens;
        std::uint8_t run;

        MMLR_INLINE void put(Letter letter) {
            starts[n_tokens] = n_bytes;
            std::memcpy(bytes + n_bytes, letter.bytes, sizeof letter.bytes);
            n_tokens += (letter.kind != SPACE) & (letter.kind != run);
            n_bytes += letter.size;
            run = letter.run;
        }
    };

    template <class Character>
    void read(Source source) {
        const Character* text = static_cast<const Character*>(source.data);
        for (Size at = 0; at < source.length;) {
            const Size stop = std::min(at + WINDOW, source.length);
            make_room(stop - at);
            if (source.is_ascii) {
                Open open = open_;  // in registers
                const Letter* const ascii = alphabet_.ascii;
                for (; at < stop; ++at) open.put(ascii[text[at]]);
                open_ = open;
            }
            while (at < stop) {
                at = read_simple(text, at, stop - 1);
                at += read_cluster(text + at, source.length - at, stop - at);
            }
            if (at < source.length && open_.n_tokens > 1) number_words(open_.n_tokens - 1);
        }
    }

    // Goes on while each character is one letter, whatever follows it.
    template <class Character>
    MMLR_INLINE Size read_simple(const Character* text, Size at, Size last) {
        Open open = open_;
        const Alphabet& alphabet = alphabet_;
        for (Letter letter = alphabet.if_known(text[at]); at < last; ++at) {
            const Letter next = alphabet.if_known(text[at + 1]);
            if (!(letter.flags & Letter::IS_SIMPLE) || !(next.flags & Letter::STANDS_ALONE)) break;
            open.put(letter);
            letter = next;
        }
        open_ = open;
        return at;
    }

    // A cluster is a character and those that join it. Returns their number.
    template <class Character>
    Size read_cluster(const Character* text, Size n_left, Size n_in_window) {
        Size count = 1;
        n_left = std::min(n_left, LONGEST_CLUSTER);
        while (count < n_left && !(alphabet_[text[count]].flags & Letter::STANDS_ALONE)) ++count;
        if (const Letter letter = alphabet_[*text]; count == 1 && letter.flags & Letter::IS_SIMPLE)
            return open_.put(letter), count;
        char32_t codes[LONGEST_CLUSTER + OVERREAD];
        std::copy_n(text, count, codes);
        const std::vector<Letter>& letters = spelling_of(codes, count);
        make_room(letters.size() + n_in_window);
        for (Letter letter : letters) {
            if (letter.kind == MARK && open_.run != SPACE) letter.kind = letter.run = open_.run;
            open_.put(letter);
        }
        return count;
    }

    const std::vector<Letter>& spelling_of(const char32_t* codes, Size count) {
        const Text key(reinterpret_cast<const char*>(codes), count * sizeof *codes);
        if (const Id id = clusters_.find(key); id != NO_ID) return spellings_[id];
        if (clusters_.size() == MOST_CLUSTERS) clusters_.clear(0), spellings_.clear();
        spellings_.push_back(alphabet_.spell(codes, count).letters);
        return spellings_[clusters_.add(key)];
    }

    MMLR_INLINE void make_room(Size n_letters) {
        open_.bytes =
            at_least(bytes_, open_.n_bytes + sizeof(Letter::bytes) * n_letters + OVERREAD);
        open_.starts = at_least(starts_, open_.n_tokens + n_letters + 1);
    }

    // Numbers the first of the open tokens. At most one is left.
    void number_words(Size count) {
        const Open open = open_;
        Id* const first = at_least(tokens_, n_tokens_ + count);
        Id* token = first + n_tokens_;
        const bool drops_single_letters = drops_single_letters_;
        open.starts[open.n_tokens] = open.n_bytes;
        for (Size at = 0; at < count; ++at) {
            const Text word(open.bytes + open.starts[at], open.starts[at + 1] - open.starts[at]);
            if (drops_single_letters && Size(word.size()) == utf8_size(word[0])) continue;
            *token++ = words_.add(word);
        }
        n_tokens_ = token - first, open_.n_tokens -= count, open_.n_bytes -= open.starts[count];
        std::memmove(open.bytes, open.bytes + open.starts[count], open_.n_bytes);
        open.starts[0] = 0;
    }

    const Alphabet& alphabet_;
    const bool drops_single_letters_;
    StringSet words_, clusters_;
    std::vector<std::vector<Letter>> spellings_;  // by cluster
    Buffer<Id> tokens_;
    Size n_tokens_ = 0;
    Open open_{};
    Buffer<char> bytes_;
    Buffer<Size> starts_;
};

}  // namespace mmlr
