# One pass of dual coordinate ascent.
#
# With one column a batch is too little work to share. There each thread keeps a replica of the
# weights, and is dealt one in n runs of rows. It adds its steps n times over, as if the others
# were taking the same ones, so the mean of the replicas is always the weights of the duals.
# The runs are dealt afresh each pass: with fixed hands, dual mass crosses between them very slowly.


@cython.final
cdef class Sweep(Job):
    cdef vector[void*] steppers
    cdef Span[int64_t] orders
    cdef Span[Queue] queues

    cdef void work_on_part(self, int part) noexcept nogil:
        self.advance(<Stepper>self.steppers[part], part)

    cdef inline void advance(self, Stepper stepper, int part) noexcept nogil:
        cdef Queue queue = self.queues[part]
        cdef Span[int64_t] order = self.order_of(part)
        cdef double excess_move, goal = queue.total_work * (self.current_slice + 1) / self.n_slices
        cdef int at
        while queue.position < queue.length and queue.work_done < goal:
            stepper.step_batch(order, queue.position)
            for at in range(stepper.n_rows):
                excess_move = stepper.excess_move[at]
                # Only the clearly unsettled get the replay's second chance.
                order[queue.n_unsettled] = stepper.rows[at] | (WAS_QUIET * (excess_move <= 4))
                queue.n_unsettled += excess_move > 1
            queue.position += stepper.n_rows
            queue.work_done += stepper.work
        stepper.finish()
        self.queues[part] = queue

    cdef inline Span[int64_t] order_of(self, int part) noexcept nogil:
        return self.orders.slice(part * (self.orders.size // self.parts), self.queues[part].length)

    cdef int run_with_merges(self, replicas, int n_merges, double work) except -1:
        """Make the pass, from the first replica's weights, and leave the result there."""
        cdef Py_ssize_t _, merge_number, slices_per_merge = 1 + <Py_ssize_t>(
            work * packets_in(replicas.shape[2]) / self.parts / n_merges / <double>SLICE_WORK)
        self.n_slices = n_merges * slices_per_merge
        merge(self.team, replicas, 1, self.parts, 1)
        for merge_number in range(1, n_merges + 1):
            for _ in range(slices_per_merge):
                self.run_slice()
                self.current_slice += 1
            merge(self.team, replicas, self.parts, self.parts if merge_number < n_merges else 1,
                  1.0 / self.parts)
        return 0

    cdef Span[int64_t] gather_unsettled_rows(self) noexcept nogil:
        cdef Py_ssize_t at, length = 0
        cdef Span[int64_t] order
        cdef int part
        for part in range(self.parts):
            order = self.order_of(part)
            for at in range(self.queues[part].n_unsettled):
                self.orders[length] = order[at]
                length += 1
        return self.orders.slice(0, length)

    cdef tuple make(self, Step step, replicas, shrunk_for, plan, schedule, double batch_rows):
        cdef Examples examples = step.examples
        cdef int part, parts = len(replicas)
        orders, queues = deal_rows(examples, shrunk_for, parts, plan.seed, schedule)
        self.team, self.parts, self.orders = examples.team, parts, int64s_of(orders)
        self.queues = memory_of(queues, UNSIGNED, 1).view[Queue]()
        cdef double work = 0
        cdef Py_ssize_t longest_row = 0
        for part in range(parts):
            work += self.queues[part].total_work
            longest_row = max(longest_row, self.queues[part].longest_row)
        examples.clear_tallies()
        totals = np.zeros((parts, schedule.n_owners, N_REPORTED, examples.width))
        steppers = [Stepper(step, replicas[part], part, longest_row, plan, schedule, totals[part])
                    for part in range(parts)]
        cdef Stepper stepper
        for part, stepper in enumerate(steppers):
            self.steppers.push_back(<void*>stepper)
            stepper.wanted_rows = min(batch_rows, stepper.most_rows)

        cdef int n_merges = schedule.n_merges(work, parts) if step.needs_scores else 1
        step.share_with(parts, plan)
        self.run_with_merges(replicas, n_merges, work)
        stepper = steppers[0]
        batch_rows, tallies = stepper.wanted_rows, np.add.reduce(totals, axis=(0, 1))

        step.share_with(1, plan)
        step.shrunk_for = uint8s_of(None)
        totals.fill(0)
        work += Replay().run_rounds(
            stepper, self.gather_unsettled_rows(), plan.replay_share * work / parts)
        replayed = np.add.reduce(totals[0])
        replayed[N_WRITES] *= parts  # as if to every replica
        replayed[STORED_SQUARES] *= parts
        tallies[MASS_CHANGE:] += replayed[MASS_CHANGE:]  # its estimates would only mislead
        return *tallies, work, n_merges, parts, batch_rows


def sweep(Examples examples, replicas, duals, shrunk_for, norms, plan, schedule, double batch_rows):
    """Step each unshrunk row's duals once, and move the first replica's weights with them.

    Returns the fields of a `SweepReport`.
    """
    cdef Step step = Step(examples, duals, shrunk_for, norms, plan)
    return Sweep().make(step, replicas, shrunk_for, plan, schedule, batch_rows)
