"""Sizes, and peak memory: by Linux's counters, in a fresh process where no freed block hides it."""

import ctypes
import multiprocessing
import pickle
import re
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from scipy import sparse

import mmlr_fast
from bench.cache import Labelled
from bench.timing import timed


class Footprint(NamedTuple):
    peak_bytes: int
    extra_bytes: int
    matrix_bytes: int
    model_bytes: int
    seconds: float


def footprint(load: Callable[[], Labelled], **options: Any) -> Footprint:
    """Call `fit(*load(), **options)` in a new process; `load` must be picklable."""
    return in_new_process(_measure, load, options)


def in_new_process[T](function: Callable[..., T], *args: object) -> T:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def matrix_bytes(X: sparse.csr_matrix) -> int:
    return X.data.nbytes + X.indices.nbytes + X.indptr.nbytes


def saved_bytes(model: mmlr_fast.Model | mmlr_fast.TextModel) -> int:
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model"))
        return path.stat().st_size


def _measure(load: Callable[[], Labelled], options: dict[str, Any]) -> Footprint:
    X, y = load()
    # Loading left freed blocks with the allocator, and a fit could reuse them unseen.
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
    before = reset_peak()
    seconds, model = timed(lambda: mmlr_fast.fit(X, y, **options))
    assert model.converged_
    peak, coef = status_bytes("VmHWM"), model.coef_
    return Footprint(
        peak_bytes=peak,
        extra_bytes=peak - before,
        matrix_bytes=matrix_bytes(X),
        model_bytes=len(pickle.dumps(model)) if options.get("prune") else coef.nbytes,
        seconds=seconds,
    )


def reset_peak() -> int:
    """Lower the process's peak to its present size, and return that in bytes."""
    Path("/proc/self/clear_refs").write_text("5")
    return status_bytes("VmRSS")


def status_bytes(field: str) -> int:
    status = Path("/proc/self/status").read_text()
    return 1024 * int(re.findall(rf"{field}:\s*(\d+) kB", status)[0])
