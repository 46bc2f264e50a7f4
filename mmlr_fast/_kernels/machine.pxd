cdef extern from "team.hpp" namespace "mmlr" nogil:
    ctypedef void (*Task)(void* context, int part) noexcept nogil

    cdef cppclass ThreadTeam:
        ThreadTeam(int size) except +
        bint owns_threads()
        void run(Task task, void* context, int parts)


cdef enum:
    ROW_WORK = 16  # a row's own arithmetic, in stored values


cdef class Team:
    cdef ThreadTeam* threads
    cdef readonly int size
    cdef readonly object cancellation
