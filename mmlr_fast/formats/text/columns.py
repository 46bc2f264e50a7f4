"""Settles which of a file's columns hold the text and the label."""

import contextlib
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..._wording import brief
from .records import Fault, Wanted

Cells = Sequence[str]

# Such names mark a header, and can cast doubt, but only "text" and "label" settle a choice.
TEXT_NAMES = {"abstract", "body", "comment", "content", "description", "document", "message"}
TEXT_NAMES |= {"query", "question", "review", "sentence", "texts", "title", "tweet", "utterance"}
LABEL_NAMES = {"categories", "category", "class", "intent", "labels", "polarity", "rating"}
LABEL_NAMES |= {"sentiment", "subject", "tag", "tags", "target", "topic", "topics", "type", "id"}
_FEWEST_IDENTIFIERS = 50  # fewer distinct values may be the first classes of many
_MOST_LISTED = 20
_LETTERS = re.compile(r"[^\x00-\x7f]|[A-Za-z](?!\d|$)|^[A-Za-z]+$")  # not those of a timestamp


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
        numbers += (
            "" if has_header or wanted.needs_labels else "; for bare lines, pass format='lines'"
        )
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
    # A column with no name is such as the row numbers that pandas writes.
    columns = [at for at, name in enumerate(names) if name.strip()]
    for name in filter(None, (wanted.usual_label, "label") if len(columns) > 1 else ()):
        if label is None and (position := _position(names, name)) not in text:
            label = position
    is_text_named = bool(wanted.text or (text and not names[text[0]].isdecimal()))
    is_label_named = label is not None
    others = [at for at in columns if at not in (*text, label)]
    if len(others) == 2 and not text and label is None:
        label, text = others[0], others[1:]
        _check_label_first(names, rows, label, text[0], wanted)
    elif len(others) == 1 and not text:
        text = others
    elif len(others) == 1 and label is None:
        label = others[0]
    if not text or (label is None and wanted.needs_labels):
        raise Unclear(f"it is unclear which column is the {'label' if text else 'text'}")
    if not (is_text_named or len(columns) == 1):
        _check_text(names[text[0]], _cells_of(rows, text[0]))
    if label is None or not wanted.needs_labels:
        return Choice(text, None)
    labels = _cells_of(rows, label)
    if not is_label_named and len(set(labels)) == len(labels) >= _FEWEST_IDENTIFIERS:
        raise Unclear(f"column {brief(names[label])} would be the label, but no value of it recurs")
    return Choice(text, label)


def _cells_of(rows: Sequence[Cells], column: int) -> list[str]:
    return [row[column].strip() for row in rows if len(row) > column]


def _check_text(name: str, cells: list[str]) -> None:
    if key_of(name) == "id" or (any(cells) and not any(map(_LETTERS.search, cells))):
        raise Unclear(f"column {brief(name)} would be the text, but it looks like numbers")


def _check_label_first(
    names: Cells, rows: Sequence[Cells], first: int, second: int, wanted: Wanted
) -> None:
    labels, texts = _cells_of(rows, first), _cells_of(rows, second)
    variety = len(set(labels)) - len(set(texts))
    is_longer = sum(map(len, labels)) > sum(map(len, texts))
    is_wordier = len(" ".join(labels).split()) > max(len(" ".join(texts).split()), 2 * len(labels))
    is_named = key_of(names[first]) in TEXT_NAMES or key_of(names[second]) in LABEL_NAMES
    is_strange = bool(wanted.classes and not wanted.needs_labels) and all(
        " " in label and label not in wanted.classes for label in labels
    )
    if is_named or is_strange or (is_longer and variety > 0) or (is_wordier and variety >= 0):
        raise Unclear("the label should come first, but the first column looks like the text")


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
