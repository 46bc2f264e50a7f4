"""Named, typed sections in one run of bytes. They know nothing of models.

A section is a dict, an array of numbers, or `Texts`. ``docs/file-formats.md`` has the layout.
"""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from .._types import Array
from .._wording import brief
from . import tagged_json

_ALIGNMENT = 8
_NUMBERS = {
    name: np.dtype(name).newbyteorder("<")
    for name in ("float32", "float64", "uint8", "uint16", "uint32", "int64")
}
_ENDS = _NUMBERS["int64"]


class NotUnderstood(ValueError):
    """The file is whole, but holds something that this release does not know."""

    def __init__(self, what: str, name: object) -> None:
        super().__init__(f"the model has the {what} {brief(name)}, which needs a newer mmlr_fast")


class Texts(NamedTuple):
    """Many strings as UTF-8 in one array, so that a vocabulary needs no object for each word."""

    ends: Array
    utf8: Array

    @classmethod
    def of(cls, strings: Iterable[str]) -> Texts:
        encoded = [str(text).encode(errors="surrogatepass") for text in strings]
        ends = np.cumsum([len(text) for text in encoded], dtype=_ENDS)
        return cls(ends, np.frombuffer(b"".join(encoded), np.uint8))

    def strings(self) -> list[str]:
        utf8, bounds = self.utf8.tobytes(), pairwise([0, *self.ends.tolist()])
        return [utf8[start:stop].decode(errors="surrogatepass") for start, stop in bounds]


Section = Mapping[str, Any] | Array | Texts


def encode(sections: Mapping[str, Section]) -> tuple[bytes, list[Any]]:
    """Return the table of contents, and the buffers that follow it."""
    entries, buffers = [], []
    for name, section in sections.items():
        if isinstance(section, Texts):
            kind, shape, parts = "text", section.ends.shape, [*section]
        elif isinstance(section, np.ndarray):
            kind, shape = section.dtype.name, section.shape
            parts = [np.ascontiguousarray(section, _NUMBERS[kind]).ravel()]
        else:
            kind, shape, parts = "json", (), [np.frombuffer(tagged_json.dumps(section), np.uint8)]
        size = sum(part.nbytes for part in parts)
        entries.append({"name": name, "type": kind, "shape": shape, "bytes": size})
        buffers += [*parts, bytes(-size % _ALIGNMENT)]
    table = json.dumps(entries, separators=(",", ":")).encode("ascii")
    return table + b" " * (-len(table) % _ALIGNMENT), buffers


def decode(table: bytes, content: memoryview) -> Iterator[tuple[str, Section]]:
    """Undo `encode`. Arrays are views of the content."""
    start, entries = 0, json.loads(table)
    if len({entry["name"] for entry in entries}) < len(entries):
        raise ValueError("a section is named twice")
    for entry in entries:
        refuse_unknown("section property", entry, ("name", "type", "shape", "bytes"))
        size, shape = entry["bytes"], tuple(entry["shape"])
        are_counts = all(type(n) is int and n >= 0 for n in (size, *shape))
        if not are_counts or start + size > len(content):
            raise ValueError(f"the section {brief(entry['name'])} has an impossible size")
        yield entry["name"], _decoded(entry["type"], shape, content[start : start + size])
        start += size + -size % _ALIGNMENT
    if start != len(content):
        raise ValueError("the sections do not fill the file")


def narrowest(counts: Array) -> Array:
    return counts.astype(np.min_scalar_type(counts.max(initial=0)), copy=False)


def refuse_unknown(what: str, names: Iterable[str], known: Iterable[str]) -> None:
    if unknown := set(names).difference(known):
        raise NotUnderstood(what, min(unknown))


def _decoded(kind: str, shape: tuple[int, ...], content: memoryview) -> Section:
    if kind == "json":
        return dict(tagged_json.loads(bytes(content)))
    if kind == "text":
        ends = np.frombuffer(content, _ENDS, math.prod(shape))
        utf8 = np.frombuffer(content[ends.nbytes :], np.uint8)
        lengths = np.diff(ends, prepend=0)
        if (lengths < 0).any() or lengths.sum() != len(utf8):
            raise ValueError("the ends of some texts are out of order")
        return Texts(ends, utf8)
    refuse_unknown("section type", [kind], _NUMBERS)
    return np.frombuffer(content, _NUMBERS[kind]).reshape(shape)
