import os
import re
from pathlib import Path

import numpy as np
import pytest
from problems import tagged

import mmlr_fast


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        ("-c 4 -w-1 3 -w+1 0.5 -m 1", {"C": 4, "class_weight": {-1: 3, 1: 0.5}, "n_jobs": 1}),
        ("--loss logistic --gamma 2 --C 3", {"loss": "logistic", "gamma": 2, "C": 3}),
        ("--no-fit-intercept --tol 1e-6", {"fit_intercept": False, "tol": 1e-6}),
        ("--class_weight balanced --solver gd", {"class_weight": "balanced", "solver": "gd"}),
        ("--random-state 3 --calibrate", {"random_state": 3, "calibrate": True}),
    ],
)
def test_trains_what_fit_trains(mmlr, make_files, flags, options):
    expected = mmlr_fast.fit(*make_files(), **options)
    outcome = mmlr(f"train {flags} train")
    model = mmlr_fast.load("train.model")
    assert f"#iter = {expected.n_iter_}\n" in outcome.out
    assert outcome.err == ""
    assert model.options == expected.options
    assert model.classes_.dtype == np.int64
    np.testing.assert_array_equal(model.coef_, expected.coef_)
    np.testing.assert_equal(model.calibration_, expected.calibration_)


def test_takes_weights_and_an_earlier_model_from_files(mmlr, make_files):
    X, y = make_files()
    weights = np.arange(len(y)) % 3
    np.savetxt("weights", weights)
    mmlr("train train model")
    expected = mmlr_fast.fit(X, y, sample_weight=weights, init=mmlr_fast.load("model"))
    mmlr("train --sample-weight weights --init model train model")
    np.testing.assert_array_equal(mmlr_fast.load("model").coef_, expected.coef_)


@pytest.mark.parametrize(
    ("flags", "loss", "l1_ratio"),
    [
        ("-s 0 -B 1 -R -e 1e-9", "logistic", 0),
        ("-s 5 -B 1 -R -e 1e-9", "squared_hinge", 1),
        ("-s 6 -B 1 -R -e 1e-9", "logistic", 1),
        ("--l1-ratio 0.5 --multi-class ovr --tol 1e-9", "mmlr", 0.5),
    ],
)
def test_the_intercept_is_free(mmlr, make_files, flags, loss, l1_ratio):
    options = {"loss": loss, "l1_ratio": l1_ratio, "multi_class": "ovr", "tol": 1e-9}
    expected = mmlr_fast.fit(*make_files((1, 2, 3)), **options)
    mmlr(f"train {flags} train model")
    np.testing.assert_allclose(mmlr_fast.load("model").intercept_, expected.intercept_, atol=1e-6)


def test_an_l1_search_starts_at_the_first_weight(mmlr, make_files):
    X, y = make_files()
    C = 2 ** float(re.search(r"log2c= *(\S+)", mmlr("train -s 6 -C train").out)[1])
    options = {"loss": "logistic", "l1_ratio": 1, "fit_intercept": False}
    assert [mmlr_fast.fit(X, y, C=C * f, **options).coef_.any() for f in (0.5, 1)] == [False, True]


def test_a_search_that_ends_before_the_first_weight_says_so(mmlr, make_files):
    X, y = make_files()
    assert mmlr("train -s 6 -C train").err == ""
    mmlr_fast.write_libsvm("tiny", X * 1e-6, y)
    C = float(re.search(r"start at C = (\S+), but -C stops", mmlr("train -s 6 -C tiny").err)[1])
    options = {"loss": "logistic", "l1_ratio": 1, "fit_intercept": False}
    fits = [mmlr_fast.fit(X * 1e-6, y, C=C * f, **options) for f in (0.5, 1)]
    assert [model.coef_.any() for model in fits] == [False, True]


def test_objective_of_two_class_crammer_singer_is_liblinears(mmlr, make_files):
    X, y = make_files()
    printed = re.search(r"objective = (\S+),", mmlr("train -s 4 -c 3 train model").out)[1]
    w = np.loadtxt("model", skiprows=6)
    hinge = np.maximum(0, 1 - y * (X @ (w[:, 0] - w[:, 1])))
    assert float(printed) == pytest.approx((w**2).sum() / 2 + 3 * hinge.sum(), rel=1e-5)


@pytest.mark.parametrize(("epsilon", "tol"), [(0.1, 1e-4), (1e-7, 1e-7)])
def test_e_only_tightens(mmlr, make_files, epsilon, tol):
    make_files()
    mmlr(f"train -s 1 -e {epsilon} --format mmlr train model")
    assert mmlr_fast.load("model").options.tol == tol


def test_warnings_are_lines_that_q_does_not_hide(mmlr, make_files):
    make_files()
    first, second = mmlr("train -s 3 -q -w9 2 --max-iter 1 train").err.splitlines()
    assert first == "mmlr: warning: class label 9 specified in weight is not found"
    assert second.startswith("mmlr: warning: The fit stopped")
    assert "3 of the fits stopped" in mmlr("train -v 3 --max-iter 1 train").err


