"""What the machine offers the kernels: threads and vector registers."""

cdef extern from "team.hpp" namespace "mmlr":
    int widest_vector_bytes()

row_work = ROW_WORK


def vector_bytes():
    """Return the size of the widest usable vector register."""
    return widest_vector_bytes()


cdef class Team:
    """Threads that serve one caller until this object is dropped.

    Only the main thread hears Ctrl-C. Any other caller passes an event as `cancellation`, and
    once that is set the team's jobs raise `InterruptedError`.
    """

    def __cinit__(self, int size, cancellation=None):
        self.size, self.cancellation = size, cancellation
        self.threads = new ThreadTeam(size)

    def __dealloc__(self):
        if self.threads != NULL and self.threads.owns_threads():
            del self.threads

    def __reduce__(self):
        return Team, (self.size,)
