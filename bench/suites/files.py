"""LIBSVM files: the command against liblinear-train, and the reader against scikit-learn's."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from sklearn.datasets import load_svmlight_file

import mmlr_fast
from bench import cache, memory
from bench.datasets import Corpus, Dataset, Synthetic
from bench.peers.solvers import TOLERANCES
from bench.race.objective import objective
from bench.race.ours import race_fit
from bench.race.search import TARGET_ERROR
from bench.tables import Row, Rows, duration, race_cells
from bench.timing import median_seconds, timed

EPSILONS = [epsilon for epsilon in TOLERANCES if epsilon <= 1]


def command(folder: Path) -> Rows:
    """Whole processes from file to saved SVM, each within 1e-3 of the optimum."""
    for source in Synthetic(), Corpus(folder, "arxiv", "two", "bigrams"):
        yield _race(source.load())


def reader(folder: Path) -> Rows:
    """Reading arxiv's bigrams, each time in a new process."""
    data = Corpus(folder, "arxiv", "two", "bigrams").load()
    for name, read, n_threads in (
        ("scikit-learn", load_svmlight_file, 1),
        ("Ours, on one thread", mmlr_fast.read_libsvm, 1),
        ("Ours, on two", mmlr_fast.read_libsvm, 2),
    ):
        seconds, extra_bytes = memory.in_new_process(_read, read, n_threads, _text_file(data))
        peak = f"{extra_bytes / memory.matrix_bytes(data.X):.2f}"
        yield {"Reader": name, "Time": duration(seconds), "Peak memory ÷ the matrix's": peak}


def _text_file(data: Dataset) -> Path:
    path = cache.FOLDER / f"{data.key}.svm"
    if not path.exists():
        mmlr_fast.write_libsvm(path, data.X, data.y)
    return path


def _race(data: Dataset) -> Row:
    reference = race_fit(data, "hinge", tol=TARGET_ERROR / 100)
    optimum, path = objective(reference.coef_, data, "hinge"), _text_file(data)
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder, "model")

        def run(*command: object) -> None:
            subprocess.run(list(map(str, [*command, "-s", 3, "-q", path, saved])), check=True)

        def reaches(call: Callable[[], None]) -> bool:
            call()
            value = objective(mmlr_fast.load(saved).coef_, data, "hinge")
            return value * (1 - TARGET_ERROR) <= optimum

        ours = partial(run, sys.executable, "-m", "mmlr_fast", "train", "--tol", TARGET_ERROR)
        theirs = next(filter(reaches, (partial(run, "liblinear-train", "-e", e) for e in EPSILONS)))
        assert reaches(ours)
        seconds, peer_seconds = median_seconds(ours, theirs)
    return {"File": data.name, **race_cells(seconds, "`liblinear-train`", peer_seconds)}


def _read(read: Callable[..., object], n_threads: int, path: Path) -> tuple[float, int]:
    os.environ["OMP_NUM_THREADS"] = str(n_threads)
    before = memory.reset_peak()
    seconds, _ = timed(lambda: read(str(path), zero_based=False))
    return seconds, memory.status_bytes("VmHWM") - before


MEASUREMENTS = command, reader
