"""Where the command's words and files go."""

import os
import re
import sys
from contextlib import AbstractContextManager
from typing import Any, BinaryIO

from .._problem.options import OPTIONS
from ..formats.atomic import atomic_write

_STDOUT = 1
# The library's messages spell remedies as Python does. Only whole words count, and no paths.
_READING = "zero_based|multilabel|sample_weight|text|label|input_format|encoding|label_case"
_VECTORISING = "max_bytes|min_df|max_features|ngram_range|char_ngram_range"
_KEYWORDS = "|".join([*OPTIONS, _READING, _VECTORISING])
_SETTING = re.compile(rf"(?<= )({_KEYWORDS})=(?:True|'?([\w.+-]*\w)'?)")
_NAME = re.compile(rf"(?<= )(?=\w*_)({_KEYWORDS})(?=[ ,;])")
_PHRASES = {
    "class_weight names": "-w names",
    "the format 'mmlr'": "--format mmlr",
    "pass format=": "pass input_format=",
    "or format=": "or input_format=",
}
_UNSAFE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def complain(message: str) -> None:
    """Print one line on standard error, with the library's remedies spelled as flags."""
    for phrase, flags in _PHRASES.items():
        message = message.replace(phrase, flags)
    message = _SETTING.sub(lambda found: f"{flag_of(found[1])} {found[2] or ''}".strip(), message)
    message = _NAME.sub(lambda found: flag_of(found[1]), message)
    print("mmlr:", *message.splitlines(), file=sys.stderr)


def warn(message: str) -> None:
    complain(f"warning: {message}")


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def plain_label(label: Any) -> str:
    if isinstance(label, bool | str):
        return str(label)
    if isinstance(label, int | float):
        return f"{label:d}" if isinstance(label, int) else f"{label:.17g}"
    return label.decode(errors="backslashreplace") if isinstance(label, bytes) else str(label)


def spell_label(label: Any, is_tag: bool = False) -> str:
    """Quote, as Python would, a label that could break a line or a list, or command a terminal."""
    text = plain_label(label)
    return repr(text) if _UNSAFE.search(text) or (is_tag and "," in text) else text


def shows_progress(is_quiet: bool) -> bool:
    return not is_quiet and sys.stderr.isatty()


def is_standard_output(file: BinaryIO) -> bool:
    return os.path.sameopenfile(file.fileno(), _STDOUT)


def open_output(path: str, *inputs: str | None) -> AbstractContextManager[BinaryIO]:
    """Open a file that appears whole or not at all, unless it would replace an input."""
    for source in filter(None, inputs):
        if os.path.isfile(path) and os.path.samefile(path, source):
            raise ValueError(f"writing {path} would replace the input {source}")
    return atomic_write(path)
