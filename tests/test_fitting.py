"""What `fit` returns, warns and prints."""

import inspect
import io
import subprocess
import sys
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import assert_same_bits, documents, every_solver

import mmlr_fast


@pytest.mark.parametrize(("n_classes", "n_columns"), [(2, 1), (3, 3)])
def test_shapes_and_scores(n_classes, n_columns):
    X, y = documents(50, 7, n_classes)
    model = mmlr_fast.fit(X, y)
    assert model.coef_.shape == (n_columns, 7)
    assert model.intercept_.shape == (n_columns,)
    scores = (X @ model.coef_.T + model.intercept_).squeeze()
    assert_allclose(model.decision_function(X), scores, atol=1e-14)
    predicted = scores > 0 if n_classes == 2 else scores.argmax(axis=1)
    assert_array_equal(model.predict(X), predicted)
    assert model.score(X, y) == np.mean(predicted == y)
    assert model.decision_function(X[:0]).shape == (0, *scores.shape[1:])
    assert model.predict(X[:0]).shape == (0,)


@every_solver
def test_the_history_ends_on_the_proven_gap(solver):
    model = mmlr_fast.fit(*documents(), solver=solver)
    last = model.history_[-1]
    assert (last.n_iter, last.gap, last.is_proven) == (model.n_iter_, model.duality_gap_, True)
    assert model.solver_ == last.solver
    assert solver in ("auto", model.solver_)


@every_solver
def test_stopping_short_warns_with_the_gap_and_a_remedy(solver):
    with pytest.warns(mmlr_fast.ConvergenceWarning, match="max_iter=1: raise") as caught:
        model = mmlr_fast.fit(*documents(), solver=solver, max_iter=1)
    assert not model.converged_
    assert f"{model.duality_gap_:.3g}" in str(caught[0].message)
    assert caught[0].filename == __file__


def test_only_verbose_prints_and_it_changes_nothing(capfd):
    quiet = mmlr_fast.fit(*documents())
    assert capfd.readouterr() == ("", "")
    verbose = mmlr_fast.fit(*documents(), verbose=True)
    out, err = capfd.readouterr()
    assert out == ""
    assert f"gap <= {verbose.duality_gap_:.2e}" in err
    assert_same_bits(verbose, quiet)


@pytest.mark.parametrize("verbose", [None, False])
@pytest.mark.parametrize("stream", ["terminal", "notebook", "file"])
@pytest.mark.parametrize("quiet_seconds", [0, 1e3])
def test_a_long_fit_shows_progress_to_a_person(monkeypatch, quiet_seconds, stream, verbose):
    module = "ipykernel.iostream" if stream == "notebook" else __name__
    members = {"isatty": lambda _: stream == "terminal", "__module__": module}
    monkeypatch.setattr(sys, "stderr", type("Stream", (io.StringIO,), members)())
    monkeypatch.setattr("mmlr_fast._progress.QUIET_SECONDS", quiet_seconds)
    mmlr_fast.fit(*documents(), verbose=verbose)
    is_due = quiet_seconds == 0 and stream != "file" and verbose is None
    assert ("iterations" in sys.stderr.getvalue()) == is_due


def test_the_defaults_of_fit_and_fit_path_agree():
    (options,) = {model.options for model in mmlr_fast.fit_path(*documents(), Cs=[1.0])}
    parameters = inspect.signature(mmlr_fast.fit).parameters
    assert vars(options) == {name: parameters[name].default for name in vars(options)}


def test_importing_loads_no_extra(child_environment):
    script = "import sys, mmlr_fast; print(*sys.modules)"
    loaded = subprocess.check_output(
        [sys.executable, "-c", script], env=child_environment, text=True
    )
    assert not {"sklearn", "dask", "matplotlib", "pandas", "scipy"} & set(loaded.split())


def test_a_model_with_no_weights_warns_unless_a_path_goes_on_from_it():
    X, y = documents()
    with pytest.warns(UserWarning, match="Every weight is zero.*C=0.001 may be too small"):
        mmlr_fast.fit(X, y, l1_ratio=1, C=1e-3)
    with pytest.warns(UserWarning, match="Every weight is zero.*labels and the features"):
        mmlr_fast.fit(X, np.ones((len(y), 2)))
    with warnings.catch_warnings(action="error"):
        first, last = mmlr_fast.fit_path(X, y, Cs=[1e-3, 10], l1_ratio=1)
    assert (first.coef_.any(), last.coef_.any()) == (False, True)
