import csv
import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import precision_recall_fscore_support
from text_reference import topical

import mmlr_fast

TEXTS, LABELS = topical(200, 4, n_words=6)
NEW, NEW_LABELS = topical(120, 5, n_words=3, seed=1)


def write(name, *columns, header=("body", "topic")):
    with open(name, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *zip(*columns, strict=True)])


def lines(name="out"):
    return Path(name).read_bytes().decode().split("\n")[:-1]


@pytest.fixture
def model(mmlr):
    write("train.csv", TEXTS, LABELS)
    write("new.csv", NEW_LABELS, range(120), NEW, header=("Topic", "id", "Body"))
    mmlr("train train.csv model --text body --label topic")
    return mmlr_fast.load("model")


def test_the_command_trains_as_fit_text_does(mmlr, model):
    same = mmlr_fast.fit_text(TEXTS, LABELS)
    np.testing.assert_array_equal(model.decision_function(NEW), same.decision_function(NEW))
    assert re.search(r"text column: +body\nlabel column: +topic", mmlr("info model").out)


@pytest.mark.parametrize("name", ["new.csv", "new.jsonl", "new.txt", "one.csv", "fasttext"])
def test_predict_gives_one_line_for_each_row(mmlr, model, name, monkeypatch):
    monkeypatch.setattr("mmlr_fast._checks.texts._FEWEST_CHARACTERS", 100)
    texts = NEW if name == "new.csv" else ["", *NEW, "", "a\u2028b\x0c\rc"]
    Path("new.jsonl").write_text("".join(json.dumps({"body": text}) + "\n" for text in texts))
    Path("new.txt").write_bytes("".join(f"{text}\n" for text in texts).encode())
    Path("fasttext").write_bytes("".join(f"__label__x {text}\n" for text in texts).encode())
    write("one.csv", texts, header=["body"])
    assert mmlr(f"predict {name} model out").out == ""
    assert lines() == model.predict(texts).tolist()


def test_top_k_and_probabilities(mmlr, model):
    best, chances = model.predict_top_k(NEW, 3)[0], model.predict_proba(NEW)
    mmlr("predict new.csv model out --top-k 3")
    assert [line.split("\t") for line in lines()] == best.tolist()
    mmlr("predict new.csv model out --top-k 9 -b 1")
    found = np.array([line.split("\t")[1::2] for line in lines()], float)
    np.testing.assert_allclose(found, -np.sort(-chances), rtol=1e-5)
    mmlr("predict new.csv model out -b 1")
    assert lines()[0].split("\t") == ["labels", *model.classes_]


def scores_in(outcome):
    rows = re.findall(r"^ +([\d.]+) +([\d.]+) +([\d.]+) +(\d+)  (.*)$", outcome.out, re.MULTILINE)
    return {name: list(map(float, numbers)) for *numbers, name in rows}


def assert_scores(outcome, truth, answers, names):
    found = scores_in(outcome)
    *by_class, n_rows = precision_recall_fscore_support(
        truth, answers, average=None, zero_division=0
    )
    expected = np.column_stack([100 * np.transpose(by_class), n_rows])
    np.testing.assert_allclose([found[name] for name in names], expected, atol=0.006)
    for kind in "macro", "micro":
        means = precision_recall_fscore_support(truth, answers, average=kind, zero_division=0)
        np.testing.assert_allclose(
            found[f"({kind} average)"][:3], 100 * np.array(means[:3]), atol=0.006
        )


def test_scores_are_scikit_learns(mmlr, model, monkeypatch):
    monkeypatch.setattr("mmlr_fast._checks.texts._FEWEST_CHARACTERS", 10)
    outcome = mmlr("test new.csv model")
    assert_scores(outcome, NEW_LABELS, model.predict(NEW), sorted(set(NEW_LABELS)))
    assert f"Accuracy = {100 * model.score(NEW, NEW_LABELS):g}%" in outcome.out
    assert "lacks 1 of the data's labels, such as class 4" in outcome.err


