# A tile: as many rows as there are lanes, on which the losses work together.
#
# With one column that is too little to pay for the calls. So a run of rows may fill several groups
# of lanes, which the losses take for so many columns.

cdef enum:
    MOST_LANES = 16
    MOST_GROUPS = 8
    N_TILE_ARRAYS = 10


cdef struct Tile:
    # Lanes past the last row repeat it, at no cost.
    int n_rows, n_columns, width
    int n_problems, problem_size  # problem p has the columns from p up to p + problem_size
    int part  # of the job, whose scratch space it has
    LaneRows rows
    LaneRows positions  # 0, 1, 2...
    int column_mask  # none of the bits if the columns stand for groups, else all
    Lanes costs[MOST_GROUPS]
    # By problem.
    Lanes* signed_costs  # the dual weights are the sum over rows of signed_costs * duals * x
    Lanes* stiffness     # how fast a violation falls as its dual rises
    Lanes* terms         # what an operation reports
    # By column.
    Lanes* own           # 1 in a row's own columns, else 0
    Lanes* scores
    Lanes* violations    # how far each score is from the margin it should keep
    Lanes* duals
    Lanes* fresh         # the duals that step and respond arrive at
    Lanes* spare
    Lanes* other_spare


cdef inline Real* numbers_in(Lanes* lanes) noexcept nogil:
    return <Real*>lanes


cdef inline int column_of(Tile* tile, int k) noexcept nogil:
    """Find the column of the weights that one of the tile's belongs to."""
    return k & tile.column_mask


cdef inline int group_of(Tile* tile, int k) noexcept nogil:
    return k & ~tile.column_mask


cdef inline void tally(Tile* tile, Lanes* tallies, int kind, int k, Lanes terms) noexcept nogil:
    tallies[kind * tile.width + column_of(tile, k)] += terms


cdef inline Lanes signed_cost_of(Tile* tile, int column) noexcept nogil:
    return tile.signed_costs[min(column, tile.n_problems - 1)]


cdef inline unsigned every_row(Tile* tile) noexcept nogil:
    return (1u << tile.n_rows) - 1


cdef inline void read_rows(Tile* tile, Bytes by_row, Lanes* columns) noexcept nogil:
    """Read from an array with a row for each of the matrix's."""
    if holds_reals(by_row):
        read_columns(by_row.view[Real](), tile.rows, tile.width, columns)
    else:
        read_columns(by_row.view[float](), tile.rows, tile.width, columns)


cdef inline void write_rows(Tile* tile, Lanes* columns, unsigned chosen,
                            Span[Real] by_row) noexcept nogil:
    write_columns(columns, tile.n_columns, tile.rows, chosen, tile.width, by_row)


cdef inline Span[Real] share_of(Tile* tile, Span[Real] of_batch, int first) noexcept nogil:
    """Find the tile's rows in a batch's scores or amounts."""
    return of_batch.slice(<Py_ssize_t>first * tile.width,
                          <Py_ssize_t>tile.n_rows * tile.rows.n_groups * tile.width)


cdef inline void read_scores(Tile* tile, Span[Real] share) noexcept nogil:
    read_columns(share, tile.positions, tile.width, tile.scores)


cdef inline void write_amounts(Tile* tile, Lanes* amounts, Span[Real] share) noexcept nogil:
    write_columns(amounts, tile.n_columns, tile.positions, every_row(tile), tile.width, share)
