"""Finds a table's header, if it has one, from its first rows that are not empty.

A row is dropped as a header only on the evidence of its names. One that merely looks like a header
is an error.
"""

from collections import Counter
from collections.abc import Sequence

from ..._wording import brief
from .columns import LABEL_NAMES, TEXT_NAMES, Cells, Choice, Unclear, choose, explaining, key_of
from .records import Wanted

_MOST_TITLE_ROWS = 20
_LONGEST_NAME, _MOST_WORDS_IN_A_NAME = 40, 3
_USUAL_NAMES = TEXT_NAMES | LABEL_NAMES
_FEWEST_TO_DOUBT = 3  # labelled rows below one that looks like a header


def find_header(rows: Sequence[Cells], wanted: Wanted) -> int | None:
    """Give the place of a header of several columns."""
    given, known = _names_in(wanted)
    keyed = [[key_of(cell[: _LONGEST_NAME**2]) for cell in row] for row in rows[:_MOST_TITLE_ROWS]]
    # The first may have no name, as pandas writes its row numbers.
    wide = [at for at, keys in enumerate(keyed) if _n_filled(keys) + (at == 0 and not keys[0]) > 1]
    for at in wide:
        named = [column for column, key in enumerate(keyed[at]) if key in known]
        if given and given.issubset(keyed[at]):
            return at
        if len(named) > 1 and not all(_recurs(rows, at, column) for column in named):
            return at
    for at in wide:  # with weaker names, it must lie under nothing but narrower titles
        if all(_n_filled(title) < _n_filled(keyed[at]) for title in keyed[:at]):
            is_header = _has_usual_names(keyed[at], known, wanted)
            columns = [column for column, key in enumerate(keyed[at]) if key]
            if is_header and not any(_recurs(rows, at, column) for column in columns):
                return at
    return None


def find_lone_header(rows: Sequence[Cells], wanted: Wanted) -> int | None:
    """Give the place of the name of a table's only column."""
    given, known = _names_in(wanted)
    for at, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        if _n_filled(row) > 1:
            break
        if key_of(row[0]) in (known | _USUAL_NAMES if at == 0 else given):
            return at
    return None


def choose_columns(
    header: Cells | None, rows: Sequence[Cells], wanted: Wanted
) -> tuple[Choice, Cells]:
    """Give the choice and the names, which are numbers from 1 if there is no header."""
    if header is not None:
        with explaining(wanted, header):
            return choose(header, rows, wanted), header
    ((width, _),) = Counter(map(_width, rows)).most_common(1)
    names = [str(number) for number in range(1, width + 1)]
    whole_rows = [row for row in rows if len(row) >= width]
    with explaining(wanted, whole_rows[0][:width], has_header=False):
        if missing := _names_in(wanted)[0]:
            raise Unclear(f"no row names {' and '.join(map(brief, sorted(missing)))}")
        choice = choose(names, whole_rows, wanted)
        if not wanted.text and wanted.label is None:
            _check_first_row(whole_rows, choice, wanted)
    return choice, names


def _names_in(wanted: Wanted) -> tuple[set[str], set[str]]:
    """Give the names that must be in a header, and all that it is known to use. Not numbers."""
    given, usual = (
        {key_of(name) for name in names if name is not None and not name.isdecimal()}
        for names in ([*wanted.text, wanted.label], [*wanted.usual_text, wanted.usual_label])
    )
    return given, given | usual | {"text", "label"}


def _has_usual_names(keys: Cells, known: set[str], wanted: Wanted) -> bool:
    n_usual = sum(key in known or key in _USUAL_NAMES for key in keys)
    if n_usual > 1:
        return True
    if keys[0] in map(key_of, wanted.classes):
        return False
    if not known.isdisjoint(keys):
        return all(map(_is_like_a_name, keys))
    return n_usual == 1 and not wanted.text and all(_is_like_a_name(key, 1) for key in keys)


def _check_first_row(rows: Sequence[Cells], choice: Choice, wanted: Wanted) -> None:
    """Doubt a row of names whose label no other row has, where the others are not like that."""
    first, others = rows[0], rows[1:]
    if not others or not all(map(_is_like_a_name, first)) or first[0].strip() in wanted.classes:
        return
    text = choice.text[0]
    is_terse = _is_like_a_name(first[text], 1)
    is_odd = is_terse and 2 * sum(not _is_like_a_name(row[text], 1) for row in others) > len(others)
    if choice.label is not None:
        labels = Counter(row[choice.label].strip() for row in rows)
        n_singles = sum(count == 1 for count in labels.values())
        is_single = labels[first[choice.label].strip()] == 1 and n_singles < len(rows)
        is_only_single = n_singles == 1 and len(others) >= 3 * _FEWEST_TO_DOUBT
        is_odd = is_single and len(others) >= _FEWEST_TO_DOUBT and (is_odd or is_only_single)
    if is_odd:
        raise Unclear("the first row may be a header")


def _n_filled(cells: Cells) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _width(row: Cells) -> int:
    """Spreadsheets add empty cells, but a second column may be an empty text."""
    filled = [at for at, cell in enumerate(row, 1) if cell.strip()]
    return max(filled[-1], min(len(row), 2))


def _is_like_a_name(cell: str, most_words: int = _MOST_WORDS_IN_A_NAME) -> bool:
    is_short = len(cell) <= _LONGEST_NAME and len(cell.split()) <= most_words
    return is_short and not cell.rstrip().endswith((".", "!", "?"))


def _recurs(rows: Sequence[Cells], at: int, column: int) -> bool:
    """A class may be called "text", but then other rows have it too."""
    header = rows[at]
    return any(
        row[column:][:1] == [header[column]] and not is_repeat(row, header)
        for row in rows[at + 1 :]
    )


def is_repeat(row: Cells, header: Cells) -> bool:
    """Files that were joined have their header again."""
    return [row[0].lstrip("\ufeff"), *row[1:]] == header
