"""Plot error against time, for mmlr_fast and its peers. Every point is a separate, whole fit."""

import functools
from collections.abc import Iterator
from pathlib import Path

from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bench.datasets import Source
from bench.peers.solvers import Algorithm, Peers
from bench.race import ours, search
from bench.race.objective import objective
from bench.race.search import Case, Trial
from bench.timing import median_seconds

OUR_TOLERANCES = (1e-1, 3e-2, 1e-2, 3e-3, 1e-3, 3e-4, 1e-4, 3e-5, 1e-5)
SMALLEST_ERROR = 1e-5  # well above the uncertainty of the optimum
REPEATS = 3

Point = tuple[float, float]  # seconds, relative error


def our_curve(case: Case) -> Iterator[Point]:
    for tol in OUR_TOLERANCES:
        fit = functools.partial(ours.race_fit, case.data, case.loss, tol=tol)
        error = case.error(ours.judge(case, fit()))
        yield median_seconds(fit, repeats=REPEATS)[0], error
        if error < SMALLEST_ERROR:
            return


def peer_curve(case: Case, algorithm: Algorithm, best: Trial) -> Iterator[Point]:
    """Walk the ladder of settings through the one that the race uses."""
    centre = algorithm.settings.index(best.setting)
    for step in (-9, -6, -4, -2, -1, 0, 2, 4, 6, 9):
        if 0 <= centre + step < len(algorithm.settings):
            runs = [best.solver.run(algorithm.settings[centre + step]) for _ in range(REPEATS)]
            median = sorted(runs, key=lambda run: run.seconds.wall)[REPEATS // 2]
            error = case.error(objective(median.coef, case.data, case.loss))
            yield median.seconds.wall, error
            if error < SMALLEST_ERROR or median.gave_up:
                return


def draw(axes: Axes, case: Case) -> None:
    peers = Peers(case.data)
    ours.pin_optimum(case)
    curves = [("mmlr_fast", "C3", list(our_curve(case)))]
    for colour, algorithms in (("C0", peers.main(case.loss)), ("C2", peers.snap(case.loss))):
        if finalists := search.finalists(case, algorithms):
            best = min(finalists, key=lambda trial: trial.solver.run(trial.setting).seconds.wall)
            algorithm = next(each for each in algorithms if best.solver in each.solvers)
            name = " ".join(
                best.solver.label.replace("-e {}", "").replace("max_iter={}", "").split()
            )
            curves.append((name, colour, list(peer_curve(case, algorithm, best))))
    for name, colour, points in curves:
        # Neighbouring settings often stop at the same iterate: keep its best time.
        fastest = {error: seconds for seconds, error in sorted(points, reverse=True)}
        errors, seconds = zip(*sorted(fastest.items()), strict=True)
        axes.loglog(seconds, errors, "o-", color=colour, markersize=3.5, label=name)
    axes.axhline(search.TARGET_ERROR, color="grey", linestyle=":", linewidth=1)
    axes.set_title(f"{case.data.name}: {case.loss}, {case.data.n_classes} classes", fontsize=10)
    axes.set(xlabel="seconds", ylim=(SMALLEST_ERROR, 1))
    axes.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter(ticker.NullFormatter())
    axes.legend(frameon=False, fontsize=8, loc="upper center", bbox_to_anchor=(0.5, -0.18), ncols=2)


def draw_all(sources: list[Source], loss: str, picture: Path) -> None:
    figure = Figure(figsize=(4.2 * len(sources), 3.6), layout="constrained")
    row = figure.subplots(1, len(sources), sharey=True, squeeze=False)[0]
    for axes, source in zip(row, sources, strict=True):
        draw(axes, Case(source.load(), loss))
    row[0].set_ylabel("relative error of the objective")
    figure.savefig(picture, dpi=150)
