"""The peak memory that one fit adds, measured in a fresh process where no freed block hides it."""

import ctypes
import multiprocessing
import pickle
import re
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import mmlr_fast
from bench.cache import Labelled
from bench.timing import timed

SUPPORTED = sys.platform == "linux"  # elsewhere the peak that loading left cannot be reset


class Footprint(NamedTuple):
    peak_bytes: int
    extra_bytes: int
    matrix_bytes: int
    model_bytes: int
    seconds: float
    passes: int
    converged: bool


def footprint(load: Callable[[], Labelled], **options: Any) -> Footprint:
    """Call `fit(*load(), **options)` in a new process; `load` must be picklable."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measure, load, options).result()


def _measure(load: Callable[[], Labelled], options: dict[str, Any]) -> Footprint:
    X, y = load()
    # Loading left freed blocks with the allocator, and a fit could reuse them unseen.
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
    before = reset_peak()
    seconds, model = timed(lambda: mmlr_fast.fit(X, y, **options))
    peak, coef = status_bytes("VmHWM"), model.coef_
    return Footprint(
        peak_bytes=peak,
        extra_bytes=peak - before,
        matrix_bytes=X.data.nbytes + X.indices.nbytes + X.indptr.nbytes,
        model_bytes=len(pickle.dumps(model)) if options.get("prune") else coef.nbytes,
        seconds=seconds,
        passes=int(np.max(model.n_iter_)),
        converged=bool(model.converged_),
    )


def reset_peak() -> int:
    """Lower the process's peak to its present size, and return that in bytes."""
    Path("/proc/self/clear_refs").write_text("5")
    return status_bytes("VmRSS")


def status_bytes(field: str) -> int:
    status = Path("/proc/self/status").read_text()
    return 1024 * int(re.findall(rf"{field}:\s*(\d+) kB", status)[0])