def test_leave_one_out_is_that_of_separate_fits(mmlr, make_files):
    X, y = (part[:25] for part in make_files((1, 2, 3)))
    mmlr_fast.write_libsvm("few", X, y)
    right = 0
    for row in range(25):
        rest = np.flatnonzero(np.arange(25) != row)
        right += mmlr_fast.fit(X[rest], y[rest], tol=1e-8).score(X[[row]], y[[row]])
    assert mmlr("train -v 25 --tol 1e-8 few").out == f"Cross Validation Accuracy = {4 * right:g}%\n"
    assert sorted(os.listdir()) == ["few", "test", "train"]


def test_search_reports_the_first_best_C(mmlr, make_files):
    make_files()
    *lines, last = mmlr("train -C -c 0.125 -v 3 train").out.splitlines()
    powers, rates = np.array([re.findall(r"= *(\S+)", line) for line in lines], float).T
    assert powers.tolist() == list(range(-3, 11))
    assert last == f"Best C = {2 ** powers[rates.argmax()]:g}  CV accuracy = {rates.max():g}%"
    assert mmlr("train -C -c 0.125 -v 3 -q train").out == last + "\n"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("-B 1 train old", "default is -s 1"),
        ("-R train old", "default is -s 1"),
        ("-e 0.1 train old", "default is -s 1"),
        ("-s 11 -p 0.1 train old", "0 or 7 (logistic)"),
        ("-s 5 --l1-ratio 0.5 train old", "cannot go with --l1-ratio"),
        ("-s 1 --loss hinge train old", "cannot go with --loss"),
        ("-s 1 -B 1 -R train old", "-R needs"),
        ("-s 1 -B nan train old", "-B is nan"),
        ("-s 1 -e 0 train old", "-e is 0"),
        ("-s 1 -w1 0 train old", "above 0"),
        ("-w1.5 2 train old", "whole label"),
        ("-w9 2 train old", "names 9"),
        ("-w1 2 --class-weight balanced train old", "either"),
        ("-c 0 train old", "C is 0"),
        ("-c x train old", "invalid float"),
        ("-v 1 train", "at least 2 folds"),
        ("--nonsense train old", "--help"),
        ("absent old", "absent: No such file"),
        ("bad old", "bad, line 2"),
        ("empty old", "empty has no rows"),
        ("sets old", "pass --multilabel"),
        ("--multilabel -s 1 sets old", "multi-label"),
        ("--multilabel lone old", "no label above 0"),
        ("--one-based huge old", "pass --zero-based"),
        ("-s 1 huge old", "32-bit"),
        ("train train", "would replace the input"),
        ("bad absent/model", "absent/model: No such file"),  # before the data is even read
        ("bad .", "Is a directory"),
    ],
)
def test_an_error_is_one_line_and_changes_no_file(mmlr, make_files, line, message):
    make_files()
    Path("old").write_text("solver_type L2R_LR\n")
    Path("bad").write_text("1 1:1\n2 1:x\n")
    Path("empty").write_text("")
    Path("sets").write_text("0,1 1:1\n1 2:1\n")
    Path("lone").write_text("0 1:1\n 2:1\n")
    Path("huge").write_text("1 0:1\n4000000000 1:1\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    outcome = mmlr(f"train {line}", status=1)
    assert message in outcome.err
    assert (outcome.out, outcome.err.count("\n")) == ("", 1)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    ("text", "flags", "status", "advice"),
    [
        ("0:1 2:0.2\n1:2.5 2:0.9\n", "", 1, "--sample-weight"),
        ("2 3 2\n0 0:1\n1 2:1\n", "", 1, "--multilabel and --zero-based"),
        ("0 1:1\n1 1:2\n0 1:3\n", "--max-iter 1 --tol 1e-9", 0, "--max-iter 1: raise"),
        ("0 1:1\n1 2:1\n", "-w7 2", 1, "-w names 7"),
        ("0 1:1\n1 2:1\n", "--random-state -1", 1, "--random-state is -1"),
        ("0 1:1\n1 2:1\n2 3:1\n", "--calibrate --format liblinear", 1, "--format mmlr"),
    ],
)
def test_advice_is_given_in_flags(mmlr, text, flags, status, advice):
    Path("train").write_text(text)
    assert advice in mmlr(f"train {flags} train model", status=status).err


def test_a_pruned_model_of_label_sets_with_C_chosen(mmlr):
    X, Y = tagged()
    mmlr_fast.write_libsvm("train", X, Y)
    flags = "--multilabel -c auto --prune 0.3 --min-labels 2 --tune-thresholds f1_macro"
    trained = mmlr(f"train {flags} train model")
    options = {"C": "auto", "prune": 0.3, "min_labels": 2, "tune_thresholds": "f1_macro"}
    model = mmlr_fast.fit(X, Y, **options)
    assert f"Best C = {model.options.C:g}" in trained.out
    assert f"{model.coef_.nnz:,}, pruned at 0.3" in mmlr("info model").out
    assert f"= {100 * model.score(X, Y):g}%" in mmlr("predict train model out").out
    lines = [",".join(map(str, np.flatnonzero(row))) for row in model.predict(X)]
    assert Path("out").read_text().splitlines() == lines
    for others in "-s 1", "-v 3":
        assert "-c auto cannot go" in mmlr(f"train -c auto {others} train", status=1).err
    assert "invalid float or auto value" in mmlr("train -c best train", status=1).err
