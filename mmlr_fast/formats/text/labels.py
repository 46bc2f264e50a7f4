"""Labels as people type them."""

import ast
import re
import unicodedata
from collections.abc import Collection

from ..._wording import brief
from .records import Fault

LABEL_CASES = ("lower", "keep")
_SEPARATOR = re.compile("[,;|]")
_SPACES = re.compile("[ \u00a0\u202f]+")
_ITEM = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|-?\d+(?!\d)"""
_COLLECTION = re.compile(rf"[\[({{]((?:(?:{_ITEM})[,\s]*)*)[\])}}]")
_NUMPY_SCALAR = re.compile(rf"np\.(?:str_|u?int\d+)\(({_ITEM})\)")  # as NumPy 2 prints one
_MISSING = ("NA", "#N/A", "NaN", "nan", "NULL", "null")
_INVISIBLE = "\ufeff\u200b\u200e\u200f"


class LabelReader:
    """Gives each spelling one string, so that a long list of labels takes little memory.

    `classes` are a model's. A label that cleans to the same as one of them becomes that.
    """

    def __init__(self, multilabel: bool, label_case: str | None, classes: Collection[str]) -> None:
        self._is_multilabel, self._label_case = multilabel, label_case
        self._has_model = bool(classes)
        self._cleaned: dict[str, str] = {}
        self._classes = {f"{label}.0": label for label in classes if label.lstrip("-").isdecimal()}
        self._classes |= {self._tidied(label): label for label in sorted(classes)}
        self._first_by_case = {label.casefold(): (label, 0) for label in self._classes}

    def read(self, found: str | list[str] | None, line: int) -> str | list[str]:
        if self._is_multilabel:
            if found is None:
                raise Fault(line, " has no labels, nor an empty list of them")
            tags = _tags_in(found) if isinstance(found, str) else found
            return list(dict.fromkeys(filter(None, (self._clean(tag, line) for tag in tags))))
        if isinstance(found, list):
            if len(set(found)) > 1:
                advice = (
                    ", but the model takes one" if self._has_model else ": pass multilabel=True"
                )
                raise Fault(line, f" has the labels {brief(found)}{advice}")
            found = found[0] if found else None
        if found is None or not (label := self._cleaned.get(found) or self._clean(found, line)):
            raise Fault(line, " has no label")
        return label

    def find_doubt(self) -> str | None:
        """Describe a label that looks like several of the others, or like none."""
        for label in sorted(labels := set() if self._has_model else set(self._cleaned.values())):
            if label in _MISSING:
                return f"has the label {brief(label)}, which counts as a class like any other"
            tags = [] if self._is_multilabel else [tag.strip() for tag in _tags_in(label)]
            if tags and tags != [label] and (label.startswith("[") or labels.issuperset(tags)):
                return f"has labels like {brief(label)}; if those are tags, pass multilabel=True"
        return None

    def _tidied(self, spelling: str) -> str:
        label = _SPACES.sub(" ", spelling).strip().strip(_INVISIBLE).strip()
        return unicodedata.normalize("NFC", label.lower() if self._label_case == "lower" else label)

    def _clean(self, spelling: str, line: int) -> str:
        if spelling not in self._cleaned:
            label = self._tidied(spelling)
            self._cleaned[spelling] = self._classes.get(label, label)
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
    """A cell may hold a Python list, set or tuple, or a NumPy array, as pandas writes them."""
    plain = _NUMPY_SCALAR.sub(r"\1", cell) if "np." in cell else cell
    if not (found := _COLLECTION.fullmatch(plain.strip())):
        return [] if cell.strip() == "set()" else _SEPARATOR.split(_unbracketed(cell))
    items = re.findall(_ITEM, found[1])
    try:
        return [ast.literal_eval(item) if item[0] in "'\"" else item for item in items]
    except ValueError, SyntaxError:  # an escape that Python lacks
        return [item.strip("'\"") for item in items]


def _unbracketed(cell: str) -> str:
    return cell[1:-1] if cell.startswith("[") and cell.find("]") == len(cell) - 1 else cell
