"""fastText's lines, in which each word that starts with ``__label__`` is a label."""

import re
from collections.abc import Iterator

from .records import Record

PREFIX = "__label__"
_LABEL = re.compile(rf"(?<![^\s\ufeff]){PREFIX}(\S*)\s*")


def records_in(lines: Iterator[str], needs_labels: bool) -> Iterator[Record]:
    for number, line in enumerate(lines, 1):
        words = line.split(None, 1)
        if len(words) == 2 and words[0].startswith(PREFIX) and PREFIX not in words[1]:  # as usual
            yield number, words[1].rstrip(), [words[0].removeprefix(PREFIX)]
        elif words or not needs_labels:
            parts = _LABEL.split(line)
            yield number, "".join(parts[::2]).lstrip("\ufeff").strip(), parts[1::2]
