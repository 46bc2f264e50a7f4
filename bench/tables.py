"""Results as Markdown."""

import statistics
from collections.abc import Iterator

Row = dict[str, str]  # by heading
Rows = Iterator[Row]


def markdown(rows: list[Row]) -> str:
    headings = list(dict.fromkeys(heading for row in rows for heading in row))
    cells = ([row.get(heading, "") for heading in headings] for row in rows)
    lines = [headings, ["---"] * len(headings), *cells] if rows else []
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def duration(seconds: float) -> str:
    for unit, size in (("µs", 1e-6), ("ms", 1e-3)):
        if seconds < 999.5 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds:.3g} s"


def size(n_bytes: float) -> str:
    return f"{n_bytes / 1e9:.3g} GB" if n_bytes >= 999.5e6 else f"{n_bytes / 1e6:.3g} MB"


def race_cells(seconds: float, peer: str, peer_seconds: float) -> Row:
    ratio = f"{peer_seconds / seconds:.1f}"
    return {"Ours": duration(seconds), peer: duration(peer_seconds), "Speed-up": ratio}


def mean_and_worst(ratios: list[float]) -> str:
    return f"{statistics.geometric_mean(ratios):.1f} / {min(ratios):.1f}"
