"""Runs a race on one matrix: ours and the peers' finalists in turn, in one process."""

import statistics

from bench.datasets import Dataset
from bench.peers.solvers import Peers
from bench.race import ours, search
from bench.race.objective import objective
from bench.race.results import PeerResult, Result
from bench.race.search import Case, Trial
from bench.timing import timed

REPEATS = 3
PEER_SECONDS_PER_CASE = 10.0
TRIES_TO_REACH = 6
# The losses of a group race the peers' time for the last of them, since no peer has MMLR.
GROUPS = (("mmlr", "hinge"), ("logistic",), ("squared_hinge",))


class Heat:
    """One peer's finalists on one case. Those that fall behind in a round drop out."""

    def __init__(self, case: Case, finalists: list[Trial]) -> None:
        self._case, self._running = case, finalists
        self._times: dict[Trial, list[float]] = {trial: [] for trial in finalists}

    def run_round(self) -> None:
        for trial in self._running:
            self._times[trial].append(self._time_to_target(trial))
        best = min(map(min, self._times.values()), default=0.0)
        self._running = [
            trial
            for trial in self._running
            if min(self._times[trial]) < search.CLOSE * best
            and sum(self._times[trial]) < PEER_SECONDS_PER_CASE
        ]

    def _time_to_target(self, trial: Trial) -> float:
        """Time one run that gets there, or else fall back on the run that the search judged.

        Multi-core LIBLINEAR differs from run to run, and at a loose setting may stop far short.
        """
        case = self._case
        for _ in range(TRIES_TO_REACH):
            run = trial.solver.run(trial.setting)
            error = case.error(objective(run.coef, case.data, case.loss))
            if error <= search.TARGET_ERROR or not case.reached(trial):
                return run.seconds.wall
        return trial.wall

    def winner(self) -> PeerResult | None:
        results = [
            PeerResult(trial.label, statistics.median(times))
            for trial, times in self._times.items()
        ]
        return min(results, key=lambda result: result.seconds, default=None)


def race_dataset(data: Dataset) -> list[Result]:
    """Race on one matrix each loss that a peer has with its penalty."""
    peers, groups = Peers(data), GROUPS[data.is_l1 :]
    cases = {loss: Case(data, loss) for group in groups for loss in group}
    for case in cases.values():
        ours.pin_optimum(case)

    results = []
    for group in groups:
        heats = _heats(cases[group[-1]], peers)
        runs: dict[str, list[tuple[float, float, bool]]] = {loss: [] for loss in group}
        for _ in range(REPEATS):
            for loss in group:
                runs[loss].append(run_ours(cases[loss]))
            for heat in heats.values():
                heat.run_round()
        winners = {name: heat.winner() for name, heat in heats.items()}
        results += [Result.of(cases[loss], runs[loss], winners) for loss in group]
    return results


def run_ours(case: Case, n_jobs: int | None = None) -> tuple[float, float, bool]:
    """Return the time, the error and whether the gap was proven."""
    seconds, model = timed(lambda: ours.race_fit(case.data, case.loss, n_jobs=n_jobs))
    return seconds, case.error(ours.judge(case, model)), bool(model.converged_)


def _heats(case: Case, peers: Peers) -> dict[str, Heat]:
    """Return a heat for each peer that is installed and has a solver for this case."""
    main, snap = peers.main(case.loss), peers.snap(case.loss)
    search.run_tightly(case, main)
    return {
        name: Heat(case, search.finalists(case, algorithms))
        for name, algorithms in (("main", main), ("snap", snap))
        if algorithms
    }
