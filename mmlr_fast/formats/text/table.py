"""CSV and TSV."""

from collections import Counter
from collections.abc import Iterable, Iterator

from ..._wording import NAME, Message, brief, option
from .cells import Cells, Row, n_filled, quoted_rows, unquoted_rows, without_swallowed_rows
from .columns import Choice, Unclear, choose, explaining
from .dialect import DELIMITERS, Dialect
from .header import find_data_above, given_names, may_start_with_header
from .records import Fault, RawLabel, Record, Records, Wanted

FORMATS = ("csv", "tsv", "tsv-unquoted")


def parse(lines: Iterable[str], dialect: Dialect, format: str | None, wanted: Wanted) -> Records:
    """The caller lifts the csv module's limit on fields while it reads."""
    delimiter, first_line, skipped = dialect.delimiter, dialect.first_line, Counter[str]()
    header, sample = None, dialect.cells
    if dialect.header is not None:
        _check_titles(dialect, dialect.header)
        (first_line, header), sample = dialect.rows[dialect.header], sample[dialect.header + 1 :]
        skipped["title row(s)"] = dialect.header
    names, choice = _columns_of(header, sample, wanted)
    if dialect.is_quoted:
        is_spaced = header is not None and header[-1].startswith(" ")
        # With one column, nothing would show that a stray CR had cut a text in two.
        rows = quoted_rows(
            lines, delimiter, first_line, len(names) > 1, strict=True, skipinitialspace=is_spaced
        )
        if delimiter == "\t" and format != "csv" and len(names) > 1:
            rows = without_swallowed_rows(rows)
    else:  # a text in the last column may hold the delimiter
        last = len(names) - 1
        rows = unquoted_rows(lines, delimiter, first_line, last if last in choice.text else -1)
    if header is not None:
        _, header = next(rows)
    between = DELIMITERS.get(delimiter, repr(delimiter))
    return Records(
        _records(rows, header, names, choice, skipped),
        f"a table with {between} and {'no' if header is None else 'a'} header",
        skipped,
        tuple(names[column].strip() for column in choice.text),
        tuple(names[column].strip() for column in choice.label),
    )


def _check_titles(dialect: Dialect, header: int) -> None:
    if (at := find_data_above(dialect.cells, header)) is not None:
        raise Fault(
            dialect.rows[at][0],
            t" looks like data, but lies above the header in line {dialect.rows[header][0]}: "
            t"remove one of the two, or pass {option(header=False)} if both are data",
        )


def _columns_of(header: Cells | None, rows: list[Cells], wanted: Wanted) -> tuple[Cells, Choice]:
    """Give the names, which are numbers from 1 if there is no header, and the choice."""

    def sample(column: int) -> list[str]:
        return [row[column].strip() for row in rows if len(row) > column]

    if header is not None:
        if len(rows) > 1 and header[0].strip() and _have_row_names(rows, len(header)):
            header = ["", *header]
        with explaining(wanted, header):
            return header, choose(header, sample, wanted)
    if not rows:
        return ["1"], Choice([0], [0] if wanted.needs_labels else [])
    ((width, _),) = Counter(map(_width, rows)).most_common(1)
    names = [str(number) for number in range(1, width + 1)]
    rows = [row for row in rows if len(row) >= width]
    with explaining(wanted, rows[0][:width], has_header=False):
        if missing := given_names(wanted):
            raise Unclear(f"no row names {' and '.join(map(brief, sorted(missing)))}")
        choice = choose(names, sample, wanted)
    if wanted.header is None and may_start_with_header(rows, choice, wanted):
        raise Fault(
            None,
            t": the first row, {brief(rows[0])}, may be a header. Pass {option(header=False)} if "
            t"it is data, and else {option(header=True)} or choose with {option(text=NAME)}",
        )
    return names, choice


def _have_row_names(rows: list[Cells], n_names: int) -> bool:
    """R's write.table numbers the rows in a column that its header leaves out."""
    return all(len(row) == n_names + 1 and row[0].isdecimal() for row in rows)


def _width(row: Cells) -> int:
    """Spreadsheets add empty cells, but a second column may be an empty text."""
    filled = [at for at, cell in enumerate(row, 1) if cell.strip()]
    return max(filled[-1], min(len(row), 2))


def _records(
    rows: Iterable[Row], header: Cells | None, names: Cells, choice: Choice, skipped: Counter[str]
) -> Iterator[Record]:
    (first, *others), labels, width = choice.text, choice.label, len(names)
    # A row may lack its last cells. But if it ends with its text and has no label to check, it may
    # be the first half of a row that a line break cut.
    n_needed = 1 + max([*choice.text, *labels])
    n_needed += not labels and n_filled(names[n_needed:]) > 0
    repeat, tags = header if width > 1 else None, [(names[at].strip(), at) for at in labels]
    for line, cells in rows:
        if not (len(cells) == width and cells[first].strip() and cells != repeat):
            if not n_filled(cells):
                if labels or (len(cells) < 2 <= width):
                    skipped["empty row(s)"] += 1
                else:
                    yield line, "", None
                continue
            if cells == repeat:
                skipped["repeated header(s)"] += 1
                continue
            if len(cells) < n_needed or n_filled(cells[width:]):
                raise Fault(line, _describe_ragged(len(cells), width, header))
        text = cells[first]
        if others:
            text = "\n".join(filter(None, (cells[column] for column in choice.text)))
        label: RawLabel = None
        if labels:
            label = cells[labels[0]] if len(labels) == 1 else {tag: cells[at] for tag, at in tags}
        yield line, text, label


def _describe_ragged(n_cells: int, width: int, header: Cells | None) -> str:
    if n_cells > width:
        cause = "a text that holds the delimiter needs quotes"
    else:
        cause = "it has no label or no text, or a text with a line break needs quotes"
        if header is None:
            cause = Message(cause, " and, in a TSV with no header, ", option(format="csv"))
    return Message(t" has {n_cells:,} cell(s), but the file has {width:,} column(s): {cause}")
