"""Chunks of LIBSVM text to CSR arrays and back, without the GIL."""

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy
from libcpp.string cimport string
from libcpp.vector cimport vector

import numpy as np


cdef extern from "decimal.hpp" namespace "mmlr::decimal" nogil:
    const int kMaxLength
    char* write_integer(char* out, int64_t number)
    char* write_double(char* out, double value)


cdef extern from "libsvm_parser.hpp" namespace "mmlr::libsvm" nogil:
    const int64_t kMaxWidth

    cdef cppclass Options:
        int64_t first_index, max_width
        bint drop_outside, multilabel, labels_optional

    cdef cppclass Rows:
        vector[double] values, labels
        vector[int32_t] features, label_columns
        vector[int64_t] row_starts, label_starts, unlabelled
        int64_t width, label_width, lines, first_blank_line, rows_before_blank_line
        bint names_first_feature, has_bare_rows
        string culprit, complaint

    Rows parse(const char* text, size_t size, const Options& options) except +


MAX_WIDTH = kMaxWidth


cdef object copy_to_array(const void* source, size_t count, dtype):
    array = np.empty(count, dtype)
    cdef unsigned char[::1] target = array.view(np.uint8)
    if count:
        memcpy(&target[0], source, target.shape[0])
    return array


cdef class ParsedChunk:
    """The rows in some whole lines of text.

    If `complaint` is not empty, it says what is wrong with `culprit`, which follows `lines` good
    lines, and the arrays mean nothing.
    """

    cdef readonly object values, features, row_starts, labels, label_columns, label_starts
    cdef readonly object unlabelled
    cdef readonly int64_t width, label_width, lines, first_blank_line, rows_before_blank_line
    cdef readonly bint names_first_feature, has_bare_rows
    cdef readonly bytes culprit
    cdef readonly str complaint

    def __init__(
        self,
        bytes text not None,
        *,
        bint zero_based,
        int64_t max_width,
        bint drop_outside,
        bint multilabel,
        bint labels_optional=False,
    ):
        cdef Options options
        options.first_index = 0 if zero_based else 1
        options.max_width = max_width
        options.drop_outside = drop_outside
        options.multilabel = multilabel
        options.labels_optional = labels_optional
        cdef const char* start = text
        cdef size_t size = len(text)
        cdef Rows rows
        with nogil:
            rows = parse(start, size, options)

        self.values = copy_to_array(rows.values.data(), rows.values.size(), np.float64)
        self.features = copy_to_array(rows.features.data(), rows.features.size(), np.int32)
        self.row_starts = copy_to_array(rows.row_starts.data(), rows.row_starts.size(), np.int64)
        self.labels = copy_to_array(rows.labels.data(), rows.labels.size(), np.float64)
        self.label_columns = copy_to_array(
            rows.label_columns.data(), rows.label_columns.size(), np.int32
        )
        self.label_starts = copy_to_array(
            rows.label_starts.data(), rows.label_starts.size(), np.int64
        )
        self.unlabelled = copy_to_array(rows.unlabelled.data(), rows.unlabelled.size(), np.int64)
        self.has_bare_rows = rows.has_bare_rows
        self.first_blank_line = rows.first_blank_line
        self.rows_before_blank_line = rows.rows_before_blank_line
        self.width = rows.width
        self.label_width = rows.label_width
        self.lines = rows.lines
        self.names_first_feature = rows.names_first_feature
        self.culprit = rows.culprit
        self.complaint = rows.complaint.decode("ascii")


cdef inline char* write_entry(char* out, int64_t feature, double value) noexcept nogil:
    out = write_integer(out, feature + 1)
    out[0] = c":"
    return write_double(out + 1, value)


def format_rows(
    const double[::1] values,
    const int64_t[::1] features,
    const int64_t[::1] row_starts,
    const double[::1] labels,
    const int64_t[::1] label_starts,
):
    """Spell out rows of finite values, with one-based indices and labels joined by commas."""
    cdef Py_ssize_t n_rows = row_starts.shape[0] - 1
    # An entry is a blank, an index, a colon and a value. Labels and line ends take less.
    cdef Py_ssize_t entry_length = 1 + 20 + 1 + kMaxLength
    cdef Py_ssize_t fields = values.shape[0] + labels.shape[0] + n_rows
    cdef unsigned char[::1] text = np.empty(entry_length * fields + 1, np.uint8)
    cdef char* start = <char*>&text[0]
    cdef char* out = start
    cdef char* line
    cdef Py_ssize_t row, i
    with nogil:
        for row in range(n_rows):
            line = out
            for i in range(label_starts[row], label_starts[row + 1]):
                if out != line:
                    out[0] = c","
                    out += 1
                out = write_double(out, labels[i])
            for i in range(row_starts[row], row_starts[row + 1]):
                out[0] = c" "
                out = write_entry(out + 1, features[i], values[i])
            if out == line:  # a blank line would not count as a row
                out[0] = c" "
                out = write_entry(out + 1, 0, 0.0)
            out[0] = c"\n"
            out += 1
    return start[:out - start]
