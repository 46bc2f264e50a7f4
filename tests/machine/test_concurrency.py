"""Ctrl-C, threads and forks."""

import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal
from problems import assert_same_bits, documents

import mmlr_fast

pytestmark = pytest.mark.slow


@pytest.fixture
def run_script(child_environment):
    def run(script):
        prelude = "import mmlr_fast, numpy as np, os, signal\nfrom problems import *\n"
        child_environment["PYTHONPATH"] += os.pathsep + str(Path(__file__).parents[1] / "support")
        command = [sys.executable, "-c", prelude + textwrap.dedent(script)]
        result = subprocess.run(
            command, env=child_environment, capture_output=True, text=True, timeout=120
        )
        assert result.returncode == 0, result.stderr

    return run


@pytest.mark.parametrize("solver", ["cd", "newton"])
def test_fits_side_by_side_give_the_same_bits(solver):
    sets = [documents(6000, 40, n_classes, length=30) for n_classes in (2, 5)]

    def fit(job):
        return mmlr_fast.fit(
            *sets[job % 2], loss="logistic", C=0.05, solver=solver, n_jobs=2, random_state=job % 4
        )

    alone = [fit(job) for job in range(4)]
    with ThreadPoolExecutor(4) as pool:
        for job, model in enumerate(pool.map(fit, range(12))):
            assert_same_bits(model, alone[job % 4])
    assert (alone[0].coef_ != alone[2].coef_).any() == (solver == "cd")  # which shuffles


def test_one_model_predicts_in_many_threads():
    X, y = documents(5000, 30, 5)
    model = mmlr_fast.fit(X, y, C=0.1)
    with ThreadPoolExecutor(4) as pool:
        for scores in pool.map(model.decision_function, [X] * 16):
            assert_array_equal(scores, model.decision_function(X))


def test_a_forked_child_gives_the_same_bits(run_script):
    run_script("""
        import multiprocessing
        from mmlr_fast._problem.options import Options

        X, y = documents(12_000, 30, 3, length=30)
        trainer = trainer_of(X, y, Options(C=0.05, n_jobs=2))  # its threads are alive at the fork
        parent = mmlr_fast.Model(trainer.fit(trainer.options, trainer.footprint()))

        def fit(_):
            return mmlr_fast.fit(X, y, C=0.05, n_jobs=2)

        with multiprocessing.get_context("fork").Pool(2) as pool:
            for child in pool.map(fit, range(2)):
                assert_same_bits(child, parent)
    """)


def test_ctrl_c_stops_each_solver_and_leaves_nothing_behind(run_script):
    run_script("""
        import gc

        X, y = counts(20_000, 60, 8, length=200)
        small = documents()
        before = mmlr_fast.fit(*small)
        count_threads = lambda: len(os.listdir("/proc/self/task")) if os.path.isdir("/proc") else 0
        n_threads = count_threads()
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        for solver in SOLVERS:
            for delay in 0.002, 0.1:
                with pytest.raises(KeyboardInterrupt):
                    signal.setitimer(signal.ITIMER_REAL, delay)
                    mmlr_fast.fit(X, y, loss="hinge", C=1e3, tol=0, solver=solver, n_jobs=2)
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.1)
            mmlr_fast.fit(X, y, l1_ratio=1, C=1e3, tol=0, n_jobs=2)
        gc.collect()
        assert count_threads() == n_threads
        assert_same_bits(mmlr_fast.fit(*small), before)
    """)


def test_ctrl_c_is_heard_in_the_middle_of_a_pass(run_script):
    # Python runs a handler once for all the signals of one long call, unless the call polls.
    run_script("""
        import collections

        rng = np.random.default_rng(0)
        X = scipy.sparse.csr_array(rng.random((6000, 600), np.float32))
        y = np.arange(6000) % 1000
        heard = collections.Counter()

        def hear(_, frame):
            if frame.f_code.co_name == "sweep":
                heard[frame.f_lasti] += 1
                if heard[frame.f_lasti] == 2:
                    signal.setitimer(signal.ITIMER_REAL, 0)
                    raise KeyboardInterrupt

        signal.signal(signal.SIGALRM, hear)
        signal.setitimer(signal.ITIMER_REAL, 0.005, 0.005)
        with pytest.raises(KeyboardInterrupt):
            mmlr_fast.fit(X, y, solver="cd", max_iter=1, n_jobs=1)
    """)


def test_ctrl_c_reaches_the_folds_in_the_middle_of_an_iteration(run_script):
    run_script("""
        import time
        from mmlr_fast._rows.shard import Shard
        from mmlr_fast.sklearn import MMLRClassifierCV

        aim, calls = Shard.aim, []

        def interrupted(*arguments):
            calls.append(1)
            if len(calls) == 1:
                os.kill(os.getpid(), signal.SIGINT)
                time.sleep(0.5)  # for the main thread to hear it
            return aim(*arguments)

        Shard.aim = interrupted
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with pytest.raises(KeyboardInterrupt):
            MMLRClassifierCV(solver="newton", n_jobs=1).fit(*counts(500, 60, 8, length=200))
        assert len(calls) == 1
    """)
