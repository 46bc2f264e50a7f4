// Parses whole lines of LIBSVM text into CSR arrays.
//
//     line = [labels] ["qid:" digits] {index ":" value} ["#" comment]
//
// Lines end in LF, CRLF or CR. Blank lines are skipped, and zeros are not stored.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "decimal.hpp"

namespace mmlr::libsvm {

// Features, labels and their counts all fit in int32.
inline constexpr int64_t kMaxWidth = INT32_MAX;

struct Options {
    int64_t first_index = 1;
    int64_t max_width = kMaxWidth;
    bool drop_outside = false;  // ignore features outside [0, max_width) rather than refuse them
    bool multilabel = false;
    bool labels_optional = false;  // rows to be predicted may have a placeholder, or nothing
};

struct Rows {
    std::vector<double> values;
    std::vector<int32_t> features;
    std::vector<int64_t> row_starts{0};
    int64_t width = 0;
    bool names_first_feature = false;

    std::vector<double> labels;  // one a row, or else the three members below
    std::vector<int32_t> label_columns;
    std::vector<int64_t> label_starts{0};
    int64_t label_width = 0;
    std::vector<int64_t> unlabelled;  // rows whose labels are optional and unknown
    bool has_bare_rows = false;       // that start with a feature, where a label could stand

    int64_t first_blank_line = -1, rows_before_blank_line = 0;
    int64_t lines = 0;  // those before the faulty one, if there is a complaint
    std::string culprit, complaint;  // which names options in braces
};

class Parser {
  public:
    Parser(std::string_view text, const Options& options) : options_(options) {
        // The closing line break stops every scan, so none of them has to watch for the end.
        text_.reserve(text.size() + 1 + decimal::kPadding);
        text_ = text;
        text_.append(1 + decimal::kPadding, '\n');
        end_ = text_.data() + text.size();
        const size_t entries = text.size() / 4 + 1;  // the shortest is "1:1 "
        rows_.values.reserve(entries);
        rows_.features.reserve(entries);
    }

    Rows parse() && {
        try {
            for (const char* at = text_.data(); at < end_; ++rows_.lines) at = read_line(at);
        } catch (const Refusal&) {
            // rows_ holds the complaint.
        }
        return std::move(rows_);
    }

  private:
    struct Refusal {};

    static bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\v' || c == '\f'; }
    static bool is_break(char c) { return c == '\n' || c == '\r'; }
    static bool ends_row(char c) { return is_break(c) || c == '#'; }
    static bool ends_token(char c) { return is_blank(c) || ends_row(c); }

    static const char* skip_blanks(const char* at) {
        while (is_blank(*at)) ++at;
        return at;
    }

    static std::string_view token_at(const char* at) {
        const char* end = at;
        while (!ends_token(*end)) ++end;
        return {at, size_t(end - at)};
    }

    static bool is_pair(const char* at) { return token_at(at).find(':') != std::string_view::npos; }

    static bool skip_prefix(const char*& at, std::string_view prefix) {
        for (size_t i = 0; i < prefix.size(); ++i) {
            if (at[i] != prefix[i]) return false;
        }
        at += prefix.size();
        return true;
    }

    [[noreturn, gnu::cold]] void refuse(std::string_view culprit, std::string_view complaint) {
        rows_.culprit = culprit;
        rows_.complaint = complaint;
        throw Refusal{};
    }

    const char* read_line(const char* at) {
        skip_prefix(at, "\xEF\xBB\xBF");  // joined files have a byte-order mark on any line
        // scikit-learn writes a lone space for a row with neither labels nor features.
        const bool is_empty_row = options_.multilabel && at[0] == ' ' && is_break(at[1]);
        at = skip_blanks(at);
        if (is_empty_row && options_.labels_optional) {
            rows_.label_starts.push_back(rows_.label_columns.size());
            at = read_entries(at);
        } else if (!ends_row(*at)) {
            rows_.has_bare_rows |= options_.labels_optional && is_pair(at);
            if (options_.labels_optional && is_unlabelled(at)) {
                at = skip_unknown_label(at);
            } else {
                at = options_.multilabel ? read_label_set(at) : read_label(at);
            }
            at = read_entries(skip_query_id(skip_blanks(at)));
        } else if (options_.multilabel && skip_prefix(at, "# n_labels=")) {
            read_label_count(at);
        } else if (is_break(*at) && rows_.first_blank_line < 0) {
            rows_.first_blank_line = rows_.lines;
            rows_.rows_before_blank_line = n_rows();
        }
        while (!is_break(*at)) ++at;
        return at + (at[0] == '\r' && at[1] == '\n' ? 2 : 1);
    }

