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
    thinning : int
        A pass in order takes one run of rows in so many, which stands for them all.
    """

    cdef readonly Team team
    cdef readonly int width
    cdef Shape by_feature, by_row  # the shapes of the weights, and of the duals and the scores
    cdef int n_columns, most_groups, thinning
    cdef Loss loss
    cdef double C
    cdef Matrix matrix
    cdef Span[int32_t] labels
    cdef Span[int64_t] label_starts  # null if each row has one label
    cdef Span[double] costs, norms, positive_weights, negative_weights
    cdef object data
    cdef ByPart scratch  # tallies, then a tile's arrays
    cdef ByPart batch_scores

    def __init__(self, Team team, data, loss, double C, int width, int thinning=1):
        self.team, self.data, self.C, self.thinning = team, data, C * thinning, thinning
        self.width, self.n_columns = width, data.n_columns
        self.loss = LOSSES[loss.kernel, loss.is_joint]()
        self.loss.margin, self.loss.gamma = loss.margin, loss.gamma
        self.loss.sharpness, self.loss.has_corner = loss.sharpness, loss.has_corner
        self.matrix = adjacent_rows_of(data.matrix.stored)
        self.matrix.has_short_rows = has_short_rows(self.matrix)
        self.by_feature = Shape(self.matrix.n_features + 1, width)
        self.by_row = Shape(self.matrix.n_rows, width)
        self.norms = float64s_of(data.matrix.squared_norms)
        self.labels = memory_of(data.labels, SIGNED, 4).view[int32_t]()
        self.label_starts = int64s_of(data.label_starts)
        self.costs = float64s_of(data.costs)
        self.positive_weights = float64s_of(data.positive_weights)
        self.negative_weights = float64s_of(data.negative_weights)
        self.most_groups = MOST_GROUPS if width == 1 and data.label_starts is None else 1
        self.scratch = ByPart(team.size, LANE_COUNT * (
            <Py_ssize_t>MOST_TALLIES * width + <Py_ssize_t>N_TILE_ARRAYS * max(width, MOST_GROUPS)))
        self.batch_scores = ByPart(team.size, PASS_ROWS * width)

    cdef Span[double] by_column(self, values) except *:
        return table_of(values, Shape(1, self.width), sizeof(double)).view[double]()

    cdef inline Lanes* tallies_of(self, int part) noexcept nogil:
        """Find the part's sums: for each kind, `width` of them."""
        return <Lanes*>self.scratch.of(part).data

    cdef void clear_tallies(self) noexcept:
        cdef int part
        for part in range(self.team.size):
            memset(self.tallies_of(part), 0, MOST_TALLIES * self.width * sizeof(Lanes))

    cdef void bank(self, int part, int n_kinds, double* totals) noexcept nogil:
        """Move the part's first tallies to its totals, before float32 loses terms."""
        cdef Lanes* tallies = self.tallies_of(part)
        cdef Py_ssize_t at
        for at in range(n_kinds * self.width):
            totals[at] += lane_sum(tallies[at])
            tallies[at] = 0

    cdef inline void open_part(self, int part, Tile* tile) noexcept nogil:
        """Point the tile at this part's scratch space."""
        cdef int room = max(self.width, MOST_GROUPS)
        tile.width, tile.part = self.width, part
        tile.problem_size = self.n_columns if self.loss.is_joint else 1
        tile.own = self.tallies_of(part) + MOST_TALLIES * self.width
        tile.scores = tile.own + room
        tile.violations = tile.scores + room
        tile.duals = tile.violations + room
        tile.fresh = tile.duals + room
        tile.spare = tile.fresh + room
        tile.other_spare = tile.spare + room
        tile.signed_costs = tile.other_spare + room
        tile.stiffness = tile.signed_costs + room
        tile.terms = tile.stiffness + room

    cdef void fill(self, Tile* tile, const int64_t* rows, int n_rows) noexcept nogil:
        """Give the tile as many of these rows as it holds, with their labels and costs."""
        tile.rows.take(rows, n_rows)
        self.label(tile, min(n_rows, LANE_COUNT))

    cdef inline int fill_in_order(self, Tile* tile, const int64_t* rows, int n_rows) noexcept nogil:
        """Do the same for rows that rise, and count those taken."""
        cdef int n_groups = min(n_rows // LANE_COUNT, self.most_groups)
        while n_groups and rows[n_groups * LANE_COUNT - 1] - rows[0] >= n_groups * LANE_COUNT:
            n_groups //= 2
        if n_groups == 0:
            self.fill(tile, rows, n_rows)
            return LANE_COUNT
        tile.rows.take_run(rows[0], n_groups * LANE_COUNT)
        self.label(tile, n_groups * LANE_COUNT)
        return n_groups * LANE_COUNT

    cdef inline void label(self, Tile* tile, int n_rows) noexcept nogil:
        cdef int k, lane, n_groups = tile.rows.n_groups
        tile.positions.take_run(0, n_rows)
        tile.n_rows, tile.n_columns = min(n_rows, LANE_COUNT), n_groups * self.n_columns
        tile.n_problems = 1 if self.loss.is_joint else tile.n_columns
        tile.column_mask = -(n_groups == 1)
        for k in range(n_groups):  # either factor alone may be beyond float32
            tile.costs[k] = gather(self.costs, tile.rows, k, self.C)
        for lane in range(n_rows, LANE_COUNT):
            numbers_in(tile.costs)[lane] = 0
        self.mark_own_columns(tile)
        if self.loss.is_joint:
            tile.signed_costs[0] = -tile.costs[0]
            return
        for k in range(tile.n_columns):
            tile.signed_costs[k] = tile.costs[group_of(tile, k)] * if_less(
                0, tile.own[k], self.positive_weights[column_of(tile, k)],
                -self.negative_weights[column_of(tile, k)])

    cdef inline void mark_own_columns(self, Tile* tile) noexcept nogil:
        cdef Py_ssize_t at
        cdef int group, k, lane
        cdef Lanes labels
        if self.label_starts.data == NULL:
            for group in range(tile.rows.n_groups):
                labels = gather(self.labels, tile.rows, group, 1)
                for k in range(group, group + self.n_columns):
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
