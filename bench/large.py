"""Train on matrices larger than memory, than 2**31 values, and than one process."""

import argparse
import functools
import inspect
import math
import mmap
import multiprocessing
import os
import resource
import shutil
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

import mmlr_fast
from bench import cache, memory
from bench.datasets import Synthetic
from bench.ours import describe_setup
from bench.report import Measurement, duration, table
from bench.timing import median_seconds, timed
from mmlr_fast.formats.dataset import convert

OUT_OF_CORE_COPIES = 4
# Of the matrix's size. Their sum leaves room under a third for the interpreter and late drops.
DATA_SEGMENT_SHARE, PAGE_CACHE_SHARE = 0.12, 0.15
# A trial at a small scale still needs the threads' stacks, and the rows that they shuffle together.
LEAST_DATA_SEGMENT, LEAST_PAGE_CACHE = 96 << 20, 448 << 20
N_FILES = 8


class Confined(NamedTuple):
    seconds: float
    model: mmlr_fast.Model
    bytes_read: int
    peak_resident: int
    data_limit: int
    peak_cached: int


def out_of_core(folder: Path, scale: float) -> Iterator[Measurement]:
    """Four copies of the large matrix, sorted by class, converted and fitted in little memory.

    The data segment is limited, and the page cache is dropped whenever it outgrows its share.
    """
    if not memory.SUPPORTED:
        yield Measurement("not measured", "needs Linux's counters")
        return
    X, y = _large_matrix(scale)
    _require_disk(folder, (OUT_OF_CORE_COPIES * 12 + 30) * X.nnz)
    paths = []
    for label in np.unique(y):
        mmlr_fast.write_libsvm(folder / f"{label}.svm", X[y == label], y[y == label])
        paths += [folder / f"{label}.svm"] * OUT_OF_CORE_COPIES
    seconds, _ = timed(lambda: convert(_Concatenation(paths), folder / "data"))
    yield Measurement("convert", f"{_size(_bytes_in(paths))} of text in {duration(seconds)}")

    size = _bytes_in(list((folder / "data").iterdir()))
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        run = pool.submit(_fit_confined, folder / "data", size).result()
    limits = f"{_size(run.data_limit)}; {_size(run.peak_cached)}"
    yield Measurement("limit on the data segment's growth; most cached", limits)
    ratio = f"{_size(size)} ÷ {_size(run.peak_resident)} = {size / run.peak_resident:.1f}"
    yield Measurement("matrix ÷ peak resident memory, mapped pages included", ratio, "at least 3")
    yield Measurement("fit", _outcome(run.seconds, run.model, mmlr_fast.fit(X, y)))
    yield Measurement("read", f"{_size(run.bytes_read)}, {run.bytes_read / size:.1f} × the matrix")


def two_workers(folder: Path, scale: float) -> Iterator[Measurement]:
    """The large matrix on two worker processes of one thread each, against `fit`."""
    from distributed import Client, LocalCluster

    from mmlr_fast import dask as on_dask

    X, y = _large_matrix(scale)
    _require_disk(folder, 30 * X.nnz)
    for number, rows in enumerate(np.array_split(np.arange(len(y)), N_FILES)):
        mmlr_fast.write_libsvm(folder / f"{number}.svm", X[rows], y[rows])
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
        ) as cluster,
        Client(cluster) as client,
    ):
        blocks = on_dask.read_libsvm(folder / "*.svm")
        for loss in ("mmlr", "logistic", "hinge"):
            alone = functools.partial(mmlr_fast.fit, X, y, loss=loss)
            (seconds_alone,) = median_seconds(alone)
            seconds, model = timed(functools.partial(on_dask.fit, *blocks, loss=loss))
            _, traffic = client.get_events("mmlr_fast")[-1]
            yield Measurement(f"{loss}, two workers", _outcome(seconds, model, alone()))
            ratio = f"{seconds / seconds_alone:.1f} (one process: {duration(seconds_alone)})"
            yield Measurement(f"{loss}, time ÷ one process's", ratio, "at most 5")
            yield Measurement(
                f"{loss}, traffic of each worker",
                f"{traffic['rounds']} rounds, {_size(traffic['bytes_to_each_worker'])} in, "
                f"{_size(traffic['bytes_from_each_worker'])} out",
            )


def many_values(folder: Path, scale: float) -> Iterator[Measurement]:
    """The large matrix repeated past 2**31 float32 values, mapped; needs 18 GB of disk."""
    X, y = _large_matrix(scale)
    X = X.astype(np.float32)
    copies = math.floor(scale**2 * 2**31 / X.nnz) + 2  # so that a whole copy lies beyond
    _require_disk(folder, 8 * copies * X.nnz)
    # SciPy's constructor would copy the indices to the type of the row starts.
    repeated = sparse.csr_array((copies * X.shape[0], X.shape[1]), dtype=np.float32)
    repeated.data = _mapped_copies(folder / "data", X.data, copies)
    repeated.indices = _mapped_copies(folder / "indices", X.indices, copies)
    repeated.indptr = np.append(0, np.cumsum(np.tile(np.diff(X.indptr), copies), dtype=np.int64))
    seconds, model = timed(lambda: mmlr_fast.fit(repeated, np.tile(y, copies), C=1 / copies))
    scores = model.decision_function(repeated).reshape(copies, -1)
    if not np.allclose(scores, model.decision_function(X)):
        raise SystemExit("copies of a row got different scores")
    yield Measurement("stored values", f"{len(repeated.data):,}", f"above {2**31:,}")
    yield Measurement("fit", _outcome(seconds, model, mmlr_fast.fit(X, y)))


