import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file

import mmlr_fast
from mmlr_fast._prediction import weights
from mmlr_fast.cli import rows


def write(name, text):
    Path(name).write_text(text)


@pytest.mark.parametrize("flags", ["", "-s 1"])
@pytest.mark.parametrize("is_folder", [False, True])
@pytest.mark.parametrize("first", [0, 1])
def test_a_test_file_is_never_shifted(mmlr, flags, is_folder, first):
    write("train", "".join(f"{label} {first + label}:1\n" for label in range(3)))
    write("test", f"1 {first + 1}:1 9:5\n2 {first + 2}:1\n")  # which looks one-based either way
    suffix = ".dir" if is_folder else ""
    if is_folder:
        mmlr("convert train train.dir")
        assert mmlr("convert test test.dir").out == "test.dir: 2 rows, 9 features, 3 values\n"
    mmlr(f"train {flags} train{suffix} model")
    assert mmlr(f"predict test{suffix} model out") == (0, "Accuracy = 100% (2/2)\n", "")
    assert Path("out").read_text() == "1\n2\n"


@pytest.mark.parametrize("test", ["test", "folder"])
def test_index_zero_is_an_unseen_column_for_a_one_based_model(mmlr, test):
    write("train", "1 1:1\n2 2:1\n")
    write("test", "1 0:9 1:1\n2 0:9 2:1\n")
    mmlr("convert test folder")
    mmlr("train train model")
    outcome = mmlr(f"predict {test} model out")
    assert "(2/2)" in outcome.out
    assert "index 0" in outcome.err


def test_the_base_is_not_guessed_for_a_model_from_python(mmlr, make_files):
    X, y = make_files()
    model = mmlr_fast.fit(X, y)
    model.save("model")
    dump_svmlight_file(X.toarray(), y, "zero", zero_based=True)
    for data in "zero", "train":
        assert "--zero-based" in mmlr(f"predict {data} model out", status=1).err
    assert not Path("out").exists()
    model.save("text", "liblinear")  # whose own tools count from 1
    assert mmlr("predict train text out") == mmlr("predict --one-based train model out")
    assert "--zero-based" in mmlr("predict zero text out", status=1).err
    for data in "--zero-based zero", "--one-based train":
        assert mmlr(f"predict -q {data} model out").out == ""
        np.testing.assert_array_equal(np.loadtxt("out"), model.predict(X))


def test_a_folder_gives_what_its_file_gives(mmlr, make_files, monkeypatch):
    monkeypatch.setattr(rows, "_ROWS_PER_BATCH", 7)
    make_files((3, 1, 2))
    for name in "train", "test":
        mmlr(f"convert {name} {name}.dir")
    mmlr("train -s 0 train")
    mmlr("train -s 0 train.dir/")
    assert Path("train.model").read_text() == Path("train.dir.model").read_text()
    assert mmlr("predict -b 1 test train.model a") == mmlr("predict -b 1 test.dir train.model b")
    assert Path("a").read_text() == Path("b").read_text()
    assert "converted otherwise" in mmlr("train --zero-based train.dir", status=1).err

    for part in "indices", "indptr":
        shutil.copytree("test.dir", part)
        np.memmap(f"{part}/X.{part}.bin", "<i4")[10] = 10**9
        assert "damaged" in mmlr(f"predict {part} train.model out", status=1).err


@pytest.mark.parametrize("flags", ["--loss logistic", "--calibrate"])
def test_probabilities_are_the_models(mmlr, make_files, flags):
    X, _ = make_files((3, 1, 2))
    mmlr(f"train {flags} train model")
    mmlr("predict -b 1 train model out")
    header, *lines = Path("out").read_text().splitlines()
    assert header == "labels 1 2 3"
    expected = mmlr_fast.load("model").predict_proba(X)
    np.testing.assert_allclose(np.loadtxt(lines)[:, 1:], expected, rtol=1e-5)


def test_margins_are_not_passed_off_as_probabilities(mmlr, make_files):
    make_files()
    mmlr("train train model")
    assert "--calibrate" in mmlr("predict -b 1 test model out", status=1).err


