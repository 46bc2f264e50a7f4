# Minimises  gradient . d + ½ d . H d + Σ l1 |w + d|  over d, where the square H is at hand.
#
# Coordinate descent finds the weights that leave zero. But features that depend on each other
# leave directions in which only the penalty changes, and it needs about √(C · rows) rounds to cross
# one. So it takes turns with Newton's method on the face where every weight keeps its sign.

cdef enum:
    MOST_TURNS = 30
    MOST_PINNED = 64  # weights that one turn may stop at zero
    FEWEST_ROUNDS = 4
    WEIGHTS_PER_ROUND = 100  # so that a turn's rounds take a little less than its factorisation


cdef struct DenseModel:
    Square hessian  # with both triangles
    Span[Real] gradient, weights, l1
    double forcing, first_gain, first_violation
    bint has_descended, is_done


cdef inline void add_multiple(Real* target, Real factor, const Real* source,
                              Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(size):
        target[at] += factor * source[at]


cdef inline void move_weight(DenseModel* model, Py_ssize_t j, Real weight) noexcept nogil:
    if weight != model.weights[j]:
        add_multiple(model.gradient.data, weight - model.weights[j], model.hessian.row(j),
                     model.hessian.size)
        model.weights[j] = weight


cdef void make_dense_round(DenseModel* model) noexcept nogil:
    cdef Py_ssize_t j
    cdef double curvature, weight, step, gain = 0, violation = 0
    for j in range(model.hessian.size):
        curvature = model.hessian.row(j)[j]
        if curvature > 0:
            weight = proximal_step(
                Penalty(model.l1[j], 0), model.weights[j], model.gradient[j], curvature)
            step = fabs(weight - model.weights[j])
            gain, violation = gain + curvature * step * step, max(violation, curvature * step)
            move_weight(model, j, weight)
    if model.first_gain == 0:
        model.first_gain, model.first_violation = gain, violation
    # Rounds alone may gain little only because they cannot follow a narrow valley.
    model.is_done = model.has_descended and not (
        gain > model.forcing * model.forcing * model.first_gain
        or violation > model.forcing * model.first_violation)


cdef void factorise_face(Square hessian, vector[Py_ssize_t]& members, Square face,
                         Span[Real] diagonal) noexcept nogil:
    cdef Py_ssize_t i, j, first, top
    memset(face.values.data, 0, face.values.size * sizeof(Real))
    for i in range(face.size):
        for j in range(i, face.size):
            face.row(i)[j] = hessian.row(members[i])[members[j]]
        diagonal[i] = face.row(i)[i]
    for first from 0 <= first < face.size by DEPTH:
        factorise_rows(face, first, diagonal)
        for top from first + DEPTH <= top < face.size by STRIP:
            take_from_strip(face.values.slice(first * face.stride, DEPTH * face.stride), face, top)


cdef void descend_on_face(DenseModel* model, Span[Real] room) noexcept nogil:
    """Follow Newton's direction, and bend it wherever a weight reaches zero, to pin that there."""
    cdef vector[Py_ssize_t] members, pinned
    cdef Py_ssize_t i, j, blocker
    cdef double step, size
    for j in range(model.hessian.size):
        if (model.weights[j] != 0 or model.l1[j] == 0) and model.hessian.row(j)[j] > 0:
            members.push_back(j)
    cdef Square face
    face.size, face.stride = members.size(), (members.size() + STRIP - 1) // STRIP * STRIP
    face.values = room.slice((2 + MOST_PINNED) * face.stride, face.size * face.stride)
    cdef Span[Real] weights = room.slice(0, face.stride), bend
    cdef Span[Real] direction = room.slice(face.stride, face.stride)
    cdef Real* bends = direction.data + face.stride
    factorise_face(model.hessian, members, face, weights)
    memset(direction.data, 0, face.stride * sizeof(Real))
    for i in range(face.size):
        j = members[i]
        weights[i] = model.weights[j]
        direction[i] = -model.gradient[j] - copysign(model.l1[j], weights[i])
    solve_factorised(face, direction)
    while True:
        step, blocker = 1, -1
        for i in range(face.size):
            j = members[i]
            if (weights[i] + step * direction[i]) * model.weights[j] < 0 and model.l1[j] > 0:
                step, blocker = max(-weights[i] / direction[i], 0.0), i
        add_multiple(weights.data, step, direction.data, face.size)
        if blocker < 0:
            break
        weights[blocker] = 0
        if pinned.size() == MOST_PINNED:
            break
        # The cheapest way to move this weight by 1, and none that is pinned already.
        bend = room.slice((2 + pinned.size()) * face.stride, face.stride)
        memset(bend.data, 0, face.stride * sizeof(Real))
        bend[blocker] = 1
        solve_factorised(face, bend)
        for i in range(<Py_ssize_t>pinned.size()):
            add_multiple(bend.data, -bend[pinned[i]], bends + i * face.stride, face.size)
        if not bend[blocker] > 0:
            break
        pinned.push_back(blocker)
        step, size = 1 - step, bend[blocker]
        for i in range(face.size):
            bend[i] /= size
            direction[i] *= step
        add_multiple(direction.data, -direction[blocker], bend.data, face.size)
    for i in range(face.size):
        move_weight(model, members[i], weights[i])


@cython.final
cdef class DenseLasso(Job):
    cdef vector[DenseModel] models
    cdef Span[Real] rooms

    cdef void work(self, int part, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef Py_ssize_t at, _
        cdef DenseModel* model
        for at in range(start, stop):
            model = &self.models[at]
            for _ in range(FEWEST_ROUNDS + model.hessian.size // WEIGHTS_PER_ROUND):
                if not model.is_done:
                    make_dense_round(model)
            if not model.is_done:
                descend_on_face(model, part_of(self.rooms, part, self.parts))
                model.has_descended = True


def minimise_dense_models(Team team, squares, models, forcing):
    """Move the weights to each model's minimum, and overwrite its square and its gradient.

    The squares are padded upper triangles. `models` stacks the curvature to add, the gradient, l1
    and the weights. Each has a row for each square, which may leave out its last coordinates.
    `forcing` is as in a `Quadratic`.
    """
    damping, gradient, l1, weights = models
    cdef DenseLasso job = DenseLasso()
    cdef Shape square_shape = padded_square(squares.shape[1]), shape = shape_of(weights)
    cdef Span[Real] stack = reals_of(squares, square_shape), added = reals_of(damping, shape)
    cdef Span[Real] all_slopes = reals_of(gradient, shape), all_l1 = reals_of(l1, shape)
    cdef Span[Real] all_weights = reals_of(weights, shape)
    cdef Span[double] forcings = float64s_of(forcing)
    cdef Py_ssize_t at, i, j, size = shape.width
    cdef DenseModel* model
    if not (len(squares) == shape.n_rows == forcings.size and size <= square_shape.n_rows):
        raise TypeError(f"the squares do not suit the shape {weights.shape}")
    job.models.resize(shape.n_rows)
    for at in range(shape.n_rows):
        model = &job.models[at]
        model.hessian = square_in(stack, square_shape, at)
        model.hessian.size, model.l1 = size, all_l1.slice(at * size, size)
        model.gradient = all_slopes.slice(at * size, size)
        model.weights = all_weights.slice(at * size, size)
        model.forcing, model.is_done = forcings[at], forcings[at] >= 1
        for i in range(size):
            model.hessian.row(i)[i] += added[at * size + i]
            for j in range(i):
                model.hessian.row(i)[j] = model.hessian.row(j)[i]
    cdef int parts = min(team.size, shape.n_rows) if shape.n_rows * size >= SHARED_SQUARE else 1
    rooms = aligned_empty((parts, 2 + MOST_PINNED + size, square_shape.width), dtype)
    job.rooms = reals_of(rooms, shape_of(rooms))
    for _ in range(MOST_TURNS):
        if all([job.models[at].is_done for at in range(shape.n_rows)]):
            break
        job.run(team, parts, shape.n_rows, shape.n_rows * (<double>size) ** 3 / 64)
