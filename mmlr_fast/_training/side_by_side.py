"""Runs folds, or blocks of labels, on threads that all stop when their caller does."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Cancellation:
    """Tells a `Team` that its caller, or the caller's own, has stopped waiting."""

    def __init__(self, parent: "Cancellation | None") -> None:
        self._parent, self.is_cancelled = parent, False

    def is_set(self) -> bool:
        return self.is_cancelled or (self._parent is not None and self._parent.is_set())


def side_by_side(
    run: Callable[[Item, Cancellation], Result],
    items: Sequence[Item],
    n_at_once: int,
    parent: Cancellation | None,
) -> list[Result]:
    """Return the results in order, or raise the first error as soon as it happens."""
    cancellation = Cancellation(parent)
    pool = ThreadPoolExecutor(n_at_once)
    try:
        futures = [pool.submit(run, item, cancellation) for item in items]
        for future in as_completed(futures):
            future.result()
        return [future.result() for future in futures]
    finally:
        cancellation.is_cancelled = True
        pool.shutdown(cancel_futures=True)
