"""fastText's lines, in which each word that starts with ``__label__`` is a label."""

import re
from collections.abc import Iterator

from .records import Record

PREFIX = "__label__"
_LABEL = re.compile(rf"(?<![^ \t\ufeff]){PREFIX}([^ \t]*)[ \t]*")


def records_in(lines: Iterator[str], needs_labels: bool) -> Iterator[Record]:
    for number, line in enumerate(lines, 1):
        line = line.rstrip("\r")
        first, _, text = line.partition(" ")
        if first.startswith(PREFIX) and "\t" not in first and PREFIX not in text:  # the usual line
            yield number, text.lstrip(" \t"), [first[len(PREFIX) :]]
        elif line.strip() or not needs_labels:
            parts = _LABEL.split(line)
            yield number, "".join(parts[::2]).strip(" \t\ufeff"), parts[1::2]
