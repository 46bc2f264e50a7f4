"""Race mmlr_fast against its peers: the time to come within 1e-3 of the optimal objective.

Our time is the whole call to `fit`. A peer gets its best case: its fastest solver and thread
count, at the loosest stopping setting that reaches the target, without the conversion of X.
No peer has MMLR, so it races the peers' time for the SVM that it smooths. Runs alternate in one
process and medians are reported; a peer that has spent 10 s on a case is not repeated further.
"""

import argparse
import dataclasses
import json
import statistics
import sys
from pathlib import Path

import numpy as np

from bench import cache, ours, report, search
from bench.datasets import Dataset, find_sources
from bench.objective import objective
from bench.peers import Peers, missing_peers
from bench.report import PeerResult, Result
from bench.search import Case, Trial
from bench.timing import median_seconds, timed

PEER_SECONDS_PER_CASE = 10.0
TRIES_TO_REACH = 6
LIBLINEAR_DEFAULT_EPS = 0.1
# The losses of a group race the peers' time for the last of them.
GROUPS = (("mmlr", "hinge"), ("logistic",), ("squared_hinge",))


class Heat:
    """One peer's finalists on one case. Those that fall behind in a round drop out."""

    def __init__(self, case: Case, finalists: list[Trial], reuse_times: bool) -> None:
        self._key = f"{case.data.key}-{case.loss}-timings"
        self._case = case
        earlier = cache.read_record(self._key) if reuse_times else {}
        self._times = {trial: earlier.get(trial.label, []) for trial in finalists}
        self._running = [trial for trial in finalists if not self._times[trial]]

    def run_round(self) -> None:
        for trial in self._running:
            self._times[trial].append(self._time_to_target(trial))
            cache.update_record(self._key, {trial.label: self._times[trial]})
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
            PeerResult(trial.label, statistics.median(times), self._case.error(trial.objective))
            for trial, times in self._times.items()
        ]
        return min(results, key=lambda result: result.seconds, default=None)


def race_dataset(data: Dataset, repeats: int, reuse_times: bool) -> list[Result]:
    """Race on one matrix each loss that a peer has with its penalty."""
    peers, groups = Peers(data), GROUPS[data.is_l1 :]
    cases = {loss: Case(data, loss) for group in groups for loss in group}
    for case in cases.values():
        ours.pin_optimum(case)
    w = np.ones(data.X.shape[1])
    (product_seconds,) = median_seconds(lambda: data.X @ w, repeats=7)

    results = []
    for group in groups:
        heats = _heats(cases[group[-1]], peers, reuse_times)
        runs: dict[str, list[tuple[float, float, bool]]] = {loss: [] for loss in group}
        for _ in range(repeats):
            for loss in group:
                runs[loss].append(_run_ours(cases[loss]))
            for heat in heats.values():
                heat.run_round()
        winners = {name: heat.winner() for name, heat in heats.items()}
        for loss in group:
            seconds, errors, converged = zip(*runs[loss], strict=True)
            result = Result(
                suite="l1" if data.is_l1 else data.suite,
                matrix=data.name,
                loss=loss,
                seconds=statistics.median(seconds),
                error=max(errors),
                certified=all(converged),
                product_seconds=product_seconds,
                peers=winners,
            )
            results.append(result)
    return results


def _run_ours(case: Case) -> tuple[float, float, bool]:
    seconds, model = timed(lambda: ours.race_fit(case.data, case.loss))
    return seconds, case.error(ours.judge(case, model)), bool(model.converged_)


def _heats(case: Case, peers: Peers, reuse_times: bool) -> dict[str, Heat]:
    """Return a heat for each peer that is installed and has a solver for this case."""
    main, snap = peers.main(case.loss), peers.snap(case.loss)
    search.run_tightly(case, main)
    entries = {
        name: search.finalists(case, algorithms)
        for name, algorithms in (("main", main), ("snap", snap))
        if algorithms
    }
    if main and case.data.suite == "hard" and case.loss == "hinge":
        defaults = [case.trial(solver, LIBLINEAR_DEFAULT_EPS) for solver in main[0].solvers]
        entries["give_up"] = [trial for trial in defaults if trial.gave_up]
    return {name: Heat(case, trials, reuse_times) for name, trials in entries.items()}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.race", description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, help="a folder of corpora or a LIBSVM file")
    parser.add_argument("--suite", choices=report.TITLES, default="")
    parser.add_argument("--only", default="", metavar="SUBSTRING", help="of a matrix's name")
    parser.add_argument("--repeats", type=int, default=3, metavar="N")
    parser.add_argument("--json", type=Path, metavar="OUT", help="also write the results here")
    parser.add_argument(
        "--reuse-peer-times",
        action="store_true",
        help="take the peers' times from the last race: quick for tuning, not for publishing",
    )
    args = parser.parse_args()
    if args.repeats < 1:
        parser.error("--repeats must be at least 1")
    sources = find_sources(args.data)
    chosen = [s for s in sources if s.suite.startswith(args.suite) and args.only in s.name]
    if not chosen:
        names = ", ".join(f"{source.name} ({source.suite})" for source in sources)
        parser.error(f"no matrix matches; there are: {names}")

    notes = [ours.describe_setup(), *(f"Not installed: {name}" for name in missing_peers())]
    if args.reuse_peer_times:
        notes.append("The peers' times are from an earlier race.")
    print("\n\n".join(notes), flush=True)
    results: list[Result] = []
    for source in chosen:
        print(f"racing on {source.name} ({source.suite})", file=sys.stderr)
        results += race_dataset(source.load(), args.repeats, args.reuse_peer_times)
        if args.json:  # after every matrix, so that an interrupted race keeps its results
            rows = [dataclasses.asdict(result) for result in results]
            args.json.write_text(json.dumps({"notes": notes, "results": rows}, indent=1))
    print(report.markdown(results))


if __name__ == "__main__":
    main()
