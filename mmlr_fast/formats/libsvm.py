"""Read LIBSVM text, a chunk of lines at a time, on several threads."""

import os
import re
import string
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import chain
from numbers import Integral
from typing import IO, TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._machine.threads import map_in_order
from .._rows.data import Csr
from .._rows.growing import GrowingMatrix, csr_of
from .._wording import Message, Option, option
from ._libsvm_text import MAX_WIDTH, ParsedChunk
from .chunks import whole_lines
from .compression import read_pieces

if TYPE_CHECKING:
    from scipy import sparse

Source = str | os.PathLike[str] | IO[bytes] | IO[str]

# Chunks are small enough to stay in cache and to keep Ctrl-C prompt, even inside xz.
_CHUNK_BYTES = 1 << 19
_OPTIONS: dict[str | None, Option] = {
    "multilabel": option(multilabel=True),
    "zero_based": option(zero_based=True),
    "sample_weight": option("sample_weight"),
}
_HEADER = re.compile(
    rb"(?:\xef\xbb\xbf)?[ \t]*(\d{1,18})[ \t]+(\d{1,10})[ \t]+(\d{1,10})[ \t]*(?=[\r\n]|\Z)"
)


class Dataset(NamedTuple):
    """Rows of a file, their labels, and whether the file shows that it counts from index 0."""

    X: Csr
    y: NDArray[np.float64] | sparse.csr_array[np.int32]
    has_index_zero: bool
    unlabelled: Sequence[int] | NDArray[np.int64] = ()  # rows whose labels are unknown


class FirstLineError(ValueError):
    """The very first line is malformed, so the file may not be LIBSVM data at all."""


class _Header(NamedTuple):
    """The first line of the Extreme Classification Repository's files, which count from 0."""

    n_rows: int
    n_features: int
    n_labels: int


def read_libsvm(
    source: Source,
    *,
    zero_based: bool = False,
    n_features: int | None = None,
    multilabel: bool = False,
) -> tuple[sparse.csr_array[np.float64], NDArray[np.float64] | sparse.csr_array[np.int32]]:
    """Read a LIBSVM (SVMlight) text file.

    Parameters
    ----------
    source : str, path-like or file
        A path, decompressed if it ends in ``.gz``, ``.bz2``, ``.xz`` or ``.zst``; or an open file
        or pipe, binary or text, which is read from where it stands and left open.
    zero_based : bool, default False
        Whether the first column has index 0 rather than 1. This is never guessed.
    n_features : int, optional
        The width of `X`, by default just enough for the largest index. Give it for a test file.
    multilabel : bool, default False
        Whether each row has any number of labels, joined by commas.

    Returns
    -------
    X : scipy.sparse.csr_array of float64
        With sorted indices, int32 where they fit, and no stored zeros.
    y : ndarray of float64, or scipy.sparse.csr_array
        A label for each row; with `multilabel`, a 0/1 matrix with label k in column k.

    Raises
    ------
    ValueError
        If the text is malformed. The message names the first faulty line and the cause.
    """
    rows = join_chunks(
        read_chunks(source, zero_based=zero_based, n_features=n_features, multilabel=multilabel)
    )
    return _as_canonical(rows.X), rows.y


def read_either_base(
    source: Source, *, multilabel: bool = False, n_jobs: int | None = None
) -> Dataset:
    """Read a file in one pass: as zero-based if it names index 0, and otherwise as one-based."""
    chunks = read_chunks(source, zero_based=True, multilabel=multilabel, n_jobs=n_jobs)
    X, y, has_index_zero, _ = join_chunks(chunks)
    if not has_index_zero:
        np.subtract(X.indices, 1, out=X.indices)
        X = csr_of(X.data, X.indices, X.indptr, max(X.shape[1] - 1, 0))
    return Dataset(X, y, has_index_zero)


def read_chunks(
    source: Source,
    *,
    zero_based: bool = False,
    n_features: int | None = None,
    multilabel: bool = False,
    for_prediction: bool = False,
    n_jobs: int | None = None,
) -> Generator[Dataset]:
    """Yield the rows of a file in order, in memory bounded by its longest line.

    The options are those of `read_libsvm`. With `for_prediction`, labels may be unknown or absent,
    and indices outside the `n_features` columns are ignored rather than refused, index 0 of a
    one-based file among them. `n_jobs` limits the threads, as in `fit`.

    There is always a chunk, and a chunk may have no rows. Its label matrix is only as wide as its
    own rows need, and so is its `X` unless `n_features` is given.
    """
    _check_read_options(source, zero_based, n_features)
    parse = partial(
        ParsedChunk,
        zero_based=zero_based,
        max_width=MAX_WIDTH if n_features is None else min(n_features, MAX_WIDTH),
        drop_outside=for_prediction,
        labels_optional=for_prediction,
        multilabel=multilabel,
    )
    with closing(_read_pieces(source)) as pieces:
        texts = whole_lines(pieces)
        header, first_text = _split_header(next(texts), source, multilabel, for_prediction)
        n_rows = 0
        with closing(map_in_order(parse, chain([first_text], texts), n_jobs)) as chunks:
            for chunk in _without_faults(chunks, source):
                n_rows += len(chunk.row_starts) - 1
                width, n_labels = chunk.width, chunk.label_width
                if header is not None:
                    width, n_labels = max(width, header.n_features), max(n_labels, header.n_labels)
                yield Dataset(
                    csr_of(
                        chunk.values,
                        chunk.features,
                        chunk.row_starts,
                        width if n_features is None else n_features,
                    ),
                    _label_matrix(chunk, n_labels) if multilabel else chunk.labels,
                    bool(zero_based) and (chunk.names_first_feature or header is not None),
                    chunk.unlabelled,
                )
    if header is not None and header.n_rows != n_rows:
        raise ValueError(
            f"{_name_of(source)} has {n_rows:,} rows, but its first line announces "
            f"{header.n_rows:,}; if it is whole, correct or remove that line"
        )


