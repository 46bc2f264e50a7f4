"""What blocks of the Hessian cost to build, in passes over the rows."""

import math

from .._rows.interface import Blocks, MeasuredRows
from .problem import Problem

_MOST_BYTES = 1 << 29
_MOST_FEATURES, _MOST_GRAMS = 4000, 1 << 15  # beyond which Ctrl-C would wait
# A sample is as large as these passes pay for, and has at least so many rows for each unknown.
_SAMPLE_PASSES, _ROWS_PER_FEATURE = 8, 8
_DIAGONAL_PASSES = 1.5  # with which a sample finds its rare features
_CURVED_SHARE = 1 / 3  # of the rows, for each root of the columns

# Costs, in stored values of a sparse pass.
_CALL_COST = 50_000
_ROUND_COST = 20_000_000  # on a cluster, where a byte sent costs about one more
_DENSE_VALUE_COST = 0.4
_COLUMNS_PER_COST = 8
_PRODUCT_COST = 0.03  # of a multiplication in a dense panel,
_SCATTER_COST = 0.4  # and in a sparse row
_DRAW_COST = 0.5  # of deciding whether one Gram matrix takes a row
_ENTRY_COST = 0.5  # of clearing, moving or solving with an entry of a block


class BlockCosts:
    """`forms` lists those that may ever be built, and `complete` is the one that lacks nothing."""

    def __init__(self, problem: Problem[MeasuredRows]) -> None:
        layout, summary = problem.rows.layout, problem.rows.summary
        size, n_columns = self._size, self._n_columns = layout.n_features + 1, layout.n_columns
        self._is_distributed = summary.n_workers > 1
        self.complete = Blocks.WHOLE if layout.is_joint else Blocks.BY_COLUMN
        self.forms = [
            form
            for form in Blocks
            if form <= self.complete
            and size <= _MOST_FEATURES
            and form.n_grams(n_columns) <= _MOST_GRAMS
            and form.n_bytes(size, n_columns) <= _MOST_BYTES
        ]
        length = summary.work / summary.n_rows
        row_cost = length + min(_PRODUCT_COST * size**2, _SCATTER_COST * length**2) / 2
        saving = summary.is_dense * (1 - _DENSE_VALUE_COST) * summary.n_rows * layout.n_features
        self._pass_cost = (summary.work - saving) * math.ceil(n_columns / _COLUMNS_PER_COST)
        self._pass_cost += _ROUND_COST if self._is_distributed else _CALL_COST
        self._row_cost = row_cost / self._pass_cost
        self._draw_cost = _DRAW_COST * summary.n_rows / self._pass_cost
        self._n_rows = summary.n_rows
        self._terms = {form: (self.n_draws(form), self.fixed_cost(form)) for form in self.forms}

    def of(self, blocks: Blocks, n_curved: float) -> tuple[float, bool]:
        """Give the cost if so many scores have curvature, and whether that takes a thin sample."""
        n_wanted = n_curved / self._n_columns if blocks is Blocks.SHARED else n_curved
        n_draws, fixed_cost = self._terms[blocks]
        fixed_cost += blocks.n_grams(self._n_columns) * self._draw_cost
        if n_wanted > n_draws:
            return fixed_cost + n_draws * self._row_cost + _DIAGONAL_PASSES, True
        return fixed_cost + n_wanted * self._row_cost, False

    def typical_cost(self) -> tuple[float, bool]:
        """Guess that for the fullest form, before any curvature is known."""
        return self.of(self.forms[-1], _CURVED_SHARE * self._n_rows * self._n_columns**0.5)

    def of_solving(self, blocks: Blocks) -> float:
        return _ENTRY_COST * self._n_entries(max(blocks, Blocks.BY_COLUMN)) / self._pass_cost

    def n_draws(self, blocks: Blocks) -> float:
        """Give the size of a sample, for all of a form's Gram matrices."""
        n_unknowns = self._size * (1 if blocks is Blocks.SHARED else self._n_columns)
        return max(_ROWS_PER_FEATURE * n_unknowns, _SAMPLE_PASSES / self._row_cost)

    def fixed_cost(self, blocks: Blocks) -> float:
        """Give the cost that no sample lowers."""
        side = self._size * (self._n_columns - 1 if blocks is Blocks.WHOLE else 1)
        entry_cost = _ENTRY_COST + _PRODUCT_COST * side / 6 + 8 * self._is_distributed
        return (self._n_entries(blocks) * entry_cost + _CALL_COST) / self._pass_cost

    def _n_entries(self, blocks: Blocks) -> int:
        return (1, self._n_columns, (self._n_columns - 1) ** 2)[blocks - 1] * self._size**2
