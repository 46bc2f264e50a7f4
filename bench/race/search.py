"""Finds each peer's best case: the loosest setting at which each solver reaches the target.

Every trial is cached with its objective, not with a verdict. A later search replays from the
cache at no cost, and runs new trials only where a better optimum has changed a verdict.
"""

import math
import sys
from typing import NamedTuple

from bench import cache
from bench.datasets import Dataset
from bench.peers.solvers import Algorithm, Solver
from bench.race.objective import objective

TARGET_ERROR = 1e-3
CLOSE = 1.2  # a solver within this factor of the best may win on another day


class Trial(NamedTuple):
    solver: Solver
    setting: float
    objective: float
    wall: float
    cpu: float
    gave_up: bool

    @property
    def label(self) -> str:
        return self.solver.describe(self.setting)

    # Other programs stretch wall time. So that they do not rule out a peer's best solver, the
    # search compares these bounds on the time that a quiet machine would take.
    @property
    def at_least(self) -> float:
        return min(self.wall, self.cpu / self.solver.threads)

    @property
    def at_most(self) -> float:
        return min(self.wall, self.cpu)


class Case:
    """One loss on one dataset, with all that is known about its optimum."""

    def __init__(self, data: Dataset, loss: str) -> None:
        self.data = data
        self.loss = loss
        self._key = f"{data.key}-{loss}"

    def recall(self, label: str) -> dict[str, float] | None:
        return cache.read_record(self._key).get(label)

    def remember(self, label: str, **facts: float) -> None:
        cache.update_record(self._key, {label: facts})

    @property
    def optimum(self) -> float:
        """The lowest objective that anybody has reached."""
        runs = cache.read_record(self._key).values()
        return min((run["objective"] for run in runs), default=math.inf)

    def error(self, value: float) -> float:
        return value / self.optimum - 1

    def reached(self, trial: Trial) -> bool:
        return self.error(trial.objective) <= TARGET_ERROR

    def trial(self, solver: Solver, setting: float) -> Trial:
        """Run a solver at a setting and judge its weights, unless the cache has that already."""
        label = solver.describe(setting)
        if (known := self.recall(label)) is not None:
            facts = known["objective"], known["wall"], known["cpu"], bool(known["gave_up"])
            return Trial(solver, setting, *facts)
        run = solver.run(setting)
        value = objective(run.coef, self.data, self.loss)
        self.remember(label, objective=value, **run.seconds._asdict(), gave_up=run.gave_up)
        print(
            f"  {self.data.name} {self.loss}: {label} took {run.seconds.wall:.2f} s, "
            f"error {self.error(value):.1e}",
            file=sys.stderr,
        )
        return Trial(solver, setting, value, *run.seconds, run.gave_up)


def run_tightly(case: Case, algorithms: list[Algorithm]) -> None:
    """Let a peer have its say on the optimum, so that it never rests on our word alone."""
    for algorithm in algorithms:
        if algorithm.tight is not None:
            case.trial(algorithm.solvers[0], algorithm.tight)


def finalists(case: Case, algorithms: list[Algorithm], patience: float = math.inf) -> list[Trial]:
    """Return the trials that reach the target and may be the fastest to, likeliest first.

    The list is empty if no solver ever gets there, or is still short after `patience` seconds.
    """
    hits: list[Trial] = []
    for algorithm in algorithms:
        budget = min((hit.at_most for hit in hits), default=patience)
        hint = None
        for solver in algorithm.solvers:
            hint, hit = _loosest(case, algorithm, solver, hint, budget)
            if hit is not None:
                hits.append(hit)
    if not all(map(case.reached, hits)):  # a later trial lowered the optimum
        return finalists(case, algorithms, patience)
    if not hits:
        return []
    best, *others = sorted(hits, key=lambda hit: hit.at_most)
    rivals = [hit for hit in others if hit.at_least < CLOSE * best.at_most][:2]
    # Threads that meet at many barriers also burn CPU time on a busy machine, so no bound from
    # the search is safe for them. The best algorithm's threaded solvers always go through.
    siblings = next(each.solvers for each in algorithms if best.solver in each.solvers)
    threaded = [hit for hit in others if hit.solver in siblings and hit.solver.threads > 1]
    return list(dict.fromkeys([best, *rivals, *threaded]))


def _loosest(
    case: Case, algorithm: Algorithm, solver: Solver, hint: int | None, budget: float
) -> tuple[int, Trial | None]:
    """Bracket, then bisect, the first rung of the ladder of settings that reaches the target.

    Returns that rung and its trial; or the last rung tried and None, if the solver runs out of
    settings or is still short of the target after `budget` seconds.
    """
    settings = algorithm.settings
    trials: dict[int, Trial] = {}

    def reaches(rung: int) -> bool:
        trials[rung] = case.trial(solver, settings[rung])
        return case.reached(trials[rung])

    first = min(settings, key=lambda setting: abs(setting - algorithm.first))
    rung = settings.index(first) if hint is None else hint
    stride = algorithm.stride if hint is None else 1
    missed, hit = -1, len(settings)
    while hit - missed > 1:
        if reaches(rung):
            hit = rung
        else:
            missed = rung
            if trials[rung].at_least > budget:
                return rung, None
            if trials[rung].gave_up and hit == len(settings):
                # The setting also steers shrinking, so others may give up in a better place.
                others = (rung + step for step in (-4, -3, -2, -1, 1, 2, 6, 12))
                nearby = [other for other in others if 0 <= other < len(settings)]
                lucky = next(filter(reaches, nearby), None)
                return (rung, None) if lucky is None else (lucky, trials[lucky])
        if hit == len(settings):
            rung = min(missed + stride, hit - 1)
        elif missed < 0:
            rung = max(hit - stride, 0)
        else:
            rung = (missed + hit) // 2
        stride += (stride + 1) // 2
    return (hit, trials[hit]) if hit < len(settings) else (missed, None)
