"""Where the command's words and files go."""

import os
import re
import sys
from pathlib import Path
from typing import IO

from .._wording import Message, Option
from ..formats.atomic import is_descriptor
from ..formats.models import FORMATS, holds_model

_STDOUT = 1
_FLAGS = {"class_weight": "-w", "format": "--input-format"}


# Where a spreadsheet may begin a cell, and would run it as a formula.
_FORMULA_START = re.compile(r"""(?:^|(?<=[,;]))(?=\s*["=+\-@])""")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def complain(*pieces: object) -> None:
    """Print one line on standard error, with the library's options spelled as flags."""
    print("mmlr:", *Message(*pieces).spelled(_as_flag).splitlines(), file=sys.stderr)


def warn(message: object) -> None:
    complain("warning: ", message)


def _as_flag(option: Option) -> str:
    name, value = option
    flag = "--format" if name == "format" and value in FORMATS else _FLAGS.get(name, flag_of(name))
    if value is None or isinstance(value, bool):
        return flag_of(f"no_{name}") if value is False else flag
    return f"{flag} {value:g}" if isinstance(value, float) else f"{flag} {value}"


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def without_formulas(label: str) -> str:
    """Have a spreadsheet take a label for text, unless it is a number."""
    return label if _NUMBER.fullmatch(label) else _FORMULA_START.sub("'", label)


def shows_progress(is_quiet: bool) -> bool:
    return not is_quiet and sys.stderr.isatty()


def is_standard_output(file: IO[bytes]) -> bool:
    return os.path.sameopenfile(file.fileno(), _STDOUT)


def check_replaceable(path: str, *inputs: str | None, with_model: bool) -> None:
    """Refuse to write over an input, a model over data, or predictions over a model."""
    if not os.path.isfile(path):
        return
    for source in filter(None, inputs):
        if os.path.samefile(path, source):
            raise ValueError(f"writing {path} would replace the input {source}")
        if Path(source).resolve() in Path(path).resolve().parents:
            raise ValueError(f"writing {path} would replace a file of the input {source}")
    if os.path.getsize(path) and not is_descriptor(path) and holds_model(path) != with_model:
        raise ValueError(
            f"{path} exists and is {'no' if with_model else 'a'} model, so it is not replaced: "
            "remove it, or choose another name" + ". Only one file of data is read" * with_model
        )
