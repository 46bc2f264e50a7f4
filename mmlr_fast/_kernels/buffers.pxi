# Views of the caller's arrays, which it keeps alive. None gives a null pointer.
#
# Every array reaches a kernel through these, so one of the wrong type is refused, never misread.
# A table is viewed only together with its `Shape`, since its padding varies with the precision.

cdef extern from "Python.h":
    const bint PY_LITTLE_ENDIAN

cdef enum:
    FOUR_OR_EIGHT = 0

# The buffer protocol's letters.
cdef const char* FLOATS = "fd"
cdef const char* SIGNED = "ilq"
cdef const char* UNSIGNED = "BH?"


cdef struct Shape:
    # Of a table, or of each in a stack of them. A vector is one row.
    Py_ssize_t n_rows, width


cdef Bytes memory_of(array, const char* letters, Py_ssize_t item_size,
                     int layout=PyBUF_C_CONTIGUOUS, Shape* shape=NULL) except *:
    cdef Bytes memory
    cdef Py_buffer view
    memset(&memory, 0, sizeof(memory))
    if array is None:
        return memory
    PyObject_GetBuffer(array, &view, layout | PyBUF_FORMAT)
    memory.data, memory.size, memory.item_size = view.buf, view.len, view.itemsize
    if shape != NULL:
        shape.n_rows = view.shape[view.ndim - 2] if view.ndim > 1 else 1
        shape.width = view.shape[view.ndim - 1] if view.ndim else 0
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


cdef Shape shape_of(array) except *:
    cdef Shape shape = Shape(0, 0)
    memory_of(array, FLOATS, FOUR_OR_EIGHT, PyBUF_STRIDES, &shape)
    return shape


cdef Bytes table_of(array, Shape needed, Py_ssize_t item_size=sizeof(Real)) except *:
    cdef Shape found = needed
    cdef Bytes memory = memory_of(array, FLOATS, item_size, PyBUF_C_CONTIGUOUS, &found)
    if found.n_rows != needed.n_rows or found.width != needed.width:
        raise TypeError(f"a kernel was given the shape {array.shape} in place of "
                        f"{needed.n_rows, needed.width}")
    return memory


cdef Span[Real] reals_of(array, Shape needed) except *:
    return table_of(array, needed).view[Real]()


cdef Bytes reals_or_float32s_of(array, Shape needed) except *:
    return table_of(array, needed, 4 if IS_FLOAT32 else FOUR_OR_EIGHT)


cdef inline bint holds_reals(Bytes array) noexcept nogil:
    return IS_FLOAT32 or array.item_size == sizeof(Real)


cdef Matrix matrix_of(source) except *:
    """View a `Csr` or a `Dense`."""
    cdef Matrix matrix
    matrix.n_rows, matrix.n_features = source.shape
    matrix.offsets = matrix.indices = memory_of(None, SIGNED, 0)
    matrix.row_stride = matrix.feature_stride = 1
    matrix.has_short_rows = False
    if hasattr(source, "indptr"):
        matrix.offsets = memory_of(source.indptr, SIGNED, FOUR_OR_EIGHT)
        matrix.indices = memory_of(source.indices, SIGNED, FOUR_OR_EIGHT)
        matrix.values = memory_of(source.data, FLOATS, FOUR_OR_EIGHT)
        return matrix
    matrix.values = memory_of(source.data, FLOATS, FOUR_OR_EIGHT, PyBUF_STRIDES)
    matrix.origin = memory_of(source.origin, FLOATS, 4).view[float]()
    matrix.row_stride, matrix.feature_stride = source.strides
    matrix.values.size = matrix.values.item_size * (
        1 + (matrix.n_rows - 1) * matrix.row_stride
        + (matrix.n_features - 1) * matrix.feature_stride)
    return matrix


cdef Matrix adjacent_rows_of(source) except *:
    """View a matrix for the kernels that read a row's values in a run."""
    cdef Matrix matrix = matrix_of(source)
    if matrix.feature_stride != 1:
        raise TypeError("a kernel needs each row's values adjacent")
    return matrix
