"""Rows that are stepped together must not undo each other."""

import numpy as np
import pytest
import scipy.sparse
from problems import assert_optimal, documents, every_form, problem_of

import mmlr_fast
from mmlr_fast._rows.shard import Shard


@pytest.fixture
def batch_rows(monkeypatch):
    """The size of a batch at the end of each sweep."""
    sizes, sweep = [], Shard.sweep

    def noted(*arguments):
        weights, report = sweep(*arguments)
        sizes.append(report.batch_rows)
        return weights, report

    monkeypatch.setattr(Shard, "sweep", noted)
    return sizes


@every_form
@pytest.mark.parametrize("is_dense", [False, True])
def test_runs_of_equal_rows_converge(loss, n_classes, multi_class, is_dense):
    X, y = documents(24, 6, n_classes)
    options = {"loss": loss, "multi_class": multi_class, "C": 0.5}
    repeated = X[np.arange(len(y)).repeat(100)]
    rows = repeated.toarray() if is_dense else repeated
    model = mmlr_fast.fit(rows, y.repeat(100), solver="cd", **options)
    assert_optimal(model, problem_of(X, y, sample_weight=np.full(len(y), 100), **options))


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("as_given", [np.asarray, scipy.sparse.csr_array])
def test_batches_shrink_only_for_rows_that_point_one_way(batch_rows, n_classes, as_given):
    rng = np.random.default_rng(0)
    noise, y = rng.normal(size=(4000, 400)) / 20, np.arange(4000) % n_classes
    for X in noise, (noise + 0.5) / 10:
        with pytest.warns(mmlr_fast.ConvergenceWarning):
            mmlr_fast.fit(as_given(X), y, loss="hinge", fit_intercept=False, max_iter=1, n_jobs=1)
    independent, aligned = batch_rows
    assert aligned < 8 < 20 < independent
