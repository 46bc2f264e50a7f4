"""`read_text`, and the stream of rows behind it."""

import contextlib
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

from ..._prediction.fitted import FileLayout
from ..._problem.options import is_whole, require
from ..compression import plain_suffix
from . import fasttext, json_lines, table
from .labels import LABEL_CASES, LabelReader
from .lines import read_lines
from .records import Fault, Record, Records, Wanted

FORMATS = (*table.FORMATS, "jsonl", "fasttext", "lines")
FORMAT_OF_SUFFIX = {".csv": "csv", ".tsv": "tsv", ".jsonl": "jsonl", ".ndjson": "jsonl"}


def read_text(
    path: str | os.PathLike[str],
    *,
    text: str | int | Sequence[str | int] | None = None,
    label: str | int | None = None,
    multilabel: bool = False,
    format: str | None = None,
    encoding: str = "utf-8",
    label_case: str | None = None,
) -> tuple[list[str], list[Any]]:
    """Return a file's texts and their labels, which are strings.

    Parameters
    ----------
    path : str or path
        Decompressed if it ends in ``.gz``, ``.bz2`` or ``.xz``.
    text, label : str or int, optional
        The columns, by name or by number from 1. `text` may be a list, whose cells are joined.
        By default they are those named so; of two columns, the label is otherwise the first.
    multilabel : bool
        Give each text a list of tags. In a cell, commas, semicolons or bars part them.
    format : {"csv", "tsv", "tsv-unquoted", "jsonl", "fasttext"}, optional
        By default the suffix tells, or else the first line.
    encoding : str
    label_case : {"lower", "keep"}, optional
        What to do with labels that differ only in case. By default they are an error.

    Raises
    ------
    ValueError
        Naming the line at fault, or the columns to choose from.
    """
    source = TextSource(path, text, label, multilabel, format, encoding, label_case)
    labels: list[Any] = []
    with source.open() as file:
        return list(file.texts(labels.append)), labels


class OpenFile(NamedTuple):
    records: Iterator[Record]
    labels: LabelReader | None  # if they are needed
    layout: FileLayout

    def texts(self, keep_label: Callable[[Any], object], needs_some: bool = False) -> Iterator[str]:
        """Yield each text, once its label or None has been kept."""
        line, labels = None, self.labels
        for line, text, found in self.records:
            keep_label(labels and labels.read(found, line))
            yield text
        if needs_some and line is None:
            raise Fault(None, " has no rows")


@dataclass(frozen=True)
class TextSource:
    """A file with the checked options of `read_text`."""

    path: str | os.PathLike[str]
    text: Any
    label: Any
    multilabel: bool
    format: str | None
    encoding: str
    label_case: str | None

    def __post_init__(self) -> None:
        require(self, "path", isinstance(self.path, str | os.PathLike), "a file's path")
        is_text = all(map(_is_name, self._text_names)) and self.text not in ([], ())
        require(self, "text", is_text, "a column's name or number, or a list of them")
        require(
            self, "label", self.label is None or _is_name(self.label), "a column's name or number"
        )
        require(self, "multilabel", self.multilabel in (False, True), "True or False")
        require(self, "format", self.format in (None, *FORMATS), f"one of {', '.join(FORMATS)}")
        require(self, "label_case", self.label_case in (None, *LABEL_CASES), "'lower' or 'keep'")

    @contextlib.contextmanager
    def open(
        self,
        needs_labels: bool = True,
        usual: FileLayout | None = None,
        classes: Iterable[str] = (),
    ) -> Iterator[OpenFile]:
        """Stream the rows. `usual` and `classes` are those of a model that is to judge them."""
        usual, name = usual or FileLayout(), os.fspath(self.path)
        label = None if self.label is None else str(self.label)
        text = [*map(str, self._text_names)]
        wanted = Wanted(text, label, needs_labels, usual.text, usual.label, frozenset(classes))
        label_case = self.label_case or usual.label_case
        labels = LabelReader(self.multilabel, label_case, wanted.classes)
        try:
            with (
                contextlib.closing(read_lines(self.path, self.encoding)) as blocks,
                table.lifted_field_limit(),
            ):
                records = self._parse(chain.from_iterable(blocks), wanted)
                layout = FileLayout(records.text, records.label, label_case)
                yield OpenFile(records.rows, labels if needs_labels else None, layout)
        except Fault as fault:
            raise ValueError(f"{name}{fault}") from fault
        if doubt := labels.find_doubt():
            warnings.warn(f"{name} {doubt}", stacklevel=4)

    @property
    def _text_names(self) -> Sequence[Any]:
        if isinstance(self.text, list | tuple):
            return self.text
        return [] if self.text is None else [self.text]

    def _parse(self, lines: Iterator[str], wanted: Wanted) -> Records:
        head = []
        for line in lines:
            head.append(line)
            if line.strip():
                break
        format = self.format or _format_of(self.path, head[-1].lstrip() if head else "", wanted)
        lines = chain(head, lines)
        if format in table.FORMATS:
            return table.parse(lines, format, wanted)
        if format == "jsonl":
            return json_lines.parse(lines, wanted)
        if wanted.text or wanted.label is not None:
            raise Fault(None, f" has the format {format!r}, and so no columns to choose from")
        if format == "fasttext":
            return Records(fasttext.records_in(lines, wanted.needs_labels))
        if wanted.needs_labels:
            raise Fault(None, " has no labels in the format 'lines'")
        return Records((n, line.rstrip("\r"), None) for n, line in enumerate(lines, 1))


def _format_of(path: str | os.PathLike[str], first_line: str, wanted: Wanted) -> str:
    by_suffix = FORMAT_OF_SUFFIX.get(plain_suffix(path))
    if first_line.startswith(fasttext.PREFIX) and not (
        by_suffix == "csv" and "," in first_line.split()[0]
    ):
        return "fasttext"
    if by_suffix or first_line.startswith('{"'):
        return by_suffix or "jsonl"
    cells = first_line.rstrip().split("\t")
    names = {*wanted.usual_text, "text"}
    is_table = len(cells) > 1 and (cells[0] in wanted.classes or not names.isdisjoint(cells))
    if wanted.needs_labels or wanted.text or is_table:
        return "tsv"  # as spreadsheets save "text"
    return "lines"


def _is_name(value: object) -> bool:
    return isinstance(value, str) or is_whole(value)
