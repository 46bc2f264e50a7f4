"""The race on matrices. Our time is the whole call to `fit`; a peer gets its best case."""

import functools
import sys
from pathlib import Path

from bench import cache, synthetic
from bench.datasets import Dataset, find_sources
from bench.peers.solvers import missing_peers
from bench.race import convergence
from bench.race.heats import race_dataset
from bench.race.results import summary
from bench.tables import Rows


def two(data: Path) -> Rows:
    """Two classes."""
    return _race(data, "two")


def many(data: Path) -> Rows:
    """K classes."""
    return _race(data, "many")


def hard(data: Path) -> Rows:
    """Raw counts, and a large C."""
    return _race(data, "hard")


def small_two(data: Path) -> Rows:
    """Few rows or short ones, in two classes."""
    return _race(data, "small-two")


def small_many(data: Path) -> Rows:
    """Few rows or short ones, in K classes."""
    return _race(data, "small-many")


def tiny(_: Path) -> Rows:
    """A thousand synthetic rows, on which a fit's fixed cost is most of its time."""
    X, y = synthetic.topical_documents(1000, 2000, 2, mean_length=60)
    results = race_dataset(Dataset("synthetic-1000", "two", "synthetic-1000-seed0", X, y))
    yield from (result.row() for result in results)


def l1(data: Path) -> Rows:
    """The L1 penalty, with K classes one-vs-rest."""
    return _race(data, "l1")


def picture(data: Path) -> Rows:
    """The hinge's error against time, on the first matrix of two classes and of K."""
    sources = [source for suite in ("two", "many") for source in find_sources(data, suite)[:1]]
    convergence.draw_all(sources, "hinge", path := cache.BUILD / "convergence.png")
    yield {"Picture": str(path)}


def _race(data: Path, suite: str) -> Rows:
    _name_missing_peers()
    results = []
    for source in find_sources(data, suite):
        print(f"racing on {source.name}", file=sys.stderr)
        results += race_dataset(source.load())
    yield from (result.row() for result in results)
    if results:
        yield summary(results)


@functools.cache
def _name_missing_peers() -> None:
    for name in missing_peers():
        print(f"Not installed: {name}\n")


MEASUREMENTS = two, many, hard, small_two, small_many, tiny, l1, picture
