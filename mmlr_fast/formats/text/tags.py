"""Several labels in one value, as JSON, Python, NumPy, R and PostgreSQL write them."""

import ast
import json
import re
from collections.abc import Iterable
from typing import Any

from ..._wording import brief

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ITEM = re.compile(rf"""\s*(?:({_QUOTED})(?![^\s,])|([^\s,'"\[\]{{}}][^,\[\]{{}}]*))\s*,?""")
_BRACKETED = re.compile(r"(?:frozenset\()?\{(.*)\}\)?|\[(.*)\]|(?:c|\w*set)?\((.*)\)", re.DOTALL)
_NUMPY_SCALAR = re.compile(rf"np\.\w+\(({_QUOTED}|[^()]*)\)")  # as NumPy 2 prints one
_NUMBERS = re.compile(r"(?:\s*+(?:-?\d++\.?\d*+|True|False))++\s*")
_SEPARATOR = re.compile("[,;|]")
_EMPTY = ("character(0)", "integer(0)")  # R's
# A cell starts like a list, unless with a tag such as "[bug] crash". A lone label may also be
# "[deleted]" or "[18-25]", so there it takes quotes or numbers.
_STARTS_TAGS = re.compile(
    r"""\s*(?:\{|\[(?![^]['",]*\]\s*\S)|(?:c|\w*set)\(|\(\s*(?:['")]|-?\d+\s*,|np\.))"""
)
_STARTS_LABEL_LIST = re.compile(
    r"""\s*(?:(?:[\[{]|c?\()\s*(?:['"]|np\.)|\[\s*+(?:-?[\d.]++(?![^\s,\]])[\s,]*+)*+\]\s*$)"""
)
_IS_ON = dict.fromkeys(["1", "1.", "1.0", "true", "t", "yes"], True)
_IS_ON |= dict.fromkeys(["0", "0.", "0.0", "false", "f", "no", ""], False)
ONE_HOT = "marks its tags with 0 and 1. List the tags' names, or give each a 0/1 column of its own"


class Unreadable(Exception):
    """What is wrong with a row's label, in words that follow its place."""


def tags_in(found: str | list[Any] | dict[str, Any], is_multilabel: bool) -> list[str]:
    """Give the labels in a cell, a list, or a mapping from labels to 0/1 scores."""
    if isinstance(found, str):
        if found in _EMPTY:
            return []
        if (_STARTS_TAGS if is_multilabel else _STARTS_LABEL_LIST).match(found):
            found = _collection_in(found.strip())
        else:
            found = split_tags(found) if is_multilabel else [found]
    if isinstance(found, dict):
        return [spelled(tag) for tag, score in found.items() if _is_on(tag, score)]
    tags = list(map(spelled, found))
    if len(set(map(str.strip, tags))) < len(tags) and are_bits(tags):
        raise Unreadable(f" has {brief(found)}, which {ONE_HOT}")
    return tags


def split_tags(cell: str) -> list[str]:
    return cell.split() if are_bits(cell.split()) else _SEPARATOR.split(cell)


def are_bits(words: Iterable[str]) -> bool:
    return all(word.strip() and word.strip().lower() in _IS_ON for word in words)


def spelled(value: Any) -> str:
    """Give what a table would hold."""
    if isinstance(value, str):
        return value
    if isinstance(value, list | dict):
        raise Unreadable(f" has {brief(value)} where a label must be")
    if isinstance(value, float) and value.is_integer():  # as pandas writes a column with gaps
        value = int(value)
    return "" if value is None or value != value else str(value)


def _is_on(tag: str, score: Any) -> bool:
    is_on = None if isinstance(score, list | dict) else _IS_ON.get(spelled(score).strip().lower())
    if is_on is None:
        raise Unreadable(f" has {brief(score)} for the label {brief(tag)}, where 0 or 1 must be")
    return is_on


def _collection_in(cell: str) -> list[Any] | dict[str, Any]:
    plain = _NUMPY_SCALAR.sub(r"\1", cell) if "np." in cell else cell
    for read in json.loads, _bracketed_items, _dictionary:
        try:
            collection: list[Any] | dict[str, Any] = read(plain)
        except ValueError, SyntaxError, TypeError, RecursionError, MemoryError:
            continue
        return collection
    raise Unreadable(f" has {brief(cell)}, which starts like a list of labels but is none")


def _bracketed_items(cell: str) -> list[str]:
    """Python's own parser would join the strings of a NumPy array, which has no commas."""
    if not (found := _BRACKETED.fullmatch(cell)):
        raise ValueError
    inside, at, items = found[found.lastindex or 0].strip(), 0, []
    if _NUMBERS.fullmatch(inside):
        return inside.split()
    while at < len(inside):
        if not (item := _ITEM.match(inside, at)):
            raise ValueError
        quoted, bare = item.groups()
        items += [ast.literal_eval(quoted)] if quoted else _SEPARATOR.split(bare)
        at = item.end()
    return items


def _dictionary(cell: str) -> dict[str, Any]:
    if not isinstance(value := ast.literal_eval(cell), dict):
        raise ValueError
    return value
