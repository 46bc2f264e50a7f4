"""Many labels on a cluster."""

import numpy as np
import pytest
import scipy.sparse
from problems import assert_honest, assert_optimal, documents, problem_of, tagged

import mmlr_fast
from mmlr_fast._training import label_blocks

pytestmark = pytest.mark.slow

mmlr_dask = pytest.importorskip("mmlr_fast.dask")
X, Y = tagged(120, 14, 7)


@pytest.mark.parametrize("fits_on_a_worker", [True, False])
def test_blocks_of_labels(client, in_blocks, fits_on_a_worker, monkeypatch):
    monkeypatch.setattr(label_blocks, "_MOST_UNBLOCKED", 2)
    monkeypatch.setattr(label_blocks, "_WIDE", 4)
    if not fits_on_a_worker:
        monkeypatch.setattr("mmlr_fast.dask._cluster_set._COPIES_TO_JOIN", 10**12)
    events = []
    monkeypatch.setattr(client, "log_event", lambda _, event: events.append(event))
    options = {"loss": "squared_hinge", "tol": 1e-3, "client": client}
    problem = problem_of(X, Y, loss="squared_hinge")

    pruned = mmlr_dask.fit(in_blocks(X), in_blocks(scipy.sparse.csr_array(Y)), prune=0.2, **options)
    assert pruned.converged_
    assert 0 < pruned.coef_.nnz < 14 * 7
    assert_honest(pruned, problem)
    assert (events[-1]["label_tasks"], events[-1]["rounds"] > 0) == (
        (2, False) if fits_on_a_worker else (0, True)
    )
    predicted = mmlr_dask.predict(pruned, in_blocks(X)).compute(scheduler=client)
    np.testing.assert_array_equal(predicted.toarray(), pruned.predict(X).toarray())
    assert predicted.sum(axis=1).min() == 1

    resumed = mmlr_dask.fit(in_blocks(X), Y, init=pruned, **options)
    assert_optimal(resumed, problem)
    assert isinstance(resumed.predict(X), np.ndarray)


def test_tags_and_rows_with_none(client, in_blocks):
    tags = [[f"tag {label}" for label in np.flatnonzero(row)] for row in Y]
    tags[::10] = [[] for _ in tags[::10]]
    model = mmlr_dask.fit(in_blocks(X), tags, client=client, tol=1e-2)
    assert model.classes_.tolist() == mmlr_fast.fit(X, tags).classes_.tolist()
    assert model.min_labels_ == 0
    with pytest.raises(ValueError, match="Dask array of tags"):
        mmlr_dask.fit(in_blocks(X), in_blocks(np.fromiter(tags, object)), client=client)


def test_a_joint_model_is_pruned(client, in_blocks):
    X, y = documents(80, 12, 3)
    model = mmlr_dask.fit(in_blocks(X), y, client=client, prune=0.3, tol=1e-2)
    assert np.abs(model.coef_.data).min() >= 0.3
    assert_honest(model, problem_of(X, y))


@pytest.mark.parametrize("option", [{"C": "auto"}, {"tune_thresholds": "f1_macro"}])
def test_cross_validation_is_refused_by_name(in_blocks, option):
    with pytest.raises(ValueError, match=f"^{next(iter(option))}.* not available on Dask"):
        mmlr_dask.fit(in_blocks(X), Y, **option)
