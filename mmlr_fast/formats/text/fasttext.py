"""fastText's lines, in which each word that starts with ``__label__`` is a label."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from .records import Record, Records

PREFIX = "__label__"
# As in fastText, only ASCII's white space ends a label.
LABEL = re.compile(rf"(?<!\S){PREFIX}(\S*)\s*", re.ASCII)


def parse(lines: Iterable[str], needs_labels: bool) -> Records:
    skipped = Counter[str]()
    return Records(_records(lines, needs_labels, skipped), "fastText's lines", skipped)


def _records(lines: Iterable[str], needs_labels: bool, skipped: Counter[str]) -> Iterator[Record]:
    for number, line in enumerate(lines, 1):
        if (first := LABEL.match(line)) and PREFIX not in (text := line[first.end() :]):  # usually
            yield number, text.strip(), [first[1]]
        elif line.strip() or not needs_labels:
            parts = LABEL.split(line)
            yield number, "".join(parts[::2]).strip(), parts[1::2]
        else:
            skipped["empty row(s)"] += 1
