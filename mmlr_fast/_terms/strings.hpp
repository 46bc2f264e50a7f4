// Numbered byte strings, with no object for each.
#pragma once
#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <string_view>

#include "buffer.hpp"

namespace mmlr {

using Text = std::string_view;
constexpr Size OVERREAD = 16;  // bytes past the start of any string, which must be readable

// The strings end to end, each followed by a line feed. No term holds one, so files store just
// this.
class StringList {
  public:
    StringList() = default;
    explicit StringList(Text lines) : bytes_(lines.size() + OVERREAD) {
        std::copy(lines.begin(), lines.end(), bytes_.begin());
        for (std::size_t at = 0; at < lines.size(); ++at)
            if (lines[at] == '\n') starts_.push_back(at + 1);
    }

    Size size() const { return starts_.size() - 1; }
    Text lines() const { return {bytes_.data(), std::size_t(starts_.back())}; }
    Text operator[](Size id) const {
        return {bytes_.data() + starts_[id], std::size_t(starts_[id + 1] - starts_[id] - 1)};
    }

    void append(Text text) {
        const Size start = starts_.back(), stop = start + text.size();
        char* bytes = at_least(bytes_, stop + 1 + OVERREAD);
        std::memcpy(bytes + start, text.data(), text.size());
        bytes[stop] = '\n';
        starts_.push_back(stop + 1);
    }
    // Unlike assignment, leaves behind whatever room the other has grown.
    void copy_from(const StringList& other) {
        const Text lines = other.lines();
        bytes_.resize(lines.size() + OVERREAD);
        std::copy(lines.begin(), lines.end(), bytes_.begin());
        starts_ = other.starts_;
    }
    void clear() { starts_.resize(1); }

  private:
    Buffer<char> bytes_;
    Buffer<Size> starts_{0};
};

// Two numbers that are equal for equal strings. For a short string they are the string.
struct Key {
    static constexpr std::size_t LONGEST_EXACT = 15;
    std::uint64_t head, tail;

    MMLR_INLINE static Key of(Text text) {
        static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
        if (text.size() > LONGEST_EXACT) return of_long(text);
        static constexpr unsigned char ONES_THEN_ZEROS[32] = {
            255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255};
        const Key bytes = read(text.data()), mask = read(ONES_THEN_ZEROS + 16 - text.size());
        return {bytes.head & mask.head, (bytes.tail & mask.tail) | std::uint64_t(text.size())
                                                                       << 56};
    }
    MMLR_INLINE std::uint64_t hash() const { return mix(head, tail); }
    MMLR_INLINE bool operator==(Key other) const {
        return ((head ^ other.head) | (tail ^ other.tail)) == 0;
    }

  private:
    MMLR_INLINE static Key read(const void* bytes) {
        Key key;
        std::memcpy(&key, bytes, sizeof key);
        return key;
    }
    static Key of_long(Text text) {
        std::uint64_t digest = text.size();
        for (std::size_t at = 0; at < text.size(); at += sizeof(Key)) {
            const Key piece = read(text.data() + std::min(at, text.size() - sizeof(Key)));
            digest = digest * 0xD6E8FEB86659FD93 + piece.hash();
        }
        return {digest, ~std::uint64_t(0)};
    }
};

// Numbers distinct strings in the order in which they come.
class StringSet {
  public:
    explicit StringSet(Size expected = 0) { clear(expected); }
    explicit StringSet(const StringList& strings) : StringSet(strings.size()) {
        for (Size id = 0; id < strings.size(); ++id)
            if (add(strings[id]) != id) throw std::invalid_argument("a term is listed twice");
    }

    const StringList& list() const { return list_; }
    Size size() const { return keys_.size(); }

    MMLR_INLINE Id find(Text text) const { return slots_[slot_of(text, Key::of(text))]; }

    MMLR_INLINE Id add(Text text) {
        const Key key = Key::of(text);
        const Size slot = slot_of(text, key);
        return slots_[slot] != NO_ID ? slots_[slot] : insert(text, key, slot);
    }

    // Calls use(position) for each of the strings in turn, once its place here is loading.
    template <class Use>
    MMLR_INLINE void looking_ahead(const StringList& strings, Use use) const {
        constexpr Size AHEAD = 8;
        Size places[2 * AHEAD];  // which stay in range, since the slots only grow
        for (Size at = -2 * AHEAD; at < strings.size(); ++at) {
            if (const Size next = at + AHEAD; next >= 0 && next < strings.size())
                prefetch(keys_.data(), slots_[places[next % (2 * AHEAD)]]);
            if (const Size later = at + 2 * AHEAD; later < strings.size())
                prefetch(
                    &slots_[places[later % (2 * AHEAD)] = Key::of(strings[later]).hash() & mask_]);
            if (at >= 0) use(at);
        }
    }

    void clear(Size expected) {
        list_.clear();
        keys_.clear();
        make_slots(expected);
    }

  private:
    static constexpr Size SLOTS_PER_STRING =
        3;  // at least; each collision is a mispredicted branch

    MMLR_INLINE Size slot_of(Text text, Key key) const {
        for (Size slot = key.hash() & mask_;; slot = (slot + 1) & mask_) {
            const Id id = slots_[slot];
            if (id == NO_ID) return slot;
            if (keys_[id] == key && (text.size() <= Key::LONGEST_EXACT || list_[id] == text))
                return slot;
        }
    }

    Id insert(Text text, Key key, Size slot) {
        const Id id = size();
        if (id == NO_ID) throw std::length_error("the texts have over 2**32 distinct terms");
        list_.append(text);
        keys_.push_back(key);
        slots_[slot] = id;
        if (SLOTS_PER_STRING * size() > mask_) make_slots(2 * size());
        return id;
    }

    void make_slots(Size expected) {
        slots_.assign(power_of_two_from(SLOTS_PER_STRING * expected + 2), NO_ID);
        mask_ = slots_.size() - 1;
        for (Size id = 0; id < size(); ++id) {
            Size slot = keys_[id].hash() & mask_;
            while (slots_[slot] != NO_ID) slot = (slot + 1) & mask_;
            slots_[slot] = id;
        }
    }

    StringList list_;
    Buffer<Key> keys_;
    Buffer<Id> slots_;
    Size mask_;
};

}  // namespace mmlr