def test_labels_of_text_stay_on_their_lines(mmlr):
    mmlr_fast.fit(np.eye(3), ["café", "100%", "a\nb"]).save("model")
    write("test", "0 1:1\n0 2:1\n0 3:1\n")
    assert mmlr("predict --one-based test model out").out == ""
    assert Path("out").read_text("utf-8") == "café\n100%\n'a\\nb'\n"


@pytest.mark.parametrize("test", ["test", "folder"])
def test_label_sets(mmlr, test):
    write("train", "0,2 1:1\n1 2:1\n 3:1\n" * 4)
    write("test", "0,2 1:1\n1,7 2:1\n 3:1\n")
    mmlr("convert --multilabel test folder")
    assert "= 100%" in mmlr("train --multilabel -v 12 train").out
    mmlr("train --multilabel train model")
    assert "(2/3)" in mmlr(f"predict {test} model out").out
    assert Path("out").read_text() == "0,2\n1\n\n"


def test_no_rows_give_no_lines_and_a_bad_row_no_file(mmlr, make_files):
    make_files()
    mmlr("train train model")
    write("empty", "")
    assert mmlr("predict empty model out").out == Path("out").read_text() == ""
    write("bad", "1 1:1\n" * 200_000 + "1 x\n")
    assert "line 200001" in mmlr("predict bad model other", status=1).err
    assert not Path("other").exists()


@pytest.mark.parametrize("label", ["nan ", "? ", "NA ", "unknown ", "", "qid:3 "])
def test_rows_whose_labels_are_unknown_are_predicted_but_not_counted(mmlr, label):
    write("train", "5 1:1\n3 2:1\n")
    mmlr("train train model")
    write("test", f"{label}1:1\n{label}2:1\n\n")
    assert (mmlr("predict test model out").out, Path("out").read_text()) == ("", "5\n3\n")
    write("test", f"{label}1:1\n3 2:1\n3 1:1\n")
    assert mmlr("predict test model out").out == "Accuracy = 50% (1/2)\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1:1\n\n2:1\n", "line 2 is blank"),
        ("Title\n1:1\n", "line 1"),
        ("5,1,0\n", "model takes one label"),
        ("2 3 2\n0,1 1:1\n1 2:1\n", "pair, but the model takes one label"),
    ],
)
def test_a_line_that_may_or_may_not_be_a_row_is_refused(mmlr, text, message):
    write("train", "5 1:1\n3 2:1\n")
    write("test", text)
    mmlr("train train model")
    assert message in mmlr("predict test model out", status=1).err


def test_a_row_with_neither_labels_nor_features_is_answered(mmlr):
    write("data", "0 1:1\n \n1 2:1\n")  # as scikit-learn writes it
    mmlr("train --multilabel data model")
    assert "/3)" in mmlr("predict data model out").out
    assert Path("out").read_text().splitlines()[::2] == ["0", "1"]


def test_named_tags_are_written_by_name(mmlr):
    tags = pd.DataFrame([[1, 1], [0, 1], [0, 0]], columns=["a,b", "c"])
    mmlr_fast.fit(np.eye(3), tags, C=10).save("model")
    write("test", "0,1 1:1\n? 2:1\n")
    assert "(1/1)" in mmlr("predict --one-based test model out").out
    assert Path("out").read_text() == "'a,b',c\nc\n"
    write("test", "1:1\n\n2:1\n")
    assert "line 2 is blank" in mmlr("predict --one-based test model out", status=1).err


@pytest.mark.parametrize(
    "line",
    ["predict -b 1 data model out", "predict -b 1 --top-k 2 data model out", "test data model"],
)
def test_rows_are_scored_once_in_batches_of_any_size(mmlr, monkeypatch, line):
    write("data", "0,2 1:1\n1 2:1\n 3:1\n2 1:1 2:2\n" * 5)
    write("out", "")
    mmlr("train --multilabel --loss logistic data model")
    expected = mmlr(line), Path("out").read_text()
    sizes, score = [], weights.Weights._scores

    def counted(*arguments):
        sizes.append(len(scores := score(*arguments)))
        return scores

    monkeypatch.setattr(weights, "SCORES_PER_BATCH", 9)
    monkeypatch.setattr(weights.Weights, "_scores", counted)
    assert (mmlr(line), Path("out").read_text()) == expected
    assert sum(sizes) == 20 > max(sizes)
