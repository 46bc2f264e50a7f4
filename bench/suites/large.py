"""Train on matrices larger than memory, than 2**31 values, and than one process."""

import contextlib
import functools
import mmap
import os
import resource
import shutil
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

import mmlr_fast
from bench import cache, memory
from bench.datasets import Synthetic
from bench.tables import Row, Rows, duration, size
from bench.timing import median_seconds, timed
from mmlr_fast.formats.dataset import convert

OUT_OF_CORE_COPIES = 4
# Of the matrix's size. Their sum leaves room under a third for the interpreter and late drops.
DATA_SEGMENT_SHARE, PAGE_CACHE_SHARE = 0.12, 0.15
N_FILES = 8


class Confined(NamedTuple):
    seconds: float
    model: mmlr_fast.Model
    bytes_read: int
    peak_resident: int


def out_of_core(_: Path) -> Rows:
    """Four copies of the large matrix, sorted by class, converted and fitted in little memory.

    The data segment is limited, and the page cache is dropped whenever it outgrows its share.
    """
    data = Synthetic().load()
    X, y = data.X, data.y
    with _scratch((OUT_OF_CORE_COPIES * 42 + 30) * X.nnz) as folder:
        with (folder / "all.svm").open("wb") as file:
            for label in np.unique(y):
                mmlr_fast.write_libsvm(folder / "one.svm", X[y == label], y[y == label])
                file.writelines([(folder / "one.svm").read_bytes()] * OUT_OF_CORE_COPIES)
        convert(folder / "all.svm", folder / "data")
        n_bytes = sum(path.stat().st_size for path in (folder / "data").iterdir())
        run = memory.in_new_process(_fit_confined, folder / "data", n_bytes)
    yield {
        "Matrix": size(n_bytes),
        "Peak memory, with mapped pages": size(run.peak_resident),
        "Read from disk": size(run.bytes_read),
        **_outcome(run.seconds, run.model, mmlr_fast.fit(X, y)),
    }


def dask(_: Path) -> Rows:
    """The large matrix on two worker processes of one thread each, against `fit`."""
    from distributed import Client, LocalCluster

    from mmlr_fast import dask as on_dask

    data = Synthetic().load()
    X, y = data.X, data.y
    with (
        _scratch(30 * X.nnz) as folder,
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
        ) as cluster,
        Client(cluster) as client,
    ):
        for number, rows in enumerate(np.array_split(np.arange(len(y)), N_FILES)):
            mmlr_fast.write_libsvm(folder / f"{number}.svm", X[rows], y[rows])
        blocks = on_dask.read_libsvm(folder / "*.svm")
        for loss in ("mmlr", "logistic", "hinge"):
            alone = functools.partial(mmlr_fast.fit, X, y, loss=loss)
            seconds, model = timed(functools.partial(on_dask.fit, *blocks, loss=loss))
            _, traffic = client.get_events("mmlr_fast")[-1]
            each_way = traffic["bytes_to_each_worker"], traffic["bytes_from_each_worker"]
            yield {
                "Loss": loss,
                **_outcome(seconds, model, alone()),
                "One process's time": duration(*median_seconds(alone)),
                "Rounds": str(traffic["rounds"]),
                "To / from each worker": " / ".join(map(size, each_way)),
            }


def many_values(_: Path) -> Rows:
    """The large matrix repeated past 2**31 float32 values, and mapped."""
    data = Synthetic().load()
    X, y = data.X.astype(np.float32), data.y
    copies = 2**31 // X.nnz + 2  # so that a whole copy lies beyond
    with _scratch(8 * copies * X.nnz) as folder:
        # SciPy's constructor would copy the indices to the type of the row starts.
        repeated = sparse.csr_array((copies * X.shape[0], X.shape[1]), dtype=np.float32)
        repeated.data = _mapped_copies(folder / "data", X.data, copies)
        repeated.indices = _mapped_copies(folder / "indices", X.indices, copies)
        lengths = np.tile(np.diff(X.indptr), copies)
        repeated.indptr = np.append(0, np.cumsum(lengths, dtype=np.int64))
        seconds, model = timed(lambda: mmlr_fast.fit(repeated, np.tile(y, copies), C=1 / copies))
        scores = model.decision_function(repeated).reshape(copies, -1)
    if not np.allclose(scores, model.decision_function(X)):
        raise SystemExit("copies of a row got different scores")
    yield {"Stored values": f"{copies * X.nnz:,}", **_outcome(seconds, model, mmlr_fast.fit(X, y))}


def _outcome(seconds: float, model: mmlr_fast.Model, reference: mmlr_fast.Model) -> Row:
    """Describe a fit, and stop the benchmark unless it agrees with one made in memory."""
    difference = abs(model.objective_ / reference.objective_ - 1)
    if not model.converged_ or difference > 1.01 * max(model.duality_gap_, reference.duality_gap_):
        raise SystemExit(f"{model} reached {model.objective_}, not {reference.objective_}")
    passes = f"{model.n_iter_} / {reference.n_iter_}"
    return {"Time": duration(seconds), "Passes / those in memory": passes}


def _fit_confined(folder: Path, n_bytes: int) -> Confined:
    X, y = mmlr_fast.open_dataset(folder)
    data_limit = int(DATA_SEGMENT_SHARE * n_bytes)
    resource.setrlimit(resource.RLIMIT_DATA, (memory.status_bytes("VmData") + data_limit,) * 2)
    maps = [_mapping_of(array) for array in (X.data, X.indices, X.indptr, y)]
    is_finished = threading.Event()

    def drop_cache() -> int:
        read_so_far = _bytes_read()
        for mapping in maps:  # the kernel keeps pages that are still mapped
            mapping.madvise(mmap.MADV_DONTNEED)
        for path in folder.iterdir():
            with path.open("rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        return read_so_far

    def keep_cache_small(read_at_drop: int) -> None:
        while not is_finished.wait(0.005):
            if _bytes_read() - read_at_drop > PAGE_CACHE_SHARE * n_bytes:
                read_at_drop = drop_cache()

    read_before = drop_cache()
    memory.reset_peak()
    threading.Thread(target=keep_cache_small, args=(read_before,), daemon=True).start()
    seconds, model = timed(lambda: mmlr_fast.fit(X, y, C=1 / OUT_OF_CORE_COPIES))
    is_finished.set()
    peak = memory.status_bytes("VmHWM")
    return Confined(seconds, model, _bytes_read() - read_before, peak)


def _mapping_of(array: object) -> mmap.mmap:
    while isinstance(array, np.ndarray):
        array = array.base
    assert isinstance(array, mmap.mmap)
    return array


def _bytes_read() -> int:
    """Count what this process has fetched from storage, rather than from the page cache."""
    counters = dict(line.split(": ") for line in Path("/proc/self/io").read_text().splitlines())
    return int(counters["read_bytes"])


def _mapped_copies(path: Path, array: np.ndarray, copies: int) -> np.ndarray:
    with path.open("wb") as file:
        for _ in range(copies):
            array.tofile(file)
    return np.memmap(path, array.dtype, "r")


@contextlib.contextmanager
def _scratch(n_bytes: int) -> Iterator[Path]:
    """Make a folder beside the checkout, since the system's own may be in memory."""
    if (needed := 1.2 * n_bytes) > (free := shutil.disk_usage(cache.BUILD).free):
        raise SystemExit(f"this needs {size(needed)} in {cache.BUILD}, which has {size(free)}")
    with tempfile.TemporaryDirectory(dir=cache.BUILD) as folder:
        yield Path(folder)


MEASUREMENTS = out_of_core, dask, many_values
