import numpy as np
from numpy.typing import NDArray

MAX_WIDTH: int

class ParsedChunk:
    values: NDArray[np.float64]
    features: NDArray[np.int32]
    row_starts: NDArray[np.int64]
    width: int
    names_first_feature: bool
    labels: NDArray[np.float64]
    label_columns: NDArray[np.int32]
    label_starts: NDArray[np.int64]
    label_width: int
    unlabelled: NDArray[np.int64]
    has_bare_rows: bool
    first_blank_line: int
    rows_before_blank_line: int
    lines: int
    culprit: bytes
    complaint: str
    def __init__(
        self,
        text: bytes,
        *,
        zero_based: bool,
        max_width: int,
        drop_outside: bool,
        multilabel: bool,
        labels_optional: bool = False,
    ) -> None: ...

def format_rows(
    values: NDArray[np.float64],
    features: NDArray[np.int64],
    row_starts: NDArray[np.int64],
    labels: NDArray[np.float64],
    label_starts: NDArray[np.int64],
) -> bytes: ...
