"""Between a dense table of weights and the entries that pruning keeps."""
cimport cython
from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t

import numpy as np

ctypedef fused Value:
    float
    double


def large_entries(const cython.floating[:, :] table, const double[::1] least):
    """Find those at least as large as their column's least, or NaN, for the checks to find.

    Returns the number in each row, and their columns and values.
    """
    cdef Py_ssize_t row, first, n_kept = 0
    cdef int32_t column, n_columns = table.shape[1]
    dtype = np.float32 if cython.floating is float else np.float64
    arrays = (np.empty(len(table), np.int64), np.empty(table.size, np.int32),
              np.empty(table.size, dtype))
    cdef int64_t[::1] counts = arrays[0]
    cdef int32_t[::1] columns = arrays[1]
    cdef cython.floating[::1] values = arrays[2]
    with nogil:
        for row in range(table.shape[0]):
            first = n_kept
            for column in range(n_columns):
                columns[n_kept] = column
                n_kept += not fabs(table[row, column]) < least[column]
            for column in range(n_kept - first):
                values[first + column] = table[row, columns[first + column]]
            counts[row] = n_kept - first
    return arrays[0], arrays[1][:n_kept].copy(), arrays[2][:n_kept].copy()


def scatter_entries(const int64_t[::1] rows, const int64_t[::1] starts, const int64_t[::1] counts,
                    const int32_t[::1] columns, const Value[::1] values,
                    cython.floating[:, :] table):
    """Write runs of entries, each into its row of the table."""
    cdef Py_ssize_t run, at
    with nogil:
        for run in range(rows.shape[0]):
            for at in range(starts[run], starts[run] + counts[run]):
                table[rows[run], columns[at]] = values[at]
