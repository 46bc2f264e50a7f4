"""CSV and TSV."""

import contextlib
import csv
import sys
import threading
from collections.abc import Iterable, Iterator
from itertools import chain, dropwhile, islice
from typing import Any, NamedTuple

from .columns import Cells, Choice
from .header import choose_columns, find_header, find_lone_header, is_repeat
from .records import Fault, Record, Records, Wanted

Row = tuple[int, list[str]]  # its first line, and its cells

# The start of a file decides its form.
_HEAD_LINES, _HEAD_CHARACTERS, _FEWEST_HEAD_LINES = 1000, 1 << 18, 30
_DELIMITERS = {"csv": ",;\t", "tsv": "\t;,", "tsv-unquoted": "\t"}
FORMATS = tuple(_DELIMITERS)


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


class _Form(NamedTuple):
    """A way to read the start of a file."""

    delimiter: str
    is_quoted: bool
    rows: list[Row]  # those that are not empty
    header: int | None = None  # its place among them


def parse(lines: Iterator[str], format: str, wanted: Wanted) -> Records:
    """The caller lifts the limit on fields while it reads."""
    head = _head_of(lines)
    form, lines = _form_of(head, format, wanted), chain(head, lines)
    if not form.rows:
        return Records(
            (line, "", None) for line, _ in enumerate(lines, 1) if not wanted.needs_labels
        )
    header_line, header = (0, None) if form.header is None else form.rows[form.header]
    sample = [cells for line, cells in form.rows if line > header_line]
    if header is not None and len(sample) > 1 and header[0].strip():
        has_row_names = all(len(row) == len(header) + 1 and row[0].isdecimal() for row in sample)
        header = ["", *header] if has_row_names else header  # as R's write.table leaves them
    choice, names = choose_columns(header, sample, wanted)
    if form.is_quoted:
        is_spaced = header is not None and header[-1].startswith(" ")
        for _ in islice(lines, max(header_line - 1, 0)):  # a title need not be well quoted
            pass
        rows = _quoted_rows(lines, form.delimiter, max(header_line, 1), skipinitialspace=is_spaced)
        rows = _without_swallowed_rows(rows) if format == "tsv" and len(names) > 1 else rows
    else:  # a text in the last column may hold tabs
        rows = _split_rows(lines, len(names) - 1 if len(names) - 1 in choice.text else -1)
    records = _records(dropwhile(lambda row: row[0] <= header_line, rows), header, names, choice)
    label = None if choice.label is None else names[choice.label].strip()
    return Records(records, tuple(names[column].strip() for column in choice.text), label)


def _head_of(lines: Iterator[str]) -> list[str]:
    head, size = [], 0
    for line in islice(lines, _HEAD_LINES):
        head.append(line)
        size += len(line)
        if size > _HEAD_CHARACTERS and len(head) >= _FEWEST_HEAD_LINES:
            break
    return head


def _form_of(head: list[str], format: str, wanted: Wanted) -> _Form:
    """Take the delimiter that gives a header, or else rows of one width."""
    forms = []
    for delimiter in _DELIMITERS[format] + "|":  # which also parts tags, so needs a header
        form = _read_head(head, delimiter, is_quoted=format != "tsv-unquoted")
        header = find_header([cells for _, cells in form.rows], wanted)
        if header is not None:
            return form._replace(header=header)
        forms.append(form)
    is_all_quoted = all(line.startswith('"') and '"\t' in line for line in head[:2])
    if format != "csv" and not is_all_quoted:  # a TSV has quoting only under a header
        forms[0] = _read_head(head, "\t", is_quoted=False)
    usual = forms[0]
    if (header := find_lone_header([cells for _, cells in usual.rows], wanted)) is not None:
        return usual._replace(header=header, is_quoted=format != "tsv-unquoted")
    if format != "csv" and (not wanted.needs_labels or any("\t" in line for line in head)):
        return usual
    even = [form for form in forms[:-1] if _has_even_columns(form.rows)]
    return min(even, key=lambda form: len(form.rows[0][1][0]), default=usual)  # labels are short


def _read_head(head: list[str], delimiter: str, is_quoted: bool) -> _Form:
    rows: list[Row] = []
    with contextlib.suppress(Fault):  # which the true reading reports
        source = _quoted_rows(head, delimiter, 1, strict=False) if is_quoted else _split_rows(head)
        rows.extend(row for row in source if not _is_empty(row[1]))
    return _Form(delimiter, is_quoted, rows)


def _has_even_columns(rows: list[Row]) -> bool:
    widths = {len(cells) for _, cells in rows[:-1] or rows}  # the last may be cut short
    return len(widths) == 1 and widths != {1}


def _is_empty(cells: Cells) -> bool:
    return not any(cell and not cell.isspace() for cell in cells)


def _split_rows(lines: Iterable[str], most_cuts: int = -1) -> Iterator[Row]:
    return enumerate((line.rstrip("\r").split("\t", most_cuts) for line in lines), 1)


def _for_csv(line: str) -> str:
    if line.startswith('\ufeff"'):  # where files were joined
        line = line[1:]
    return line.rstrip("\r") + "\n"


def _without_swallowed_rows(rows: Iterable[Row]) -> Iterator[Row]:
    """Where quotes mean nothing, one text may open a quotation and a later one close it."""
    for line, cells in rows:
        for cell in cells:
            if "\t" in cell and cell.count("\t") == cell.count("\n") * (len(cells) - 1):
                raise Fault(
                    line,
                    " opens a quotation that holds whole rows: pass format='tsv-unquoted' if "
                    "quotes mean nothing in this file, or format='csv' if they do",
                )
        yield line, cells


def _quoted_rows(
    lines: Iterable[str], delimiter: str, first_line: int, strict: bool = True, **dialect: Any
) -> Iterator[Row]:
    ended = map(_for_csv, lines)
    reader, line = csv.reader(ended, delimiter=delimiter, strict=strict, **dialect), first_line
    try:
        for cells in reader:
            yield line, cells
            line = first_line + reader.line_num
    except csv.Error as error:
        advice = "Quote whole cells, and double the quotes in them"
        if delimiter == "\t":
            advice += "; or if quotes mean nothing in this file, pass format='tsv-unquoted'"
        found = str(error).split(" - ")[0]
        raise Fault(line, f" starts a row that is wrongly quoted ({found}). {advice}") from error


def _records(
    rows: Iterable[Row], header: Cells | None, names: Cells, choice: Choice
) -> Iterator[Record]:
    (first, *others), label, width = choice.text, choice.label, len(names)
    n_needed = 1 + max(first, *others, label or 0)
    last_name = header[-1] if header else None
    for line, cells in rows:
        if not (len(cells) == width and cells[first].strip() and cells[-1] != last_name):
            if _is_empty(cells):
                if width == 1:  # where nothing else could show an empty text
                    yield line, "", None
                continue
            if header is not None and width > 1 and is_repeat(cells, header):
                continue
            if len(cells) < n_needed or not _is_empty(cells[width:]):
                raise Fault(line, _describe_ragged(len(cells), width))
        text = cells[first]
        if others:
            text = "\n".join(filter(None, (cells[column] for column in choice.text)))
        yield line, text, None if label is None else cells[label]


def _describe_ragged(n_cells: int, width: int) -> str:
    if n_cells > width:
        cause = "a text that holds the delimiter needs quotes"
    else:
        cause = "it has no label or no text, or a text with a line break needs quotes"
    return f" has {n_cells:,} cell(s), but the file has {width:,} column(s): {cause}"
