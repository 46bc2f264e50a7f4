"""Labelled text that needs no download, for `mmlr demo` and the tutorial."""

import importlib
import inspect
import os
import re
import warnings
from collections.abc import Iterator

from .formats.compression import read_pieces

_SUBPACKAGES = (
    "fft",
    "integrate",
    "interpolate",
    "linalg",
    "ndimage",
    "optimize",
    "signal",
    "sparse",
    "spatial",
    "special",
    "stats",
)
_FEWEST_WORDS = 20
# Examples begin by importing the subpackage, and links spell it out: both give the label away.
_EXAMPLES = re.compile(r"^\s*Examples\n\s*-+$.*", re.MULTILINE | re.DOTALL)
_QUALIFIED_NAME = re.compile(r"\bscipy\.\w+")


def scipy_docstrings() -> tuple[list[str], list[str]]:
    """Return the installed SciPy's public docstrings, and the subpackage of each.

    There are some 1,200, without their examples, of 11 subpackages. They come sorted by label.
    """
    label_of = {text: name for name in _SUBPACKAGES for text in _docstrings_of(f"scipy.{name}")}
    return list(label_of), list(label_of.values())


def read_tsv(path: str | os.PathLike[str]) -> tuple[list[str], list[str]]:
    """Return the texts and the labels of a UTF-8 file whose lines are a label, a tab and a text.

    The file is decompressed if it ends in ``.gz``, ``.bz2`` or ``.xz``. Rows with no text are
    skipped, and so is a header whose first field is ``label``. A spreadsheet's quotes around a
    field are removed, but a field never spans lines.

    Raises
    ------
    ValueError
        Naming the first line that has another form.
    """
    # Split as bytes, since texts hold Unicode's other breaks.
    lines = b"".join(read_pieces(path)).splitlines()
    texts: list[str] = []
    labels: list[str] = []
    for number, encoded in enumerate(lines, 1):
        where = f"{os.fspath(path)}, line {number}"
        try:
            line = encoded.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise ValueError(f"{where} is not UTF-8 text; save the file as UTF-8") from error
        label, tab, text = line.partition("\t")
        label, text = _unquoted(label), _unquoted(text)
        if line.strip() and not (label and tab):
            raise ValueError(f"{where}: {line[:40]!r} is not a label, a tab and a text")
        if text and (labels or label.casefold() != "label"):
            texts.append(text)
            labels.append(label)
    return texts, labels


def _unquoted(field: str) -> str:
    """Undo CSV's quoting. The csv module would run on from a plain text that opens a quotation."""
    field = field.strip()
    inside = field[1:-1]
    is_quoted = field == f'"{inside}"' and '"' not in inside.replace('""', "")
    return inside.replace('""', '"') if is_quoted else field


def _docstrings_of(module_name: str) -> Iterator[str]:
    module = importlib.import_module(module_name)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        members = [getattr(module, name) for name in sorted(module.__all__)]
    for member in filter(callable, members):
        text = _QUALIFIED_NAME.sub("", _EXAMPLES.sub("", inspect.cleandoc(member.__doc__ or "")))
        if len(text.split()) >= _FEWEST_WORDS:
            yield text
