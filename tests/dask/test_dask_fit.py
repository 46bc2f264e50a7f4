import math
import time

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import mmlr_fast
import mmlr_fast.dask

pytestmark = pytest.mark.slow

TOL = 1e-4


def assert_same_optimum(model, X, y, **options):
    """The objective is that of the weights, and the gap bounds its distance from the optimum."""
    exact = mmlr_fast.fit(X, y, **{**options, "tol": 1e-8, "solver": "auto"})
    assert model.converged_
    assert model.classes_.tolist() == exact.classes_.tolist()
    excess = (model.objective_ - exact.objective_) / model.objective_
    assert -1e-8 <= excess <= model.duality_gap_ <= TOL
    # The objective is 1-strongly convex in the weights.
    distance = np.linalg.norm(model.coef_ - exact.coef_)
    assert distance <= 1.02 * math.sqrt(2 * TOL * model.objective_)
    assert np.allclose(model.intercept_, exact.intercept_, atol=0.1)


def traffic(client):
    return client.get_events("mmlr_fast")[-1][1]


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("loss", ["mmlr", "logistic", "hinge", "squared_hinge"])
def test_every_loss_reaches_the_optimum(client, corpus, in_blocks, loss, n_classes):
    X, y = corpus(n_classes)
    model = mmlr_fast.dask.fit(in_blocks(X), in_blocks(y), client=client, loss=loss)
    assert_same_optimum(model, X, y, loss=loss)


@pytest.mark.parametrize(
    "options",
    [
        {"solver": "newton", "loss": "logistic"},
        {"solver": "gd", "loss": "logistic", "multi_class": "ovr"},
        {"fit_intercept": False},
        {"class_weight": "balanced"},
        {"class_weight": {0: 0.0, 2: 2.0}},
    ],
    ids=str,
)
def test_options(client, corpus, in_blocks, options):
    X, y = corpus(3)
    weights = np.random.default_rng(0).integers(3, size=len(y))
    model = mmlr_fast.dask.fit(
        in_blocks(X), y, client=client, sample_weight=in_blocks(weights, 7), **options
    )
    assert_same_optimum(model, X, y, sample_weight=weights, **options)


def test_sorted_and_empty_blocks_of_text_labels(client, corpus, in_blocks):
    X, y = corpus(3)
    order = np.argsort(y)
    X, y = X[order].astype(np.float32), np.array(["a", "bb", "ccc"], object)[y[order]]
    cuts = [0, 70, 70, 239, 240]
    model = mmlr_fast.dask.fit(in_blocks(X, cuts), in_blocks(y, cuts), client=client)
    assert_same_optimum(model, X, y)
    assert traffic(client)["rows_were_dealt"]


def test_a_worker_may_lack_a_class_or_any_weight(client, corpus, in_blocks):
    X, y = corpus(2)
    y[5] = -1
    weights = np.arange(len(y)) < 120
    for sample_weight in None, weights:
        options = {"loss": "logistic", "sample_weight": sample_weight}
        model = mmlr_fast.dask.fit(in_blocks(X, 2), y, client=client, **options)
        assert_same_optimum(model, X, y, **options)


def test_fewer_rows_in_a_block_than_workers(client, in_blocks):
    X, y = sparse.csr_array(np.eye(2)), [0, 1]
    assert_same_optimum(mmlr_fast.dask.fit(in_blocks(X, 2), y, client=client), X, y)


def test_label_sets(client, corpus, in_blocks):
    X, y = corpus(3)
    Y = sparse.csr_array(np.column_stack([y == 0, y > 0, y == 2, y < 0]).astype(int))
    model = mmlr_fast.dask.fit(in_blocks(X), in_blocks(Y), client=client)
    assert model.is_multilabel
    assert_same_optimum(model, X, Y)


@pytest.mark.parametrize("has_client", [False, True])
def test_tags_keep_their_names(client, corpus, in_blocks, has_client):
    X, y = corpus(3)
    tags = pd.DataFrame(np.eye(3)[y], columns=["wheat", "corn", "rice"])
    options = {"class_weight": {"corn": 3}}
    model = mmlr_fast.dask.fit(in_blocks(X), tags, client=client if has_client else None, **options)
    assert model.classes_.tolist() == ["wheat", "corn", "rice"]
    assert model.objective_ == pytest.approx(mmlr_fast.fit(X, tags, **options).objective_, rel=2e-4)


def test_unused_features_do_not_travel(client, corpus, in_blocks):
    X, y = corpus(3)
    hashed = sparse.csr_array((X.data, 9000 * X.indices, X.indptr), shape=(len(y), 10**6))
    plain = mmlr_fast.dask.fit(in_blocks(X), y, client=client)
    model = mmlr_fast.dask.fit(
        in_blocks(hashed), y, client=client, init=mmlr_fast.fit(hashed, y, C=2)
    )
    np.testing.assert_allclose(
        model.decision_function(hashed), plain.decision_function(X), atol=0.05
    )
    time.sleep(0.1)  # events are sent in batches
    assert client.get_events("mmlr_fast")[-1][1]["bytes_to_each_worker"] < 10**6


