"""The progress bar of a fit."""

import contextlib
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any

from ._solvers.monitor import OnProgress, Progress

QUIET_SECONDS = 3.0


@contextlib.contextmanager
def progress_bar(verbose: bool | None) -> Iterator[OnProgress | None]:
    """Show a bar if asked. With None, show one to a person who has waited, and then erase it."""
    if not (_is_watched() if verbose is None else verbose):
        yield None
        return
    due = time.monotonic() + (0 if verbose else QUIET_SECONDS)
    bar: Any = None
    n_iter = 0

    def show(progress: Progress) -> None:
        nonlocal bar, n_iter
        n_iter += not progress.is_proven
        if bar is None:
            if time.monotonic() < due:
                return
            from tqdm import tqdm  # imported late, since it takes longer than most fits

            bar = tqdm(desc="fit", unit=" iterations", initial=n_iter, leave=bool(verbose))
        relation = "<=" if progress.is_proven else "~"
        bar.set_postfix_str(f"{progress.solver}, gap {relation} {progress.gap:.2e}", False)
        bar.update(n_iter - bar.n)

    try:
        yield show
    finally:
        if bar is not None:
            bar.close()


def _is_watched() -> bool:
    """Say whether this is the one thread that writes to a terminal or a notebook."""
    multiprocessing = sys.modules.get("multiprocessing")
    if multiprocessing is not None and multiprocessing.parent_process() is not None:
        return False
    if threading.current_thread() is not threading.main_thread():
        return False
    try:
        return sys.stderr.isatty() or type(sys.stderr).__module__.startswith("ipykernel")
    except (AttributeError, ValueError):  # absent, or closed
        return False
