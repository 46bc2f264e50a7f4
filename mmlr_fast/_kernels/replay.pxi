# Steps the stubborn rows of a sweep again and again, until they settle.
#
# Near-duplicates with different labels undo each other's steps, and would otherwise take as many
# whole passes as C is large. One thread does this, writing to every replica.


@cython.final
cdef class Replay(Job):
    cdef Stepper stepper
    cdef int n_replicas
    cdef Span[int64_t] queue
    cdef Py_ssize_t position, n_kept
    cdef double work_done, budget
    cdef double bar, total_movement  # a round keeps the rows whose stubbornness is above the bar

    cdef double run_rounds(self, Stepper stepper, Span[int64_t] queue, int n_replicas,
                           double budget) except -1:
        """Start no round once the budget is spent, and return the work done."""
        self.stepper, self.team, self.parts = stepper, stepper.examples.team, 1
        self.queue, self.n_replicas, self.budget, self.bar = queue, n_replicas, budget, 1
        while self.goes_on():
            self.run_slice()
        return self.work_done

    cdef inline bint goes_on(self) noexcept nogil:
        return self.position > 0 or (self.queue.size > 1 and self.work_done < self.budget)

    cdef void work_on_part(self, int part) noexcept nogil:
        cdef Row row
        cdef Lanes* tallies = self.stepper.examples.open_part(part, &row)
        cdef double goal = self.work_done + SLICE_WORK // row.blocks
        while self.work_done < goal and self.goes_on():
            self.step(&row, tallies)
            self.position += 1
            if self.position == self.queue.size:
                self.bar = max(1, 0.5 * (self.total_movement / self.queue.size) ** 2)
                self.queue.size = self.n_kept
                self.position = self.n_kept = 0
                self.total_movement = 0
        self.stepper.examples.bank(part, self.stepper.totals)

    cdef inline void step(self, Row* row, Lanes* tallies) noexcept nogil:
        cdef Py_ssize_t index = row_at(self.queue, self.position)
        cdef Py_ssize_t following = self.stepper.look_ahead(self.queue, self.position)
        cdef int replica
        self.stepper.propose(self.queue, self.position, following, row, self.stepper.replica(0))
        cdef double stubbornness = self.stepper.adopt(index, row, tallies,
                                                      tallies + N_REPORTED * row.blocks)
        if stubbornness >= 0:
            self.total_movement += sqrt(stubbornness)
            for replica in range(self.n_replicas):
                self.stepper.move_weights(index, following, row.spare, tallies,
                                          self.stepper.replica(replica))
        # A row gets a second chance, since its rival may not have answered yet.
        if stubbornness > self.bar or not self.queue[self.position] & WAS_QUIET:
            self.queue[self.n_kept] = index if stubbornness > self.bar else index | WAS_QUIET
            self.n_kept += 1
        self.work_done += self.stepper.examples.matrix.length(index) + ROW_WORK
