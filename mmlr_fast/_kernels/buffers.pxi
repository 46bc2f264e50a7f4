# Views of the caller's arrays, which it keeps alive. None gives a null pointer.
#
# Every array reaches a kernel through these, so one of the wrong type is refused, never misread.

cdef extern from "Python.h":
    const bint PY_LITTLE_ENDIAN

cdef enum:
    FOUR_OR_EIGHT = 0

# The buffer protocol's letters.
cdef const char* FLOATS = "fd"
cdef const char* SIGNED = "ilq"
cdef const char* UNSIGNED = "BH?"


cdef Bytes memory_of(array, const char* letters, Py_ssize_t item_size) except *:
    cdef Bytes memory
    cdef Py_buffer view
    memset(&memory, 0, sizeof(memory))
    if array is None:
        return memory
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT)
    memory.data, memory.size, memory.item_size = view.buf, view.len, view.itemsize
    cdef const char* letter = view.format
    letter += letter[0] == c"=" or letter[0] == (c"<" if PY_LITTLE_ENDIAN else c">")
    cdef bint is_right = strlen(letter) == 1 and strchr(letters, letter[0]) != NULL
    PyBuffer_Release(&view)
    if not is_right or item_size not in (FOUR_OR_EIGHT, memory.item_size):
        raise TypeError(f"a kernel was given {np.asarray(array).dtype} in place of another type")
    return memory


cdef Span[double] float64s_of(array) except *:
    return memory_of(array, FLOATS, 8).view[double]()


cdef Span[int64_t] int64s_of(array) except *:
    return memory_of(array, SIGNED, 8).view[int64_t]()


cdef Span[uint8_t] uint8s_of(array) except *:
    return memory_of(array, UNSIGNED, 1).view[uint8_t]()


cdef Span[Real] reals_of(array) except *:
    return memory_of(array, FLOATS, sizeof(Real)).view[Real]()


cdef Span[Lanes] lanes_of(array) except *:
    cdef Bytes memory = memory_of(array, FLOATS, sizeof(Real))
    if (<size_t>memory.data | <size_t>memory.size) % sizeof(Lanes):
        raise TypeError("a kernel needs this array in whole, aligned blocks")
    return memory.view[Lanes]()


cdef Bytes blocks_in(array) except *:
    """View an array for `block_at`: it may be float32 in a float64 build."""
    cdef Bytes memory = memory_of(array, FLOATS, 4 if IS_FLOAT32 else FOUR_OR_EIGHT)
    if memory.item_size == sizeof(Real):
        lanes_of(array)
    return memory


cdef inline Lanes block_at(Bytes array, Py_ssize_t block) noexcept nogil:
    if array.item_size == sizeof(Real):
        return array.view[Lanes]()[block]
    return load_float32(array.view[float]().slice(block * LANE_COUNT, LANE_COUNT).data)


cdef Csr csr_of(matrix) except *:
    cdef Csr csr
    csr.offsets = memory_of(matrix.indptr, SIGNED, FOUR_OR_EIGHT)
    csr.indices = memory_of(matrix.indices, SIGNED, FOUR_OR_EIGHT)
    csr.values = memory_of(matrix.data, FLOATS, FOUR_OR_EIGHT)
    csr.n_rows, csr.n_features = matrix.shape
    return csr