@pytest.mark.parametrize("labels", [(1, -1), (3, 1, 2)])
def test_libsvm_data_is_scored_too(mmlr, make_files, labels):
    make_files(labels)
    mmlr("train train model")
    accuracy = mmlr("predict test model out").out
    outcome = mmlr("test test model")
    assert_scores(
        outcome, mmlr_fast.read_libsvm("test")[1], np.loadtxt("out"), map(str, sorted(labels))
    )
    assert outcome.out.endswith(accuracy)


def test_tags_are_scored_and_cannot_break_a_line(mmlr):
    odd = "odd,\nor\tnot"
    for name, texts, labels in ("train", TEXTS, LABELS), ("new", *topical(90, 4, 2, seed=2)):
        tags = [[label, odd][: 1 + int(label[-1]) % 2] for label in labels]
        rows = (json.dumps({"text": t, "label": each}) for t, each in zip(texts, tags, strict=True))
        Path(f"{name}.jsonl").write_text("\n".join(rows))
    mmlr("train train.jsonl model --multilabel -c auto")
    model, outcome = mmlr_fast.load("model"), mmlr("test new.jsonl model")
    truth, answers = (
        [[c in row for c in model.classes_] for row in y] for y in (tags, model.predict(texts))
    )
    assert_scores(outcome, truth, answers, [*model.classes_[:-1], repr(odd)])
    best = model.predict_top_k(texts, 3)[0]
    hits = np.mean([[tag in true for tag in row] for row, true in zip(best, tags, strict=True)])
    assert f"P@3 = {100 * hits:g}%" in outcome.out
    mmlr("predict new.jsonl model out")
    assert len(lines()) == 90
    assert f"class 3,{odd!r}" in lines()


def test_flags_reach_the_fit(mmlr):
    write("train.csv", TEXTS, [label[-1] for label in LABELS], header=("text", "x"))
    flags = "--ngram-range 1 1 --char-ngram-range 0 0 --min-df 3 --no-lowercase -w1 2 -c 2"
    mmlr(f"train train.csv model {flags} --max-bytes 4kB")
    model = mmlr_fast.load("model")
    assert model.vectorizer.options == mmlr_fast.Vectorizer((1, 1), None, 3, None, False).options
    assert (model.model.options.class_weight, model.model.options.C) == ({"1": 2}, 2)
    assert Path("model").stat().st_size <= 4000
    mmlr("train train.csv again --init model")
    assert "Cross Validation Accuracy" in mmlr("train train.csv -v 3").out


def test_a_model_from_python_is_scored_on_a_files_labels(mmlr):
    numbers = [int(label[-1]) for label in LABELS]
    mmlr_fast.fit_text(TEXTS, numbers).save("model")
    write("new.csv", TEXTS, numbers, header=("text", "label"))
    assert "Accuracy = 100%" in mmlr("test new.csv model").out


