"""Groups rows by their labels in one pass, where NumPy's sorts would rival a whole fit."""
cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy
from libcpp.vector cimport vector

import numpy as np


cdef inline uint64_t hash_bytes(const uint8_t* item, Py_ssize_t size) noexcept nogil:
    cdef uint64_t digest = 0
    cdef uint32_t word
    cdef Py_ssize_t at
    for at in range(size // 4):
        memcpy(&word, item + 4 * at, 4)
        digest = digest * 31 + word
    for at in range(size - size % 4, size):
        digest = digest * 257 + item[at]
    return (digest * 0x9E3779B97F4A7C15ULL) >> 32


cdef inline bint differ(const uint8_t* one, const uint8_t* other, Py_ssize_t size) noexcept nogil:
    if size == 8:  # a size that the compiler knows spares the call
        return memcmp(one, other, 8) != 0
    return memcmp(one, other, size) != 0


def group_items(const uint8_t[:, ::1] items):
    """Number the distinct rows of bytes; return each row's number, and each number's first row."""
    cdef Py_ssize_t n_items = items.shape[0], size = items.shape[1], row = 0, slot
    cdef Py_ssize_t n_slots = 1024
    cdef vector[int32_t] slots
    cdef vector[Py_ssize_t] firsts
    codes_array = np.empty(n_items, np.int32)
    cdef int32_t[::1] codes = codes_array
    while row < n_items:  # starts again with a larger table whenever this one is a quarter full
        slots.assign(n_slots, -1)
        firsts.clear()
        row = 0
        while row < n_items and 4 * <Py_ssize_t>firsts.size() < n_slots:
            slot = (hash_bytes(&items[row, 0], 8) if size == 8
                    else hash_bytes(&items[row, 0], size)) & (n_slots - 1)
            while slots[slot] >= 0 and differ(&items[row, 0], &items[firsts[slots[slot]], 0], size):
                slot = (slot + 1) & (n_slots - 1)
            if slots[slot] < 0:
                slots[slot] = firsts.size()
                firsts.push_back(row)
            codes[row] = slots[slot]
            row += 1
        n_slots *= 16
    return codes_array, np.array(firsts, np.intp)


def group_objects(list items):
    """Do the same for Python objects, by equality."""
    cdef dict numbers = {}
    cdef list firsts = []
    cdef Py_ssize_t row
    codes_array = np.empty(len(items), np.int32)
    cdef int32_t[::1] codes = codes_array
    for row in range(len(items)):
        number = numbers.get(items[row])
        if number is None:
            number = numbers[items[row]] = len(firsts)
            firsts.append(row)
        codes[row] = number
    return codes_array, np.array(firsts, np.intp)


@cython.boundscheck(True)
def totals_by_code(const int32_t[::1] codes, const double[::1] weights, Py_ssize_t n_codes):
    """As `np.bincount`, for codes from -1 up, whose total comes first."""
    # Neighbours often share a code, and one total for both would make each wait for the last.
    by_turn = np.zeros((4, n_codes + 1))
    cdef double[:, ::1] totals = by_turn
    cdef Py_ssize_t at
    for at in range(codes.shape[0]):
        totals[at & 3, codes[at] + 1] += weights[at]
    return np.add.reduce(by_turn)
