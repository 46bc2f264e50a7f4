"""Arrays that are aligned for the kernels."""
from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer

from numpy import dtype as type_of, empty, ndarray

cdef size_t CACHE_LINE_PAIR = 128
cdef size_t HUGE_PAGE = 2 << 20
cdef object BYTE = type_of("uint8")


def aligned_empty(tuple shape, dtype):
    """Allocate an array that starts on a cache line or, if large, covers whole huge pages."""
    size = dtype.itemsize
    for length in shape:
        size *= length
    # NumPy asks for huge pages from 4 MiB up, which the slack on both sides reaches.
    cdef size_t alignment = HUGE_PAGE if size >= HUGE_PAGE // 4 else CACHE_LINE_PAIR
    buffer = empty(size + 2 * alignment, BYTE)
    cdef Py_buffer view
    PyObject_GetBuffer(buffer, &view, PyBUF_SIMPLE)
    cdef size_t offset = -<size_t>view.buf % alignment
    PyBuffer_Release(&view)
    return ndarray(shape, dtype, buffer, offset)
