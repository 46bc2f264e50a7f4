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
        words_.clear(std::min<Size>(length / 4, USUAL_WORDS));
        n_tokens_ = n_open_ = n_bytes_ = 0;
        make_room(0);
        for (const char* edge : EDGES) words_.add(edge);
        chunk.text_ends.clear();
        for (const Source& text : texts) {
            run_ = SPACE;
            put_token(Chunk::START);
            if (text.character_size == 1) read<std::uint8_t>(text);
            else if (text.character_size == 2) read<std::uint16_t>(text);
            else read<std::uint32_t>(text);
            number_words(n_open_);
            put_token(Chunk::END);
            chunk.text_ends.push_back(n_tokens_);
        }
        chunk.words = words_.list();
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

    template <class Character>
    void read(Source source) {
        const Character* text = static_cast<const Character*>(source.data);
        for (Size at = 0; at < source.length;) {
            const Size stop = std::min(at + WINDOW, source.length);
            make_room(stop - at);
            if (source.is_ascii) at = read_ascii<true>(text, at, stop);
            while (at < stop) {
                const Size first = at;
                if (text[at] < 128) at = read_ascii<false>(text, at, stop);
                // A mark may follow, so the last of them is read again as the start of a cluster.
                if (at > first) unread(text[--at]);
                at = read_clusters(text, at, stop, source.length);
            }
            if (at < source.length && n_open_ > 1) number_words(n_open_ - 1);
        }
    }

    // Spaces are left out, so a token ends where the next one starts.
    template <bool IS_ALL_ASCII, class Character>
    MMLR_INLINE Size read_ascii(const Character* text, Size at, Size stop) {
        char* const bytes = bytes_.data();
        Size* const starts = starts_.data();
        Size n_open = n_open_, n_bytes = n_bytes_;
        std::uint8_t run = run_, earlier_run = run;
        const Alphabet::Ascii* const ascii = alphabet_.ascii;
        for (; at < stop && (IS_ALL_ASCII || text[at] < 128); ++at) {
            const Alphabet::Ascii letter = ascii[text[at]];
            starts[n_open] = n_bytes;
            bytes[n_bytes] = letter.byte;
            n_open += letter.size & (letter.kind != run);
            n_bytes += letter.size;
            earlier_run = run, run = letter.run;
        }
        n_open_ = n_open, n_bytes_ = n_bytes, run_ = run, earlier_run_ = earlier_run;
        return at;
    }

    MMLR_INLINE void unread(char32_t code) {
        const Alphabet::Ascii letter = alphabet_.ascii[code];
        run_ = earlier_run_;
        n_open_ -= letter.size & (letter.kind != run_);
        n_bytes_ -= letter.size;
    }

    // A cluster is a character and those that join it. Goes on until a run of ASCII starts.
    template <class Character>
    Size read_clusters(const Character* text, Size at, Size stop, Size length) {
        do {
            const Alphabet::Entry entry = alphabet_[text[at]];
            const Size limit = std::min(length, at + LONGEST_CLUSTER);
            Size end = at + 1;
            while (end < limit && alphabet_[text[end]].joins_previous) ++end;
            if (end == at + 1 && entry.is_one_letter) put({entry.code, entry.kind});
            else put_cluster(text + at, end - at, stop - at);
            at = end;
        } while (at < stop && (text[at] >= 128 || (at + 1 < stop && text[at + 1] >= 128)));
        return at;
    }

    template <class Character>
    void put_cluster(const Character* text, Size count, Size n_to_come) {
        char32_t codes[LONGEST_CLUSTER + OVERREAD];
        std::copy_n(text, count, codes);
        const Text key(reinterpret_cast<const char*>(codes), count * sizeof *codes);
        Id id = clusters_.find(key);
        if (id == NO_ID) {
            if (clusters_.size() == MOST_CLUSTERS) clusters_.clear(0), spellings_.clear();
            spellings_.push_back(alphabet_.spell(codes, count).letters);
            id = clusters_.add(key);
        }
        make_room(spellings_[id].size() + n_to_come);
        for (const Letter letter : spellings_[id]) put(letter);
    }

    MMLR_INLINE void put(Letter letter) {
        if (letter.kind == SPACE) return void(run_ = SPACE);
        starts_[n_open_] = n_bytes_;
        if (letter.kind != MARK || run_ == SPACE) {
            n_open_ += letter.kind != run_;
            run_ = letter.kind == LETTER || letter.kind == UNSPACED ? letter.kind : Alphabet::NO_RUN;
        }
        n_bytes_ = put_utf8(letter.code, &bytes_[n_bytes_]) - bytes_.data();
    }

    MMLR_INLINE void make_room(Size n_letters) {
        at_least(bytes_, n_bytes_ + 4 * n_letters + OVERREAD);
        at_least(starts_, n_open_ + n_letters + 1);
    }

    // Numbers the first tokens that are open. At most one is left.
    void number_words(Size count) {
        Size* const starts = at_least(starts_, n_open_ + 1);
        Id* const first = at_least(tokens_, n_tokens_ + count);
        Id* token = first + n_tokens_;
        const char* const bytes = bytes_.data();
        const bool drops_single_letters = drops_single_letters_;
        starts[n_open_] = n_bytes_;
        for (Size at = 0; at < count; ++at) {
            const Text word(bytes + starts[at], starts[at + 1] - starts[at]);
            if (drops_single_letters && Size(word.size()) == utf8_size(word[0])) continue;
            *token++ = words_.add(word);
        }
        n_tokens_ = token - first, n_open_ -= count, n_bytes_ -= starts[count];
        std::memmove(bytes_.data(), bytes + starts[count], n_bytes_);
        starts[0] = 0;
    }

    const Alphabet& alphabet_;
    const bool drops_single_letters_;
    StringSet words_, clusters_;
    std::vector<std::vector<Letter>> spellings_;  // by cluster
    Buffer<Id> tokens_;
    Buffer<char> bytes_;  // of the open tokens, which have no number yet
    Buffer<Size> starts_;
    Size n_tokens_ = 0, n_open_ = 0, n_bytes_ = 0;
    std::uint8_t run_ = SPACE, earlier_run_ = SPACE;
};

}  // namespace mmlr
