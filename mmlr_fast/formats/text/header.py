"""Tells a table's header and its titles from its data, among the first rows that are not empty.

A row is dropped as a header only on the evidence of its names. One that merely looks like a header
is an error.
"""

from collections import Counter
from collections.abc import Sequence

from .cells import Cells, n_filled
from .columns import LABEL_NAMES, TEXT_NAMES, Choice, key_of
from .records import Wanted

_MOST_TITLE_ROWS = 20
_LONGEST_NAME, _MOST_WORDS_IN_A_NAME = 40, 3
_USUAL_NAMES = TEXT_NAMES | LABEL_NAMES
_FEWEST_TO_DOUBT = 3  # labelled rows below one that looks like a header


def given_names(wanted: Wanted) -> set[str]:
    """Give the names that a header must have."""
    names = map(str, (*wanted.text, *wanted.label))
    return {key_of(name) for name in names if not name.isdecimal()}


def known_names(wanted: Wanted) -> set[str]:
    """Give the names that choose a column wherever they are found."""
    usual = (*wanted.usual_text, *wanted.usual_label, "text", "label")
    return given_names(wanted) | {key_of(name) for name in usual if not name.isdecimal()}


def find_sure_header(rows: Sequence[Cells], wanted: Wanted) -> int | None:
    """Find a row with the names that were given, or else with two that headers have."""
    given, known = given_names(wanted), known_names(wanted)
    keyed = enumerate(_keys_of(rows))
    wide = {
        at: keys for at, keys in keyed if _is_wide(keys) and (not at or _is_table(rows[at + 1 :]))
    }
    for at, keys in wide.items():
        if given and given.issubset(keys):
            return at
    for names, fewest_unique in (known, 1), (known | _USUAL_NAMES, 2):
        for at, keys in wide.items():
            named = {column for column, key in enumerate(keys) if key in names}
            if len(named) > 1 and len(named - _recurring(rows, at)) >= fewest_unique:
                return at
    return None


def find_likely_header(rows: Sequence[Cells], wanted: Wanted) -> int | None:
    """Find a row of short, unique cells with one such name, under nothing wider."""
    given, known = given_names(wanted), known_names(wanted)
    classes, keyed = set(map(key_of, wanted.classes)), _keys_of(rows)
    at = next((at for at, keys in enumerate(keyed) if _is_wide(keys)), len(keyed))
    is_above_rows = at == 0 or _is_table(rows[at + 1 :])
    if (
        at < len(keyed)
        and is_above_rows
        and keyed[at][0] not in classes
        and not _recurring(rows, at)
    ):
        for names, most_words in (known, _MOST_WORDS_IN_A_NAME), (_USUAL_NAMES, 1):
            are_short = all(_is_like_a_name(key, most_words) for key in keyed[at])
            if are_short and not names.isdisjoint(keyed[at]):
                return at
    for lone, keys in enumerate(keyed[:at]):  # a table of one column
        if keys[0] in (known | _USUAL_NAMES if lone == 0 else given):
            return lone
    return None


def find_data_above(rows: Sequence[Cells], header: int) -> int | None:
    """Find a row above the header that fills most columns, and has a text or a recurring cell."""
    for at, row in enumerate(rows[:header]):
        is_full = 2 * n_filled(row) > n_filled(rows[header])
        if is_full and (not all(map(_is_like_a_name, row)) or _recurring(rows, at)):
            return at
    return None


def may_start_with_header(rows: Sequence[Cells], choice: Choice, wanted: Wanted) -> bool:
    """Doubt a row of names that is unlike the others, and whose label no other row has."""
    first, others, text = rows[0], rows[1:], choice.text[0]
    if not others or not all(map(_is_like_a_name, first)) or first[0].strip() in wanted.classes:
        return False
    if [cell for cell in first if cell][:2] == ["0", "1"] and first[text].isdecimal():
        return True  # as pandas numbers its columns

    def share_longer(most_words: int) -> float:
        is_short = _is_like_a_name(first[text], most_words)
        return (
            is_short
            * sum(not _is_like_a_name(row[text], most_words) for row in others)
            / len(others)
        )

    def is_value(cell: str) -> bool:
        return cell.strip().isdecimal() or cell.strip() in wanted.classes

    is_odd = (
        share_longer(1) > 0.5
        or share_longer(_MOST_WORDS_IN_A_NAME) > 0.9
        or any(
            cell.strip() and not is_value(cell) and all(is_value(row[column]) for row in others)
            for column, cell in enumerate(first[: min(map(len, others))])
        )
    )
    if not choice.label:
        names = (keys[text] for keys in _keys_of(rows))  # as under a title
        return is_odd or not known_names(wanted).isdisjoint(names)
    labels = Counter(row[choice.label[0]].strip() for row in rows)
    n_singles = sum(count == 1 for count in labels.values())
    is_single = labels[first[choice.label[0]].strip()] == 1 and n_singles < len(rows)
    is_only_single = n_singles == 1 and len(others) >= 3 * _FEWEST_TO_DOUBT
    return is_single and len(others) >= _FEWEST_TO_DOUBT and (is_odd or is_only_single)


def _keys_of(rows: Sequence[Cells]) -> list[Cells]:
    return [[key_of(cell[: _LONGEST_NAME**2]) for cell in row] for row in rows[:_MOST_TITLE_ROWS]]


def _is_wide(cells: Cells) -> bool:
    """The first column may have no name, as pandas writes its row numbers."""
    return n_filled(cells) + (not cells[0]) > 1


def _is_table(rows: Sequence[Cells]) -> bool:
    return 2 * sum(len(row) > 1 for row in rows) > len(rows)


def _is_like_a_name(cell: str, most_words: int = _MOST_WORDS_IN_A_NAME) -> bool:
    is_short = len(cell) <= _LONGEST_NAME and len(cell.split()) <= most_words
    return is_short and not cell.rstrip().endswith((".", "!", "?"))


def _recurring(rows: Sequence[Cells], at: int) -> set[int]:
    """Give the columns in which a later row has this row's cell, as it would have a class."""
    own = rows[at]
    return {
        column
        for row in rows[at + 1 :]
        if row != own  # files that were joined have their header again
        for column, (cell, other) in enumerate(zip(own, row, strict=False))
        if cell == other and cell
    }
