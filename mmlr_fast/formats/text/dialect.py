"""Settles a table's delimiter, its quoting and its header from the start of the file."""

import contextlib
import re
from collections import Counter
from typing import NamedTuple

from ..._wording import CHARACTER, option
from .cells import Cells, Row, quoted_rows, unquoted_rows
from .header import find_likely_header, find_sure_header
from .records import Fault, Wanted

DELIMITERS = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars"}
_EXCEL_HINT = re.compile(r'"?sep=(.)"?')
_WELL_QUOTED = re.compile(r'(?:(?:"(?:[^"]++|"")*+(?:"|\Z)|[^"\t\n]*+)(?:[\t\n]|\Z))*+')


class Dialect(NamedTuple):
    delimiter: str
    is_quoted: bool
    rows: list[Row]  # the first that are not empty
    header: int | None = None  # its place among them
    first_line: int = 1

    @property
    def cells(self) -> list[Cells]:
        return [cells for _, cells in self.rows]

    @property
    def evenness(self) -> float:
        """Give the share of rows that have the commonest number of cells, if that is above one."""
        widths = Counter(len(cells) for _, cells in self.rows if len(cells) > 1)
        return max(widths.values()) / len(self.rows) if widths else 0

    @property
    def is_punctuation(self) -> bool:
        """In a sentence, a space follows the comma."""
        seconds = [cells[1] for _, cells in self.rows if len(cells) > 1]
        n_spaced = sum(cell.startswith(" ") for cell in seconds)
        return self.delimiter != "\t" and 2 * n_spaced > len(seconds)


def find_dialect(head: list[str], format: str | None, wanted: Wanted) -> Dialect:
    """`format` is None if nothing names one."""
    usual = "," if format == "csv" else "\t"
    hint = _EXCEL_HINT.fullmatch(head[0]) if head else None
    given = wanted.delimiter or (hint and hint[1]) or (format == "tsv-unquoted" and usual)
    first_line, is_quoted = 2 if hint else 1, format != "tsv-unquoted"
    dialects = []
    start = "".join(head)
    for delimiter in given or dict.fromkeys(
        [usual, *(each for each in DELIMITERS if each in start)]
    ):
        dialect = _read_head(head, delimiter, is_quoted, first_line)
        if wanted.header is None and (at := find_sure_header(dialect.cells, wanted)) is not None:
            return dialect._replace(header=at)
        dialects.append(dialect)
    dialect = _most_even(dialects, wanted)
    if wanted.header and dialect.rows:
        return dialect._replace(header=0)
    if wanted.header is None and (at := find_likely_header(dialect.cells, wanted)) is not None:
        return dialect._replace(header=at)
    if dialect.delimiter == usual == "\t" and not _shows_quoting(head, dialect):
        return _read_head(head, "\t", False, first_line)
    return dialect


def _shows_quoting(head: list[str], dialect: Dialect) -> bool:
    """Most programs write a TSV with no header by joining texts, whatever quotes they hold."""
    if all(line.startswith('"') and '"\t' in line for line in head[:2]):
        return True
    needs_quoting = any('""' in line or (line and "\t" not in line) for line in head)
    return needs_quoting and dialect.evenness == 1 and bool(_WELL_QUOTED.fullmatch("\n".join(head)))


def _most_even(dialects: list[Dialect], wanted: Wanted) -> Dialect:
    """Fall back on the first."""
    even = [each for each in dialects if each.evenness > 0.5]
    after_labels = [
        each for each in even if wanted.needs_labels or each.cells[0][0] in wanted.classes
    ]
    is_usual_even = any(each is dialects[0] for each in even)
    even = [each for each in even if not each.is_punctuation] or (
        [] if is_usual_even else after_labels
    )
    even.sort(key=lambda each: (-each.evenness, each.delimiter != "\t"))
    if len(even) > 1 and even[0].evenness == even[1].evenness and even[0].delimiter != "\t":
        either = " or ".join(DELIMITERS[each.delimiter] for each in even[:2])
        raise Fault(
            None, t": {either} could part its cells; choose with {option(delimiter=CHARACTER)}"
        )
    return (even or dialects)[0]


def _read_head(head: list[str], delimiter: str, is_quoted: bool, first_line: int) -> Dialect:
    rows: list[Row] = []
    with contextlib.suppress(Fault):  # which the true reading reports
        split = quoted_rows if is_quoted else unquoted_rows
        rows.extend(row for row in split(head, delimiter, first_line) if "".join(row[1]).strip())
    return Dialect(delimiter, is_quoted, rows, None, first_line)
