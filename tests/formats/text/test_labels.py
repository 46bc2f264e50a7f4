"""Labels as other programs write them, and the warnings about those that look wrong."""

import csv
import json

import pytest

from mmlr_fast import read_text

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def read(tmp_path):
    def run(labels, suffix="csv", header=("label",), **options):
        path = tmp_path / f"a.{suffix}"
        rows = [label if len(header) > 1 else [label] for label in labels]
        with path.open("w", newline="", encoding="utf-8") as file:
            if suffix == "csv":
                csv.writer(file).writerows([["text", *header], *(["some", *row] for row in rows)])
            for row in rows if suffix == "jsonl" else ():
                print(
                    json.dumps({"text": "some", **dict(zip(header, row, strict=True))}), file=file
                )
        return read_text(path, **options)[1]

    return run


@pytest.mark.parametrize(
    "cell",
    [
        "['x' '1']",
        "{'x', 1}",
        "('x', \"1\",)",
        "[x, 1]",
        "x|1",
        "[np.str_('x'), np.int64(1)]",
        '[ "x", "1" ]',
        "['x'\n '1']",
        '["\\u0078", 1.0]',
        '{x,"1"}',
        'c("x", "1")',
        "frozenset({'x', 1})",
        '{"x": 1, "y": 0, "1": true}',
        "{'x': 1.0, 'y': 0.0, '1': 1.0}",
    ],
)
def test_a_cell_may_be_a_collection(read, cell):
    cells = [cell, "set()", "[ 1 22]", "[]", "character(0)"]
    assert read(cells, multilabel=True) == [["x", "1"], [], ["1", "22"], [], []]


@pytest.mark.parametrize(
    "cell",
    [
        "['x', 'y'",
        "[x, y] z",
        "[['x'], ['y']]",
        '{"choices": ["x"]}',
        "{'x': 0.7}",
        "{'x': y}",
        "{x",
    ],
)
def test_a_cell_that_starts_like_a_list_is_one_or_is_refused(read, cell):
    with pytest.raises(ValueError, match="line 3 has"):
        read(["x", cell], multilabel=True)


def test_a_lone_label_may_have_brackets(read):
    labels = ["[deleted]", "(0, 5]", "[Bug] crash", "[18-25]"]
    assert read([*labels, "['a']"]) == [*labels, "a"]
    assert read(["[bug] ui;docs"], multilabel=True) == [["[bug] ui", "docs"]]
    with pytest.raises(ValueError, match="label_case='keep'"):
        read(["[0,5]"])
    assert read(["[0,5]"], label_case="keep") == ["[0,5]"]


@pytest.mark.parametrize(
    ("suffix", "labels"),
    [
        ("jsonl", [[0, 1, 0], [1, 0, 0]]),
        ("jsonl", [[0, 1], [1, 0]]),
        ("jsonl", [[False, True], [True, False]]),
        ("jsonl", [[0.0, 1.0, 1.0]]),
        ("csv", ["[0. 1. 0.]"]),
        ("csv", ["0 1 0"]),
        ("csv", ["[1. 0.]", "[0. 1.]"]),
        ("csv", ["{t,f,f}"]),
        ("csv", ["c(TRUE, FALSE, TRUE)"]),
        ("csv", ["0,1,0"]),
    ],
)
def test_one_hot_lists_are_not_tags(read, suffix, labels):
    with pytest.raises(ValueError, match="0 and 1"):
        read(labels, suffix, multilabel=True)


def test_tags_may_be_numbered_from_zero(read):
    assert read([[0], [0, 1], [1]], "jsonl", multilabel=True) == [["0"], ["0", "1"], ["1"]]


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_a_column_for_each_label(read, suffix):
    options = {"suffix": suffix, "header": ["a", "b"], "label": ["a", "b"]}
    rows = [(1, 0), (None, 1.0), (True, "yes"), (0, False)]
    assert read(rows, multilabel=True, **options) == [["a"], ["b"], ["a", "b"], []]
    assert read(rows[:2], **options) == ["a", "b"]
    with pytest.raises(ValueError, match="multilabel=True"):
        read(rows, **options)
    with pytest.raises(ValueError, match="for the label 'b', where 0 or 1 must be"):
        read([(1, -1)], multilabel=True, **options)


@pytest.mark.parametrize("label", [[2, 3, 4], ["2", "3", "4"], ["1", "2", "3"]])
def test_columns_may_be_named_by_numbers(read, label):
    assert read([(1, 0, 0), (0, 1, 0)], header="123", text="text", label=label) == ["1", "2"]


def test_a_whole_number_is_one_label_with_or_without_its_point(read):
    labels = ["1", "0.0", "1.0", "0", "1.10"]
    assert read(labels) == ["1", "0.0", "1", "0.0", "1.10"]
    assert read(labels, label_case="keep") == labels


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (["NA", "EU"], {}, "'NA'"),
        ([*"ababab", "bb"], {}, "1 label.s. that only one row has.*'bb' in line 8$"),
        ([*"ababab", "a b"], {"multilabel": True}, "'a b' in line 8$"),
        ([*"ababab", "c,c"], {"multilabel": True}, "'c' in line 8$"),
        ([*"aabcdefg"], {}, r"mostly unique.*'b' in line 4, 'c' in line 5, 'd' in line 6, \.\.\.$"),
    ],
)
def test_odd_labels_get_a_warning(read, labels, options, message):
    with pytest.warns(UserWarning, match=message):
        assert len(read(labels, **options)) == len(labels)


def test_labels_that_recur_in_any_spelling_get_none(read):
    assert read(["a", " a", "b", "b ", "1", "1.0"]) == [*"aabb11"]
