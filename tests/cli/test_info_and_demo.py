import re
import sys
from pathlib import Path

from mmlr_fast.demo import scipy_docstrings


def fields(outcome):
    return dict(re.findall(r"^(.+?): +(.*)$", outcome.out, re.MULTILINE))


def test_info_tells_only_what_the_format_records(mmlr, make_files):
    make_files((3, 1, 2))
    mmlr("train -c 4 train ours")
    mmlr("train -s 3 -c 4 -B 2 train theirs")
    ours, theirs = fields(mmlr("info ours")), fields(mmlr("info theirs"))
    assert (ours["format"], ours["classes"], ours["C"]) == ("mmlr", "3, joint", "4")
    assert (theirs["solver"], theirs["intercept"]) == ("L2R_L1LOSS_SVC_DUAL", "-B 2")
    assert "C" not in theirs
    assert "not a model" in mmlr("info train", status=1).err


def test_demo_learns_scipys_subpackages(mmlr):
    printed = fields(mmlr("demo"))
    assert float(printed["gap"].split(",")[0]) <= 1e-2
    assert float(printed["accuracy"].split("%")[0]) > 80


def test_docstrings_do_not_give_their_label_away():
    texts, labels = scipy_docstrings()
    assert len(set(texts)) == len(labels) > 500
    assert not any(f"scipy.{label}" in text for text, label in zip(texts, labels, strict=True))


def test_demo_takes_a_tsv(mmlr):
    Path("a.tsv").write_text("good\tnice film\nbad\tawful film\n" * 5)
    assert fields(mmlr("demo a.tsv"))["accuracy"] == "100.0% on 2 held-out documents"
    Path("swapped.tsv").write_text("".join(f"film {n}\tgood\n" for n in range(9)))
    assert "looks like the text" in mmlr("demo swapped.tsv", status=1).err


def test_demo_needs_no_extra(mmlr, monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    assert "accuracy" in fields(mmlr("demo"))
