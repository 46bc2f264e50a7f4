# The passes that let coordinate ascent start from duals other than zero.


@cython.final
cdef class Extrapolate(ExamplePass):
    cdef Span[Real] duals, earlier
    cdef double factor, earlier_factor

    cdef void visit(self, Tile* tile, Lanes* tallies) noexcept nogil:
        cdef int k
        read_columns(self.duals, tile.rows, tile.width, tile.duals)
        read_columns(self.earlier, tile.rows, tile.width, tile.spare)
        for k in range(tile.n_columns):
            tile.duals[k] = self.factor * tile.duals[k] + self.earlier_factor * tile.spare[k]
        self.examples.loss.make_feasible(tile)
        write_rows(tile, tile.duals, every_row(tile), self.earlier)


def extrapolate(Examples examples, duals, double factor, earlier, double earlier_factor):
    """Overwrite `earlier` with feasible duals near factor * duals + earlier_factor * earlier."""
    cdef Extrapolate job = Extrapolate()
    job.duals, job.earlier = reals_of(duals, examples.by_row), reals_of(earlier, examples.by_row)
    job.factor, job.earlier_factor = factor, earlier_factor
    job.traverse(examples, None, 0)


@cython.final
cdef class Retrace(Step):
    """Steps each row from zero to the duals that it has."""

    cdef void propose(self, Tile* tile) noexcept nogil:
        cdef int k
        read_columns(self.duals, tile.rows, tile.width, tile.fresh)
        for k in range(tile.n_columns):
            tile.duals[k], tile.terms[k] = 0, 1

    cdef void record(self, Tile* tile, Lanes norms, unsigned has_moved) noexcept nogil:
        pass


def rebuild(Examples examples, replicas, duals, plan, schedule):
    """Turn a first replica of zeros into the duals' weights; return what `sweep` does."""
    no_shrinking = np.zeros(examples.matrix.n_rows, np.uint8)
    cdef Retrace step = Retrace(examples, duals, no_shrinking, None, plan)
    step.needs_scores = False
    return Sweep().make(step, replicas, no_shrinking, plan, schedule, schedule.most_batch_rows)
