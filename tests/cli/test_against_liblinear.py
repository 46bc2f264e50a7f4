"""Both directions, against LIBLINEAR's own programs."""

import re
from pathlib import Path

import numpy as np
import pytest

import mmlr_fast

LABELS = [(-1, 1), (0, 1), (5, 2), (7, -3, 2, 4)]


def read_raw(path):
    header, weights = Path(path).read_text().split("\nw\n")
    return header, np.loadtxt(weights.splitlines(), ndmin=2)


def assert_same_predictions(mmlr, liblinear, model):
    accuracy = liblinear(f"predict test {model} theirs.out")
    assert mmlr(f"predict test {model} ours.out").out == accuracy
    assert Path("ours.out").read_text() == Path("theirs.out").read_text()


@pytest.mark.parametrize("labels", LABELS, ids=str)
@pytest.mark.parametrize("solver", range(8))
@pytest.mark.parametrize("flags", ["", "-c 0.1 -B 2 -w{0} 2 -w{1} 0.5 -w{0} 1.5", "-B 0"])
def test_solves_liblinears_problem(mmlr, liblinear, make_files, labels, solver, flags):
    make_files(labels)
    flags = f"-s {solver} {flags.format(*labels)} -e 1e-8 -q train"
    liblinear(f"train {flags} theirs")
    assert mmlr(f"train {flags} ours") == (0, "", "")
    (our_header, ours), (their_header, theirs) = read_raw("ours"), read_raw("theirs")
    assert our_header == their_header
    np.testing.assert_allclose(ours, theirs, atol=3e-3)
    assert_same_predictions(mmlr, liblinear, "ours")


@pytest.mark.parametrize("labels", LABELS, ids=str)
@pytest.mark.parametrize("solver", range(8))
@pytest.mark.parametrize("bias", [-1, 3])
def test_reads_liblinears_models(mmlr, liblinear, make_files, labels, solver, bias):
    make_files(labels)
    liblinear(f"train -s {solver} -B {bias} -q train theirs")
    assert_same_predictions(mmlr, liblinear, "theirs")

    model = mmlr_fast.load("theirs")
    X, _ = mmlr_fast.read_libsvm("test")
    assert model.classes_.tolist() == sorted(labels)
    np.testing.assert_array_equal(model.predict(X[:, :20]), np.loadtxt("theirs.out"))
    model.save("again", format="liblinear")
    assert read_raw("again")[0] == read_raw("theirs")[0]
    np.testing.assert_allclose(read_raw("again")[1], read_raw("theirs")[1], atol=1e-12)


@pytest.mark.parametrize("labels", LABELS, ids=str)
@pytest.mark.parametrize("solver", [0, 6, 7])
def test_probabilities_are_liblinears(mmlr, liblinear, make_files, labels, solver):
    make_files(labels)
    liblinear(f"train -s {solver} -B 1 -q train model")
    liblinear("predict -b 1 test model theirs")
    mmlr("predict -b 1 test model ours")
    ours, theirs = (Path(name).read_text().splitlines() for name in ("ours", "theirs"))
    assert ours[0] == theirs[0]
    np.testing.assert_allclose(np.loadtxt(ours[1:]), np.loadtxt(theirs[1:]), rtol=2e-5)


@pytest.mark.parametrize("labels", LABELS[2:], ids=str)
@pytest.mark.parametrize("loss", mmlr_fast.losses.NAMES)
@pytest.mark.parametrize("multi_class", ["auto", "ovr"])
@pytest.mark.parametrize("fit_intercept", [False, True])
def test_exports_keep_predictions(liblinear, make_files, labels, loss, multi_class, fit_intercept):
    X, y = make_files(labels)
    model = mmlr_fast.fit(X, y, loss=loss, multi_class=multi_class, fit_intercept=fit_intercept)
    model.save("model", format="liblinear")
    liblinear("predict test model out")
    X, _ = mmlr_fast.read_libsvm("test")
    np.testing.assert_array_equal(np.loadtxt("out"), model.predict(X[:, :20]))


def test_liblinear_reads_past_the_mark_of_index_zero(mmlr, liblinear):
    Path("train").write_text("1 0:1\n2 1:1\n")
    Path("test").write_text("1 1:1\n2 2:1\n")
    assert "index 0" in mmlr("train -s 1 train model").err
    assert liblinear("predict test model out") == "Accuracy = 100% (2/2)\n"


def test_leave_one_out_is_liblinears(mmlr, liblinear, make_files):
    make_files((3, 1, 2))
    Path("few").write_text("".join(Path("train").read_text().splitlines(keepends=True)[:30]))
    outcome = mmlr("train -s 0 -B 1 -v 99 -e 1e-8 -q few")
    assert outcome.out == liblinear("train -s 0 -B 1 -v 99 -e 1e-8 -q few")
    assert "more folds than rows" in outcome.err


@pytest.mark.parametrize("flags", ["-s 0", "-s 2 -B 3", "-s 2 -c 0.3"])
def test_search_starts_where_liblinears_does(mmlr, liblinear, make_files, flags):
    make_files()
    ours, theirs = mmlr(f"train {flags} -C train").out, liblinear(f"train {flags} -C train")
    our_grid, their_grid = (re.findall(r"log2c=.*\trate=", out) for out in (ours, theirs))
    assert our_grid[: len(their_grid)] == their_grid != []
