"""Runs folds, or blocks of labels, on threads that all stop when their caller does."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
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
    cancellation = Cancellation(parent)
    with ThreadPoolExecutor(n_at_once) as pool:
        try:
            return list(pool.map(lambda item: run(item, cancellation), items))
        finally:
            cancellation.is_cancelled = True
