"""A text file as decoded lines."""

import codecs
import os
import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing

from ..compression import read_pieces

_PIECE_BYTES = 1 << 18
_FIRST_END = re.compile(r"\n|\r(?=[^\r\n])")


def read_lines(path: str | os.PathLike[str], encoding: str) -> Generator[list[str]]:
    """Yield a few lines at a time, without their line feeds, but with any carriage returns.

    Texts hold Unicode's other breaks, so lines end at LF alone, or else at CR if the first does.
    """
    try:
        is_utf8 = codecs.lookup(encoding).name == "utf-8"
        "".encode(encoding)  # or it is a codec of another kind
    except (LookupError, TypeError) as error:
        raise ValueError(f"encoding is {encoding!r}, which Python does not know") from error
    with closing(read_pieces(path, _PIECE_BYTES)) as pieces:
        n_lines = 0
        try:
            for lines in _split(codecs.iterdecode(pieces, "utf-8-sig" if is_utf8 else encoding)):
                if n_lines == 0 and 3 * lines[0].count("\0") > max(len(lines[0]), 3):
                    raise UnicodeError  # UTF-16 without its mark is valid UTF-8
                n_lines += len(lines)
                yield lines
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                earlier = error.object[: error.start].decode(error.encoding, "ignore")
                n_lines += earlier.count("\n") or earlier.count("\r")
            raise ValueError(
                f"{os.fspath(path)}, line {n_lines + 1} is not {encoding} text: save the file as "
                "UTF-8, or name its encoding, as in encoding='cp1252' or encoding='utf-16'"
            ) from error


def _split(pieces: Iterable[str]) -> Iterator[list[str]]:
    end, unfinished = "", []
    for piece in pieces:
        if not end and (found := _FIRST_END.search(piece)):
            end = found[0][0]
        first, *others = piece.split(end or "\n")
        unfinished.append(first)
        if others:
            lines, unfinished = ["".join(unfinished), *others[:-1]], others[-1:]
            yield lines
    if last := "".join(unfinished):
        yield [last]
