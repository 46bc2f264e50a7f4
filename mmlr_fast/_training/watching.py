"""What training tells whoever shows its progress."""

from collections.abc import Callable
from typing import NamedTuple

from .._solvers.monitor import Progress


class Count(NamedTuple):
    """Progress through work that is done side by side."""

    n_done: int
    n_in_all: int
    unit: str


Watcher = Callable[[Progress | Count], None]  # called by one thread at a time