    int64_t n_rows() const { return rows_.row_starts.size() - 1; }

    // A word counts only before features, or a title would pass for a row.
    bool is_unlabelled(const char* at) const {
        if (is_pair(at)) return !options_.multilabel;  // or else its set of labels is empty
        const std::string_view token = token_at(at);
        for (const char* placeholder : {"?", "-", "nan", "NaN", "NA", "N/A", "None", "null"}) {
            if (token == placeholder) return true;
        }
        const bool is_word = (*at & 0x80) || *at == '_' || unsigned((*at | 0x20) - 'a') < 26;
        return is_word && is_pair(skip_blanks(at + token.size()));
    }

    const char* skip_unknown_label(const char* at) {
        rows_.unlabelled.push_back(n_rows());
        if (options_.multilabel) {
            rows_.label_starts.push_back(rows_.label_columns.size());
        } else {
            rows_.labels.push_back(NAN);
        }
        return is_pair(at) ? at : at + token_at(at).size();
    }

    const char* read_label(const char* at) {
        double label;
        const char* const end = decimal::read_double(at, label);
        if (end && ends_token(*end) && std::isfinite(label)) {
            rows_.labels.push_back(label);
            return end;
        }
        if (end && *end == ',') {
            if (options_.labels_optional) {  // the model decides, so no option could help
                refuse(token_at(at), "has a comma, but the model takes one label for each row");
            }
            refuse(token_at(at), "has a comma; for rows of several labels pass {multilabel}, "
                                 "and otherwise separate fields with spaces");
        }
        if (is_pair(at)) {
            refuse(token_at(at), "stands where the label should be; start the line with a label. "
                                 "If this is label:weight, give the weights apart, as "
                                 "{sample_weight}; if rows have sets of labels, which may be "
                                 "empty, pass {multilabel}");
        }
        refuse(token_at(at), "is not a valid label; labels are finite numbers, so number the "
                             "classes, and start a header or a title with #");
    }

    const char* read_label_set(const char* at) {
        auto& labels = rows_.label_columns;
        bool more = !is_pair(at);
        while (more) {
            double label;
            const char* const end = decimal::read_double(at, label);
            if (!end || !(*end == ',' || ends_token(*end)) || !is_label_number(label)) {
                refuse(token_at(at), "is not a list of labels; with {multilabel} they are "
                                     "whole numbers from 0 to 2147483646, joined by commas");
            }
            labels.push_back(int32_t(label));
            rows_.label_width = std::max(rows_.label_width, int64_t(label) + 1);
            more = *end == ',';
            at = end + more;
            if (more && ends_token(*at)) {  // "1, 2" goes on, but "1, 2:1" has a spare comma
                at = skip_blanks(at);
                more = !ends_row(*at) && !is_pair(at);
            }
        }
        const auto row = labels.begin() + rows_.label_starts.back();
        std::sort(row, labels.end());
        labels.erase(std::unique(row, labels.end()), labels.end());
        rows_.label_starts.push_back(labels.size());
        return at;
    }

    static bool is_label_number(double number) {
        return number >= 0 && number < kMaxWidth && number == std::floor(number);
    }

    // The writer's note of a label matrix whose last columns are never on.
    void read_label_count(const char* at) {
        double count;
        if (decimal::read_double(at, count) && is_label_number(count - 1)) {
            rows_.label_width = std::max(rows_.label_width, int64_t(count));
        }
    }

    const char* skip_query_id(const char* const token) {
        const char* at = token;
        if (!skip_prefix(at, "qid:")) return at;
        double id;
        at = decimal::read_double(at, id);
        if (!at || !ends_token(*at)) refuse(token_at(token), "needs a number after qid:");
        return skip_blanks(at);
    }

    const char* read_entries(const char* at) {
        int64_t previous = -1;
        bool irregular = false;
        while (!ends_row(*at)) {
            const char* const token = at;
            int64_t feature;
            double value;
            at = read_feature(at, feature);
            at = skip_blanks(read_value(token, at, value));
            if (feature < 0 || feature >= options_.max_width) {
                if (options_.drop_outside) continue;
                refuse_feature(token, feature);
            }
            irregular |= (feature <= previous) | (value == 0);
            previous = feature;
            rows_.features.push_back(int32_t(feature));
            rows_.values.push_back(value);
        }
        close_row(irregular);
        return at;
    }

