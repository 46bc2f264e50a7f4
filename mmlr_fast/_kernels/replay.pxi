# Steps the unsettled rows of a sweep again and again, until they settle.
#
# Near-duplicates with different labels undo each other's steps, and would otherwise take as many
# whole passes as C is large.


@cython.final
cdef class Replay(Job):
    cdef Stepper stepper
    cdef Span[int64_t] queue
    cdef Py_ssize_t position, n_kept
    cdef uint64_t seed
    cdef double work_done, budget
    cdef double bar, total_movement  # a round keeps the rows whose move is above the bar

    cdef double run_rounds(self, Stepper stepper, Span[int64_t] queue, double budget) except -1:
        """Start no round once the budget is spent, and return the work done."""
        self.stepper, self.team, self.parts = stepper, stepper.examples.team, 1
        self.queue, self.budget, self.bar = queue, budget, 1
        while self.goes_on():
            self.run_slice()
        return self.work_done

    cdef inline bint goes_on(self) noexcept nogil:
        return self.position > 0 or (self.queue.size > 1 and self.work_done < self.budget)

    cdef void work_on_part(self, int part) noexcept nogil:
        cdef double goal = self.work_done + SLICE_WORK // packets_in(self.stepper.examples.width)
        cdef int at
        while self.work_done < goal and self.goes_on():
            self.stepper.step_batch(self.queue, self.position)
            self.work_done += self.stepper.work
            for at in range(self.stepper.n_rows):
                self.keep_or_drop(self.stepper.rows[at], self.stepper.excess_move[at])
            if self.position == self.queue.size:
                self.bar = max(1, 0.5 * (self.total_movement / self.queue.size) ** 2)
                self.queue.size = self.n_kept
                shuffle(self.queue, &self.seed)  # or the same rivals would always share a batch
                self.position = self.n_kept = 0
                self.total_movement = 0
        self.stepper.finish()

    cdef inline void keep_or_drop(self, int64_t row, double excess_move) noexcept nogil:
        # A row gets a second chance, since its rival may not have answered yet.
        cdef bint is_unsettled = excess_move > self.bar
        cdef bint is_kept = is_unsettled | (not self.queue[self.position] & WAS_QUIET)
        self.queue[self.n_kept] = row if is_unsettled else row | WAS_QUIET
        self.n_kept += is_kept
        self.position += 1
        self.total_movement += sqrt(excess_move)
