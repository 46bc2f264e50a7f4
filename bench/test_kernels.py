"""The kernels, a call at a time: ``pytest bench/test_kernels.py``.

One thread runs each. ``MMLR_FAST_KERNELS`` chooses the instruction set.
"""

import functools

import numpy as np
import pytest
import scipy.sparse

import mmlr_fast
from mmlr_fast._checks.matrix import as_csr, check_rows
from mmlr_fast._kernels.machine import Team
from mmlr_fast._problem.options import Options
from mmlr_fast._rows.data import TrainingData
from mmlr_fast._rows.shard import Shard

N_ROWS, N_FEATURES, ROW_LENGTH = 20_000, 50_000, 80
FORMS = [
    *((loss, 2, "auto") for loss in ("mmlr", "hinge", "squared_hinge")),
    *((loss, 20, mode) for loss in ("mmlr", "hinge") for mode in ("crammer_singer", "ovr")),
]
every_form = pytest.mark.parametrize(("loss", "n_classes", "multi_class"), FORMS)


@functools.cache
def corpus(n_classes):
    """Draw unit rows of Zipf-distributed words, a fifth of them shifted by the class."""
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=N_ROWS)
    words = (N_FEATURES ** rng.random((N_ROWS, ROW_LENGTH))).astype(np.int32)
    words[:, ::5] = (words[:, ::5] + 100 * y[:, None]) % N_FEATURES
    starts = np.arange(N_ROWS + 1, dtype=np.int32) * ROW_LENGTH
    X = scipy.sparse.csr_array((np.ones(words.size), words.ravel(), starts), (N_ROWS, N_FEATURES))
    X.sum_duplicates()
    X.data[:] = np.repeat(np.diff(X.indptr) ** -0.5, np.diff(X.indptr))
    return X, y


def staged_rows(loss, n_classes, multi_class):
    """Return the rows at a rough fit's weights, and those weights."""
    X, y = corpus(n_classes)
    options = Options(loss=loss, multi_class=multi_class)
    model = mmlr_fast.fit(X, y, loss=loss, multi_class=multi_class, tol=0.01)
    team, ones = Team(1), np.ones(len(model.coef_))
    labels = (y - (n_classes == 2)).astype(np.int32)
    data = TrainingData(check_rows(as_csr(X), team), labels, None, np.ones(N_ROWS), ones, ones)
    rows = Shard(team, data, options.loss_function(model.is_joint), options.C)
    weights = rows.layout.copy_of(np.vstack([model.coef_.T, model.intercept_]))
    rows.begin_stage(weights, 10.0)
    return rows, weights


def test_check_rows(benchmark):
    checked = benchmark(check_rows, as_csr(corpus(2)[0]), Team(1))
    assert checked.squared_norms == pytest.approx(1)


@pytest.mark.parametrize("n_classes", [2, 20])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_score(benchmark, n_classes, dtype):
    X, y = corpus(n_classes)
    model = mmlr_fast.fit(X, y, tol=0.01, n_jobs=1)
    assert len(benchmark(model.decision_function, X.astype(dtype))) == N_ROWS


@every_form
@pytest.mark.filterwarnings("ignore::mmlr_fast.ConvergenceWarning")
def test_three_sweeps_and_a_certificate(benchmark, loss, n_classes, multi_class):
    options = {"loss": loss, "multi_class": multi_class, "solver": "cd", "max_iter": 3, "n_jobs": 1}
    assert benchmark(mmlr_fast.fit, *corpus(n_classes), **options).n_iter_ == 3


@every_form
def test_objective_and_gradient(benchmark, loss, n_classes, multi_class):
    rows, weights = staged_rows(loss, n_classes, multi_class)
    response, _ = benchmark(rows.begin_stage, weights, 10.0)
    assert response.value[0] > 0


@every_form
def test_hessian_product(benchmark, loss, n_classes, multi_class):
    rows, weights = staged_rows(loss, n_classes, multi_class)
    rows.hessian_diagonal()
    product = benchmark(rows.hessian_product, weights)
    assert (rows.layout.inner(weights, product) > 0).all()
