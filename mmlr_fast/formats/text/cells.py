"""Splits a table's lines into rows of cells."""

import contextlib
import csv
import io
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from ..._wording import option
from .records import Fault

type Cells = Sequence[str]
type Row = tuple[int, list[str]]  # its first line, and its cells

_IF_UNQUOTED = t"if quotes mean nothing in this file, pass {option(format='tsv-unquoted')}"


class _FieldLimit:
    """The csv module's limit on a cell is the whole process's, so the last reader restores it."""

    def __init__(self) -> None:
        self._lock, self._n_readers, self._limit = threading.Lock(), 0, 0

    @contextlib.contextmanager
    def lifted(self) -> Iterator[None]:
        with self._lock:
            limit = csv.field_size_limit(sys.maxsize)
            self._limit = self._limit if self._n_readers else limit
            self._n_readers += 1
        try:
            yield
        finally:
            with self._lock:
                self._n_readers -= 1
                if not self._n_readers:
                    csv.field_size_limit(self._limit)


lifted_field_limit = _FieldLimit().lifted


def n_filled(cells: Cells) -> int:
    return sum(bool(cell) and not cell.isspace() for cell in cells)


def unquoted_rows(
    lines: Iterable[str], delimiter: str, first_line: int = 1, most_cuts: int = -1
) -> Iterator[Row]:
    rows = (line.split(delimiter, most_cuts) for line in islice(lines, first_line - 1, None))
    return enumerate(rows, first_line)


def quoted_rows(
    lines: Iterable[str],
    delimiter: str,
    first_line: int = 1,
    may_end_at_cr: bool = True,
    **dialect: Any,
) -> Iterator[Row]:
    """Rows may end at CR although cells hold LF, as Excel for the Mac writes them."""
    ended = islice(_ended(lines, may_end_at_cr), first_line - 1, None)
    reader, line = csv.reader(ended, delimiter=delimiter, **dialect), first_line
    try:
        for cells in reader:
            yield line, cells
            line = first_line + reader.line_num
    except csv.Error as error:
        found = str(error).split(" - ")[0]
        raise Fault(
            line,
            f" starts a row that is wrongly quoted ({found}). Quote whole cells, and double the "
            "quotes in them",
            t"; or {_IF_UNQUOTED}" if delimiter == "\t" else "",
        ) from error


def without_swallowed_rows(rows: Iterable[Row]) -> Iterator[Row]:
    """In a TSV whose quotes mean nothing, one text may open a quotation and another close it."""
    for line, cells in rows:
        for cell in cells:
            if "\t" in cell and _holds_rows(cell, len(cells)):
                raise Fault(
                    line,
                    t" opens a quotation that holds whole rows: {_IF_UNQUOTED}, and else "
                    t"{option(format='csv')}",
                )
        yield line, cells


def _holds_rows(cell: str, width: int) -> bool:
    lines = [line for line in cell.split("\n") if line.strip()]
    n_tabs = sum(min(line.lstrip().count("\t"), width - 1) for line in lines)  # not indentation
    return n_tabs >= (len(lines) - 1) * (width - 1) > 0


def _ended(lines: Iterable[str], may_end_at_cr: bool) -> Iterator[str]:
    for line in lines:
        if may_end_at_cr and "\r" in line:
            yield from io.StringIO(line + "\n", newline="")
        else:
            yield line + "\n"
