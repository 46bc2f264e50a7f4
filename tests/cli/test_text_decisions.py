"""What the command shows and writes of a text model's decisions."""

import csv
import re
from pathlib import Path

import numpy as np
import pytest
from text_reference import topical

import mmlr_fast

TEXTS, LABELS = topical(400, 4, n_words=5)


def write(texts=TEXTS, labels=LABELS):
    with open("train.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("text", "label"), *zip(texts, labels, strict=True)])


def test_training_ends_with_the_held_out_scores(mmlr):
    write()
    last = mmlr("train train.csv model").out.splitlines()[-1]
    validation = mmlr_fast.load("model").validation_
    assert f"accuracy {validation.accuracy:.1%} and macro-F1 {validation.f1_macro:.1%}" in last
    assert last in mmlr("info model").out
    assert "held-out" not in mmlr("train --no-calibrate train.csv model").out
    assert not mmlr_fast.load("model").model.has_probabilities


def test_an_unsure_answer_is_an_empty_line(mmlr):
    write()
    mmlr("train --min-precision 0.97 --folds 5 train.csv model")
    expected = mmlr_fast.load("model").predict([*TEXTS, "never seen"]).tolist()
    Path("new.txt").write_text("\n".join([*TEXTS, "never seen\n"]))
    mmlr("predict new.txt model out")
    assert Path("out").read_text().splitlines() == [label or "" for label in expected]
    assert expected[-1] is None
    n_sure, n_right = np.count_nonzero(expected), np.equal(expected[:-1], LABELS).sum()
    printed = mmlr("test train.csv model").out
    assert re.search(rf"Precision = .*\({n_right}/{n_sure}\)\nCoverage = .*{n_sure}/400", printed)


def test_suspects_come_with_their_lines_and_stay_text(mmlr):
    texts, labels = topical(200, 4, n_words=30)
    texts[0] += "\non two lines"
    texts[9], labels[9] = "=" + texts[9], labels[10]
    write(texts, labels)
    mmlr("train train.csv model --suspects suspects.csv")
    with open("suspects.csv", newline="", encoding="utf-8") as file:
        (row,) = csv.DictReader(file)
    assert float(row.pop("probability")) > 0.9
    assert row == {"line": "12", "label": "class 2", "predicted": "class 1", "text": "'" + texts[9]}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--suspects train.csv", "would replace the input"),
        ("--suspects model", "both be written"),
        ("--suspects out.csv -v 3", "--suspects cannot go with -v"),
        ("--folds 6", "--folds is 6"),
        ("--min-precision 0.9 --no-calibrate", "None without --calibrate"),
    ],
)
def test_what_cannot_be_done_is_refused_by_its_flag(mmlr, flags, message):
    write()
    assert message in mmlr(f"train train.csv model {flags}", status=1).err
    assert [path.name for path in Path().iterdir()] == ["train.csv"]
