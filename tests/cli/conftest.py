import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
import scipy.sparse

import mmlr_fast
from mmlr_fast.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def mmlr(capsys):
    """Run a command line in this process, and check its exit status."""

    def run(line, status=0):
        outcome = Outcome(main(line.split()), *capsys.readouterr())
        assert outcome.status == status, outcome.err
        return outcome

    return run


@pytest.fixture
def spawn():
    """Start a command line as a process of its own."""
    environment = os.environ | {"PYTHONPATH": str(Path(mmlr_fast.__file__).parent.parent)}

    def start(line, **streams):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        command = [sys.executable, "-m", "mmlr_fast", *line.split()]
        return subprocess.Popen(command, env=environment, **streams)

    return start


@pytest.fixture
def liblinear():
    """Run `train ...` or `predict ...` with LIBLINEAR's own programs."""
    if not shutil.which("liblinear-train") and "CI" not in os.environ:
        pytest.skip("liblinear-tools is not installed")

    def run(line):
        command = f"liblinear-{line}".split()
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    return run


@pytest.fixture
def make_files():
    """Write `train` and a wider `test` with empty rows, which tie. Return the training rows."""

    def make(labels=(1, -1)):
        rng = np.random.default_rng(len(labels))
        X = rng.random((240, 24)) * (rng.random((240, 24)) < 0.3)
        scores = X @ rng.normal(size=(24, len(labels))) + 0.5 * rng.normal(size=(240, len(labels)))
        y = np.array(labels)[(scores - scores.mean(axis=0)).argmax(axis=1)]
        y[: len(labels)] = labels  # the order of first appearance
        X[-3:] = 0
        mmlr_fast.write_libsvm("train", X[:160, :20], y[:160])
        mmlr_fast.write_libsvm("test", X[160:], y[160:])
        return scipy.sparse.csr_array(X[:160, :20]), y[:160]

    return make
