"""Every build of the kernels, at class counts around each vector width, on every kind of CSR."""

import functools
import itertools
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from problems import (
    assert_honest,
    assert_optimal,
    documents,
    every_loss,
    fit_quietly,
    problem_of,
    stored_as,
    uneven_weights,
)

import mmlr_fast

# Vectors hold 2, 4, 8 or 16 columns, and kernels take several vectors at a time.
CLASS_COUNTS = [2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 65]
STORAGES = [
    *itertools.product(["float32", "float64"], *[["int32", "int64"]] * 2, ["shuffled"]),
    ("float32", "int32", "int32", "duplicates"),
    ("float64", "int64", "int64", "duplicates"),
]


@functools.cache
def solved(loss, n_classes, multi_class="auto", n_features=2):
    X, y = documents(30 + n_classes, n_features, n_classes, length=2 * n_features)
    X.data = X.data.astype(np.float32).astype(np.float64)
    weights = np.maximum(uneven_weights(len(y)), 0.2)
    options = {"loss": loss, "multi_class": multi_class, "sample_weight": weights, "C": 0.2}
    problem = problem_of(X, y, **options)
    return X, y, options, problem, problem.solve()


@pytest.mark.parametrize("n_classes", CLASS_COUNTS)
@pytest.mark.parametrize(
    ("loss", "multi_class"),
    [
        ("mmlr", "auto"),
        ("hinge", "auto"),
        ("mmlr", "ovr"),
        ("hinge", "ovr"),
        ("squared_hinge", "ovr"),
    ],
)
@pytest.mark.slow
def test_fits_at_each_width(variant, n_classes, loss, multi_class):
    X, y, options, problem, optimum = solved(loss, n_classes, multi_class)
    for tol in 1e-3, 1e-5:  # swept in float32, and in float64
        assert_optimal(mmlr_fast.fit(X, y, tol=tol, **options), problem, optimum)
    assert_honest(fit_quietly(X, y, solver="newton", max_iter=8, **options), problem, optimum)


@pytest.mark.parametrize("n_classes", [3, 9, 17, 33])
@every_loss
def test_newton_converges_at_each_width(variant, n_classes, loss):
    X, y, options, problem, optimum = solved(loss, n_classes)
    assert_optimal(mmlr_fast.fit(X, y, solver="newton", **options), problem, optimum)


@pytest.mark.parametrize("storage", STORAGES, ids="-".join)
@pytest.mark.parametrize("n_classes", [2, 5])
def test_fits_on_each_storage(variant, storage, n_classes):
    X, y, options, problem, optimum = solved("mmlr", n_classes, n_features=20)
    for solver in "cd", "newton":
        model = mmlr_fast.fit(stored_as(X, *storage), y, solver=solver, **options)
        assert_optimal(model, problem, optimum)


@pytest.mark.parametrize("n_classes", [*CLASS_COUNTS, 63, 64, 127, 128, 129, 300])
def test_scores_and_objectives_at_each_width(variant, n_classes):
    rng = np.random.default_rng(n_classes)
    dense = rng.normal(size=(40 + n_classes, 40)).astype(np.float32).astype(np.float64)
    X = scipy.sparse.csr_array(np.tril(dense, -1))  # rows of every length from 0 to 40
    y = np.arange(len(dense)) % n_classes
    model = fit_quietly(X, y, max_iter=1)
    expected = X @ model.coef_.T + model.intercept_
    objective = problem_of(X, y).objectives(model.coef_).sum()
    for storage in STORAGES:
        stored = stored_as(X, *storage)
        assert_allclose(model.decision_function(stored), expected.squeeze(), atol=1e-12)
        value, _ = mmlr_fast.objective_and_gradient(model.coef_, stored, y)
        assert value == pytest.approx(objective, rel=1e-12)


def test_the_variable_chooses_the_variant(variant):
    assert mmlr_fast.kernel_variant() == variant


def test_an_unknown_variant_is_refused(monkeypatch):
    monkeypatch.setenv("MMLR_FAST_KERNELS", "sse9")
    with pytest.raises(ValueError, match=r"sse9.*plain"):
        mmlr_fast.fit(*documents())


def test_a_variant_that_was_not_built_is_not_chosen(tmp_path, child_environment):
    package = Path(mmlr_fast.__file__).parent
    shutil.copytree(package, tmp_path / package.name, ignore=shutil.ignore_patterns("avx*"))
    script = "import mmlr_fast as m; m.fit([[1], [2], [3]], [0, 1, 2]); print(m.kernel_variant())"
    environment = child_environment | {"PYTHONPATH": str(tmp_path), "MMLR_FAST_KERNELS": ""}
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment)
    assert output == b"plain\n"
