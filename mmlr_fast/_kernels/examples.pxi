# Rows with their labels and costs.

cdef enum:
    MOST_TALLIES = 8  # the kinds of sum by column that one pass keeps

LOSSES = {
    ("hinge", False): Hinge,
    ("squared_hinge", False): SquaredHinge,
    ("softplus", False): Softplus,
    ("hinge", True): JointHinge,
    ("softplus", True): JointSoftplus,
}


@cython.final
cdef class Examples:
    """A checked training set, as the kernels see it.

    Parameters
    ----------
    data : TrainingData
    loss : _problem.losses.Loss
    C : float
    width : int
        The columns of the weights, padding included.
    """

    cdef readonly Team team
    cdef readonly int width
    cdef Shape by_feature, by_row  # the shapes of the weights, and of the duals and the scores
    cdef int n_columns
    cdef Loss loss
    cdef double C
    cdef Matrix matrix
    cdef Span[int32_t] labels
    cdef Span[int64_t] label_starts  # null if each row has one label
    cdef Span[double] costs, norms, positive_weights, negative_weights
    cdef object data
    cdef ByPart scratch  # tallies, then a tile's arrays

    def __init__(self, Team team, data, loss, double C, int width):
        self.team, self.data, self.C = team, data, C
        self.width, self.n_columns = width, data.n_columns
        self.loss = LOSSES[loss.kernel, loss.is_joint]()
        self.loss.margin, self.loss.gamma = loss.margin, loss.gamma
        self.loss.sharpness, self.loss.has_corner = loss.sharpness, loss.has_corner
        self.matrix = adjacent_rows_of(data.matrix.stored)
        self.by_feature = Shape(self.matrix.n_features + 1, width)
        self.by_row = Shape(self.matrix.n_rows, width)
        self.norms = float64s_of(data.matrix.squared_norms)
        self.labels = memory_of(data.labels, SIGNED, 4).view[int32_t]()
        self.label_starts = int64s_of(data.label_starts)
        self.costs = float64s_of(data.costs)
        self.positive_weights = float64s_of(data.positive_weights)
        self.negative_weights = float64s_of(data.negative_weights)
        self.scratch = ByPart(
            team.size, <Py_ssize_t>(MOST_TALLIES + N_TILE_ARRAYS) * width * LANE_COUNT)

    cdef Span[double] by_column(self, values) except *:
        return table_of(values, Shape(1, self.width), sizeof(double)).view[double]()

    cdef inline Lanes* tallies_of(self, int part) noexcept nogil:
        """Find the part's sums: for each kind, `width` of them."""
        return <Lanes*>self.scratch.of(part).data

    cdef void bank(self, int part, int n_kinds, double* totals) noexcept nogil:
        """Move the part's first tallies to its totals, before float32 loses terms."""
        cdef Lanes* tallies = self.tallies_of(part)
        cdef Py_ssize_t at
        for at in range(n_kinds * self.width):
            totals[at] += lane_sum(tallies[at])
            tallies[at] = 0

    cdef inline void open_part(self, int part, Tile* tile) noexcept nogil:
        """Point the tile at this part's scratch space."""
        cdef int width = self.width
        tile.n_columns, tile.width = self.n_columns, width
        tile.n_problems = 1 if self.loss.is_joint else self.n_columns
        tile.problem_size = self.n_columns // tile.n_problems
        tile.own = self.tallies_of(part) + MOST_TALLIES * width
        tile.scores = tile.own + width
        tile.violations = tile.scores + width
        tile.duals = tile.violations + width
        tile.fresh = tile.duals + width
        tile.spare = tile.fresh + width
        tile.other_spare = tile.spare + width
        tile.signed_costs = tile.other_spare + width
        tile.stiffness = tile.signed_costs + width
        tile.terms = tile.stiffness + width

    cdef void fill(self, Tile* tile, const int64_t* rows, int n_rows) noexcept nogil:
        """Give the tile as many of these rows as it holds, with their labels and costs."""
        cdef int k, lane
        tile.n_rows = min(n_rows, LANE_COUNT)
        for lane in range(LANE_COUNT):
            tile.positions[lane] = min(lane, n_rows - 1)
            tile.rows[lane] = rows[tile.positions[lane]]
        tile.costs = gather(self.costs, tile.rows, self.C)  # either alone may be beyond float32
        for lane in range(n_rows, LANE_COUNT):
            numbers_in(&tile.costs)[lane] = 0
        self.mark_own_columns(tile)
        if self.loss.is_joint:
            tile.signed_costs[0] = -tile.costs
            return
        for k in range(tile.n_columns):
            tile.signed_costs[k] = tile.costs * if_less(
                0, tile.own[k], self.positive_weights[k], -self.negative_weights[k])

    cdef inline void mark_own_columns(self, Tile* tile) noexcept nogil:
        cdef Py_ssize_t at
        cdef int k, lane
        cdef Lanes labels
        if self.label_starts.data == NULL:
            labels = gather(self.labels, tile.rows, 1)
            for k in range(tile.n_columns):
                tile.own[k] = if_equal(labels, 0, 1, 0)
                labels = labels - 1
            return
        for k in range(tile.n_columns):
            tile.own[k] = 0
        for lane in range(LANE_COUNT):
            for at in range(self.label_starts[tile.rows[lane]],
                            self.label_starts[tile.rows[lane] + 1]):
                numbers_in(tile.own + self.labels[at])[lane] = 1

    cdef inline void find_violations(self, Tile* tile) noexcept nogil:
        cdef Lanes margin = self.loss.margin, own_score = 0
        cdef int k
        if not self.loss.is_joint:
            for k in range(tile.n_columns):
                tile.violations[k] = margin + (1 - 2 * tile.own[k]) * tile.scores[k]
            return
        for k in range(tile.n_columns):
            own_score = if_less(0, tile.own[k], tile.scores[k], own_score)
        for k in range(tile.n_columns):
            tile.violations[k] = tile.scores[k] - own_score + margin * (1 - tile.own[k])
