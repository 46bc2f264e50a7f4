"""What a fit needs of its data, wherever that is kept."""

from collections.abc import Generator
from typing import Protocol

from .._rows.interface import Rows
from .._types import Array
from .columns import ClassTotals, Columns
from .features import UsedFeatures
from .footprint import Footprint
from .label_blocks import LabelBlocks
from .origin import Origin
from .task import Solved, Task


class TrainingSet(Protocol):
    """Checked labels and weights, with a matrix. A trainer calls these methods in this order."""

    classes: Array
    is_multilabel: bool
    has_sparse_labels: bool
    unlabelled_share: float  # of the rows' weight
    totals: ClassTotals
    n_features: int
    n_values: int
    feature_names: Array | None

    def move_origin(self) -> Origin:
        """Centre the rows that will be opened, where that is free, and say on what."""

    def find_used_features(self) -> Array:
        """List the features that any row has, rising."""

    def keep_features(self, features: UsedFeatures) -> None:
        """Finish checking the matrix, and leave out any other features."""

    def open(self, columns: Columns, task: Task, footprint: Footprint) -> Rows:
        """Give the solvers their rows, or raise `MemoryError`."""

    def solve_blocks(
        self, columns: Columns, blocks: LabelBlocks, footprint: Footprint
    ) -> Generator[tuple[Array, Solved]]:
        """In place of that, yield each block with the result of its task, in any order."""
