"""Labels as people type them, and the check on those that look wrong."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterator

from ..._wording import Message, brief, option
from .records import Fault, RawLabel
from .tags import ONE_HOT, Unreadable, are_bits, split_tags, tags_in

LABEL_CASES = ("lower", "keep")
_KEEP = option(label_case="keep")
_SPACES = re.compile("[ \u00a0\u202f]+")
_WHOLE_NUMBER = re.compile(r"(-?\d+)\.0?")
_MISSING = ("NA", "#N/A", "NaN", "nan", "NULL", "null")
_INVISIBLE = "\ufeff\u200b\u200e\u200f"
_FEWEST_ROWS_TO_DOUBT, _MOST_PLACES_SHOWN = 6, 3


class LabelReader:
    """Gives each spelling one string, so that a long list of labels takes little memory.

    `classes` are a model's. A label that cleans to the same as one of them becomes that.
    """

    def __init__(
        self,
        multilabel: bool,
        label_case: str | None,
        classes: Collection[str],
        place: Callable[[int], str],
    ) -> None:
        self._is_multilabel, self._label_case, self._place = multilabel, label_case, place
        self._classes = classes
        # By key, each label and the first row that has it, or None if the model does.
        self._labels: dict[str, tuple[str, int | None]] = {
            self._key_of(self._tidied(label)): (label, None) for label in sorted(classes)
        }
        self._first_by_case = {key.casefold(): key for key in self._labels}
        self._only_rows: dict[str, int] = {}  # of the labels that have not recurred
        self._recurring: dict[str, str] = {}  # by spelling
        self._tag_counts: set[int] = set()

    def read(self, found: RawLabel, row: int) -> str | list[str]:
        if not self._is_multilabel:  # nearly every row has a label that is known by now
            cell = found[0] if type(found) is list and len(found) == 1 else found
            if type(cell) is str and (label := self._recurring.get(cell)):
                return label
        try:
            return self._read(found, row)
        except Unreadable as fault:
            raise Fault(self._place(row), *fault.args) from None

    def check(self, n_rows: int) -> None:
        """Refuse one-hot lists of two classes, which a single row cannot show."""
        labels = {label for label, _ in self._labels.values()}
        if self._tag_counts == {2} and len(labels) == 2 and are_bits(labels) and n_rows > 1:
            raise Fault(None, f" gives every row the same two tags, so it {ONE_HOT}")

    def doubts(self, n_rows: int) -> Iterator[str]:
        """Describe the labels that suggest a misreading. A model's classes are their own check."""
        if self._classes:
            return
        labels = {label for label, _ in self._labels.values()}
        if missing := labels.intersection(_MISSING):
            yield f"has the label {brief(min(missing))}, which counts as a class like any other"
        for label in () if self._is_multilabel else sorted(labels):
            if len(tags := split_tags(label)) > 1 and labels.issuperset(map(str.strip, tags)):
                advice = t"if those are tags, pass {option(multilabel=True)}"
                yield Message(t"has labels like {brief(label)}; {advice}")
                break
        if self._only_rows and n_rows >= _FEWEST_ROWS_TO_DOUBT:
            yield self._describe_singles(n_rows)

    def _describe_singles(self, n_rows: int) -> str:
        singles = list(self._only_rows.items())
        shown = [
            f"{brief(label)} in {self._place(row)}" for label, row in singles[:_MOST_PLACES_SHOWN]
        ]
        listed = ", ".join(shown) + ", ..." * (len(singles) > len(shown))
        if 2 * len(set(self._only_rows.values())) > n_rows:
            return f"has mostly unique labels, so they may be the wrong column: {listed}"
        return f"has {len(singles):,} label(s) that only one row has, perhaps by mistake: {listed}"

    def _read(self, found: RawLabel, row: int) -> str | list[str]:
        if found is None:
            none = "labels, nor an empty list of them" if self._is_multilabel else "label"
            raise Unreadable(f" has no {none}")
        keeps_all = self._label_case == "keep" and not self._is_multilabel
        is_literal = isinstance(found, str) and (keeps_all or found in self._classes)
        tags = tags_in([found] if is_literal else found, self._is_multilabel)
        cleaned = (self._recurring.get(tag) or self._clean(tag, row) for tag in tags)
        labels = list(dict.fromkeys(filter(None, cleaned)))
        if self._is_multilabel:
            self._tag_counts.add(len(labels))
            return labels
        if len(labels) > 1:
            raise Unreadable(
                f" has the labels {brief(labels)}",
                ", but the model takes one"
                if self._classes
                else t": pass {option(multilabel=True)}",
                t"; for one label, pass {_KEEP}" if isinstance(found, str) else "",
            )
        if not labels:
            raise Unreadable(" has no label")
        return labels[0]

    def _clean(self, spelling: str, row: int) -> str:
        if not (label := self._tidied(spelling)):
            return label
        key = self._key_of(label)
        if key not in self._labels:
            self._labels[key], self._only_rows[label] = (label, row), row
            self._check_case(key)
        label, first_row = self._labels[key]
        if first_row != row:
            self._only_rows.pop(label, None)
            self._recurring[spelling] = label
        return label

    def _tidied(self, spelling: str) -> str:
        label = _SPACES.sub(" ", spelling).strip().strip(_INVISIBLE).strip()
        return unicodedata.normalize("NFC", label.lower() if self._label_case == "lower" else label)

    def _key_of(self, label: str) -> str:
        """pandas writes 1 as 1.0 in a column that has had gaps."""
        number = None if self._label_case == "keep" else _WHOLE_NUMBER.fullmatch(label)
        return number[1] if number else label

    def _check_case(self, key: str) -> None:
        other = self._first_by_case.setdefault(key.casefold(), key)
        if other != key and self._label_case is None:
            its_row = self._labels[other][1]
            where = "the model" if its_row is None else self._place(its_row)
            raise Unreadable(
                t" has the label {brief(key)}, but {where} has {brief(other)}: pass "
                t"{option(label_case='lower')} if they are the same, or {_KEEP} if not"
            )