def test_pipes(spawn, model):
    content = Path("train.csv").read_bytes()
    flags = "--input-format csv --text body"
    training = spawn(f"train /dev/stdin piped {flags}", stdin=subprocess.PIPE)
    assert training.communicate(content)[1] == b""
    predicting = spawn("predict /dev/stdin piped /dev/stdout", stdin=subprocess.PIPE)
    assert predicting.communicate(b"aaa0x1\nbbb1x1")[0] == b"class 0\nclass 1\n"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train new.csv m", "'Topic', 'id', 'Body'; choose with --text NAME and --label NAME"),
        ("train empty.csv m", "empty.csv has no rows"),
        ("train latin.csv m", "line 2 is not utf-8 text.* --encoding cp1252"),
        ("train train.csv m -s 3", "for LIBSVM data"),
        ("train train.csv m --format liblinear", "for LIBSVM data"),
        ("train train.csv m --zero-based", "does not apply"),
        ("train train.csv m --max-bytes lots", "invalid size"),
        ("train train m --min-df 2", "--min-df does not apply"),
        ("test case.csv model", "'Class 0', but the model has 'class 0'.* --label-case lower"),
        ("test empty.csv model", "no labelled rows"),
        ("predict test model out", "is LIBSVM data, but"),
        ("predict new.csv matrix out", "has no vocabulary"),
        ("predict new.csv model out --top-k 0", "at least 1"),
        ("train plain.txt m", "give its --input-format"),
        ("demo new.csv", "--text NAME"),
    ],
)
@pytest.mark.usefixtures("model")
def test_errors_advise_flags(mmlr, make_files, line, message):
    make_files()
    mmlr("train train matrix")
    write("empty.csv", [], [], header=("text", "label"))
    Path("plain.txt").write_text("card\tMy card\n")
    write("case.csv", ["a"], ["Class 0"])
    Path("latin.csv").write_bytes(b"text,label\ncaf\xe9,a\n")
    assert re.search(message, mmlr(line, status=1).err)
    assert not Path("m").exists()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "My card is late,2024-01-02T10:00Z\nI want a refund,2024-01-03T10:00Z\n"),
        ("a.csv", "id,topic\n1,a\n2,b\n"),
        ("a.csv", "topic\nclass 0\nclass 1\n"),
        ("a.csv", "ticket,complaint\n1,My card is late\n2,I want a refund\n"),
        ("a.csv", ",complaint\n0,My card is late\n1,I want a refund\n"),
        ("a.csv", "complaint\nMy card is late\nI want a refund\n"),
        ("a.csv", "My card is late, thanks\nI want a refund, ok\n"),
    ],
)
@pytest.mark.usefixtures("model")
def test_predict_asks_rather_than_answer_a_header_or_another_column(mmlr, name, content):
    Path(name).write_text(content)
    assert "choose with --text NAME" in mmlr(f"predict {name} model out", status=1).err


@pytest.mark.parametrize(
    ("name", "content", "flags"),
    [
        ("a.txt", "body\ttopic\naaa0x1\tx\nbbb1x1\ty\n", ""),
        ("a.txt", "class 3\taaa0x1\nclass 2\tbbb1x1\n", ""),
        ("a.csv", "body,,\naaa0x1,,\nbbb1x1,,\n", ""),
        ("a.csv", "Export\nnote\naaa0x1\nbbb1x1\n", "--text note"),
        ("a.csv", "1,aaa0x1 w1\n2,bbb1x1 w1\n", ""),
        ("a.tsv", "aaa0x1 w1\nbbb1x1 w1\n", ""),
        ("a.csv", "message,id\naaa0x1,1\nbbb1x1,2\n", ""),
        ("a.csv", "aaa0x1; w1\nbbb1x1; w1\n", ""),
        ("a.txt", "aaa0x1, w1\nbbb1x1, w1\n", ""),
        ("a.txt", "id,body\nbbb1x1,aaa0x1\naaa0x1,bbb1x1\n", ""),
        ("a.txt", "class 1,aaa0x1\nclass 0,bbb1x1\n", ""),
        ("a.txt", '[\n{"id": "bbb1x1", "text": "aaa0x1"},\n\n{"text": "bbb1x1"}\n]', ""),
        ("a.txt", '{ "id": "bbb1x1 bbb1x2", "text": "aaa0x1"}\n{"text": "bbb1x1"}', ""),
        ("a.txt", "aaa0x1\nsubject, title, bbb1x1\n", ""),
        ("a.txt", "aaa0x1\rw1\nbbb1x1\n", ""),
        ("a.txt", "aaa0x1\rbbb1x1\r", ""),
        ("a.txt", "x:y\n1:aaa0x1\n2:bbb1x1\n", "--delimiter : --header"),
        ("a.csv", "aaa0x1\nbbb1x1 w1\n", "--no-header"),
        ("a.csv", "id,body\n\n1,aaa0x1\n \n2,bbb1x1\n\n", ""),
    ],
)
@pytest.mark.usefixtures("model")
def test_predict_finds_the_texts(mmlr, name, content, flags):
    Path(name).write_text(content)
    mmlr(f"predict {name} model out {flags}")
    assert lines() == ["class 0", "class 1"]


