"""Time the command against liblinear-train, and the reader against scikit-learn's."""

import argparse
import functools
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from scipy import sparse

import mmlr_fast
from bench import cache, memory
from bench.datasets import Dataset, Source, find_sources
from bench.objective import objective
from bench.ours import describe_setup
from bench.report import duration, table
from bench.search import TARGET_ERROR
from bench.timing import median_seconds, timed

MATRICES = ("arxiv", "synthetic")
# Each problem's -s values. LIBLINEAR gets the fastest of them, and we the first.
PROBLEMS = {
    "two": {"squared_hinge": (1, 2), "hinge": (3,), "logistic": (0, 7)},
    "many": {"squared_hinge": (1, 2), "hinge": (4,)},
}
PRIMAL_SOLVERS = (0, 2)
EPSILONS = [factor * 10.0**-power for power in range(7) for factor in (1, 0.3)]


def text_file(data: Dataset) -> Path:
    path = cache.FOLDER / f"{data.key}.svm"
    if not path.exists():
        mmlr_fast.write_libsvm(path, data.X, data.y)
    return path


def whole_processes(data: Dataset, loss: str, train: str, repeats: int) -> list[str]:
    """Time both programs from file to saved model, each within TARGET_ERROR of the optimum."""
    solvers = PROBLEMS[data.suite][loss]
    reference = mmlr_fast.fit(
        data.X, data.y, loss=loss, fit_intercept=False, tol=TARGET_ERROR / 100
    )
    optimum = objective(reference.coef_, data, loss)
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder, "model")

        def run(*command: object) -> None:
            subprocess.run(list(map(str, [*command, "-q", text_file(data), saved])), check=True)

        def error() -> float:
            return objective(mmlr_fast.load(saved).coef_, data, loss) / optimum - 1

        candidates = []
        for solver in solvers:
            for epsilon in EPSILONS[2 if solver in PRIMAL_SOLVERS else 0 :]:
                theirs = functools.partial(run, train, "-s", solver, "-e", f"{epsilon:g}")
                seconds, _ = timed(theirs)
                if (reached := error()) <= TARGET_ERROR:
                    break
            candidates.append((reached > TARGET_ERROR, seconds, reached, theirs))
        _, _, their_error, theirs = min(candidates, key=lambda candidate: candidate[:3])
        ours = functools.partial(
            run, sys.executable, "-m", "mmlr_fast", "train", "-s", solvers[0], "--tol", TARGET_ERROR
        )
        their_seconds, our_seconds = median_seconds(theirs, ours, repeats=repeats)
        our_error = error()
    return [
        f"{data.name}, {loss}",
        " ".join(map(str, theirs.args[1:])),
        f"{duration(their_seconds)} ({their_error:.0e})",
        f"{duration(our_seconds)} ({our_error:.0e})",
        f"{their_seconds / our_seconds:.1f}",
    ]


def readers(data: Dataset) -> Iterator[list[str]]:
    """Read the file with scikit-learn, then on one thread and on two, each in a new process."""
    path, baseline = text_file(data), None
    for name, threads in ("scikit-learn", 1), ("mmlr_fast", 1), ("mmlr_fast", 2):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            seconds, extra_bytes = pool.submit(_read, name, threads, path).result()
        baseline = baseline or seconds
        yield [
            data.name,
            f"{name}, {threads} thread(s)",
            duration(seconds),
            f"{baseline / seconds:.1f}",
            f"{extra_bytes / _size(data.X):.2f}" if memory.SUPPORTED else "needs Linux",
        ]


def _read(name: str, threads: int, path: Path) -> tuple[float, int]:
    from sklearn.datasets import load_svmlight_file

    os.environ["OMP_NUM_THREADS"] = str(threads)
    read = mmlr_fast.read_libsvm if name == "mmlr_fast" else load_svmlight_file
    if not memory.SUPPORTED:
        return timed(lambda: read(str(path), zero_based=False))[0], 0
    before = memory.reset_peak()
    seconds, _ = timed(lambda: read(str(path), zero_based=False))
    return seconds, memory.status_bytes("VmHWM") - before


def _size(X: sparse.csr_matrix) -> int:
    return X.data.nbytes + X.indices.nbytes + X.indptr.nbytes


def _chosen_sources(path: Path | None, substring: str | None) -> list[Source]:
    sources = [source for source in find_sources(path) if source.suite in PROBLEMS]
    if substring is None and path is not None and path.is_dir():
        return [source for source in sources if source.name.startswith(MATRICES)]
    return [source for source in sources if (substring or "") in source.name]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.command", description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, help="a folder of corpora or a LIBSVM file")
    parser.add_argument("--only", choices=("train", "read"))
    parser.add_argument("--matrix", metavar="SUBSTRING", help="by default arxiv and the large one")
    parser.add_argument("--loss", choices=PROBLEMS["two"], help="by default all")
    parser.add_argument("--train", default="liblinear-train", help="LIBLINEAR's program")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    if args.only != "read" and not shutil.which(args.train):
        parser.error(f"{args.train} is not installed; Debian has it in liblinear-tools")
    if not (sources := _chosen_sources(args.data, args.matrix)):
        parser.error(f"no matrix has {args.matrix!r} in its name")

    print(describe_setup())
    for data in (source.load() for source in sources):
        if args.only != "read":
            losses = [loss for loss in PROBLEMS[data.suite] if args.loss in (None, loss)]
            header = "File to model", "Peer's flags", "Peer (error)", "mmlr (error)", "Ratio (4+)"
            rows = [whole_processes(data, loss, args.train, args.repeats) for loss in losses]
            print("", table(header, rows), sep="\n", flush=True)
        if args.only != "train":
            header = "File", "Reader", "Time", "Ratio (8+)", "Peak ÷ matrix (under 1.5)"
            print("", table(header, readers(data)), sep="\n", flush=True)


if __name__ == "__main__":
    main()
