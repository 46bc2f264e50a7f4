from ..._rows.interface import DualRows, MeasuredRows, SweepReport
from ..._types import Floats
from ..monitor import Monitor
from ..problem import Problem

class Drift:
    @property
    def bound(self) -> Floats | None: ...
    def __init__(self, rows: MeasuredRows) -> None: ...
    def add(self, sweep: SweepReport) -> None: ...

class ProximalIntercept:
    signed_mass: list[float]
    imbalances: Floats
    def __init__(
        self, problem: Problem[DualRows], squared_norm: float, centre: Floats | None
    ) -> None: ...
    def value_and_scales(self) -> tuple[Floats, Floats]: ...
    def add(self, sweep: SweepReport) -> None: ...
    def move(self, forecast: Forecast) -> None: ...

class Forecast:
    gap: Floats
    proximal_gap: Floats
    objective: Floats
    goal: Floats
    unsettled_squares: Floats
    excess: float
    relative_gap: float
    reach: float
    n_rises: int
    total_mass: float
    def __init__(self, problem: Problem[DualRows], monitor: Monitor) -> None: ...
    def add(self, sweep: SweepReport) -> None: ...
    def learn_from(
        self, sweep: SweepReport, share: float, intercept: ProximalIntercept
    ) -> None: ...
