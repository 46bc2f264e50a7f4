"""The compiled parser against Python's own numbers and a slow reader, on seeded random text."""

import io
import locale
import math
import os
import random
import re
from decimal import Decimal, localcontext

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from mmlr_fast import read_libsvm, write_libsvm

HARD_NUMBERS = [
    "-0.0",
    "1e23",
    "9007199254740993",
    "9007199254740993.00000000000000000001",
    "9007199254740991.5",
    "18446744073709551616",
    "0.18446744073709551616",
    "1.7976931348623158e308",
    "2.2250738585072011e-308",
    "2.4703282292062327e-324",
    "2.4703282292062328e-324",
    "1e-99999999999999999999999",
    "0e99999999999999999999999",
    "0." + "0" * 5000 + "15e5001",
    "1" + "0" * 5000 + "e-5000",
]


def random_doubles(count):
    doubles = np.random.default_rng(0).integers(0, 2**64, count, np.uint64).view(np.float64)
    return doubles[np.isfinite(doubles)]


def assert_read_as_python_does(numbers):
    _, y = read_libsvm(io.StringIO("\n".join(numbers)))
    assert_array_equal(y.view(np.uint64), np.array([float(n) for n in numbers]).view(np.uint64))


def test_hard_numbers():
    assert_read_as_python_does(HARD_NUMBERS)


@pytest.mark.parametrize("spelling", ["%r", "%.6g", "%.16g", "%.18e", "%.25f"])
def test_random_numbers(spelling):
    ordinary = np.random.default_rng(1).lognormal(0, 6, 5000)
    assert_read_as_python_does(
        [spelling % x for x in [*random_doubles(5000).tolist(), *ordinary.tolist()]]
    )


@pytest.mark.parametrize("digits", [17, 19, 20, 800])
def test_numbers_next_to_a_tie(digits):
    with localcontext() as context:
        context.prec = 1000
        ties = [(Decimal(x) + Decimal(math.nextafter(x, 0))) / 2 for x in random_doubles(3000)]
        assert_read_as_python_does([f"{tie:.{digits - 1}e}" for tie in ties])


def test_written_numbers_are_exact(tmp_path):
    powers = np.array([2.0**k for k in range(-1074, 1024)] + [10.0**k for k in range(-323, 309)])
    neighbours = [np.nextafter(powers, 0), np.nextafter(powers, np.inf)]
    y = np.concatenate([random_doubles(20_000), powers, *neighbours, [np.finfo(float).max]])
    write_libsvm(tmp_path / "data", np.empty((len(y), 0)), y)
    assert_array_equal([float(line) for line in (tmp_path / "data").read_text().split()], y)


def test_a_locale_with_a_decimal_comma(tmp_path):
    previous = locale.setlocale(locale.LC_NUMERIC)
    try:
        locale.setlocale(locale.LC_NUMERIC, "de_DE.UTF-8")
    except locale.Error:
        if "CI" in os.environ:
            raise
        pytest.skip("the German locale is not installed")
    try:
        assert_read_as_python_does(HARD_NUMBERS)
        write_libsvm(tmp_path / "data", [[0.5]], [1.5])
    finally:
        locale.setlocale(locale.LC_NUMERIC, previous)
    assert (tmp_path / "data").read_text() == "1.5 1:0.5\n"


NUMBER = rb"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
ENTRY = rb"\s+\+?(\d+):\s*(%s)" % NUMBER
ROW = rb"(%s)(?:\s+qid:%s)?((?:%s)*)" % (NUMBER, NUMBER, ENTRY)


def read_slowly(text):
    """Return the labels and rows, or else the number of the first faulty line."""
    labels, rows = [], []
    for number, line in enumerate(text.splitlines(), 1):
        if not (line := line.partition(b"#")[0].strip()):
            continue
        if not (match := re.fullmatch(ROW, line)):
            return number
        entries = re.findall(ENTRY, match[2])
        row = {int(index) - 1: float(value) for index, value in entries}
        finite = all(map(math.isfinite, [float(match[1]), *row.values()]))
        if not finite or len(row) < len(entries) or not all(0 <= j < 2**31 - 1 for j in row):
            return number
        labels.append(float(match[1]))
        rows.append(sorted((column, value) for column, value in row.items() if value))
    return labels, rows


def test_mutated_files_read_as_the_slow_reader_says():
    rng = random.Random(0)
    scraps = [bytes([byte]) for byte in b"0019 \t\n\r:.,+-e#\0\xff"] + [b"", b"qid:", b"9" * 20]
    accepted = 0
    for _ in range(1000):
        text = bytearray(b"+1 qid:3 2:0.125 17:-3e2\r\n-1 9:.5 4:12.25 # note\n2\n0 1:1")
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(text) + 1)
            text[at : at + rng.randint(0, 2)] = rng.choice(scraps)
        expected = read_slowly(bytes(text))
        if isinstance(expected, int):
            with pytest.raises(ValueError, match=f"line {expected}: "):
                read_libsvm(io.BytesIO(text))
            continue
        X, y = read_libsvm(io.BytesIO(text))
        lists = X.tolil()
        rows = [list(zip(*row, strict=True)) for row in zip(lists.rows, lists.data, strict=True)]
        assert (y.tolist(), rows) == expected, text
        accepted += 1
    assert accepted > 100
