"""Many one-vs-rest problems, solved in blocks."""

import math
import time

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from problems import (
    assert_honest,
    assert_optimal,
    assert_same_bits,
    dense,
    documents,
    every_loss,
    every_solver,
    fit_and_verify,
    problem_of,
    separable,
    tagged,
    trainer_of,
    uneven_weights,
)

import mmlr_fast
from mmlr_fast._machine.threads import side_by_side
from mmlr_fast._problem.losses import LOSSES
from mmlr_fast._problem.options import Options
from mmlr_fast._rows import schedule
from mmlr_fast._training import label_blocks
from mmlr_fast._training.label_order import related_first
from mmlr_fast.formats.dataset import convert

X, Y = tagged(120, 14, 11)


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(label_blocks, "_MOST_UNBLOCKED", 2)
    monkeypatch.setattr(label_blocks, "_WIDE", 5)
    monkeypatch.setattr("mmlr_fast._training.label_order._LEAF", 2)
    monkeypatch.setattr(schedule, "_WORK_PER_THREAD", 100)


@every_loss
@pytest.mark.parametrize("y", [Y, Y.argmax(axis=1)], ids=["labels", "classes"])
def test_every_label_keeps_its_certificate(small_blocks, loss, y):
    options = {"loss": loss, "multi_class": "ovr", "sample_weight": 0.1 + uneven_weights(120)}
    whole = fit_and_verify(X, y, **options)
    model = mmlr_fast.fit(X, y, prune=0.2, **options)
    assert_allclose(dense(model.coef_), whole.coef_ * (np.abs(whole.coef_) >= 0.2), 1e-7)
    assert_honest(model, problem_of(X, y, **options))


@every_solver
@pytest.mark.parametrize("rows", [X, X.toarray() + 1], ids=["sparse", "dense"])
def test_every_solver_and_a_start(small_blocks, solver, rows):
    rough = mmlr_fast.fit(rows, Y, tol=0.1, prune=0.01)
    assert fit_and_verify(rows, Y, solver=solver, init=rough).solver_ in (solver, "cd", "newton")


def test_rare_labels_start_on_samples_of_the_rows():
    X, y = documents(3000, 40, 700, length=25)
    Y = y[:, None] == np.arange(4)
    for loss in "squared_hinge", "mmlr":
        model = fit_and_verify(X, Y, loss=loss)
        with pytest.warns(mmlr_fast.ConvergenceWarning):
            first = mmlr_fast.fit(X, Y, loss=loss, max_iter=1)
        assert_honest(first, problem_of(X, Y, loss=loss))
        assert model.n_iter_ > 2


def test_the_intercept_of_a_rare_label_feels_the_smallest_steps():
    # In float32 an intercept near -9 would swallow them, and then swing from pass to pass.
    X, y = documents(60_000, 200, 8000, length=25)
    assert mmlr_fast.fit(X, y[:, None] == np.arange(32), loss="logistic", solver="cd").n_iter_ < 15


def test_labels_that_share_rows_share_a_block():
    rng = np.random.default_rng(0)
    groups = rng.permutation(128) // 32
    Y = (groups == rng.integers(4, size=(3000, 1))) & (rng.random((3000, 128)) < 0.1)
    trainer = trainer_of(np.ones((3000, 1)), Y, Options())
    data = trainer.columns.training_data(trainer.data.matrix, trainer.data.targets, np.ones(3000))
    order = related_first(data, LOSSES["hinge"], 32)
    assert sorted(order) == list(range(128))
    assert not np.ptp(groups[order].reshape(4, 32), axis=1).any()


def test_the_threads_change_no_bit_while_there_are_blocks_for_all(small_blocks):
    assert_same_bits(*(mmlr_fast.fit(X, Y, n_jobs=n_jobs) for n_jobs in (1, 3)))
    fit_and_verify(X, Y, n_jobs=7)


@pytest.mark.parametrize("prune", [0, 0.1])
@pytest.mark.parametrize("loss", ["mmlr", "squared_hinge"])
def test_unused_labels_and_features_keep_their_places(small_blocks, loss, prune):
    options = {"loss": loss, "class_weight": "balanced", "prune": prune}
    model = mmlr_fast.fit(X, Y, **options)
    spaced = np.insert(Y, [0, 3, 3, 11], [0, 1, 0, 0], axis=1)
    wide = scipy.sparse.csr_array((X.data, 1000 * X.indices, X.indptr), (120, 14_000))
    other = mmlr_fast.fit(wide, spaced, **options)
    assert_array_equal(
        dense(other.coef_)[:, ::1000], np.insert(dense(model.coef_), [0, 3, 3, 11], 0, 0)
    )
    assert_array_equal(other.predict(wide)[:, [0, 4, 5, 14]], spaced[:, [0, 4, 5, 14]])
    resumed = mmlr_fast.fit(wide, spaced, init=other, **options)
    assert resumed.objective_ == pytest.approx(other.objective_, rel=0.05)


def test_a_label_that_stops_short_is_named_and_spoils_no_other(small_blocks):
    options = {"loss": "squared_hinge", "solver": "cd", "max_iter": 60}
    with pytest.warns(mmlr_fast.ConvergenceWarning, match=r"for 1 of 12 labels, \[8\]"):
        model = mmlr_fast.fit(X, np.insert(Y, 0, 0, 1), class_weight={8: 1e9}, **options)
    assert (model.converged_, model.n_iter_) == (False, 60)
    problem = problem_of(X, Y, loss="squared_hinge")
    errors = 1 - problem.solve().objectives / problem.objectives(
        model.coef_[1:], model.intercept_[1:]
    )
    assert np.delete(errors, 7).max() <= 1e-4


def test_a_path_and_the_hard_margin(small_blocks):
    for model in mmlr_fast.fit_path(X, Y, Cs=[0.3, 3]):
        assert_optimal(model, problem_of(X, Y, C=model.options.C))
    rows, y = separable(60, 8, 7)
    model = mmlr_fast.fit(rows, y, loss="hinge", C=math.inf, multi_class="ovr")
    assert (
        problem_of(rows, y, multi_class="ovr").margins(model.coef_, model.intercept_).min()
        > 1 - 1e-9
    )


def test_mapped_rows(small_blocks, tmp_path):
    mmlr_fast.write_libsvm(tmp_path / "rows.svm", X, Y)
    convert(tmp_path / "rows.svm", tmp_path / "rows", multilabel=True)
    model = mmlr_fast.fit(*mmlr_fast.open_dataset(tmp_path / "rows"), prune=0.1)
    assert model.converged_
    assert_honest(model, problem_of(X, Y))


def test_the_bar_counts_labels(small_blocks, capsys):
    mmlr_fast.fit(X, Y, verbose=True, tune_thresholds="f1_micro")
    shown = capsys.readouterr().err
    assert "11/11" in shown
    assert "5/5" in shown


def test_a_failure_stops_the_other_blocks_at_once():
    started = []

    def run(item, cancellation):
        started.append(item)
        if item == 1:
            raise MemoryError
        while not cancellation.is_set():  # even the first, which is never done
            time.sleep(0.001)

    with pytest.raises(MemoryError):
        side_by_side(run, range(1000), 2, None)
    assert len(started) < 1000


def test_too_many_kept_weights_are_refused(small_blocks, monkeypatch):
    monkeypatch.setattr("mmlr_fast._training.assembly._BYTES_PER_KEPT_WEIGHT", 1 << 50)
    with pytest.raises(MemoryError, match=r"kept so far.* prune a larger value"):
        mmlr_fast.fit(X, Y, prune=1e-9)
