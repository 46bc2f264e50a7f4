"""Text as blocks of whole lines, which threads convert side by side."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from .._threads import thread_count

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")

# One thread moves all the bytes, and cannot keep more than this many busy.
_MAX_THREADS = 8


def map_in_order(
    function: Callable[[_Task], _Result], tasks: Iterable[_Task], n_jobs: int | None = None
) -> Generator[_Result, None, None]:
    """Map on threads. Unlike ``Executor.map``, draw only a few tasks ahead of the consumer."""
    threads = thread_count(n_jobs, _MAX_THREADS)
    if threads == 1:
        yield from map(function, tasks)
        return
    pending: deque[Future[_Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for task in tasks:
            pending.append(pool.submit(function, task))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def whole_lines(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Cut the text again so that no line is split between blocks."""
    unfinished: list[bytes | memoryview] = []
    for piece in pieces:
        # A CR at the very end may be half of a CRLF.
        cut = piece.rfind(b"\n") + 1 or piece.rfind(b"\r", 0, -1) + 1
        if cut:
            yield b"".join([*unfinished, memoryview(piece)[:cut]])
            unfinished.clear()
        unfinished.append(piece[cut:])
    yield b"".join(unfinished)
