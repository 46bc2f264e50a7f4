# Solves with the Hessian's blocks: a stack of positive definite squares.

cdef enum:
    SHARED_SQUARE = 400  # the least size at which threads share one square


def add_penalty(squares, damping, intercept_damping, double intercept_penalty, double share):
    """Add a share of the damped penalty's Hessian. A lone damping serves every square."""
    cdef Shape shape = padded_square(squares.shape[1])
    cdef Span[Real] stack = reals_of(squares, shape)
    cdef Span[double] of_features = float64s_of(damping), of_last = float64s_of(intercept_damping)
    cdef Square square
    cdef Py_ssize_t at, i, last = shape.n_rows - 1
    for at in range(len(squares)):
        square = square_in(stack, shape, at)
        for i in range(last):
            square.row(i)[i] += share * (1 + of_features[min(at, of_features.size - 1)])
        square.row(last)[last] += share * (intercept_penalty + of_last[min(at, of_last.size - 1)])


def couple_classes(pairs, Py_ssize_t size, int n_classes, int n_moving):
    """Make the Hessian of the first `n_moving` classes, from the Gram matrix of each pair.

    Each has its first `size` weights in it. A joint loss depends on differences of scores, so
    under an L2 penalty one class may stand still.
    """
    cdef Py_ssize_t at = 0, i, j, one, other
    cdef Shape pair_shape = padded_square(pairs.shape[1]), shape = padded_square(n_moving * size)
    cdef Span[Real] stack = reals_of(pairs, pair_shape)
    if size > pair_shape.n_rows:
        raise TypeError(f"the squares have fewer than {size} rows")
    result = aligned_empty((1, shape.n_rows, shape.width), dtype)
    cdef Square pair, whole = square_in(reals_of(result, shape), shape, 0)
    cdef Real value
    with nogil:
        memset(whole.values.data, 0, whole.values.size * sizeof(Real))
        for one in range(n_classes - 1):
            for other in range(one + 1, n_classes):
                pair = square_in(stack, pair_shape, at)
                at += 1
                for i in range(size):
                    for j in range(i, size):
                        value = pair.row(i)[j]
                        whole.row(one * size + i)[one * size + j] += value
                        if other < n_moving:
                            whole.row(other * size + i)[other * size + j] += value
                            whole.row(one * size + i)[other * size + j] = -value
                            whole.row(one * size + j)[other * size + i] = -value
    return result


@cython.final
cdef class Cholesky(Job):
    """Factorises the squares in place, DEPTH rows at a time."""

    cdef object squares
    cdef Span[Real] stack
    cdef Shape shape
    cdef Py_ssize_t n_squares, first
    cdef bint is_updating
    cdef ByPart diagonals

    def __init__(self, Team team, squares):
        cdef Py_ssize_t at, i, size = squares.shape[1]
        self.squares, self.n_squares, self.shape = squares, len(squares), padded_square(size)
        self.stack = reals_of(squares, self.shape)
        self.diagonals = ByPart(self.n_squares, size)
        for at in range(self.n_squares):
            for i in range(size):
                self.diagonals.of(at)[i] = square_in(self.stack, self.shape, at).row(i)[i]
        cdef int parts = team.size if self.n_squares * size >= SHARED_SQUARE else 1
        for first in range(0, size, DEPTH):
            self.first, self.is_updating = first, False
            self.run(team, min(parts, self.n_squares), self.n_squares, 0)
            self.is_updating = True
            self.run(team, parts, parts, 0)
        self.team = None  # whose threads need not live as long as this

    cdef void work(self, int part, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef Py_ssize_t at, top, stride = self.shape.width, turn = 0
        cdef Square square
        if not self.is_updating:
            for at in range(start, stop):
                factorise_rows(
                    square_in(self.stack, self.shape, at), self.first, self.diagonals.of(at))
            return
        for at in range(self.n_squares):
            square = square_in(self.stack, self.shape, at)
            for top from self.first + DEPTH <= top < square.size by STRIP:
                turn += 1
                if turn % self.parts == part:
                    take_from_strip(
                        square.values.slice(self.first * stride, DEPTH * stride), square, top)

    def solve(self, vector, target, int n_columns):
        """Solve for the first columns of an array that is shaped as the weights are.

        A square may span several columns, one after another. A lone square serves all in turn.
        """
        cdef Shape shape = shape_of(vector)
        cdef Span[Real] given = reals_of(vector, shape), solved = reals_of(target, shape)
        cdef Py_ssize_t first, k, i, size = shape.n_rows, span = self.shape.n_rows // size
        if span * size != self.shape.n_rows or n_columns % span or n_columns > shape.width:
            raise TypeError(f"the squares do not suit the shape {vector.shape}")
        cdef ByPart room = ByPart(1, self.shape.width)
        cdef Span[Real] x = room.of(0)
        with nogil:
            for first from 0 <= first < n_columns by span:
                for k in range(span):
                    for i in range(size):
                        x[k * size + i] = given[i * shape.width + first + k]
                solve_factorised(
                    square_in(self.stack, self.shape, min(first, self.n_squares - 1)), x)
                for k in range(span):
                    for i in range(size):
                        solved[i * shape.width + first + k] = x[k * size + i]
