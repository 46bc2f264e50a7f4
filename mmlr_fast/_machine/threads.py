"""Runs Python functions on threads, which all stop when their caller does."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import closing
from itertools import chain, islice

from .cpus import thread_count

_MOST_FED_THREADS = 8  # one thread draws every item and takes every result


class Cancellation:
    """Tells a `Team` that its caller, or the caller's own, has stopped waiting."""

    def __init__(self, parent: Cancellation | None) -> None:
        self._parent, self.is_cancelled = parent, False

    def is_set(self) -> bool:
        return self.is_cancelled or (self._parent is not None and self._parent.is_set())


def side_by_side[Item, Result](
    run: Callable[[Item, Cancellation], Result],
    items: Sequence[Item],
    n_at_once: int,
    parent: Cancellation | None,
) -> list[Result]:
    """Return the results in order, or raise the first error as soon as it happens."""
    with closing(as_finished(run, items, n_at_once, parent)) as finished:
        by_position = dict(finished)
    return [by_position[position] for position in range(len(items))]


def as_finished[Item, Result](
    run: Callable[[Item, Cancellation], Result],
    items: Sequence[Item],
    n_at_once: int,
    parent: Cancellation | None,
) -> Generator[tuple[int, Result]]:
    """Yield each item's position and result, and keep none. Closing it stops the others."""
    cancellation = Cancellation(parent)
    pool = ThreadPoolExecutor(n_at_once)
    try:
        waiting = {pool.submit(run, item, cancellation): at for at, item in enumerate(items)}
        for future in as_completed(waiting):
            yield waiting.pop(future), future.result()
    finally:
        cancellation.is_cancelled = True
        pool.shutdown(cancel_futures=True)


def map_in_order[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None = None
) -> Generator[Result]:
    """Map on threads. Unlike ``Executor.map``, draw only a few items ahead of the consumer."""
    items = iter(items)
    first = deque(islice(items, 2))  # one item is not worth a thread
    threads = thread_count(n_jobs, _MOST_FED_THREADS if len(first) > 1 else 1)
    items = chain((first.popleft() for _ in range(len(first))), items)
    if threads == 1:
        yield from map(function, items)
        return
    pending: deque[Future[Result]] = deque()
    pool, waits = ThreadPoolExecutor(threads), True
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except KeyboardInterrupt:
        waits = False  # one item may be huge, and its result can be dropped unseen
        raise
    finally:
        pool.shutdown(waits, cancel_futures=True)
