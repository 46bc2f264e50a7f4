"""The progress bar of a fit."""

import contextlib
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any

from ._solvers.monitor import Progress
from ._training.watching import Count, Watcher

QUIET_SECONDS = 3.0


@contextlib.contextmanager
def progress_bar(verbose: bool | None) -> Iterator[Watcher | None]:
    """Show a bar if asked. With None, show one to a person who has waited, and then erase it."""
    if not (_is_watched() if verbose is None else verbose):
        yield None
        return
    due = time.monotonic() + (0 if verbose else QUIET_SECONDS)
    bar: Any = None
    n_iter = 0

    def show(event: Progress | Count) -> None:
        nonlocal bar, n_iter
        if isinstance(event, Count):
            (n_done, n_in_all, unit), note = event, ""
        else:
            n_iter += not event.is_proven
            n_done, n_in_all, unit = n_iter, None, "iterations"
            note = f"{event.solver}, gap {'<=' if event.is_proven else '~'} {event.gap:.2e}"
        if time.monotonic() < due:
            return
        if bar is not None and (bar.unit != f" {unit}" or n_done < bar.n):  # another phase
            bar.close()
            bar = None
        if bar is None:
            from tqdm import tqdm  # imported late, since it takes longer than most fits

            settings = {"total": n_in_all, "initial": n_done, "leave": bool(verbose)}
            bar = tqdm(desc="fit", unit=f" {unit}", **settings)
        bar.set_postfix_str(note, False)
        bar.update(n_done - bar.n)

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
    except AttributeError, ValueError:  # absent, or closed
        return False
