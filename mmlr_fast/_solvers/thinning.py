"""A tall problem is first solved roughly on samples of its rows, each larger than the last."""

from collections.abc import Callable

from .._rows.interface import MeasuredRows
from .block_costs import BlockCosts
from .problem import Problem

_GROWTH, _MOST_STEPS = 4, 15
_ROWS_PER_FEATURE, _FEWEST_ROWS = 8, 500
_PASSES_PER_STEP = 2.0


def first_thinning(problem: Problem[MeasuredRows], costs: BlockCosts) -> int:
    """Say for how many rows each row of the first sample stands."""
    layout, summary, thinning = problem.rows.layout, problem.rows.summary, 1
    if summary.n_workers > 1:  # where a thin pass costs a round, as a whole one does
        return 1
    fewest = max(_ROWS_PER_FEATURE * (layout.n_features + 1) * layout.n_columns**0.5, _FEWEST_ROWS)
    most = summary.n_rows / fewest
    if costs.complete in costs.forms:  # a sample saves nothing on the factorisation
        most = min(most, _PASSES_PER_STEP / costs.fixed_cost(costs.complete))
    while thinning * _GROWTH <= most:
        thinning *= _GROWTH
    return thinning


def fit_on_samples(
    problem: Problem[MeasuredRows],
    thinning: int,
    step: Callable[[], float],
    begin_stage: Callable[[int], None],
) -> None:
    """Go from a stage at this thinning to one of all rows.

    `step` returns the part of the objective that it gained. A sample is left once that is less
    than its own optimum lacks.
    """
    n_weights, n_rows = problem.rows.layout.n_features + 1, problem.rows.summary.n_rows
    while thinning > 1:
        for _ in range(_MOST_STEPS):
            if step() <= n_weights * thinning / n_rows:
                break
        thinning //= _GROWTH
        begin_stage(thinning)
