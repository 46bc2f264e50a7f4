"""The benchmarks' results, as Markdown."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bench.search import TARGET_ERROR

TITLES = {
    "two": "Two classes",
    "many": "K classes",
    "hard": "Hard",
    "small-two": "Two classes, small",
    "small-many": "K classes, small",
    "l1": "The L1 penalty",
}

# Suite, peer, its name, and the target as geometric mean / worst ratio.
GOALS = (
    ("two", "main", "LIBLINEAR", "6.5 / 3.5"),
    ("two", "snap", "Snap ML", "worst 2"),
    ("many", "main", "LIBLINEAR, scikit-learn", "20 / 9"),
    ("hard", "main", "LIBLINEAR", "8.4 / 4.1"),
    ("hard", "snap", "Snap ML", ""),
    ("small-two", "main", "LIBLINEAR", "3.5 / 2"),
    ("small-many", "main", "LIBLINEAR, scikit-learn", "14 / 7"),
    ("l1", "main", "LIBLINEAR, skglm", "5 / 2.5"),
)


class Measurement(NamedTuple):
    case: str
    measured: str
    target: str = ""


@dataclass(frozen=True)
class PeerResult:
    setting: str
    seconds: float
    error: float


@dataclass(frozen=True)
class Result:
    """One loss on one matrix.

    `peers` may hold "main", "snap" and "give_up" (LIBLINEAR's -s 3 at its limit of passes).
    A peer that did not run is absent, and one that never got there is None.
    """

    suite: str
    matrix: str
    loss: str
    seconds: float
    error: float
    certified: bool
    product_seconds: float
    peers: dict[str, PeerResult | None]

    @property
    def reached(self) -> bool:
        # The certificate is relative to P, and the error to the slightly smaller optimum.
        return self.error <= TARGET_ERROR / (1 - TARGET_ERROR)

    def ratio(self, peer: str) -> float | None:
        result = self.peers.get(peer)
        return result.seconds / self.seconds if result and self.reached else None


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Lay out a Markdown table whose columns also line up in a terminal."""
    lines = [header, *rows]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def duration(seconds: float) -> str:
    for unit, size in (("µs", 1e-6), ("ms", 1e-3)):
        if seconds < 999.5 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds:.2f} s"


def speed_up(seconds: float, other_seconds: float) -> str:
    return f"{other_seconds / seconds:.1f}x ({duration(seconds)} against {duration(other_seconds)})"


def markdown(results: list[Result]) -> str:
    sections = [""]
    for suite, title in TITLES.items():
        if chosen := [result for result in results if result.suite == suite]:
            sections += [f"### {title}", _suite_table(chosen)]
    if give_ups := [_give_up_row(result) for result in results if result.peers.get("give_up")]:
        header = "Matrix", "Loss", "Ours", "Gives up after", "Its error then", "Ratio", "Setting"
        sections += ["### Where LIBLINEAR's -s 3 gives up", table(header, give_ups)]
        sections.append("Target: on counts, we certify hinge and MMLR first (a ratio above 1).")
    sections += ["### Peer time ÷ our time, as geometric mean / worst", _summary(results)]
    return "\n\n".join(sections)


def _suite_table(results: list[Result]) -> str:
    with_snap = any("snap" in result.peers for result in results)
    header = ["Matrix", "Loss", "Ours", "In `X @ w`", "Best peer", "Its time", "Ratio"]
    rows = []
    for result in results:
        best = result.peers.get("main")
        row = [result.matrix, result.loss, _our_time(result)]
        row += [f"{result.seconds / result.product_seconds:.0f}", best.setting if best else ""]
        row += _time_and_ratio(result, "main")
        rows.append(row + (_time_and_ratio(result, "snap") if with_snap else []))
    return table(header + (["Snap ML", "Ratio"] if with_snap else []), rows)


def _our_time(result: Result) -> str:
    if not result.reached:
        return f"{duration(result.seconds)}, MISSED: error {result.error:.1e}"
    return duration(result.seconds) + ("" if result.certified else ", NOT CERTIFIED")


def _time_and_ratio(result: Result, peer: str) -> list[str]:
    if peer not in result.peers:
        return ["not installed", ""]
    best, ratio = result.peers[peer], result.ratio(peer)
    return [duration(best.seconds) if best else "never gets there", f"{ratio:.1f}" if ratio else ""]


def _give_up_row(result: Result) -> list[str]:
    peer = result.peers["give_up"]
    assert peer is not None
    seconds, ratio = _time_and_ratio(result, "give_up")
    error = f"{peer.error:.1e}"
    return [result.matrix, result.loss, _our_time(result), seconds, error, ratio, peer.setting]


def _summary(results: list[Result]) -> str:
    rows = []
    for suite, peer, name, target in GOALS:
        raced = [result for result in results if result.suite == suite and peer in result.peers]
        if not raced:
            continue
        ratios = [ratio for result in raced if (ratio := result.ratio(peer))]
        measured = f"{statistics.geometric_mean(ratios):.1f} / {min(ratios):.1f}" if ratios else ""
        if missed := sum(not result.reached for result in raced):
            measured += f" (we MISSED {missed})"
        cases = f"{len(ratios)} of {len(raced)}"
        rows.append([TITLES[suite], name, cases, measured, target])
    return table(["Suite", "Against", "Cases with a ratio", "Measured", "Target"], rows)
