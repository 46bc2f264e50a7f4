"""The command's flags for text, and the telling of text from LIBSVM data."""

import argparse
import dataclasses
import os
import re
from collections.abc import Iterable
from contextlib import closing
from typing import Any

from .._terms.options import TextOptions
from .._terms.tokenizers import TOKENIZERS
from ..formats.compression import plain_suffix, read_pieces
from ..formats.dataset import is_dataset
from ..formats.text.detection import FORMAT_OF_SUFFIX, FORMATS, WORKBOOK_SUFFIXES
from ..formats.text.labels import LABEL_CASES
from ..formats.text.reading import TextSource
from ..text.vectorizer import Vectorizer
from .console import flag_of

READING = ("text", "label", "delimiter", "header", "encoding", "label_case")
VECTORISING = tuple(field.name for field in dataclasses.fields(TextOptions))
_SIZE = re.compile(r"(\d+(?:\.\d+)?) ?(?:([kmg])(i?))?b?", re.IGNORECASE)
_TEXT_START = re.compile(
    rb"(?i)(\xef\xbb\xbf)?\s*+([\[{]|[^#\n]*?(__label__|\b(text|label)\b(?!\s+\d+:)))"
)
_LIBSVM_START = re.compile(rb"(#.*\n)*[-+.,\de]*([ \t]+(qid|\d+):[-+.\deE]+){2}")


def declare_reading(parser: argparse.ArgumentParser, has_labels: bool = True) -> None:
    add = parser.add_argument_group("reading text").add_argument
    add(
        "--input-format",
        choices=("libsvm", *FORMATS),
        help=f"by default text if the name ends in {', '.join(FORMAT_OF_SUFFIX)}, or the first "
        "line is JSON, has __label__, or names a column text or label",
    )
    add("--text", action="append", metavar="COLUMN", help="a name, or a number from 1; repeatable")
    add("--delimiter", type=character, help="between a table's cells, such as ';' or tab")
    add("--header", action=argparse.BooleanOptionalAction, help="whether row 1 names the columns")
    add("--encoding", help="(default utf-8)")
    if has_labels:
        add("--label", action="append", metavar="COLUMN", help="repeat it for 0/1 columns of tags")
        add("--label-case", choices=LABEL_CASES, help="for labels that differ only in case")


def declare_vectorising(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("options of mmlr_fast.fit_text").add_argument
    lengths = ("FEWEST", "MOST")
    add("--max-bytes", type=size, metavar="SIZE", help="of the saved model, such as 2MB")
    add("--ngram-range", type=int, nargs=2, metavar=lengths, help="words in a term (default 1 2)")
    add(
        "--char-ngram-range",
        type=int,
        nargs=2,
        metavar=lengths,
        help="characters in an n-gram, or 0 0 for none (default 2 4, or none in a large corpus)",
    )
    add("--min-df", type=count, help="the fewest texts that hold a term, or their share")
    add("--max-features", type=int, help="keep only the most frequent terms")
    add("--lowercase", action=argparse.BooleanOptionalAction, help="(default yes)")
    add("--tokenizer", choices=TOKENIZERS, help="(default unicode)")


def size(text: str) -> int:
    if not (found := _SIZE.fullmatch(text.strip())):
        raise ValueError(text)
    power = "kmg".index(found[2].lower()) + 1 if found[2] else 0
    return round(float(found[1]) * (1024 if found[3] else 1000) ** power)


def character(text: str) -> str:
    return "\t" if text in ("tab", r"\t") else text


def count(text: str) -> float:
    return int(text) if text.isdecimal() else float(text)


def holds_text(arguments: argparse.Namespace) -> bool:
    if arguments.input_format is not None:
        return bool(arguments.input_format != "libsvm")
    if os.path.isdir(arguments.data):
        return not is_dataset(arguments.data)
    if any(getattr(arguments, name, None) is not None for name in READING):
        return True
    is_named = plain_suffix(arguments.data) in (*FORMAT_OF_SUFFIX, *WORKBOOK_SUFFIXES)
    return is_named or _starts_with(_TEXT_START, arguments.data)


def holds_libsvm(arguments: argparse.Namespace) -> bool:
    """Tell what a text model would otherwise take for bare lines."""
    if arguments.input_format is not None:
        return bool(arguments.input_format == "libsvm")
    return is_dataset(arguments.data) or _starts_with(_LIBSVM_START, arguments.data)


def source_of(arguments: argparse.Namespace, multilabel: bool) -> TextSource:
    given: dict[str, Any] = {name: getattr(arguments, name, None) for name in READING}
    given["encoding"] = given["encoding"] or "utf-8"
    return TextSource(arguments.data, multilabel=multilabel, format=arguments.input_format, **given)


def vectorizer_of(arguments: argparse.Namespace) -> Vectorizer | None:
    given = {name: value for name in VECTORISING if (value := getattr(arguments, name)) is not None}
    if given.get("char_ngram_range") == [0, 0]:
        given["char_ngram_range"] = None
    return Vectorizer(**given) if given else None


def refuse_flags(arguments: argparse.Namespace, names: Iterable[str], reason: str) -> None:
    for name in names:
        if getattr(arguments, name, None) is not None:
            flag = "--zero-based or --one-based" if name == "zero_based" else flag_of(name)
            raise ValueError(f"{flag} does not apply, since {reason}")


def _starts_with(pattern: re.Pattern[bytes], path: str) -> bool:
    if not os.path.isfile(path):  # a look would empty a pipe
        return False
    with closing(read_pieces(path, 1 << 12)) as pieces:
        return bool(pattern.match(next(filter(None, pieces), b"")))