    const char* read_feature(const char* const token, int64_t& feature) {
        const char* first = token;
        if (*first == '+') ++first;
        uint64_t index = 0;
        const char* const colon = decimal::read_digits(first, index);
        if (colon == first || *colon != ':') refuse_index(token);
        const bool wrapped = colon - first > 19 && !decimal::fits_in_word(first, colon);
        if (wrapped || index >= uint64_t(kMaxWidth + options_.first_index)) {
            refuse(token_at(token), "has an index too large to train on; renumber or hash the "
                                    "features into at most 2147483647 columns");
        }
        feature = int64_t(index) - options_.first_index;
        return colon + 1;
    }

    const char* read_value(const char* token, const char* at, double& value) {
        // LIBSVM's own reader lets blanks follow the colon.
        const char* const end = decimal::read_double(skip_blanks(at), value);
        if (end && ends_token(*end) && std::isfinite(value)) return end;
        refuse_value(token, at, end);
    }

    [[noreturn]] void refuse_index(const char* token) {
        if (!is_pair(token)) {
            refuse(token_at(token), "is not an index:value pair; write each feature as one, and "
                                    "start a comment or a header with #");
        }
        if (token[0] == '-' && decimal::is_digit(token[1])) {
            refuse(token_at(token), "has a negative index; number the features from 1");
        }
        refuse(token_at(token), "has no whole number as its index; number the features from 1");
    }

    [[noreturn]] void refuse_value(const char* token, const char* value, const char* number_end) {
        if (ends_token(*value)) {
            refuse(token_at(token), "is missing its value; give one, or leave the feature out");
        }
        if (number_end && *number_end == ',') {
            refuse(token_at(token), "has a comma in its value; write decimals with a point, and "
                                    "separate features with spaces");
        }
        refuse(token_at(token), "has a value that is not a finite number; replace it, or leave "
                                "the feature out");
    }

    [[noreturn]] void refuse_feature(const char* token, int64_t feature) {
        if (feature < 0) {
            refuse(token_at(token), "has index 0, but indices start at 1; pass {zero_based} "
                                    "if this file counts from 0");
        }
        refuse(token_at(token), "has an index past n_features=" +
                                    std::to_string(options_.max_width) +
                                    "; raise n_features, or leave it out");
    }

    // An irregular row is out of order or holds zeros, which count towards the width all the same.
    void close_row(bool irregular) {
        const size_t start = rows_.row_starts.back();
        if (irregular) sort_row(start);
        if (rows_.features.size() > start) {
            rows_.names_first_feature |= rows_.features[start] == 0;
            rows_.width = std::max(rows_.width, int64_t{rows_.features.back()} + 1);
        }
        if (irregular) drop_zeros(start);
        rows_.row_starts.push_back(rows_.features.size());
    }

    void sort_row(size_t start) {
        entries_.clear();
        for (size_t i = start; i < rows_.features.size(); ++i) {
            entries_.emplace_back(rows_.features[i], rows_.values[i]);
        }
        const auto by_feature = [](const auto& a, const auto& b) { return a.first < b.first; };
        if (!std::is_sorted(entries_.begin(), entries_.end(), by_feature)) {
            std::sort(entries_.begin(), entries_.end(), by_feature);
        }
        for (size_t i = 0; i < entries_.size(); ++i) {
            const auto [feature, value] = entries_[i];
            if (i > 0 && feature == entries_[i - 1].first) {
                refuse(std::to_string(feature + options_.first_index),
                       "is a repeated index; give each feature once a line");
            }
            rows_.features[start + i] = feature;
            rows_.values[start + i] = value;
        }
    }

    void drop_zeros(size_t start) {
        size_t kept = start;
        for (size_t i = start; i < rows_.features.size(); ++i) {
            rows_.features[kept] = rows_.features[i];
            rows_.values[kept] = rows_.values[i];
            kept += rows_.values[i] != 0;
        }
        rows_.features.resize(kept);
        rows_.values.resize(kept);
    }

    const Options options_;
    std::string text_;
    const char* end_;
    Rows rows_;
    std::vector<std::pair<int32_t, double>> entries_;
};

inline Rows parse(const char* text, size_t size, const Options& options) {
    return Parser({text, size}, options).parse();
}

}  // namespace mmlr::libsvm
