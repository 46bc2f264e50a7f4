"""Settles which of a file's columns hold the text and the label."""

import contextlib
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..._wording import brief
from .records import Fault, Wanted

Cells = Sequence[str]

FEWEST_ROWS_TO_JUDGE = 10
_FEWEST_IDENTIFIERS = 50  # fewer distinct values may be the first classes of many
_MOST_LISTED = 20


class Choice(NamedTuple):
    text: list[int]
    label: int | None


class Unclear(Exception):
    """The reason why no choice can be made."""


@contextlib.contextmanager
def explaining(wanted: Wanted, first_row: Cells, has_header: bool = True) -> Iterator[None]:
    """Add the columns, and the options that name them, to any doubt."""
    try:
        yield
    except Unclear as doubt:
        listed = ", ".join(map(brief, first_row[:_MOST_LISTED]))
        listed += ", ..." * (len(first_row) > _MOST_LISTED)
        options = "text=NAME and label=NAME" if wanted.needs_labels else "text=NAME"
        numbers = "" if has_header else ", or with numbers from 1 if that row is no header"
        columns = "Its columns are" if has_header else "It starts with"
        raise Fault(
            None, f": {doubt}. {columns} {listed}; choose with {options}{numbers}"
        ) from None


def key_of(name: str) -> str:
    """Names match whatever their case, spaces and accents' form."""
    return unicodedata.normalize("NFKC", " ".join(name.split())).casefold()


def choose(names: Cells, rows: Sequence[Cells], wanted: Wanted) -> Choice:
    """Go by the names, or else take the first of two columns as the label."""
    text = [_required(names, name) for name in wanted.text]
    label = None if wanted.label is None else _required(names, wanted.label)
    if label in text:
        raise Unclear("one column cannot be both the text and the label")
    for usual in wanted.usual_text, ["text"]:
        found = [_position(names, name) for name in usual]
        if not text and None not in found and label not in found:
            text = [position for position in found if position is not None]
    for name in filter(None, (wanted.usual_label, "label")):
        if label is None and (position := _position(names, name)) not in text:
            label = position
    # A column with no name is such as the row numbers that pandas writes.
    others = [at for at, name in enumerate(names) if name.strip() and at not in (*text, label)]
    if len(others) == 2 and not text and label is None:
        label, text = others[0], others[1:]
        _check_label_first(rows, label, others[1], wanted.needs_labels)
    elif len(others) == 1 and not text:
        text = others
    elif len(others) == 1 and label is None:
        label = others[0]
    if not text or (label is None and wanted.needs_labels):
        raise Unclear(f"it is unclear which column is the {'label' if text else 'text'}")
    return Choice(text, label if wanted.needs_labels else None)


def _check_label_first(rows: Sequence[Cells], first: int, second: int, needs_labels: bool) -> None:
    labels, texts = (
        [row[at].strip() for row in rows if len(row) > second] for at in (first, second)
    )
    is_longer = sum(map(len, labels)) > sum(map(len, texts))
    if is_longer and len(set(labels)) > len(set(texts)):
        raise Unclear("the label should come first, but the first column looks like the text")
    if needs_labels and len(set(labels)) == len(labels) >= _FEWEST_IDENTIFIERS:
        raise Unclear("the label should come first, but no value of the first column recurs")


def _required(names: Cells, name: str) -> int:
    position = _position(names, name)
    if position is None and name.isdecimal() and 1 <= int(name) <= len(names):
        return int(name) - 1
    if position is None:
        raise Unclear(f"there is no column {brief(name)}")
    return position


def _position(names: Cells, name: str) -> int | None:
    found = [at for at, each in enumerate(names) if each == name]
    found = found or [at for at, each in enumerate(names) if key_of(each) == key_of(name)]
    if len(found) > 1:
        raise Unclear(f"{len(found)} columns are named {brief(name)}")
    return found[0] if found else None
