"""The estimate of a fit's memory is near its peak, and free memory changes no result."""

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

import mmlr_fast
from mmlr_fast._machine import memory
from mmlr_fast._solvers.dual.cd import CoordinateAscent
from mmlr_fast._training import footprint

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="it reads the peak from /proc"),
]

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
    """Return a fit's peak and its estimate in MiB, and any error. It needs a new process."""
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
    before, estimates, error = status("VmRSS"), [0], None
    memory.available_memory = lambda: budget * MIB - (status("VmRSS") - before)
    footprint.available_memory, check = memory.available_memory, footprint.check_fits
    footprint.check_fits = lambda *given: estimates.append(given[1]) or check(*given)
    warnings.simplefilter("ignore", mmlr_fast.ConvergenceWarning)
    try:
        (mmlr_fast.fit_path if "Cs" in options else mmlr_fast.fit)(X, y, **{"n_jobs": 1} | options)
    except MemoryError as caught:
        error = str(caught)
    return (status("VmHWM") - before) / MIB, max(estimates) / MIB, error


def in_a_new_process(*arguments, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(__import__("test_footprint").measure, *arguments).result()


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        (WIDE, {}),
        (WIDE, {"n_classes": 448, "n_jobs": 8}),
        (WIDE, {"calibrate": True}),
        (WIDE, {"tol": 1e-6}),
        (WIDE, {"Cs": [0.1, 0.2, 0.4]}),
        (WIDE, {"init": True}),
        (WIDE, {"solver": "newton", "max_iter": 2}),
        (WIDE, {"solver": "gd", "max_iter": 11}),
        (WIDE, {"prune": 0.3}),
        (WIDE, {"l1_ratio": 1, "C": 3, "max_iter": 5}),
        (WIDE, MANY_LABELS | {"n_classes": 300, "prune": 0}),
        (TALL, {"calibrate": True}),
        (TALL, {"init": True}),
        (TALL, {"solver": "newton", "loss": "hinge", "max_iter": 2}),
        (TALL, {"l1_ratio": 1, "Cs": [0.1, 0.2, 0.4], "max_iter": 5}),
    ],
    ids=str,
)
def test_the_estimate_is_within_a_third_of_the_peak(shape, options, monkeypatch):
    peak, estimate, error = in_a_new_process(shape, 1 << 20, options, monkeypatch=monkeypatch)
    assert (estimate, error) == (pytest.approx(peak, rel=1 / 3), None)


@pytest.mark.parametrize(
    ("shape", "budget", "options"),
    [
        (WIDE, 190, {"calibrate": True}),
        (TALL, 120, {"calibrate": True}),
        (WIDE, 165, MANY_LABELS),  # whose weights would take 760 MiB if they were dense
        (WIDE, 290, MANY_LABELS | {"tune_thresholds": "f1_macro", "calibrate": True}),
    ],
    ids=str,
)
def test_no_more_runs_at_once_than_fits(shape, budget, options, monkeypatch):
    options = options | {"n_jobs": 8}
    peak, _, error = in_a_new_process(shape, budget, options, monkeypatch=monkeypatch)
    assert (peak <= budget, error) == (True, None)


def test_a_turn_to_newtons_method_is_refused_if_it_does_not_fit(monkeypatch):
    options = {"turns_to_newton": True, "loss": "hinge", "C": 99, "max_iter": 6}
    peak, _, error = in_a_new_process(TALL, 200, options, monkeypatch=monkeypatch)
    assert peak <= 200
    assert re.search(r"need [\d,.]+ MiB, but .*smaller C", error)


@pytest.mark.parametrize("options", [{"calibrate": True}, {"multi_class": "ovr"}])
def test_free_memory_changes_no_bit(options, monkeypatch):
    X, y = rows_of((3000, 5000, 60), 2 if "calibrate" in options else 100)
    roomy = mmlr_fast.fit(X, y, n_jobs=16, **options)
    monkeypatch.setattr(footprint, "ALWAYS_FITS", 0)
    monkeypatch.setattr(footprint, "available_memory", lambda: 0)
    tight = mmlr_fast.fit(X, y, n_jobs=16, **options)
    assert np.array_equal(roomy.decision_function(X), tight.decision_function(X))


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
    peak, _, outcome = in_a_new_process(WIDE, budget, options, monkeypatch=monkeypatch)
    assert re.search(rf"need [\d,.]+ .iB, but .*{remedy}", outcome)
    assert peak < 20


def test_a_hashed_start_takes_no_memory_for_its_unused_features(monkeypatch):
    peak, estimate, error = in_a_new_process(HASHED, 2000, {"init": True}, monkeypatch=monkeypatch)
    assert (max(peak, estimate) < 100, error) == (True, None)


def test_a_hashed_model_is_loaded_without_its_unused_features(tmp_path):
    mmlr_fast.fit(*rows_of(HASHED)).save(tmp_path / "model")
    before = status("RssAnon")
    model = mmlr_fast.load(tmp_path / "model")
    assert status("RssAnon") - before < model.coef_.nbytes / 10
