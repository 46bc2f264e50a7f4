"""JSON Lines: an object on each line."""

import json
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from ..._wording import brief
from .columns import choose, explaining
from .records import Fault, Record, Records, Wanted

_HEAD_ROWS = 100  # whose keys are the columns
_decode = json.JSONDecoder().decode


def parse(lines: Iterator[str], wanted: Wanted) -> Records:
    objects = ((n, _object_in(line, n)) for n, line in enumerate(lines, 1) if line.strip())
    head = list(islice(objects, _HEAD_ROWS))
    if not head:
        return Records(iter(()))
    names = list(dict.fromkeys(key for _, row in head for key in row))
    with explaining(wanted, names):
        sample = [[str(row.get(name, "")) for name in names] for _, row in head]
        text_columns, label_column = choose(names, sample, wanted)
    text = tuple(names[column] for column in text_columns)
    label = None if label_column is None else names[label_column]
    return Records((_record(*row, text, label) for row in chain(head, objects)), text, label)


def _object_in(line: str, number: int) -> dict[str, Any]:
    try:
        row = _decode(line.lstrip("\ufeff"))
    except (ValueError, RecursionError) as error:
        found = str(error).replace("line 1 ", "").split(" (char")[0]
        raise Fault(number, f" is not one whole JSON object: {found}") from error
    if not isinstance(row, dict):
        raise Fault(number, f" is {brief(row)}, but each line must be a JSON object")
    return row


def _record(line: int, row: dict[str, Any], text: tuple[str, ...], label: str | None) -> Record:
    if not any(name in row for name in text):
        raise Fault(line, f" has no key {brief(text[0])}, only {brief(list(row))}")
    whole = "\n".join(filter(None, (_spelled(row.get(name), name, line) for name in text)))
    if label is None or label not in row:
        return line, whole, None
    if isinstance(row[label], list):
        return line, whole, [_spelled(tag, label, line) for tag in row[label]]
    return line, whole, _spelled(row[label], label, line)


def _spelled(value: Any, name: str, line: int) -> str:
    """Give what a table would hold."""
    if isinstance(value, str):
        return value
    if isinstance(value, list | dict):
        raise Fault(line, f" has {brief(value)} in {brief(name)}, which is not text")
    if isinstance(value, float) and value.is_integer():  # as pandas writes a column with gaps
        value = int(value)
    return "" if value is None or value != value else str(value)
