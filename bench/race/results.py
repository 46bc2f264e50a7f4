"""A race's results, and their table."""

import statistics
from dataclasses import dataclass

from bench.race.search import TARGET_ERROR, Case
from bench.tables import Row, duration, mean_and_worst

# Each heat's headings for the peer's time and for that over ours.
HEADINGS = {"main": ("Its time", "Speed-up"), "snap": ("Snap ML", "Over Snap ML")}


@dataclass(frozen=True)
class PeerResult:
    setting: str
    seconds: float


@dataclass(frozen=True)
class Result:
    """One loss on one matrix. A peer that did not run is absent; one that never got there, None."""

    matrix: str
    loss: str
    seconds: float
    error: float
    certified: bool
    peers: dict[str, PeerResult | None]

    @classmethod
    def of(
        cls, case: Case, runs: list[tuple[float, float, bool]], peers: dict[str, PeerResult | None]
    ) -> Result:
        seconds, errors, certified = zip(*runs, strict=True)
        median = statistics.median(seconds)
        return cls(case.data.name, case.loss, median, max(errors), all(certified), peers)

    @property
    def reached(self) -> bool:
        # The certificate is relative to P, and the error to the slightly smaller optimum.
        return self.error <= TARGET_ERROR / (1 - TARGET_ERROR)

    def ratio(self, heat: str) -> float | None:
        peer = self.peers.get(heat)
        return peer.seconds / self.seconds if peer and self.reached else None

    def row(self) -> Row:
        ours = duration(self.seconds) + ("" if self.certified else ", NOT CERTIFIED")
        ours += "" if self.reached else f", MISSED: error {self.error:.1e}"
        best = self.peers.get("main")
        row = {"Matrix": self.matrix, "Loss": self.loss, "Ours": ours}
        row["Best peer"] = best.setting if best else ""
        for heat, peer in self.peers.items():
            time_heading, ratio_heading = HEADINGS[heat]
            row[time_heading] = duration(peer.seconds) if peer else "never gets there"
            row[ratio_heading] = f"{ratio:.1f}" if (ratio := self.ratio(heat)) else ""
        return row


def summary(results: list[Result]) -> Row:
    row = {"Matrix": "Mean / worst"}
    for heat, (_, heading) in HEADINGS.items():
        if ratios := [ratio for result in results if (ratio := result.ratio(heat))]:
            row[heading] = mean_and_worst(ratios)
    if n_missed := sum(not result.reached for result in results):
        row["Ours"] = f"MISSED {n_missed}"
    return row
