"""Settles a file's format, by the rules in ``docs/file-formats.md``, and starts its parser."""

import os
import re
from collections import Counter

from ..._wording import brief, option
from ..compression import plain_suffix
from . import fasttext, json_rows, table
from .columns import key_of
from .dialect import DELIMITERS, Dialect, find_dialect
from .header import known_names
from .lines import Lines
from .records import Fault, Records, Wanted

FORMATS = (*table.FORMATS, "json", "jsonl", "fasttext", "lines")
FORMAT_OF_SUFFIX = {".csv": "csv", ".tsv": "tsv", ".json": "json"}
FORMAT_OF_SUFFIX |= {".jsonl": "json", ".ndjson": "json"}
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
_JSON_START = re.compile(r'\s*(?:\[\s*[{"]|\{\s*")')
_TABLE_EVENNESS = 0.9


def parse(
    lines: Lines, path: str | os.PathLike[str], format: str | None, wanted: Wanted
) -> Records:
    suffix = plain_suffix(path)
    if format is None and suffix in WORKBOOK_SUFFIXES:
        raise Fault(None, " is a workbook: have Excel or LibreOffice save it as CSV in UTF-8")
    head = lines.head(may_wait=wanted.needs_labels) if format != "lines" else []
    filled = [line for line in head if line.strip()]
    has_table_options = wanted.delimiter is not None or wanted.header is not None
    if format is None:
        by_suffix = FORMAT_OF_SUFFIX.get(suffix)
        format = by_suffix if has_table_options else _format_of(filled[:2], by_suffix, wanted)
    if format is None or format in table.FORMATS:
        dialect = find_dialect(head, format, wanted)
        is_named = format or has_table_options or wanted.text or wanted.needs_labels
        if is_named or _shows_columns(dialect, wanted):
            return table.parse(lines, dialect, format, wanted)
        format = "lines"
    if has_table_options:
        raise Fault(None, f" has the format {format!r}, and so no delimiter or header")
    if format in ("json", "jsonl"):
        return json_rows.parse(lines, filled, wanted)
    if wanted.text or wanted.label:
        raise Fault(None, f" has the format {format!r}, and so no columns to choose from")
    if format == "fasttext":
        return fasttext.parse(lines, wanted.needs_labels)
    if wanted.needs_labels:
        raise Fault(None, " has no labels in the format 'lines'")
    return Records(((n, line, None) for n, line in enumerate(lines, 1)), "bare lines", Counter())


def _format_of(first_lines: list[str], by_suffix: str | None, wanted: Wanted) -> str | None:
    if by_suffix == "json" or (by_suffix is None and _JSON_START.match("".join(first_lines))):
        return "json"
    first_line = first_lines[0].lstrip() if first_lines else ""
    label = (fasttext.LABEL.match if by_suffix == "csv" else fasttext.LABEL.search)(first_line)
    if label is None or wanted.text or wanted.label or ("," in label[1] and by_suffix == "csv"):
        return by_suffix
    if "," in label[1]:
        raise Fault(
            None,
            t" starts with the label {brief(label[1])}: pass {option(format='csv')} if its comma "
            t"ends the label, or {option(format='fasttext')} if not",
        )
    return "fasttext"


def _shows_columns(dialect: Dialect, wanted: Wanted) -> bool:
    """Tell a table from bare lines, or refuse what could be either."""
    if not dialect.rows:
        return False
    first = dialect.cells[dialect.header or 0]
    if len(first) == 1:
        if dialect.header == 0 and key_of(first[0]) in known_names(wanted):
            raise _either(f"starts with {brief(first[0])}, which may be a header")
        return False
    if dialect.header is not None or first[0].strip() in wanted.classes:
        return True
    if len(dialect.rows) == 1 or dialect.evenness < _TABLE_EVENNESS:
        return False
    if dialect.delimiter != "\t":
        raise _either(f"has as many {DELIMITERS[dialect.delimiter]} in each line as a table would")
    return True


def _either(evidence: str) -> Fault:
    table, lines = option(format="csv"), option(format="lines")
    return Fault(None, t" {evidence}: pass {table} for a table, or {lines} if not")
