import contextlib
import os
import pickle
import signal
from annotationlib import get_annotations
from concurrent.futures import ThreadPoolExecutor
from typing import get_origin

import numpy as np
import pytest

import mmlr_fast.dask
from mmlr_fast import _reporting
from mmlr_fast._kernels import SUPPORTED_VARIANTS
from mmlr_fast._problem.options import Options
from mmlr_fast._rows.interface import Largest, Measures, Response, Sum, Summary, SweepReport
from mmlr_fast._training.sequence import train
from mmlr_fast._training.trainer import Trainer
from mmlr_fast.dask import _rows
from mmlr_fast.dask._blocks import delayed_partitions
from mmlr_fast.dask._cluster_set import ClusterSet
from mmlr_fast.dask._messages import combined

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("solver", "victim"), [("cd", 0), ("newton", 1)])
def test_a_killed_worker_changes_no_bit(
    local_client, corpus, in_blocks, monkeypatch, solver, victim
):
    X, y = corpus(3)
    options = {"solver": solver, "tol": 1e-3}
    with local_client(2) as client:
        undisturbed = mmlr_fast.dask.fit(in_blocks(X), y, client=client, **options)
        address, pid = sorted(client.run(os.getpid).items())[victim]

        def kill(progress):
            if progress.n_iter == 2 and not progress.is_proven:
                os.kill(pid, signal.SIGKILL)

        monkeypatch.setattr(_reporting, "progress_bar", lambda _: contextlib.nullcontext(kill))
        disturbed = mmlr_fast.dask.fit(in_blocks(X), y, client=client, **options)
        assert address not in client.nthreads()
    assert disturbed.n_iter_ == undisturbed.n_iter_ > 2
    assert np.array_equal(disturbed.coef_, undisturbed.coef_)
    assert disturbed.duality_gap_ == undisturbed.duality_gap_


def test_a_fit_goes_on_when_every_worker_has_restarted(
    local_client, corpus, in_blocks, monkeypatch
):
    X, y = corpus(3)
    with local_client(1) as client:
        (pid,) = client.run(os.getpid).values()

        def kill(progress):
            if progress.n_iter == 2 and not progress.is_proven:
                os.kill(pid, signal.SIGKILL)

        monkeypatch.setattr(_reporting, "progress_bar", lambda _: contextlib.nullcontext(kill))
        with ThreadPoolExecutor(1) as pool, client:  # closing the client ends a fit that hangs
            model = pool.submit(mmlr_fast.dask.fit, in_blocks(X), y, client=client).result(120)
            assert pid not in client.run(os.getpid).values()
    assert model.converged_


@pytest.mark.parametrize(
    "options",
    [Options(solver="cd"), Options(solver="newton", loss="hinge"), Options(C=50.0, max_iter=30)],
    ids=["cd", "newton", "stiff"],
)
def test_tasks_are_pure_and_can_move_between_machines(corpus, in_blocks, monkeypatch, options):
    """Every step runs twice from one state, and then from a pickled copy on other kernels."""
    next_step, variants = _rows.next_step, SUPPORTED_VARIANTS

    def suspicious_step(fields, last, calls):
        before = pickle.dumps((fields, last, calls))
        first, second = (pickle.dumps(next_step(fields, last, calls).answer) for _ in range(2))
        assert first == second
        assert pickle.dumps((fields, last, calls)) == before
        workers.n_steps += 1
        with monkeypatch.context() as patch:
            patch.setenv("MMLR_FAST_KERNELS", variants[workers.n_steps % len(variants)])
            return next_step(*pickle.loads(before))

    X, y = corpus(5)
    workers = InlineWorkers()
    monkeypatch.setattr(_rows, "next_step", suspicious_step)
    blocks = delayed_partitions(in_blocks(X), y, None)
    trainer = Trainer(ClusterSet(workers, blocks, X.shape[1], None), options)
    model = mmlr_fast.Model(*train(trainer, [options]))
    exact = mmlr_fast.fit(X, y, loss=options.loss, C=options.C, tol=1e-7)
    assert workers.n_steps > 10
    assert model.converged_ or options.max_iter
    assert -1e-7 <= 1 - exact.objective_ / model.objective_ <= model.duality_gap_ < 0.5


class InlineWorkers:
    """Two workers, and their client, that run each task at once."""

    def __init__(self):
        self.client, self.n_steps = self, 0

    def __len__(self):
        return 2

    def n_threads(self, number):
        return 1

    def submit(self, number, name, function, *arguments):
        return function(*arguments)

    def compute(self, number, delayed):
        return delayed.compute(scheduler="sync")

    def gather(self, results):
        return results


@pytest.mark.parametrize("kind", [Summary, SweepReport, Measures, Response])
def test_each_field_of_an_answer_says_how_workers_combine_it(kind):
    whole = combined(*(kind._make([value] * len(kind._fields)) for value in (2, 3)))
    for name, hint in get_annotations(kind).items():
        assert getattr(whole, name) == {Sum: 5, Largest: 3}[get_origin(hint)]
