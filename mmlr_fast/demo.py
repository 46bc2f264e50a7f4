"""Labelled text that needs no download, for `mmlr demo` and the tutorial."""

import importlib
import inspect
import re
import warnings
from collections.abc import Iterator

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


def _docstrings_of(module_name: str) -> Iterator[str]:
    module = importlib.import_module(module_name)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        members = [getattr(module, name) for name in sorted(module.__all__)]
    for member in filter(callable, members):
        text = _QUALIFIED_NAME.sub("", _EXAMPLES.sub("", inspect.cleandoc(member.__doc__ or "")))
        if len(text.split()) >= _FEWEST_WORDS:
            yield text