def _large_matrix(scale: float) -> cache.Labelled:
    data = Synthetic().load()
    n_rows = round(scale * len(data.y))
    return (data.X, data.y) if scale == 1 else (data.X[:n_rows], data.y[:n_rows])


def _outcome(seconds: float, model: mmlr_fast.Model, reference: mmlr_fast.Model) -> str:
    """Describe a fit, and stop the benchmark unless it agrees with one made in memory."""
    difference = abs(model.objective_ / reference.objective_ - 1)
    if not model.converged_ or difference > 1.01 * max(model.duality_gap_, reference.duality_gap_):
        raise SystemExit(f"{model} reached {model.objective_}, not {reference.objective_}")
    iterations = f"{model.n_iter_} iterations (in memory: {reference.n_iter_})"
    return f"{duration(seconds)}, {iterations}, gap {model.duality_gap_:.1e}"


def _fit_confined(folder: Path, size: int) -> Confined:
    X, y = mmlr_fast.open_dataset(folder)
    data_limit = max(int(DATA_SEGMENT_SHARE * size), LEAST_DATA_SEGMENT)
    resource.setrlimit(resource.RLIMIT_DATA, (memory.status_bytes("VmData") + data_limit,) * 2)
    maps = [_mapping_of(array) for array in (X.data, X.indices, X.indptr, y)]
    is_finished, cached = threading.Event(), [0]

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
            cached[0] = max(cached[0], n_bytes := _bytes_read() - read_at_drop)
            if n_bytes > max(PAGE_CACHE_SHARE * size, LEAST_PAGE_CACHE):
                read_at_drop = drop_cache()

    read_before = drop_cache()
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak to the present size
    threading.Thread(target=keep_cache_small, args=(read_before,), daemon=True).start()
    seconds, model = timed(lambda: mmlr_fast.fit(X, y, C=1 / OUT_OF_CORE_COPIES))
    is_finished.set()
    peak = memory.status_bytes("VmHWM")
    return Confined(seconds, model, _bytes_read() - read_before, peak, data_limit, cached[0])


def _mapping_of(array: object) -> mmap.mmap:
    while isinstance(array, np.ndarray):
        array = array.base
    assert isinstance(array, mmap.mmap)
    return array


def _bytes_read() -> int:
    """Count what this process has fetched from storage, rather than from the page cache."""
    counters = dict(line.split(": ") for line in Path("/proc/self/io").read_text().splitlines())
    return int(counters["read_bytes"])


class _Concatenation:
    """Reads files one after another, as `cat` does."""

    def __init__(self, paths: list[Path]) -> None:
        self._pieces = self._read_all(paths)

    def read(self, size: int) -> bytes:
        return next(self._pieces, b"")

    @staticmethod
    def _read_all(paths: list[Path]) -> Iterator[bytes]:
        for path in paths:
            with path.open("rb") as file:
                yield from iter(functools.partial(file.read, 1 << 19), b"")


def _mapped_copies(path: Path, array: np.ndarray, copies: int) -> np.ndarray:
    with path.open("wb") as file:
        for _ in range(copies):
            array.tofile(file)
    return np.memmap(path, array.dtype, "r")


def _require_disk(folder: Path, n_bytes: int) -> None:
    if 1.2 * n_bytes > (free := shutil.disk_usage(folder).free):
        raise SystemExit(f"this needs {_size(1.2 * n_bytes)} in {folder}, which has {_size(free)}")


def _bytes_in(paths: list[Path]) -> int:
    return sum(path.stat().st_size for path in paths)


def _size(n_bytes: float) -> str:
    return f"{n_bytes / 1e9:.2f} GB" if n_bytes >= 1e9 else f"{n_bytes / 1e6:.1f} MB"


MEASUREMENTS = {"out-of-core": out_of_core, "dask": two_workers, "many-values": many_values}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.large", description=__doc__)
    parser.add_argument("--only", choices=MEASUREMENTS, action="append", help="may be repeated")
    parser.add_argument("--scale", type=float, default=1.0, help="the share of rows, for a trial")
    parser.add_argument("--folder", type=Path, default=cache.BUILD, help="on a disk, for the files")
    args = parser.parse_args()
    if not 0 < args.scale <= 1:
        parser.error("--scale must be above 0 and at most 1")

    print(describe_setup())
    args.folder.mkdir(exist_ok=True)
    for name in args.only or MEASUREMENTS:
        measure = MEASUREMENTS[name]
        print(f"\n### {name}\n\n{inspect.getdoc(measure)}\n", flush=True)
        with tempfile.TemporaryDirectory(dir=args.folder) as folder:
            rows = list(measure(Path(folder), args.scale))
        print(table(("Case", "Measured", "Target"), rows), flush=True)


if __name__ == "__main__":
    main()
