"""Settles which of a file's columns hold the text and the label."""

import contextlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ..._wording import CHARACTER, NAME, brief, option
from .cells import Cells
from .records import Fault, Wanted

# Such names mark a header, and tell two columns apart.
TEXT_NAMES = {"abstract", "body", "comment", "content", "description", "document", "message"}
TEXT_NAMES |= {"query", "question", "review", "sentence", "texts", "title", "tweet", "utterance"}
LABEL_NAMES = {"categories", "category", "class", "intent", "labels", "polarity", "rating"}
LABEL_NAMES |= {"sentiment", "subject", "tag", "tags", "target", "topic", "topics", "type", "id"}
_FEWEST_IDENTIFIERS = 50  # fewer distinct values may be the first classes of many
_MOST_LISTED = 20
_LETTERS = re.compile(r"[^\x00-\x7f]|[A-Za-z](?!\d|$)|^[A-Za-z]+$")  # not those of a timestamp

type Sampler = Callable[[int], list[str]]  # gives a column's first cells


class Choice(NamedTuple):
    text: list[int]
    label: list[int]  # several are a 0/1 column for each tag


class Unclear(Exception):
    """The reason why no choice can be made."""


@contextlib.contextmanager
def explaining(wanted: Wanted, first_row: Cells, has_header: bool = True) -> Iterator[None]:
    """Add the columns, and the options that name them, to any doubt."""
    try:
        yield
    except Unclear as doubt:
        listed = ", ".join(map(brief, first_row[:_MOST_LISTED]))
        listed += ", ..." * (len(first_row) > _MOST_LISTED)
        advice: list[object] = [option(text=NAME)]
        if wanted.needs_labels:
            advice.append(t" and {option(label=NAME)}")
        if not has_header:
            advice.append(", by name if that row is a header, or else by number from 1")
        if len(first_row) == 1:
            advice.append(t"; if it has more columns, pass {option(delimiter=CHARACTER)}")
        if not (has_header or wanted.needs_labels):
            advice.append(t"; for bare lines, pass {option(format='lines')}")
        columns = "Its columns are" if has_header else "It starts with"
        raise Fault(None, f": {doubt}. {columns} {listed}; choose with ", *advice) from None


def key_of(name: str) -> str:
    """Names match whatever their case, spaces and accents' form."""
    return unicodedata.normalize("NFKC", " ".join(name.split())).casefold()


def choose(names: Cells, sample: Sampler, wanted: Wanted) -> Choice:
    """Go by the names. Only a choice between two columns is made without them."""
    index = _Index(names)
    text, label = index.required(wanted.text), index.required(wanted.label)
    if not set(text).isdisjoint(label):
        raise Unclear("one column cannot be both the text and the label")
    # A column with no name is such as the row numbers that pandas writes.
    columns = [at for at, name in enumerate(names) if name.strip()]
    text = text or index.first_found([wanted.usual_text, ["text"]], label)
    if list(names) != ["1"]:  # which a model may remember as its label's column
        label = label or index.first_found([wanted.usual_label, ["label"]], text)
    is_text_named = bool(wanted.text or (text and not names[text[0]].isdecimal()))
    is_label_named, others = bool(label), sorted(set(columns).difference(text, label))
    if len(others) == 2 and not text and not label:
        text, label = _tell_apart(names, sample, others, wanted)
    elif len(others) == 1:
        text, label = (text, label or others) if text else (others, label)
    if not text or (not label and wanted.needs_labels):
        raise Unclear(f"it is unclear which column is the {'label' if text else 'text'}")
    if not (is_text_named or len(columns) == 1):
        _check_text(names[text[0]], sample(text[0]))
    if wanted.needs_labels and not is_label_named:
        _check_label(names[label[0]], sample(label[0]))
    return Choice(text, label if wanted.needs_labels else [])


class _Index:
    """Finds columns by their names, in constant time."""

    def __init__(self, names: Cells) -> None:
        self._names, self._by_key = names, defaultdict[str, list[int]](list)
        for at, name in enumerate(names):
            self._by_key[key_of(name)].append(at)

    def required(self, given: Sequence[str | int]) -> list[int]:
        found = [self._find(name) if isinstance(name, str) else None for name in given]
        numbers = {at: int(name) for at, name in enumerate(given) if str(name).isdecimal()}
        if any(found[at] is None for at in numbers):  # or else all are names
            for at, number in numbers.items():
                found[at] = number - 1 if 1 <= number <= len(self._names) else None
        if None in found:
            raise Unclear(f"there is no column {brief(given[found.index(None)])}")
        return [position for position in found if position is not None]

    def first_found(self, groups: Sequence[Sequence[str]], taken: list[int]) -> list[int]:
        """Give the columns of the first group of names that are all there, and free."""
        for group in filter(None, groups):
            found = [at for at in map(self._find, group) if at is not None]
            if len(found) == len(group) and set(found).isdisjoint(taken):
                return found
        return []

    def _find(self, name: str) -> int | None:
        alike = self._by_key[key_of(name)]
        found = [at for at in alike if self._names[at] == name] or alike
        if len(found) > 1:
            raise Unclear(f"{len(found)} columns are named {brief(name)}")
        return found[0] if found else None


def _tell_apart(names: Cells, sample: Sampler, pair: list[int], wanted: Wanted) -> Choice:
    """Go by usual names, and else take the first as the label. Refuse one that looks like text."""
    first, second = (key_of(names[column]) for column in pair)
    is_text_first = first in TEXT_NAMES or second in LABEL_NAMES
    is_label_first = first in LABEL_NAMES or second in TEXT_NAMES
    if is_text_first and is_label_first:
        raise Unclear("it is unclear which column is the text")
    label, text = reversed(pair) if is_text_first else pair
    labels, texts = sample(label), sample(text)
    variety = len(set(labels)) - len(set(texts))
    is_longer = sum(map(len, labels)) > sum(map(len, texts))
    is_wordier = len(" ".join(labels).split()) > max(len(" ".join(texts).split()), 2 * len(labels))
    is_strange = bool(wanted.classes and not wanted.needs_labels) and all(
        " " in cell and cell not in wanted.classes for cell in labels
    )
    is_named = key_of(names[label]) in LABEL_NAMES and key_of(names[text]) in TEXT_NAMES
    if not is_named and (
        is_strange or (is_longer and variety > 0) or (is_wordier and variety >= 0)
    ):
        raise Unclear(f"column {label + 1} would be the label, but it looks like the text")
    return Choice([text], [label])


def _check_text(name: str, cells: list[str]) -> None:
    if key_of(name) == "id" or (any(cells) and not any(map(_LETTERS.search, cells))):
        raise Unclear(f"column {brief(name)} would be the text, but it looks like numbers")


def _check_label(name: str, cells: list[str]) -> None:
    if len(set(cells)) == len(cells) >= _FEWEST_IDENTIFIERS:
        raise Unclear(f"column {brief(name)} would be the label, but no value of it recurs")
    if key_of(name) == "id":
        raise Unclear(f"column {brief(name)} would be the label, but it names the rows")
