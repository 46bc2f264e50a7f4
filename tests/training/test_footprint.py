"""A fit stays within the memory that it is told it has, or refuses at once."""

import ctypes
import multiprocessing
import re
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from sklearn.datasets import load_breast_cancer

import mmlr_fast
from mmlr_fast._checks.matrix import as_csr
from mmlr_fast._solvers.cd import CoordinateAscent
from mmlr_fast._training import footprint

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it reads the peak from /proc")

WIDE, TALL = (8_000, 100_000, 60), (150_000, 2_000, 5)  # rows, features, values in a row
HASHED = (300, 1 << 21, 10)
MIB = 1 << 20
MANY_LABELS = {"n_classes": 1000, "is_multilabel": True, "prune": 0.1, "loss": "squared_hinge"}


def rows_of(shape, n_classes=48):
    n_rows, n_features, length = shape
    rng = np.random.default_rng(0)
    y, columns = (
        rng.integers(n_classes, size=n_rows),
        rng.integers(n_features, size=(n_rows, length)),
    )
    columns[:, 0] = y
    arrays = np.full(columns.size, length**-0.5), columns.ravel(), length * np.arange(n_rows + 1)
    return scipy.sparse.csr_array(arrays, shape=(n_rows, n_features)), y


def status(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def measure(shape, budget, options):
    """Return a fit's peak in MiB, and its last solver or its error. It needs a new process."""
    X, y = rows_of(shape, options.pop("n_classes", 48))
    if options.pop("is_multilabel", False):
        y = [{label} for label in y.tolist()]
    if options.pop("init", False):
        options["init"] = mmlr_fast.fit(X, y[::-1], tol=0.5)
    if options.pop("turns_to_newton", False):
        run = CoordinateAscent.run
        CoordinateAscent.run = lambda self, **limits: run(self, 4) if limits else run(self)
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = status("VmRSS")
    footprint.available_memory = lambda: budget * MIB - (status("VmRSS") - before)
    warnings.simplefilter("ignore", mmlr_fast.ConvergenceWarning)
    try:
        fit = mmlr_fast.fit_path if "Cs" in options else mmlr_fast.fit
        outcome = np.ravel(fit(X, y, n_jobs=8, **options))[-1].solver_
    except MemoryError as error:
        outcome = str(error)
    return (status("VmHWM") - before) / MIB, outcome


def in_a_new_process(*arguments, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(__import__("test_footprint").measure, *arguments).result()


@pytest.mark.parametrize(
    ("shape", "budget", "options", "solver"),
    [
        (WIDE, 110, {}, "cd"),
        (WIDE, 170, {"calibrate": True}, "cd"),
        (WIDE, 155, {"tol": 1e-6}, "cd"),
        (WIDE, 230, {"Cs": [0.1, 0.2, 0.4]}, "cd"),
        (WIDE, 250, {"init": True}, "cd"),
        (WIDE, 460, {"solver": "newton", "max_iter": 2}, "newton"),
        (WIDE, 1050, {"solver": "gd", "max_iter": 11}, "gd"),
        (TALL, 120, {"calibrate": True}, "cd"),
        (TALL, 400, {"turns_to_newton": True, "loss": "hinge", "C": 99, "max_iter": 6}, "newton"),
        (TALL, 160, {"turns_to_newton": True, "loss": "hinge", "C": 99, "max_iter": 6}, "cd"),
        (WIDE, 150, {"prune": 0.3}, "cd"),
        (WIDE, 220, {"l1_ratio": 1, "C": 3, "max_iter": 5}, "newton"),
        (TALL, 260, {"l1_ratio": 1, "Cs": [0.1, 0.2, 0.4], "max_iter": 5}, "newton"),
        # Dense, these labels' weights would take 760 MiB.
        (WIDE, 165, MANY_LABELS, "cd"),
        (WIDE, 290, MANY_LABELS | {"tune_thresholds": "f1_macro", "calibrate": True}, "cd"),
        (WIDE, 420, MANY_LABELS | {"n_classes": 300, "prune": 0}, "cd"),
    ],
    ids=str,
)
def test_the_peak_is_within_the_budget(shape, budget, options, solver, monkeypatch):
    peak, outcome = in_a_new_process(shape, budget, options, monkeypatch=monkeypatch)
    assert outcome == solver
    assert budget / 3 < peak <= budget


@pytest.mark.parametrize(
    ("budget", "options", "remedy"),
    [
        (70, {}, "fewer features"),
        (110, {"calibrate": True}, "fewer features"),
        (110, {"tol": 1e-6}, "fewer features"),
        (300, {"solver": "gd"}, "solver='auto'"),
        (500, {"n_classes": 2000}, "multi_class='ovr' and prune="),
        (2000, {"n_classes": 2000}, "multi_class='ovr' and prune="),
        (500, {"n_classes": 2000, "multi_class": "ovr"}, "Pass prune="),
    ],
    ids=str,
)
def test_too_large_a_fit_is_refused_before_it_allocates(budget, options, remedy, monkeypatch):
    peak, outcome = in_a_new_process(WIDE, budget, options, monkeypatch=monkeypatch)
    assert re.search(rf"need [\d,.]+ .iB, but .*{remedy}", outcome)
    assert peak < 20


def test_a_hashed_start_takes_no_memory_for_its_unused_features(monkeypatch):
    peak, outcome = in_a_new_process(HASHED, 100, {"init": True}, monkeypatch=monkeypatch)
    assert (outcome, peak < 100) == ("cd", True)


def test_a_hashed_model_is_loaded_without_its_unused_features(tmp_path):
    mmlr_fast.fit(*rows_of(HASHED)).save(tmp_path / "model")
    before = status("RssAnon")
    model = mmlr_fast.load(tmp_path / "model")
    assert status("RssAnon") - before < model.coef_.nbytes / 10


def test_a_problem_that_needs_newtons_method_says_so_if_there_is_no_room(monkeypatch):
    X, y = load_breast_cancer(return_X_y=True)
    monkeypatch.setattr(footprint, "ALWAYS_FITS", 0)
    sizes = footprint.Footprint(as_csr(X), 1, footprint.Needs("auto"))
    room = sizes.n_bytes(footprint.Phase.ASCENT_FLOAT64, 1)
    monkeypatch.setattr(footprint, "available_memory", lambda: room)
    with pytest.raises(MemoryError, match="too hard for solver='cd'"):
        mmlr_fast.fit(X, y)
