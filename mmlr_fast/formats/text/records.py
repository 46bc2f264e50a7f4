"""What every format's parser is asked for, and what it gives."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

# A row's first line, its text, and its label as written: a cell, a list, or None.
Record = tuple[int, str, str | list[str] | None]


class Wanted(NamedTuple):
    """The columns to read.

    Attributes
    ----------
    text, label
        Names that the user gave, which must be found.
    usual_text, usual_label
        Those of a model's training file, which serve if they are found.
    classes
        That model's.
    """

    text: Sequence[str] = ()
    label: str | None = None
    needs_labels: bool = True
    usual_text: Sequence[str] = ()
    usual_label: str | None = None
    classes: Collection[str] = ()


class Records(NamedTuple):
    """The rows, and the names of the columns that they come from."""

    rows: Iterator[Record]
    text: tuple[str, ...] = ()
    label: str | None = None


class Fault(ValueError):
    """What is wrong with a file, in words that follow its name."""

    def __init__(self, line: int | None, complaint: str) -> None:
        super().__init__(f", line {line}{complaint}" if line else complaint)
