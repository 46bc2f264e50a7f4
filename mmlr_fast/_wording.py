"""Error messages: users' values in them, and the options that they name."""

import re
import reprlib
from collections.abc import Callable, Iterator
from string.templatelib import Interpolation, Template, convert
from typing import Any, NamedTuple, Self

import numpy as np

_SHORTENER = reprlib.Repr()
_SHORTENER.maxlist = _SHORTENER.maxdict = 3
_SHORTENER.maxstring = _SHORTENER.maxother = 30
_UNSAFE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def brief(value: Any) -> str:
    """Spell a value in part of a line, however many labels or characters it holds."""
    if isinstance(value, np.ndarray) and value.ndim:
        value = value[: _SHORTENER.maxlist + 1]
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    return _SHORTENER.repr(value)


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


class Placeholder(str):
    """Words that stand in the place of an option's value."""

    def __repr__(self) -> str:
        return str(self)


NAME, CHARACTER = Placeholder("NAME"), Placeholder("CHARACTER")


class Option(NamedTuple):
    """An option by its name in Python, perhaps with a value."""

    name: str
    value: Any = None

    def __str__(self) -> str:
        if self.value is None:
            return self.name
        if isinstance(self.value, float):
            return f"{self.name}={self.value:g}"
        return f"{self.name}={self.value!r}"


def option(name: str = "", /, **with_value: Any) -> Option:
    return Option(name) if name else Option(*with_value.popitem())


class Message(str):
    """A message that keeps its `Option`s apart, so that the command can spell them as flags.

    It is joined from strings, t-strings, options, and errors with their own messages.
    """

    parts: tuple[str | Option, ...]

    def __new__(cls, *pieces: object) -> Self:
        parts = tuple(part for piece in pieces for part in _parts_of(piece))
        message = super().__new__(cls, "".join(map(str, parts)))
        message.parts = parts
        return message

    def spelled(self, spell: Callable[[Option], str]) -> str:
        return "".join(spell(part) if isinstance(part, Option) else part for part in self.parts)


def _parts_of(piece: object) -> Iterator[str | Option]:
    match piece:
        case Template():
            for item in piece:
                yield from _parts_of(item)
        case Interpolation(value, _, None, ""):
            yield from _parts_of(value)
        case Interpolation(value, _, conversion, format_spec):
            yield format(convert(value, conversion), format_spec)
        case Message(parts=parts) | BaseException(args=[Message(parts=parts)]):
            yield from parts
        case _:
            yield piece if isinstance(piece, Option) else str(piece)
