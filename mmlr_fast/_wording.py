"""Users' values in error messages."""

import reprlib
from typing import Any

import numpy as np

_SHORTENER = reprlib.Repr()
_SHORTENER.maxlist = _SHORTENER.maxdict = 3
_SHORTENER.maxstring = _SHORTENER.maxother = 30


def brief(value: Any) -> str:
    """Spell a value in part of a line, however many labels or characters it holds."""
    if isinstance(value, np.ndarray) and value.ndim:
        value = value[: _SHORTENER.maxlist + 1]
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    return _SHORTENER.repr(value)
