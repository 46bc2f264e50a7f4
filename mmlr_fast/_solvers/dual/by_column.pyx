"""The few numbers that coordinate ascent keeps for each column, or for each problem.

They are compiled since on a small matrix NumPy would take longer over them than a pass takes.
"""
cimport cython
from libc.math cimport fabs, fmax, fmin, sqrt
from libcpp.vector cimport vector

import numpy as np

from ..problem import ABSENT

cdef double TINY = 1e-300


cdef struct Columns:
    int width, n_real, n_problems


cdef Columns columns_of(layout) except *:
    return Columns(layout.width, layout.n_columns, layout.n_problems)


cdef inline int problem_of(Columns columns, int k) noexcept:
    return k if k < columns.n_problems else 0


cdef vector[double] by_problem(Columns columns, const double[::1] by_column) except *:
    cdef vector[double] totals = vector[double](columns.n_problems)
    cdef int k
    for k in range(columns.n_real):
        totals[problem_of(columns, k)] += by_column[k]
    return totals


include "drift.pxi"
include "intercept.pxi"
include "forecast.pxi"
