"""Options and sizes that are refused, and what the error then allows."""

import inspect
import math
import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse
from problems import assert_same_bits, documents

import mmlr_fast
from mmlr_fast._problem.options import Options
from mmlr_fast.cli.arguments import parse_arguments

X, Y = documents(30, 6, 3)
REFUSED = {
    "loss": (["log", "MMLR", None, ["hinge"]], "'mmlr', 'logistic', 'hinge', 'squared_hinge'"),
    "multi_class": (["multinomial", None], "'auto', 'crammer_singer', 'ovr'"),
    "solver": (["lbfgs", 0], "'auto', 'cd', 'gd', 'newton'"),
    "C": ([0, -1, -math.inf, math.nan, "1", None, True, [1], 1j], "above 0"),
    "gamma": ([0, -1, math.inf, math.nan, "scale"], "above 0"),
    "tol": ([-1e-3, 1, math.nan, None], "at least 0"),
    "max_iter": ([0, -1, 2.5, True], "above 0"),
    "n_jobs": ([0, 1.5, "all"], "-1 for all"),
    "random_state": ([-1, 0.5, "seed"], "whole number"),
    "fit_intercept": (["False", None, 2], "True or False"),
    "prune": ([-0.1, math.inf, math.nan, None, True, "all"], "at least 0"),
    "min_labels": ([-1, 0.5, None, True, "one"], "'auto' or a whole number"),
    "tune_thresholds": (["f1", True, 0], "'f1_micro' or 'f1_macro'"),
    "calibrate": (["sigmoid"], "True or False"),
    "class_weight": (["auto", [1, 2], {0: -1}, {0: math.nan}, {0: 1e308}], "'balanced'"),
}


@pytest.mark.parametrize(
    ("name", "value"), [(name, value) for name, (bad, _) in REFUSED.items() for value in bad]
)
def test_a_bad_option_is_told_what_is_allowed(name, value):
    with pytest.raises(ValueError, match=f"^{name} is .*{REFUSED[name][1]}"):
        mmlr_fast.fit(X, Y, **{name: value})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": "hinge", "gamma": 10}, "only 'mmlr' and 'logistic'"),
        ({"loss": "squared_hinge", "gamma": 10}, "only 'mmlr' and 'logistic'"),
        ({"loss": "squared_hinge", "multi_class": "crammer_singer"}, "'auto' or 'ovr'"),
        ({"C": math.inf}, "unless loss='hinge'"),
        ({"y": np.eye(3)[Y], "multi_class": "crammer_singer"}, "'auto' or 'ovr'"),
        ({"tune_thresholds": "f1_micro"}, "None or 'f1_macro' with 3 classes"),
        ({"min_precision": 0.9}, "None without calibrate=True"),
        ({"y": np.eye(3)[Y], "min_precision": 0.9, "calibrate": True}, "several labels"),
        ({"min_labels": 2}, "at most 1"),
        ({"y": np.eye(3)[Y], "min_labels": 4}, "at most 3"),
        ({"C": 1e300}, "scale"),
        ({"C": 1e-300}, "scale"),
    ],
)
def test_an_impossible_pairing_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        mmlr_fast.fit(**{"X": X, "y": Y, **options})


@pytest.mark.parametrize("real", [np.float32, np.float64, Fraction])
@pytest.mark.parametrize("whole", [np.int8, np.uint64])
def test_any_type_of_number_serves(real, whole):
    reals = {"C": 2.0, "gamma": 4.0, "tol": 2.0**-12}
    wholes = {"max_iter": 127, "n_jobs": 1, "random_state": 3}
    typed = {name: real(value) for name, value in reals.items()}
    typed |= {name: whole(value) for name, value in wholes.items()}
    model = mmlr_fast.fit(X, Y, fit_intercept=np.True_, **typed)
    assert_same_bits(model, mmlr_fast.fit(X, Y, **reals, **wholes))
    assert "C=2, gamma=4" in repr(model)


def test_huge_counts_serve():
    assert mmlr_fast.fit(X, Y, max_iter=10**30, n_jobs=10**6, random_state=2**200).converged_


@pytest.mark.parametrize(("n_features", "n_classes"), [(2**26, 20_000), (2**45, 2)])
def test_weights_too_large_for_memory_are_refused_before_allocating(n_features, n_classes):
    wide = scipy.sparse.eye(n_classes, format="csr")
    wide.resize(n_classes, n_features)
    tracemalloc.start()
    try:
        with pytest.raises(MemoryError, match=f"{n_features:,} columns.* GiB"):
            mmlr_fast.fit(wide, np.arange(n_classes))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 1e7


def test_verbose_takes_a_level(capsys):
    assert mmlr_fast.fit(np.eye(2), [0, 1], verbose=2).options.verbose is True
    assert "gap" in capsys.readouterr().err


def test_every_interface_takes_every_option_with_its_default():
    estimators = pytest.importorskip("mmlr_fast.sklearn")
    defaults = vars(Options())
    for function in mmlr_fast.fit, estimators.MMLRClassifier, estimators.MMLRClassifierCV:
        parameters = inspect.signature(function).parameters
        others = {"C": "Cs", "gamma": "gammas", "folds": "cv"}  # as the search has them
        found = {name: parameters.get(name, parameters.get(others.get(name))) for name in defaults}
        assert all(found[name].default == defaults[name] for name in defaults if name in parameters)
        assert None not in found.values()
    assert set(vars(parse_arguments(["train", "data"]))) >= set(defaults) - {"verbose"}
