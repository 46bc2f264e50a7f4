"""``solver="auto"``: Newton's method for few features, and otherwise coordinate ascent.

Neither method's progress can be foretold on a hard problem. So if the first proves slow, both keep
their state and take turns of doubling length, and a fit costs at most a few times what the better
one alone would.
"""

import math

from .._rows.interface import Blocks, Rows
from .._types import Floats
from .block_costs import BlockCosts
from .dual.cd import CoordinateAscent
from .monitor import Monitor
from .primal.descent import Descent
from .primal.newton import Newton
from .problem import Problem

# Newton's method comes first if its Hessian costs at most so many passes, times the fourth root of
# a row's cost and squared length. Both methods were timed on tables and embeddings.
_HESSIAN_PASSES = 2.7
_EASY_SCALE = 4.0  # below this, ascent takes very few passes, and shares each among the columns
_MORE_STEPS = 2.0  # the factor on that cost for a corner or a joint loss
# It keeps eight times as much for each row as ascent does, which must not dwarf a large matrix.
_BYTES_PER_SCORE, _BYTES_PER_WORK, _AMPLE_BYTES = 32, 8, 1 << 28

_USEFUL_GAP = 0.5  # from a larger one, one method's state would only mislead the other
# By whether the loss has a corner, which takes Newton's method more steps.
_NEWTON_STEPS = {False: 10, True: 40}
_DISTRIBUTED_PASSES = {False: 8, True: 40}
_PRODUCTS_PER_NEWTON_STEP = 250  # or the number of features, if that is less
_PRODUCTS_WITH_BLOCKS = 25
# With few features about as many rows lie on the corner as there are unknowns, and each step finds
# only some of them.
_UNKNOWNS_PER_CORNER_STEP = 20
_FIRST_TURN = 4.0  # times the passes that Newton's method is expected to need
_FAVOUR = 4.0  # on Newton's turns, where it has blocks and ascent has got nowhere
_STALLED_SHARE = 0.25  # of a turn, for a method that has stopped making progress


def solve_auto(problem: Problem[Rows], monitor: Monitor, seed: int, start: Floats | None) -> None:
    rows, costs, ascent = problem.rows, BlockCosts(problem), None
    is_distributed, expected = rows.summary.n_workers > 1, _newtons_passes(problem, costs)
    turn, favour, is_ascending = math.inf if is_distributed else _FIRST_TURN * expected, 1.0, True
    if not _starts_with_newton(problem, costs):
        ascent = CoordinateAscent(problem, monitor, seed, start)
        # On a cluster ascent gains most in its first rounds. Then it crawls, since dual mass
        # crosses between workers very slowly along the directions that all rows share. Conjugate
        # gradients settle those first, in rounds whose number does not depend on the workers'.
        is_ascending = (
            ascent.run(n_passes=_DISTRIBUTED_PASSES[problem.loss.has_corner])
            if is_distributed
            else ascent.run(most_work_left=expected)
        )
        if monitor.is_done:
            return
        rows.set_precision(is_float32=False)
        start = _hand_over(rows, monitor)
        favour = _FAVOUR if start is None and Blocks.BY_COLUMN in costs.forms else 1

    descent, is_descending = Descent(problem, monitor, start, Newton, costs), True
    while True:
        is_descending = descent.run((favour if is_descending else _STALLED_SHARE) * turn)
        # A stall after converging only means that rounding is all that is left.
        if monitor.is_done or not (is_descending or (is_ascending and not monitor.has_converged)):
            return
        if ascent is None:
            ascent = CoordinateAscent(problem, monitor, seed, _hand_over(rows, monitor))
        else:
            rows.swap_duals()
        is_ascending = ascent.run(turn if is_ascending else _STALLED_SHARE * turn)
        if monitor.is_done or not (is_ascending or is_descending):
            return
        rows.set_precision(is_float32=False)
        rows.swap_duals()
        turn *= 2


def _starts_with_newton(problem: Problem[Rows], costs: BlockCosts) -> bool:
    """Weigh the cost of the Hessian against the scale of the rows, which slows only ascent."""
    if Blocks.BY_COLUMN not in costs.forms:
        return False
    summary, n_columns = problem.rows.summary, problem.rows.layout.n_columns
    state_bytes = _BYTES_PER_SCORE * summary.n_rows * n_columns
    if state_bytes > max(_AMPLE_BYTES, _BYTES_PER_WORK * summary.work):
        return False
    cost, _ = costs.typical_cost()
    if summary.n_workers > 1:  # where rounds are all that counts
        return cost < 1
    scale = problem.mean_cost * problem.mean_squared_norm
    affordable: float = _HESSIAN_PASSES * scale**0.25
    if n_columns > 1:
        affordable *= min(scale / _EASY_SCALE, 1) ** 0.5
    has_more_steps = problem.loss.has_corner or problem.loss.is_joint
    return cost * (_MORE_STEPS if has_more_steps else 1) <= affordable


def _hand_over(rows: Rows, monitor: Monitor) -> Floats | None:
    """Keep one method's duals for its next turn, and give the other a start if they are of use."""
    rows.set_duals_aside()
    if monitor.relative_gap <= _USEFUL_GAP:
        return monitor.weights
    rows.forget_duals()
    return None


def _newtons_passes(problem: Problem[Rows], costs: BlockCosts) -> float:
    layout, has_corner = problem.rows.layout, problem.loss.has_corner
    n_steps = _NEWTON_STEPS[has_corner]
    n_products: float = min(layout.n_features + 1, _PRODUCTS_PER_NEWTON_STEP)
    if Blocks.BY_COLUMN in costs.forms:
        cost, _ = costs.of(Blocks.BY_COLUMN, problem.rows.summary.n_rows * layout.n_columns)
        n_products = min(n_products, _PRODUCTS_WITH_BLOCKS + cost)
        if has_corner and layout.is_joint:
            n_unknowns = layout.n_features * layout.n_columns
            n_steps = max(n_steps, n_unknowns // _UNKNOWNS_PER_CORNER_STEP)
    return n_steps * n_products
