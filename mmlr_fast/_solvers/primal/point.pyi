from ..._rows.interface import PrimalRows
from ..._rows.layout import Layout
from ..._types import Floats
from ..problem import Problem

class Point:
    problem: Problem[PrimalRows]
    rows: PrimalRows
    layout: Layout
    weights: Floats
    gradient: Floats
    distance: Floats
    size: Floats
    stage_gap: Floats
    smoothing_gap: Floats
    gain_left: Floats
    damping: Floats
    intercept_damping: Floats
    draw_rates: Floats
    n_curved: float
    gain: float
    n_passes: float
    pass_share: float
    def __init__(
        self, problem: Problem[PrimalRows], weights: Floats, gamma: float, thinning: int
    ) -> None: ...
    def begin_stage(self, gamma: float, thinning: int = 1) -> None: ...
    def gap_over(self, by_problem: Floats) -> float: ...
    def relative_gain(self) -> float: ...
    def gain_along(self, direction: Floats) -> float: ...
    def descend(self, direction: Floats, flatness: float) -> Floats: ...
    def learn_from_newton_step(self, was_accurate: bool) -> None: ...
