// Decimal text to double and back: correctly rounded, and the same in every locale.
//
// Floating-point std::from_chars is missing from Apple's libc++, and strtod is slow and obeys the
// locale. As in the Eisel-Lemire method, one wide multiplication by a tabulated power of ten
// settles nearly every number. The few that land too close to a tie go to strtod.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <string>

namespace mmlr::decimal {

// Digits are read a word at a time, so this many readable bytes must follow the last one.
inline constexpr int kPadding = 8;
// The most that write_double writes: sign, 17 digits, point, and "e-308".
inline constexpr int kMaxLength = 24;

using uint128 = __uint128_t;

// A power of ten as significand * 2^exponent. The significand has its top bit set, and is too
// small by at most a hair over 1.
struct Power {
    uint64_t significand;
    int exponent;
};

inline constexpr int kMaxPower = 350;

constexpr std::array<Power, 2 * kMaxPower + 1> tabulate_powers() {
    std::array<Power, 2 * kMaxPower + 1> powers{};
    for (int step : {1, -1}) {
        uint128 wide = uint128{1} << 123;  // 60 guard bits absorb the truncation of every step
        int exponent = -123;
        for (int i = 0; i <= kMaxPower; ++i) {
            powers[kMaxPower + step * i] = {uint64_t(wide >> 60), exponent + 60};
            wide = step > 0 ? wide * 10 : (wide << 4) / 10;
            exponent -= step > 0 ? 0 : 4;
            for (; wide >> 124; wide >>= 1) ++exponent;
        }
    }
    return powers;
}

inline constexpr auto kPowers = tabulate_powers();

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

// Appends the digits at `at` to `number`, modulo 2^64, and returns their end. Taking up to eight
// at once avoids a mispredicted branch at the end of each run.
inline const char* read_digits(const char* at, uint64_t& number) {
    static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
    static constexpr uint64_t kScale[] = {1,       10,        100,        1'000,      10'000,
                                          100'000, 1'000'000, 10'000'000, 100'000'000};
    constexpr uint64_t kEachByte = 0x0101010101010101;
    const auto append = [&number](uint64_t digits, int count) {
        const uint64_t pairs = (digits * 10 + (digits >> 8)) & 0x00FF00FF00FF00FF;
        const uint64_t fours = (pairs * 100 + (pairs >> 16)) & 0x0000FFFF0000FFFF;
        number = number * kScale[count] + uint32_t(fours * 10'000 + (fours >> 32));
    };
    for (;; at += 8) {
        uint64_t word;
        std::memcpy(&word, at, 8);
        word ^= kEachByte * '0';
        const uint64_t above_nine = (word | (word + kEachByte * (0x80 - 10))) & (kEachByte * 0x80);
        if (above_nine) {
            const int count = __builtin_ctzll(above_nine) / 8;
            append(word << 8 << (56 - 8 * count), count);  // one shift by 64 would be undefined
            return at + count;
        }
        append(word, 8);
    }
}

// Rounds digits * 10^power to the nearest double. Declines near a tie and outside the normal range.
inline bool try_round(uint64_t digits, int64_t power, double& value) {
    if (digits == 0) {
        value = 0;
        return true;
    }
    if (power < -kMaxPower || power > kMaxPower) return false;
    const Power scale = kPowers[kMaxPower + power];
    const int zeros = __builtin_clzll(digits);
    // The exact product lies in [product, product + 3).
    const uint64_t product = (uint128{digits << zeros} * scale.significand) >> 64;
    const int spare_bits = 10 + int(product >> 63);
    const uint64_t half = uint64_t{1} << (spare_bits - 1);
    const uint64_t rest = product & (2 * half - 1);
    const int biased_exponent = scale.exponent + 64 - zeros + spare_bits + 52 + 1023;
    if (half - rest < 3 || biased_exponent < 1 || biased_exponent > 2046) return false;
    // The significand's leading bit, and any carry from rounding, add to the exponent field.
    const uint64_t bits =
        (uint64_t(biased_exponent - 1) << 52) + (product >> spare_bits) + (rest > half);
    std::memcpy(&value, &bits, 8);
    return true;
}

// Rounds any digits * 10^power. Without a decimal point, the locale has nothing to act on.
[[gnu::noinline]] inline double round_slowly(const char* first, const char* last, int64_t power) {
    std::string text(first, last);
    text.erase(std::remove(text.begin(), text.end(), '.'), text.end());
    text += 'e' + std::to_string(power);
    return std::strtod(text.c_str(), nullptr);
}

// Whether the digits, leading zeros aside, are few enough to fit in 64 bits.
inline bool fits_in_word(const char* first, const char* last) {
    while (first != last && (*first == '0' || *first == '.')) ++first;
    return std::count_if(first, last, is_digit) <= 19;
}

// Adds an exponent such as "e-7" to `power` and returns its end, or `at` if it has no digits.
inline const char* read_exponent(const char* at, int64_t& power) {
    constexpr int64_t kBeyondAnyText = int64_t{1} << 56;
    const char* digit = at + 1 + (at[1] == '-' || at[1] == '+');
    if (!is_digit(*digit)) return at;
    int64_t size = 0;
    for (; is_digit(*digit); ++digit) size = std::min(size * 10 + (*digit - '0'), kBeyondAnyText);
    power += at[1] == '-' ? -size : size;
    return digit;
}

// Reads the number at `at` and returns its end, or nullptr if there is none. Overflow gives
// infinity, but "inf", "nan" and hexadecimal are not numbers here.
[[gnu::always_inline]] inline const char* read_double(const char* at, double& value) {
    const bool negative = *at == '-';
    if (negative || *at == '+') ++at;
    const char* const first = at;
    uint64_t digits = 0;
    int64_t power = 0;
    for (; is_digit(*at); ++at) digits = digits * 10 + (*at - '0');  // seldom more than one
    int64_t count = at - first;
    if (*at == '.') {
        const char* const fraction = at + 1;
        at = read_digits(fraction, digits);
        power = fraction - at;
        count -= power;
    }
    if (count == 0) return nullptr;
    const char* const last = at;
    if (*at == 'e' || *at == 'E') at = read_exponent(at, power);
    const bool whole = count <= 19 || fits_in_word(first, last);
    if (!whole || !try_round(digits, power, value)) value = round_slowly(first, last, power);
    if (negative) value = -value;
    return at;
}

struct Decimal {
    uint64_t digits;
    int power;
};

// The first rounding of a positive value, to 15, 16 or 17 digits, that is sure to read back as it.
inline Decimal to_decimal(double value) {
    int exponent;
    const auto significand = uint64_t(std::frexp(value, &exponent) * 0x1p53) << 11;
    constexpr double kLog10Of2 = 0.3010299956639812;
    int power = int(std::floor((exponent - 1) * kLog10Of2)) - 17;
    const Power scale = kPowers[kMaxPower - power];
    const uint128 product = uint128{significand} * scale.significand;
    uint64_t scaled = product >> (64 - exponent - scale.exponent);  // from 1e17 to 2e18
    if (scaled >= 1'000'000'000'000'000'000) {
        scaled /= 10;
        ++power;
    }
    for (const Decimal shorter : {Decimal{(scaled + 500) / 1000, power + 3},
                                  Decimal{(scaled + 50) / 100, power + 2}}) {
        double read_back;
        if (try_round(shorter.digits, shorter.power, read_back) && read_back == value) {
            return shorter;
        }
    }
    return {(scaled + 5) / 10, power + 1};
}

inline char* write_integer(char* out, int64_t number) {
    return std::to_chars(out, out + 20, number).ptr;
}

// Writes a finite value so that it reads back exactly, and returns the end of the text.
inline char* write_double(char* out, double value) {
    if (std::signbit(value)) *out++ = '-';
    value = std::fabs(value);
    // Readers that expect integer labels take neither a point nor an exponent.
    if (value <= 0x1p53 && value == double(int64_t(value))) return write_integer(out, value);

    auto [digits, power] = to_decimal(value);
    for (; digits % 10 == 0; digits /= 10) ++power;
    char text[20];
    char* const end = write_integer(text, digits);
    const int before_point = int(end - text) + power;
    if (power < 0 && before_point > 0) {
        out = std::copy(text, text + before_point, out);
        *out++ = '.';
        return std::copy(text + before_point, end, out);
    }
    if (power < 0 && before_point > -4) {
        out = std::copy_n("0.000", 2 - before_point, out);
        return std::copy(text, end, out);
    }
    *out++ = text[0];
    if (end - text > 1) *out++ = '.';
    out = std::copy(text + 1, end, out);
    *out++ = 'e';
    return std::to_chars(out, out + 4, before_point - 1).ptr;
}

}  // namespace mmlr::decimal
