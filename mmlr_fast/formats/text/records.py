"""What every format's parser is asked for, and what it gives."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, NamedTuple

from ..._wording import Message

# A label as written: a cell, a list of tags, a 0/1 score for each tag, or nothing.
type RawLabel = str | list[Any] | dict[str, Any] | None
type Record = tuple[int, str, RawLabel]  # the row's number, which is usually its first line


class Wanted(NamedTuple):
    """What the caller knows of a file.

    Attributes
    ----------
    text, label
        Columns that the user gave, which must be found. Digits in a string are a name if they can
        be, and else a number.
    usual_text, usual_label
        Those of a model's training file, which serve if they are found.
    classes
        That model's.
    """

    text: Sequence[str | int] = ()
    label: Sequence[str | int] = ()
    delimiter: str | None = None
    header: bool | None = None
    needs_labels: bool = True
    usual_text: Sequence[str] = ()
    usual_label: Sequence[str] = ()
    classes: Collection[str] = ()


class Records(NamedTuple):
    """The rows of a file.

    Attributes
    ----------
    format
        In words, for the user.
    skipped
        Counts what is no row, by kind, as the rows are drawn.
    text, label
        The names of the columns that were read.
    place
        Says where the row of some number is.
    """

    rows: Iterator[Record]
    format: str
    skipped: Counter[str]
    text: tuple[str, ...] = ()
    label: tuple[str, ...] = ()
    place: Callable[[int], str] = "line {}".format


class Fault(ValueError):
    """What is wrong with a file, in words that follow its name. A number is a line."""

    def __init__(self, place: int | str | None, *complaint: object) -> None:
        place = f"line {place}" if isinstance(place, int) else place
        super().__init__(Message(f", {place}" if place else "", *complaint))