def test_duals_beyond_a_workers_memory_are_refused(client, in_blocks):
    n_rows = 600_000
    X = sparse.csr_array((np.ones(n_rows), np.zeros(n_rows, int), np.arange(n_rows + 1)))
    with pytest.raises(MemoryError, match="1 columns × 300,000 classes"):
        mmlr_fast.dask.fit(in_blocks(X), np.arange(n_rows) // 2, client=client)


def test_a_warm_start_saves_rounds(client, corpus, in_blocks):
    X, y = corpus(2)
    options = {"client": client, "solver": "newton", "loss": "logistic"}
    cold = mmlr_fast.dask.fit(in_blocks(X), y, **options)
    cold_rounds = traffic(client)["rounds"]
    warm = mmlr_fast.dask.fit(in_blocks(X), y, init=cold, **options)
    assert warm.converged_
    assert traffic(client)["rounds"] < cold_rounds


def test_auto_turns_to_newton_with_one_history(client, corpus, in_blocks):
    X, y = corpus(2, n_features=5000)
    start = mmlr_fast.fit(X, y, C=0.01)  # whose scores must outlast ascent's float32
    model = mmlr_fast.dask.fit(in_blocks(X), y, client=client, init=start)
    assert (model.solver_, model.history_[0].solver) == ("newton", "cd")
    counted = [entry.n_iter for entry in model.history_ if not entry.is_proven]
    assert counted == list(range(1, model.n_iter_ + 1))


def test_few_features_start_with_newton(client, corpus, in_blocks):
    X, y = corpus(3)
    model = mmlr_fast.dask.fit(in_blocks(X), y, client=client)
    assert {entry.solver for entry in model.history_} == {"newton"}
    assert_same_optimum(model, X, y)


def test_the_hard_margin(client, in_blocks):
    X = sparse.csr_array([[1.0, 0], [0, 1], [0, 2], [3, 0]])
    model = mmlr_fast.dask.fit(
        in_blocks(X, 2), [1, 0, 0, 1], client=client, loss="hinge", C=math.inf
    )
    assert np.allclose(model.coef_, [[1, -1]], atol=0.02)


def test_a_round_moves_only_weights(client, corpus, in_blocks):
    X, y = corpus(2, n_rows=4000, n_features=200)
    with pytest.warns(mmlr_fast.ConvergenceWarning, match="max_iter") as caught:
        model = mmlr_fast.dask.fit(
            in_blocks(X, 8), y, client=client, solver="cd", max_iter=2, tol=1e-12
        )
    assert caught[0].filename == __file__
    used = traffic(client)
    assert (used["workers"], used["rows_were_dealt"]) == (2, False)
    for direction in "bytes_to_each_worker", "bytes_from_each_worker":
        assert model.coef_.nbytes < used[direction] < 2 * used["rounds"] * model.coef_.nbytes


def test_many_workers_reduce_in_a_tree(local_client, corpus, in_blocks):
    X, y = corpus(2)
    with local_client(6, processes=False) as client:
        model = mmlr_fast.dask.fit(in_blocks(X, 6), y, client=client, loss="logistic")
        assert traffic(client)["workers"] == 6
    assert_same_optimum(model, X, y, loss="logistic")


def test_the_current_client_is_the_default(client, corpus, in_blocks):
    X, y = corpus(2)
    before = len(client.get_events("mmlr_fast"))
    with client.as_current():
        mmlr_fast.dask.fit(in_blocks(X), y, tol=0.1)
    assert len(client.get_events("mmlr_fast")) == before + 1


def test_no_client_and_unknown_block_sizes(corpus, in_blocks):
    X, y = corpus(3)
    blocks = in_blocks(X, [0, 100])
    unsized = blocks.map_blocks(lambda block: block, chunks=((np.nan,) * 3, 60), meta=X[:0])
    assert_same_optimum(mmlr_fast.dask.fit(unsized, y, sample_weight=2.0), X, y, C=2.0)


def test_a_bad_block_is_named(client, corpus, in_blocks):
    X, y = corpus(2)
    labels = y.astype(float)
    labels[61] = np.nan
    with pytest.raises(ValueError, match=r"block 1.*missing label, in row 1"):
        mmlr_fast.dask.fit(in_blocks(X), in_blocks(labels), client=client)
    X.data[X.indptr[125]] = np.inf
    with pytest.raises(ValueError, match=r"block 2.*infinity in row 5"):
        mmlr_fast.dask.fit(in_blocks(X), y, client=client)


def test_a_workers_error_reaches_the_caller(client, corpus, in_blocks):
    def unreadable(block):
        raise OSError("the disk is gone")

    X, y = corpus(2)
    with pytest.raises(OSError, match="the disk is gone"):
        mmlr_fast.dask.fit(in_blocks(X).map_blocks(unreadable, meta=X[:0]), y, client=client)


def test_bad_input(client, corpus, in_blocks):
    X, y = corpus(2)
    mixed = np.array([*y[:120].tolist(), *y[120:].astype(str).tolist()], object)
    for arguments, options, message in [
        ((X, y), {}, "must be a Dask array"),
        ((in_blocks(X.toarray()).rechunk((60, 30)), y), {}, "whole rows"),
        ((in_blocks(X[:0], 1), y[:0]), {}, "needs a row"),
        ((in_blocks(X), in_blocks(y[1:])), {}, "240 rows"),
        ((in_blocks(X), y * 0), {}, "one class"),
        ((in_blocks(X, 2), in_blocks(mixed, 2)), {}, "mixes types"),
        ((in_blocks(X), y), {"sample_weight": 0}, "weight is zero"),
        ((in_blocks(X), y), {"C": -1}, "above 0"),
        ((in_blocks(X * 1e100), y), {}, "scale"),
        ((in_blocks(X), y), {"calibrate": True}, "not available"),
        ((in_blocks(X), y), {"l1_ratio": 1}, "l1_ratio is not available"),
    ]:
        with pytest.raises(ValueError, match=message):
            mmlr_fast.dask.fit(*arguments, client=client, **options)
