"""``mmlr train --suspects``: the texts whose labels a model that had not seen them disputes."""

import csv
import io
from collections.abc import Iterable, Iterator
from typing import IO, Any

from .._prediction.validation import Validation
from .._wording import plain_label
from ..formats.text.reading import OpenFile
from .console import without_formulas


class SuspectsTable:
    """Remembers each text and its place, since a pipe cannot be read again."""

    def __init__(self) -> None:
        self._rows: list[tuple[str, str]] = []

    def noting(self, texts: Iterable[str], file: OpenFile) -> Iterator[str]:
        for text in texts:
            self._rows.append((file.records.place(file.last_row).removeprefix("line "), text))
            yield text

    def write(self, validation: Validation | None, file: IO[bytes]) -> None:
        table = io.StringIO()
        writer = csv.writer(table)
        writer.writerow(["line", "label", "predicted", "probability", "text"])
        for suspect in validation.suspects(validation.n_rows) if validation else ():
            row, label, predicted, probability = suspect
            if predicted != label:
                place, text = self._rows[row]
                cells = place, _spelled(label), _spelled(predicted), f"{probability:.4g}", text
                writer.writerow(map(without_formulas, cells))
        file.write(table.getvalue().encode(errors="backslashreplace"))


def _spelled(label: Any) -> str:
    return ",".join(map(plain_label, label)) if isinstance(label, list) else plain_label(label)
