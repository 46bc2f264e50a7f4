"""JSON objects, one on each line or all in one array."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any

from ..._wording import brief
from .columns import choose, explaining
from .records import Fault, RawLabel, Record, Records, Wanted
from .tags import spelled

_HEAD_ROWS = 100  # whose keys are the columns
_decode = json.JSONDecoder().decode


def parse(lines: Iterable[str], first_lines: list[str], wanted: Wanted) -> Records:
    """`first_lines` have been read already, and are not blank."""
    is_array, skipped = bool(first_lines) and first_lines[0].lstrip()[0] == "[", Counter[str]()
    format, place = ("a JSON array", "item {}") if is_array else ("JSON Lines", "line {}")
    objects = _objects(_items(lines) if is_array else _line_values(lines, skipped), place.format)
    n_at_hand = _HEAD_ROWS if is_array else len(first_lines)  # a pipe may have no more for now
    head = list(islice(objects, min(n_at_hand, _HEAD_ROWS) or 1))
    if not head:
        return Records(iter(()), format, skipped)
    names = list(dict.fromkeys(key for _, row in head for key in row))
    with explaining(wanted, names):
        choice = choose(names, lambda at: [str(row.get(names[at], "")) for _, row in head], wanted)
    text, label = (tuple(names[column] for column in columns) for columns in choice)
    rows = _records(chain(head, objects), text, label, skipped, place.format)
    return Records(rows, format, skipped, text, label, place.format)


def _items(lines: Iterable[str]) -> Iterator[tuple[int, Any]]:
    return enumerate(_decoded("\n".join(lines), 1, "is no part of one whole JSON array"), 1)


def _line_values(lines: Iterable[str], skipped: Counter[str]) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(lines, 1):
        if line and not line.isspace():
            yield (
                number,
                _decoded(line, number, "is not one whole JSON object, as each line must be"),
            )
        else:
            skipped["empty row(s)"] += 1


def _decoded(text: str, first_line: int, complaint: str) -> Any:
    try:
        return _decode(text)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise Fault(line, f" {complaint}: {error.msg}, column {error.colno}") from error
    except (ValueError, RecursionError) as error:
        raise Fault(first_line, f" {complaint}: {error}") from error


def _objects(
    values: Iterable[tuple[int, Any]], place: Callable[[int], str]
) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, row in values:
        if not isinstance(row, dict):
            raise Fault(place(number), f" is {brief(row)}, but each row must be a JSON object")
        yield number, row


def _records(
    objects: Iterable[tuple[int, dict[str, Any]]],
    text_keys: tuple[str, ...],
    label_keys: tuple[str, ...],
    skipped: Counter[str],
    place: Callable[[int], str],
) -> Iterator[Record]:
    for number, row in objects:
        text = row.get(text_keys[0])
        if not (text and isinstance(text, str) and len(text_keys) == 1):
            if all(value in (None, "") for value in row.values()):
                if label_keys:
                    skipped["empty row(s)"] += 1
                    continue
            elif not any(key in row for key in text_keys):
                raise Fault(
                    place(number), f" has no key {brief(text_keys[0])}, only {brief(list(row))}"
                )
            text = _text_of(row, text_keys, place(number))
        label: RawLabel = None
        if len(label_keys) > 1:
            label = {key: row.get(key) for key in label_keys}
        elif label_keys and label_keys[0] in row:
            label = row[label_keys[0]]
            label = label if isinstance(label, str | list | dict) else spelled(label)
        yield number, text, label


def _text_of(row: dict[str, Any], keys: tuple[str, ...], place: str) -> str:
    for key in keys:
        if isinstance(row.get(key), list | dict):
            raise Fault(place, f" has {brief(row[key])} in {brief(key)}, which is not text")
    return "\n".join(filter(None, (spelled(row.get(key)) for key in keys)))