def join_chunks(chunks: Generator[Dataset]) -> Dataset:
    """Stack what `read_chunks` yields, without ever holding the rows twice."""
    features, label_matrix = GrowingMatrix(np.float64), GrowingMatrix(np.int32)
    labels = bytearray()
    has_index_zero = multilabel = False
    with closing(chunks):
        for chunk in chunks:
            features.append(chunk.X)
            has_index_zero |= chunk.has_index_zero
            if isinstance(chunk.y, np.ndarray):
                labels += chunk.y.data
            else:
                multilabel = True
                label_matrix.append(chunk.y)
    y = _as_canonical(label_matrix.finish()) if multilabel else np.frombuffer(labels, np.float64)
    return Dataset(features.finish(), y, has_index_zero)


def _check_read_options(source: object, zero_based: object, n_features: object) -> None:
    if not isinstance(source, str | os.PathLike) and not hasattr(source, "read"):
        raise TypeError(f"source must be a path or an open file, not {type(source).__name__}")
    if zero_based not in (False, True):
        raise ValueError(f"zero_based must be True or False, not {zero_based!r}")
    if n_features is not None and not (isinstance(n_features, Integral) and int(n_features) >= 0):
        raise ValueError(f"n_features must be None or an integer from 0 up, not {n_features!r}")


def _name_of(source: Source) -> str:
    name = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    return os.fspath(name) if name and isinstance(name, str | os.PathLike) else "<stream>"


def _read_pieces(source: Source) -> Generator[bytes]:
    if not isinstance(source, str | os.PathLike):
        while (piece := source.read(_CHUNK_BYTES)) not in (b"", ""):
            yield piece.encode(errors="replace") if isinstance(piece, str) else piece
        return
    yield from read_pieces(source, _CHUNK_BYTES)


def _split_header(
    text: bytes, source: Source, multilabel: bool, for_prediction: bool
) -> tuple[_Header | None, bytes]:
    """Leave a comment in the header's place, so that lines keep their numbers."""
    found = _HEADER.match(text)
    header = _Header(*map(int, found.groups())) if found else None
    if not (found and header) or max(header.n_features, header.n_labels) > MAX_WIDTH:
        return None, text
    if not multilabel:
        fault = f"{_name_of(source)}, line 1 is three numbers with no index:value pair"
        if for_prediction:
            raise ValueError(f"{fault}, but the model takes one label for each row")
        raise ValueError(
            Message(
                t"{fault}; if they count the rows, features and labels, it needs "
                t"{option(multilabel=True)} and {option(zero_based=True)}"
            )
        )
    return header, b"#" + text[found.end() :]


def _without_faults(chunks: Iterator[ParsedChunk], source: Source) -> Iterator[ParsedChunk]:
    line, blank_line = 1, None
    has_bare_rows = has_row_after_blank = False
    for chunk in chunks:
        if chunk.complaint:
            line += chunk.lines
            kind = FirstLineError if line == 1 else ValueError
            raise kind(Message(t"{_name_of(source)}, line {line}: {_explain(chunk)}"))
        n_rows = len(chunk.row_starts) - 1
        if blank_line is None and chunk.first_blank_line >= 0:
            blank_line = line + chunk.first_blank_line
            n_rows -= chunk.rows_before_blank_line
        has_row_after_blank |= blank_line is not None and n_rows > 0
        has_bare_rows |= chunk.has_bare_rows
        if has_bare_rows and has_row_after_blank:  # skipping a row would shift every later answer
            raise ValueError(
                f"{_name_of(source)}, line {blank_line} is blank, and among rows without labels "
                "that may be a row without features; write ? there if it is, or else remove it"
            )
        line += chunk.lines
        yield chunk


def _explain(chunk: ParsedChunk) -> str:
    culprit = chunk.culprit[:60].decode(errors="replace")
    shown = repr(culprit if len(chunk.culprit) <= 60 else culprit + "...")
    if "\0" in culprit or "\N{REPLACEMENT CHARACTER}" in culprit:
        return (
            f"{shown} is not plain UTF-8 text; end a compressed file's name in .gz, .bz2, .xz or "
            ".zst, and save a file of another encoding, such as 'utf-16', as UTF-8"
        )
    pieces = string.Formatter().parse(chunk.complaint)  # the parser names options in braces
    return Message(f"{shown} ", *(t"{text}{_OPTIONS.get(name, '')}" for text, name, _, _ in pieces))


def _as_canonical(rows: Csr) -> sparse.csr_array[Any]:
    matrix: sparse.csr_array[Any] = rows.to_scipy()
    matrix.has_canonical_format = True
    return matrix


def _label_matrix(chunk: ParsedChunk, width: int) -> sparse.csr_array[np.int32]:
    ones = np.ones_like(chunk.label_columns)
    return _as_canonical(csr_of(ones, chunk.label_columns, chunk.label_starts, width))
