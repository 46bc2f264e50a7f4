"""`read_text`, and the stream of rows behind it."""

import contextlib
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ..._prediction.fitted import FileLayout
from ..._problem.options import is_whole, require
from ..._wording import Message, brief
from ..paths import local_path
from . import detection, folder
from .cells import lifted_field_limit
from .detection import FORMATS
from .labels import LABEL_CASES, LabelReader
from .lines import Lines, is_text_encoding
from .records import Fault, Records, Wanted

type Columns = str | int | Sequence[str | int] | None

_MOST_NAMES_SHOWN = 5


def read_text(
    path: str | os.PathLike[str],
    *,
    text: Columns = None,
    label: Columns = None,
    multilabel: bool = False,
    format: str | None = None,
    delimiter: str | None = None,
    header: bool | None = None,
    encoding: str = "utf-8",
    label_case: str | None = None,
) -> tuple[list[str], list[Any]]:
    """Return a file's texts and their labels, which are strings.

    Parameters
    ----------
    path : str or path
        A file, which is decompressed if it ends in ``.gz``, ``.bz2``, ``.xz`` or ``.zst``, or a
        folder with a subfolder of text files for each class.
    text, label : str, int or a list of them, optional
        The columns, by name or by number from 1. The cells of several text columns are joined.
        Several label columns hold 0 or 1, each for the label that is its name. By default they
        are the columns named so; of two columns, the label is otherwise the first.
    multilabel : bool
        Give each text a list of tags. In a cell, commas, semicolons or bars part them.
    format : {"csv", "tsv", "tsv-unquoted", "json", "jsonl", "fasttext"}, optional
        By default the suffix tells, or else the start of the file.
    delimiter : str, optional
        The character between a table's cells. By default it is found from the first rows.
    header : bool, optional
        Whether a table's first row names its columns. By default its names tell.
    encoding : str
    label_case : {"lower", "keep"}, optional
        What to do with labels that differ only in case. By default they are an error.

    Raises
    ------
    ValueError
        Naming the line at fault, or the option that would settle a doubt.
    """
    source = TextSource(
        path, text, label, multilabel, format, delimiter, header, encoding, label_case
    )
    labels: list[Any] = []
    with source.open() as file:
        return list(file.texts(labels.append)), labels


@dataclass
class OpenFile:
    records: Records
    labels: LabelReader | None  # if they are needed
    label_case: str | None
    is_idle: Callable[[], bool] | None  # for a pipe
    n_rows: int = 0
    last_row: int = 0  # the number that `records.place` takes

    @property
    def layout(self) -> FileLayout:
        return FileLayout(self.records.text, self.records.label, self.label_case)

    def texts(self, keep_label: Callable[[Any], object], needs_some: bool = False) -> Iterator[str]:
        """Yield each text, once its label or None has been kept."""
        labels = self.labels
        for row, text, found in self.records.rows:
            self.n_rows, self.last_row = self.n_rows + 1, row
            keep_label(labels and labels.read(found, row))
            yield text
        if needs_some and not self.n_rows:
            raise Fault(None, " has no rows")
        if labels:
            labels.check(self.n_rows)

    def bursts(self, keep_label: Callable[[Any], object]) -> Iterator[Iterator[str]]:
        """Yield `texts` in runs, each of which ends when a pipe has nothing more for now."""
        texts, is_idle = self.texts(keep_label), self.is_idle

        def burst(text: str | None) -> Iterator[str]:
            while text is not None:
                yield text
                text = None if is_idle and is_idle() else next(texts, None)

        return iter([texts]) if is_idle is None else map(burst, texts)

    def describe(self) -> str:
        """Say what has been read."""
        records = self.records
        parts = [f"{self.n_rows:,} rows of {records.format}"]
        if records.text:
            parts.append(f"text from {_listed(records.text)}, label from {_listed(records.label)}")
        if skipped := [f"{count:,} {kind}" for kind, count in records.skipped.items() if count]:
            parts.append(f"skipped {', '.join(skipped)}")
        return "; ".join(parts)


@dataclass(frozen=True)
class TextSource:
    """A file with the checked options of `read_text`."""

    path: str | os.PathLike[str]
    text: Columns
    label: Columns
    multilabel: bool
    format: str | None
    delimiter: str | None
    header: bool | None
    encoding: str
    label_case: str | None

    def __post_init__(self) -> None:
        require(self, "path", isinstance(self.path, str | os.PathLike), "a file's path")
        for name, columns in ("text", self.text), ("label", self.label):
            require(
                self, name, _are_columns(columns), "a column's name or number, or a list of them"
            )
        require(self, "multilabel", self.multilabel in (False, True), "True or False")
        require(self, "format", self.format in (None, *FORMATS), f"one of {', '.join(FORMATS)}")
        mark = self.delimiter
        is_mark = mark is None or (isinstance(mark, str) and len(mark) == 1 and mark not in '"\r\n')
        require(self, "delimiter", is_mark, "one character, and no quote or line break")
        require(self, "header", self.header in (None, False, True), "None, True or False")
        require(self, "encoding", is_text_encoding(self.encoding), "one that Python knows")
        require(self, "label_case", self.label_case in (None, *LABEL_CASES), "'lower' or 'keep'")

    @contextlib.contextmanager
    def open(
        self,
        needs_labels: bool = True,
        usual: FileLayout | None = None,
        classes: Iterable[str] = (),
    ) -> Iterator[OpenFile]:
        """Stream the rows. `usual` and `classes` are those of a model that is to judge them."""
        usual, path = usual or FileLayout(), local_path(self.path)
        given = _names_of(self.text), _names_of(self.label), self.delimiter, self.header
        wanted = Wanted(*given, needs_labels, usual.text, usual.label, frozenset(classes))
        label_case = self.label_case or usual.label_case
        try:
            with self._records(path, wanted) as (records, is_idle):
                labels = LabelReader(self.multilabel, label_case, wanted.classes, records.place)
                file = OpenFile(records, labels if needs_labels else None, label_case, is_idle)
                yield file
        except Fault as fault:
            raise ValueError(Message(path, fault)) from fault
        for doubt in labels.doubts(file.n_rows):
            warnings.warn(Message(t"{path} {doubt}"), stacklevel=4)

    @contextlib.contextmanager
    def _records(
        self, path: str, wanted: Wanted
    ) -> Iterator[tuple[Records, Callable[[], bool] | None]]:
        if os.path.isdir(path):
            if self.format or self.text or self.label or self.delimiter or self.header is not None:
                raise Fault(None, " is a folder, and so has no format or columns to choose")
            yield folder.parse(path, self.encoding), None
            return
        with open(path, "rb", buffering=0) as file, lifted_field_limit():
            lines = Lines(file, path, self.encoding)
            records = detection.parse(lines, path, self.format, wanted)
            yield records, lines.is_idle if lines.is_pipe else None


def _are_columns(value: object) -> bool:
    names = value if isinstance(value, list | tuple) and value else [value]
    return value is None or all(isinstance(name, str) or is_whole(name) for name in names)


def _names_of(columns: Columns) -> list[str | int]:
    names: Sequence[Any] = columns if isinstance(columns, list | tuple) else [columns]
    return [name if isinstance(name, str) else int(name) for name in names if name is not None]


def _listed(names: Sequence[str]) -> str:
    listed = ", ".join(
        name if name.isdecimal() else brief(name) for name in names[:_MOST_NAMES_SHOWN]
    )
    return f"column{'s' * (len(names) > 1)} {listed}" + ", ..." * (len(names) > _MOST_NAMES_SHOWN)
