"""LIBLINEAR's own kind of data: a folder of LIBSVM files, with both sides on one thread."""

import dataclasses
import statistics
import sys
from collections.abc import Callable
from pathlib import Path

import mmlr_fast
from bench.datasets import Dataset, LibsvmFile
from bench.peers.solvers import Peers
from bench.race import ours, search
from bench.race.heats import GROUPS, Heat, run_ours
from bench.race.results import PeerResult, Result
from bench.race.search import Case
from bench.tables import Row, Rows, duration, mean_and_worst
from bench.timing import median_seconds, timed

FEW_ROWS = 5000
REPEATS = 5
PEER_PATIENCE = 20.0  # seconds, after which a run that is still short counts as never getting there
MOST_DENSE_VALUES = 1 << 27


def tall(data: Path) -> Rows:
    """Two classes, and 5,000 rows or more."""
    return _table(data, lambda each: each.n_classes == 2 and len(each.y) >= FEW_ROWS)


def small(data: Path) -> Rows:
    """Two classes, and fewer rows. The speed-up counts LIBLINEAR's conversion of X."""
    return _table(data, _is_small)


def classes(data: Path) -> Rows:
    """Several classes, with the losses that LIBLINEAR has for them."""
    return _table(data, lambda each: each.n_classes > 2)


def l1(data: Path) -> Rows:
    """The L1 penalty, one-vs-rest. On the small sets LIBLINEAR's conversion of X counts."""
    return _table(data, lambda _: True, suite="l1")


def _is_small(data: Dataset) -> bool:
    return data.n_classes == 2 and len(data.y) < FEW_ROWS


def _table(data: Path, is_wanted: Callable[[Dataset], bool], suite: str = "classic") -> Rows:
    paths = [data] if data.is_file() else sorted(set(data.iterdir()) - set(data.glob("*.md")))
    ratios = []
    for found in filter(is_wanted, (LibsvmFile(path).load() for path in paths)):
        print(f"racing on {found.name}", file=sys.stderr)
        dataset = dataclasses.replace(found, suite=suite, key=f"{found.key}-{suite}")
        peers = Peers(dataset)
        for group in GROUPS[dataset.is_l1 :]:
            if group != ("logistic",) or dataset.n_classes == 2 or dataset.is_l1:
                for row, ratio in _race(dataset, group, peers):
                    ratios += [ratio] if ratio else []
                    yield row
    if ratios:
        yield {"Matrix": "Mean / worst", "Speed-up": mean_and_worst(ratios)}


def _race(data: Dataset, group: tuple[str, ...], peers: Peers) -> list[tuple[Row, float | None]]:
    cases, converts = [Case(data, loss) for loss in group], _is_small(data)
    for case in cases:
        ours.pin_optimum(case)
    algorithms = peers.plain_liblinear(group[-1])
    heat = Heat(cases[-1], search.finalists(cases[-1], algorithms, PEER_PATIENCE))
    runs: list[list[tuple[float, float, bool]]] = [[] for _ in cases]
    conversions = []
    for _ in range(REPEATS):
        for case, of_case in zip(cases, runs, strict=True):
            of_case.append(run_ours(case, n_jobs=1))
        heat.run_round()
        conversions.append(timed(peers.convert_for_liblinear)[0] if converts else 0.0)
    peer, conversion = heat.winner(), statistics.median(conversions)
    counted = peer and PeerResult(peer.setting, peer.seconds + conversion)

    rows = []
    for case, of_case in zip(cases, runs, strict=True):
        result = Result.of(case, of_case, {"main": counted})
        row = result.row()
        if converts and peer:
            row["Without its conversion"] = f"{peer.seconds / result.seconds:.1f}"
        rows.append((row | _other_calls(case), result.ratio("main")))
    return rows


def _other_calls(case: Case) -> Row:
    """Time the race's call on a dense array, and the default call."""
    data, row = case.data, {}
    if data.is_l1:
        return {}
    if data.X.shape[0] * data.X.shape[1] <= MOST_DENSE_VALUES:
        dense = dataclasses.replace(data, X=data.X.toarray())
        row["Dense"] = _median(lambda: ours.race_fit(dense, case.loss, n_jobs=1))
    row["Default call"] = _median(lambda: mmlr_fast.fit(data.X, data.y, loss=case.loss, n_jobs=1))
    return row


def _median(call: Callable[[], object]) -> str:
    return duration(median_seconds(call)[0])


MEASUREMENTS = tall, small, classes, l1
