"""Finds a table's header, if it has one, from its first rows."""

from collections import Counter
from collections.abc import Sequence

from ..._wording import brief
from .columns import FEWEST_ROWS_TO_JUDGE, Cells, Choice, Unclear, choose, explaining, key_of
from .records import Wanted

_MOST_TITLE_ROWS = 20
_LONGEST_NAME, _MOST_WORDS_IN_A_NAME = 40, 3
# They mark a header, but only "text" and "label" say which column is which.
_USUAL_NAMES = {
    *("categories", "category", "class", "intent", "labels", "polarity", "rating", "sentiment"),
    *("tag", "tags", "target", "topic", "topics", "type", "id"),
    *("abstract", "body", "comment", "content", "description", "document", "message", "query"),
    *("question", "review", "sentence", "subject", "texts", "title", "tweet", "utterance"),
}


def find_header(rows: Sequence[Cells], wanted: Wanted) -> int | None:
    """Give the place of a header of several columns, among rows that are not empty."""
    given, known = _names_in(wanted)
    widest_title = 0
    for at, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        keys = [key_of(cell[: _LONGEST_NAME**2]) for cell in row]
        n_filled, n_known = sum(map(bool, keys)), len(known.intersection(keys))
        if len(row) > 1 and (n_filled > 1 or (at == 0 and not keys[0])):
            if given and given.issubset(keys):
                return at
            named = [column for column, key in enumerate(keys) if key in known | _USUAL_NAMES]
            is_named = len(named) > 1 or (named and all(map(_is_like_a_name, row)))
            is_under_titles = widest_title < n_filled or n_known > 1
            if is_named and is_under_titles and not _recurs(rows, at, named):
                return at
        widest_title = max(widest_title, n_filled)
    return None


def is_lone_header(row: Cells, wanted: Wanted) -> bool:
    """Say whether the first row names a table's only column."""
    return len(row) == 1 and key_of(row[0]) in _names_in(wanted)[1] | _USUAL_NAMES


def _names_in(wanted: Wanted) -> tuple[set[str], set[str]]:
    """Give the names that must be in a header, and all that it is known to use. Not numbers."""
    given, usual = (
        {key_of(name) for name in names if name is not None and not name.isdecimal()}
        for names in ([*wanted.text, wanted.label], [*wanted.usual_text, wanted.usual_label])
    )
    return given, given | usual | {"text", "label"}


def choose_columns(
    header: Cells | None, rows: Sequence[Cells], wanted: Wanted
) -> tuple[Choice, Cells]:
    """Give the choice and the names, which are numbers from 1 if there is no header."""
    if header is not None:
        with explaining(wanted, header):
            return choose(header, rows, wanted), header
    ((width, _),) = Counter(map(_width, rows)).most_common(1)
    names = [str(number) for number in range(1, width + 1)]
    first_row = next(row for row in rows if _width(row) == width)
    with explaining(wanted, first_row[:width], has_header=False):
        if missing := _names_in(wanted)[0]:
            raise Unclear(f"no row names {' and '.join(map(brief, sorted(missing)))}")
        choice = choose(names, rows, wanted)
        if (
            choice.label is not None
            and wanted.label is None
            and _may_be_a_header(rows, choice.label)
        ):
            raise Unclear("the first row may be a header, or else the only one of its class")
    return choice, names


def _may_be_a_header(rows: Sequence[Cells], column: int) -> bool:
    labels = Counter(row[column].strip() for row in rows if len(row) > column)
    singles = [label for label, count in labels.items() if count == 1]
    is_alone = singles == [cell.strip() for cell in rows[0][column:][:1]] and len(singles) == 1
    return is_alone and len(rows) >= FEWEST_ROWS_TO_JUDGE and all(map(_is_like_a_name, rows[0]))


def _width(row: Cells) -> int:
    """Spreadsheets add empty cells, but a second column may be an empty text."""
    filled = [at for at, cell in enumerate(row, 1) if cell.strip()]
    return max(filled[-1], min(len(row), 2))


def _is_like_a_name(cell: str) -> bool:
    is_short = len(cell) <= _LONGEST_NAME and len(cell.split()) <= _MOST_WORDS_IN_A_NAME
    return is_short and not cell.rstrip().endswith((".", "!", "?"))


def _recurs(rows: Sequence[Cells], at: int, columns: Sequence[int]) -> bool:
    """A class may be called "text", but then other rows have it too."""
    header = rows[at]
    return all(
        any(row[column:][:1] == header[column:][:1] and row != header for row in rows)
        for column in columns
    )