@pytest.mark.parametrize(
    ("classes", "cells", "flags"),
    [
        (["Card", "Refund"], ["card", "REFUND"], "--label-case lower"),
        ([False, True], ["FALSE", "TRUE"], "--label-case lower"),
        ([0.0, 1.0], ["0.0", "1"], ""),
        (["a ", "e\u0301"], ["a", "é"], ""),
    ],
)
def test_a_files_labels_are_matched_to_the_models(mmlr, classes, cells, flags):
    mmlr_fast.fit_text(["one", "two"], classes).save("model")
    write("a.csv", ["one", "two"], cells, header=("text", "label"))
    assert "Accuracy = 100%" in mmlr(f"test a.csv model {flags}").out


def test_other_flags_leave_min_df_to_the_size_of_the_corpus(mmlr):
    write("a.csv", ["one", "two"], "ab", header=("text", "label"))
    mmlr("train a.csv model --no-lowercase")
    assert mmlr_fast.load("model").vectorizer.options.min_df == 1


@pytest.mark.parametrize(
    ("content", "flags"), [("1 1:1\nx 1:1\n", ""), ("x 1:1\n", "--input-format libsvm")]
)
def test_a_file_that_is_known_to_be_libsvm_data_gets_no_advice_on_text(mmlr, content, flags):
    Path("data").write_text(content)
    assert "--input-format" not in mmlr(f"train data {flags}", status=1).err


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "ticket,complaint\n1,My card\n2,A refund\n", "commas .* --input-format csv"),
        ("a.txt", "body\nMy card\n", "may be a header.* --input-format lines"),
        ("a.csv", "body\nfirst\rpart\n", "line 2 .*wrongly quoted"),
        ("a.csv", "id,body,date\n1,first\npart,today\n", "line 2 .*line break needs quotes"),
        ("a.csv", "Ticket ID,Customer mail\n1,my card\n2,a refund\n", "may be a header"),
        ("a.csv", "Customer mail\nmy card is late\nI want a refund\n", "may be a header"),
        ("a.csv", "Export of May\ntext\nmy card\n", "may be a header"),
        ("a.csv", "note\nMy card\nA refund\n", "--no-header .* --header"),
    ],
)
@pytest.mark.usefixtures("model")
def test_predict_refuses_what_could_shift_its_answers(mmlr, name, content, message):
    Path(name).write_bytes(content.encode())
    assert re.search(message, mmlr(f"predict {name} model out", status=1).err)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "id,body\n1,aaa0x1\n,\n3,bbb1x1\n"),
        ("a.jsonl", '{"body": "a"}\n{}\n{"body": "b"}'),
    ],
)
@pytest.mark.usefixtures("model")
def test_predict_answers_a_row_of_empty_cells(mmlr, name, content):
    Path(name).write_text(content)
    mmlr(f"predict {name} model out")
    assert len(lines()) == 3


@pytest.mark.parametrize("name", ["table.txt", "array.txt", "folder", "columns.csv"])
def test_train_test_and_predict_read_a_file_alike(mmlr, name):
    rows, names = sorted(zip(LABELS, TEXTS, strict=True)), sorted(set(LABELS))
    write("table.txt", *zip(*rows, strict=True), header=("label", "text"))
    Path("array.txt").write_text(json.dumps([{"topic": a, "body": b} for a, b in rows], indent=1))
    bits = ([int(label == name) for label, _ in rows] for name in names)
    write("columns.csv", *bits, [text for _, text in rows], header=[*names, "text"])
    for number, (label, text) in enumerate(rows):
        Path("folder", label).mkdir(parents=True, exist_ok=True)
        Path("folder", label, str(number)).write_text(text)
    flags = "--label 1 --label 2 --label 3 --label 4" * (name == "columns.csv")
    assert mmlr(f"train {name} model {flags}").out.startswith("Read 200 rows")
    mmlr(f"predict {name} model out")
    n_right = sum(answer == label for answer, (label, _) in zip(lines(), rows, strict=True))
    assert n_right > 190
    assert f"({n_right}/200)" in mmlr(f"test {name} model").out


def test_a_users_text_is_never_taken_for_an_option(mmlr):
    write("a.csv", ["x"], ["y"], ["z"], header=("a tol=1 b", "a min_df b", "c"))
    assert "'a tol=1 b', 'a min_df b'" in mmlr("train a.csv", status=1).err
