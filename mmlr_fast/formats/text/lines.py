"""A text file as decoded lines."""

import codecs
import io
import os
import select
from collections.abc import Iterator
from itertools import chain
from typing import IO

from ..._wording import Message, option
from ..compression import PieceStream, decompressed

_PIECE_BYTES = 1 << 18
# The start of a file decides its format and its columns.
_HEAD_LINES, _HEAD_CHARACTERS, _FEWEST_HEAD_LINES = 1000, 1 << 18, 30
_HEAD_PATIENCE = 0.1  # seconds


class Lines:
    """The lines of an unbuffered file, without their ends or any byte-order mark.

    Texts hold every other kind of break, so lines end at LF, and at CR only in a file with no LF.
    """

    def __init__(self, file: IO[bytes], path: str | os.PathLike[str], encoding: str) -> None:
        self._file, self._path, self._encoding = file, path, encoding
        self.is_pipe = not file.seekable()
        self._n_read = self._n_line_feeds = 0
        self._head: list[str] = []
        self._rest = self._decoded()

    def __iter__(self) -> Iterator[str]:
        return chain(self._head, self._rest)

    def head(self, may_wait: bool = True) -> list[str]:
        """Read the first lines ahead. Unless it may wait, take those that a pipe has so far."""
        size = n_filled = 0
        for line in self._rest:
            self._head.append(line)
            size, n_filled = size + len(line), n_filled + bool(line.strip())
            if n_filled >= (_FEWEST_HEAD_LINES if size > _HEAD_CHARACTERS else _HEAD_LINES):
                break
            if not may_wait and self.is_idle(_HEAD_PATIENCE):
                break
        return self._head

    def is_idle(self, patience: float = 0) -> bool:
        """Tell whether the next line has yet to be written, as can happen in a pipe."""
        if not self.is_pipe or self._n_read < self._n_line_feeds:
            return False
        waiting = select.poll()
        waiting.register(self._file, select.POLLIN)
        return not waiting.poll(1000 * patience)

    def _pieces(self) -> Iterator[bytes]:
        for piece in decompressed(self._file, self._path, _PIECE_BYTES):
            self._n_line_feeds += piece.count(b"\n") if self.is_pipe else 0
            yield piece

    def _decoded(self) -> Iterator[str]:
        content = io.BufferedReader(PieceStream(self._pieces()))
        text = io.TextIOWrapper(content, self._encoding, newline="\n")
        try:
            first = text.readline()
            if 3 * first.count("\0") > max(len(first), 3):
                raise UnicodeError  # UTF-16 without its mark is valid UTF-8
            lines = chain([first], text) if first.endswith("\n") else io.StringIO(first, newline="")
            for self._n_read, line in enumerate(lines, 1):
                yield line.rstrip("\r\n").removeprefix("\ufeff")  # joined files have several
        except UnicodeError as error:
            number = self._n_read + 1 + _n_lines_before(error)
            raise ValueError(
                Message(
                    t"{os.fspath(self._path)}, line {number} is not {self._encoding} text: save "
                    t"the file as UTF-8, or name its encoding, as in {option(encoding='cp1252')} "
                    t"or {option(encoding='utf-16')}. A compressed file needs its suffix"
                )
            ) from error


def is_text_encoding(name: str) -> bool:
    try:
        "".encode(codecs.lookup(name).name)
    except LookupError, TypeError:
        return False
    return True


def _n_lines_before(error: UnicodeError) -> int:
    """Count those in the chunk of bytes that failed."""
    if not isinstance(error, UnicodeDecodeError):
        return 0
    earlier = error.object[: error.start].decode(error.encoding, "ignore")
    return earlier.count("\n") or earlier.count("\r")
