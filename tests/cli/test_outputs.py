"""What the command writes, and what it refuses to write over."""

import gzip
import select
import subprocess
from pathlib import Path

import pytest

import mmlr_fast

TABLE = "text,label\n" + "card fee,billing\nlate parcel,shipping\n" * 3


@pytest.fixture(autouse=True)
def _trained(_in_an_empty_folder, mmlr):
    Path("jan.csv").write_text(TABLE)
    mmlr("train jan.csv model")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("feb.csv", TABLE.encode()),
        ("feb.csv.gz", gzip.compress(TABLE.encode())),
        ("broken.gz", b"no gzip"),
        ("feb", b"1 1:1\n"),
    ],
)
def test_a_model_replaces_no_data(mmlr, name, content):
    Path(name).write_bytes(content)
    assert "is no model" in mmlr(f"train jan.csv {name}", status=1).err
    assert Path(name).read_bytes() == content


@pytest.mark.parametrize("name", ["old", "old.gz"])
def test_a_model_replaces_an_empty_file_or_a_model(mmlr, name):
    Path(name).touch()
    mmlr(f"train jan.csv {name} -c 1")
    mmlr(f"train jan.csv {name} -c 2")
    assert mmlr_fast.load(name).model.options.C == 2


def test_predictions_replace_no_model(mmlr):
    mmlr("train jan.csv other")
    assert "is a model" in mmlr("predict jan.csv model other", status=1).err
    assert len(mmlr_fast.load("other").classes_) == 2


def test_predictions_replace_no_text_of_a_folder(mmlr):
    Path("texts/billing").mkdir(parents=True)
    Path("texts/billing/1").write_text("card fee")
    assert "a file of the input" in mmlr("predict texts model texts/billing/1", status=1).err


def test_predictions_are_compressed_as_their_name_says(mmlr):
    mmlr("predict jan.csv model out.gz")
    assert gzip.decompress(Path("out.gz").read_bytes()) == b"billing\nshipping\n" * 3


@pytest.mark.parametrize(
    ("label", "written"),
    [
        ("=1+1", "'=1+1"),
        ("@home", "'@home"),
        ("-x", "'-x"),
        ('"=1"', '\'"=1"'),
        ("a,=1", "a,'=1"),
        ("-1", "-1"),
        ("+2.5e3", "+2.5e3"),
        ("e-mail", "e-mail"),
    ],
)
def test_a_label_is_no_formula_in_a_spreadsheet(mmlr, label, written):
    mmlr_fast.fit_text(["one", "two"], [label, "z"]).save("model")
    Path("new.txt").write_text("one\n")
    for name, expected in ("out.csv", written), ("out.tsv", written), ("out", label):
        mmlr(f"predict new.txt model {name}")
        assert Path(name).read_text() == f"{expected}\n"


def test_train_says_what_it_read(mmlr):
    Path("feb.csv").write_text(f"February\n{TABLE},\n\n{TABLE}".replace(",", ";"))
    assert mmlr("train feb.csv model").out.splitlines()[0] == (
        "Read 12 rows of a table with semicolons and a header; text from column 'text', label from "
        "column 'label'; skipped 1 title row(s), 2 empty row(s), 1 repeated header(s)"
    )
    assert mmlr("train feb.csv model -q").out == ""


@pytest.mark.parametrize(
    ("header", "form"), [("", "{}"), ("id,text\n", "7,{}"), ("", '{{"text": "{}"}}')]
)
def test_a_piped_row_is_answered_while_the_pipe_is_open(spawn, header, form):
    with spawn("predict /dev/stdin model /dev/stdout", stdin=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(header.encode())
        for text, label in [("fee", b"billing\n"), ("parcel", b"shipping\n")] * 2:
            process.stdin.write(f"{form.format(text)}\n".encode())
            assert select.select([process.stdout], [], [], 60)[0]
            assert process.stdout.readline() == label
        assert process.communicate() == (b"", b"")
