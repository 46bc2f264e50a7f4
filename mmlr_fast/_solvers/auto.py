"""``solver="auto"``: coordinate ascent and, if that proves slow, Newton's method in turn with it.

Neither method's progress can be foretold on a hard problem. So both keep their state and take
turns of doubling length, and a fit costs at most a few times what the better one alone would.
"""

import math

from .._rows.interface import Blocks, Rows
from .._types import Floats
from .dual.cd import CoordinateAscent
from .monitor import Monitor
from .primal.descent import Descent
from .primal.newton import Newton
from .primal.preconditioner import cost_in_passes
from .problem import Problem

_USEFUL_GAP = 0.5  # from a larger one, ascent's state would only mislead Newton's method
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
    rows = problem.rows
    ascent = CoordinateAscent(problem, monitor, seed, start)
    has_corner, blocks_cost = problem.loss.has_corner, cost_in_passes(problem, Blocks.BY_COLUMN)
    if rows.summary.n_workers > 1:
        # Ascent gains most in its first rounds. Then it crawls, since dual mass crosses between
        # workers very slowly along the directions that all rows share. Conjugate gradients settle
        # those first, in rounds whose number does not depend on the workers'.
        is_newtons = problem.is_hard and blocks_cost < 1
        n_passes, turn = 1 if is_newtons else _DISTRIBUTED_PASSES[has_corner], math.inf
        is_ascending = ascent.run(n_passes=n_passes)
    else:
        expected = _newtons_passes(problem, blocks_cost)
        is_ascending, turn = ascent.run(most_work_left=expected), _FIRST_TURN * expected
    if monitor.is_done:
        return

    problem.rows.set_precision(is_float32=False)
    rows.set_duals_aside()
    is_useful = monitor.relative_gap <= _USEFUL_GAP
    if not is_useful:
        rows.forget_duals()
    descent = Descent(problem, monitor, monitor.weights if is_useful else None, Newton)
    is_descending, favour = True, _FAVOUR if not is_useful and math.isfinite(blocks_cost) else 1
    while True:
        is_descending = descent.run((favour if is_descending else _STALLED_SHARE) * turn)
        # A stall after converging only means that rounding is all that is left.
        if monitor.is_done or not (is_descending or (is_ascending and not monitor.has_converged)):
            return
        rows.swap_duals()
        is_ascending = ascent.run(turn if is_ascending else _STALLED_SHARE * turn)
        if monitor.is_done or not (is_ascending or is_descending):
            return
        rows.swap_duals()
        turn *= 2


def _newtons_passes(problem: Problem[Rows], blocks_cost: float) -> float:
    layout, has_corner = problem.rows.layout, problem.loss.has_corner
    n_steps = _NEWTON_STEPS[has_corner]
    n_products = min(layout.n_features + 1, _PRODUCTS_PER_NEWTON_STEP)
    if has_corner and layout.is_joint and math.isfinite(blocks_cost):
        n_steps = max(n_steps, layout.n_features * layout.n_columns // _UNKNOWNS_PER_CORNER_STEP)
    return n_steps * min(n_products, _PRODUCTS_WITH_BLOCKS + blocks_cost)
