# One pass of dual coordinate ascent.
#
# Each thread keeps a replica of the weights and is dealt one in n runs of rows. It adds its
# steps to its replica n times over, as if the others were taking the same ones, so the mean of
# the replicas is always the weights of the duals. Merging a feature sets it to that mean. The
# runs are dealt afresh each pass: with fixed hands, dual mass crosses between them very slowly.


@cython.final
cdef class Sweep(Job):
    cdef Stepper stepper
    cdef Examples examples
    cdef Span[int64_t] orders
    cdef Span[Queue] queues
    cdef Span[uint8_t] shrunk_for
    cdef double reach, typical_norm, longest_shrink, least_negligible_gap

    cdef void work_on_part(self, int part) noexcept nogil:
        cdef Row row
        cdef Lanes* tallies = self.examples.open_part(part, &row)
        cdef Queue queue = self.queues[part]
        cdef Span[int64_t] order = self.order_of(part)
        cdef Span[Lanes] weights = self.stepper.replica(part)
        cdef double goal = queue.total_work * (self.current_slice + 1) / self.n_slices
        cdef double stubbornness
        cdef Py_ssize_t index, following
        while queue.position < queue.length and queue.work_done < goal:
            index = order[queue.position]
            following = self.stepper.look_ahead(order, queue.position)
            self.stepper.propose(order, queue.position, following, &row, weights)
            stubbornness = self.stepper.adopt(index, &row, tallies, tallies)
            if stubbornness >= 0:
                self.stepper.move_weights(index, following, row.spare, tallies, weights)
                # Only the clearly stubborn get the replay's second chance.
                order[queue.n_stubborn] = index if stubbornness > 4 else index | WAS_QUIET
                queue.n_stubborn += stubbornness > 1
            else:
                self.shrink(index, &row)
            queue.position += 1
            queue.work_done += self.examples.matrix.length(index) + ROW_WORK
        self.queues[part] = queue
        self.examples.bank(part, self.stepper.totals)

    cdef inline Span[int64_t] order_of(self, int part) noexcept nogil:
        return self.orders.slice(part * (self.orders.size // self.parts), self.queues[part].length)

    cdef inline void shrink(self, Py_ssize_t index, Row* row) noexcept nogil:
        """Shrink a settled row: skip it for as many passes as its slack should last."""
        cdef double slack = self.examples.loss.slack(
            row, self.least_negligible_gap / self.examples.costs[index])
        cdef double reach = self.reach * sqrt(max(self.stepper.norms[index] / self.typical_norm, 1))
        if slack > reach:
            self.shrunk_for[index] = <uint8_t>min(slack / reach, self.longest_shrink)

    cdef int run_with_merges(self, replicas, int n_merges, double work, frequent) except -1:
        """Make the pass. Its last merge is of all features, the others of the frequent ones."""
        cdef Py_ssize_t _, merge_number, slices_per_merge = 1 + <Py_ssize_t>(
            work * self.examples.blocks / self.parts / n_merges / <double>SLICE_WORK)
        self.n_slices = n_merges * slices_per_merge
        for merge_number in range(1, n_merges + 1):
            for _ in range(slices_per_merge):
                self.run_slice()
                self.current_slice += 1
            if self.parts > 1:
                merge(self.team, replicas, self.parts, self.parts, 1.0 / self.parts,
                      frequent if merge_number < n_merges else None)
        return 0

    cdef Span[int64_t] gather_stubborn_rows(self) noexcept nogil:
        cdef Py_ssize_t at, length = 0
        cdef Span[int64_t] order
        cdef int part
        for part in range(self.parts):
            order = self.order_of(part)
            for at in range(self.queues[part].n_stubborn):
                self.orders[length] = order[at]
                length += 1
        return self.orders.slice(0, length)


def sweep(Examples examples, replicas, duals, shrunk_for, norms, plan, schedule):
    """Step each unshrunk row's duals once, and move the replicas, which end equal, with them.

    Returns the tallies, the work done and the number of merges.
    """
    cdef int part, parts = len(replicas)
    orders, queues = deal_rows(examples, shrunk_for, parts, plan.seed, schedule)
    cdef Stepper stepper = Stepper(examples, replicas, duals, norms, plan)
    cdef Sweep job = Sweep()
    job.team, job.parts, job.examples, job.stepper = examples.team, parts, examples, stepper
    job.shrunk_for = uint8s_of(shrunk_for)
    job.orders = int64s_of(orders)
    job.queues = memory_of(queues, UNSIGNED, 1).view[Queue]()
    job.least_negligible_gap = plan.negligible_gaps.min() / examples.C
    job.reach, job.typical_norm = plan.reach, plan.typical_norm
    job.longest_shrink = min(plan.longest_shrink, 255)

    cdef double work = 0
    for part in range(parts):
        work += job.queues[part].total_work
    cdef int n_merges = schedule.n_merges(work) if parts > 1 else 1
    stepper.share_with(parts, plan)
    job.run_with_merges(replicas, n_merges, work, schedule.frequent_features)
    stepper.share_with(1, plan)
    work += Replay().run_rounds(stepper, job.gather_stubborn_rows(), parts,
                                plan.replay_share * work / parts)
    return np.add.reduce(stepper.totals_by_part), work, n_merges
