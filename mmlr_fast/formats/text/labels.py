"""Labels as people type them."""

import ast
import re
import unicodedata
from collections.abc import Iterable

from ..._wording import brief
from .records import Fault

LABEL_CASES = ("lower", "keep")
_SEPARATOR = re.compile("[,;|]")
_SPACES = re.compile("[ \u00a0\u202f]+")
_INVISIBLE = "\ufeff\u200b\u200e\u200f"


class LabelReader:
    """Gives each spelling one string, so that a long list of labels takes little memory.

    `classes` are a model's, whose case the file's labels must share.
    """

    def __init__(self, multilabel: bool, label_case: str | None, classes: Iterable[str]) -> None:
        self._is_multilabel, self._label_case = multilabel, label_case
        self._cleaned: dict[str, str] = {}
        self._classes = set(classes)
        self._first_by_case = {label.casefold(): (label, 0) for label in sorted(self._classes)}

    def read(self, found: str | list[str] | None, line: int) -> str | list[str]:
        if self._is_multilabel:
            if found is None:
                raise Fault(line, " has no labels, nor an empty list of them")
            tags = _tags_in(found) if isinstance(found, str) else found
            return list(dict.fromkeys(filter(None, (self._clean(tag, line) for tag in tags))))
        if isinstance(found, list):
            if len(set(found)) > 1:
                raise Fault(line, f" has the labels {brief(found)}: pass multilabel=True")
            found = found[0] if found else None
        if found is None or not (label := self._cleaned.get(found) or self._clean(found, line)):
            raise Fault(line, " has no label")
        return label

    def find_joined_tags(self) -> str | None:
        """Find a label that looks like several of the others."""
        labels = set() if self._is_multilabel else set(self._cleaned.values())
        for label in sorted(labels):
            if (tags := _tags_in(label)) != [label] and (
                label.startswith("[") or labels.issuperset(map(str.strip, tags))
            ):
                return label
        return None

    def _clean(self, spelling: str, line: int) -> str:
        if spelling not in self._cleaned:
            label = _SPACES.sub(" ", spelling).strip().strip(_INVISIBLE).strip()
            label = label.lower() if self._label_case == "lower" else label
            self._cleaned[spelling] = label = unicodedata.normalize("NFC", label)
            if self._label_case is None and label not in self._classes:
                self._check_case(label, line)
        return self._cleaned[spelling]

    def _check_case(self, label: str, line: int) -> None:
        other, its_line = self._first_by_case.setdefault(label.casefold(), (label, line))
        if other != label:
            where = f"line {its_line}" if its_line else "the model"
            raise Fault(
                line,
                f" has the label {brief(label)}, but {where} has {brief(other)}: pass "
                "label_case='lower' if they are the same, or label_case='keep' if not",
            )


def _tags_in(cell: str) -> list[str]:
    if cell.startswith("[") and cell.endswith("]"):  # as pandas writes a list
        try:
            return [str(tag) for tag in ast.literal_eval(cell)]
        except (ValueError, TypeError, SyntaxError, RecursionError):
            pass
    return _SEPARATOR.split(cell)
