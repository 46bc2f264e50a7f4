"""What a user meets on the race's matrices beyond the race: defaults, threads, gradients, paths."""

import dataclasses
import statistics
from collections.abc import Iterator
from functools import partial
from typing import Any, TypeGuard

import numpy as np
from scipy import optimize, sparse
from sklearn.svm import LinearSVC

import mmlr_fast
from bench import search
from bench.datasets import Corpus, Dataset, Source
from bench.objective import LOSSES, mmlr_objective_and_gradient, objective
from bench.ours import pin_optimum, race_fit
from bench.peers import Peers
from bench.report import Measurement, duration, speed_up
from bench.search import TARGET_ERROR, Case
from bench.timing import median_seconds, timed


def input_forms(sources: list[Source]) -> Iterator[Measurement]:
    """The time of MMLR with everyday input, as a multiple of the race's call."""
    for name, data in _ordinary(sources):
        wide = data.X.copy()
        wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
        labels = np.char.mod("class %03d", data.y)
        calls = {
            "free intercept": partial(race_fit, data, "mmlr", fit_intercept=True),
            "unsorted": partial(race_fit, dataclasses.replace(data, X=_unsorted(data.X)), "mmlr"),
            "int64": partial(race_fit, dataclasses.replace(data, X=wide), "mmlr"),
            "strings": partial(race_fit, dataclasses.replace(data, y=labels), "mmlr"),
        }
        base, *others = median_seconds(partial(race_fit, data, "mmlr"), *calls.values(), repeats=5)
        costs = (f"{form} {time / base:.2f}" for form, time in zip(calls, others, strict=True))
        yield Measurement(name, ", ".join(costs), "each at most 1.25")


def threads(sources: list[Source]) -> Iterator[Measurement]:
    """The speed-up of the race's call over the same with n_jobs=1."""
    for name, data in _ordinary(sources):
        gains = []
        for loss in LOSSES:
            fit = partial(race_fit, data, loss)
            alone, default = median_seconds(partial(fit, n_jobs=1), fit)
            gains.append(f"{loss} {alone / default:.2f}")
        yield Measurement(name, ", ".join(gains), "each at least 1")


def defaults(sources: list[Source]) -> Iterator[Measurement]:
    """Default fit against default LinearSVC: speed-up, and test accuracy."""
    gains = []
    for source in sources:
        if source.suite not in ("two", "many"):
            continue
        data = source.load()
        rounds = [timed(partial(mmlr_fast.fit, data.X, data.y)) for _ in range(3)]
        seconds, model = statistics.median(time for time, _ in rounds), rounds[0][1]
        peer_seconds, peer = timed(partial(LinearSVC().fit, data.X, data.y))
        gains.append(peer_seconds / seconds)
        yield Measurement(f"{_name(data)}, speed-up", speed_up(seconds, peer_seconds))
        if _has_test_split(source):
            test = source.load_test()
            scores = f"{model.score(*test):.2%} against {peer.score(*test):.2%}"
            goal = "no lower" + (", and 90%" if data.name == "imdb-bigrams" else "")
            yield Measurement(f"{_name(data)}, accuracy", scores, goal)
    if gains:
        mean = f"{statistics.geometric_mean(gains):.1f}x"
        yield Measurement("geometric mean of the speed-ups", mean, "at least 10x")


def gradient(sources: list[Source]) -> Iterator[Measurement]:
    """The speed-up of objective_and_gradient over MMLR's formula in NumPy and SciPy."""
    for name, data in _ordinary(sources):
        flat = race_fit(data, "mmlr", tol=0.1).coef_.ravel()
        ours = partial(
            mmlr_fast.objective_and_gradient, flat, data.X, data.y, loss="mmlr", C=data.C
        )
        numpys = partial(mmlr_objective_and_gradient, flat, data)
        np.testing.assert_allclose(ours()[1], numpys()[1], atol=1e-6)
        yield Measurement(name, speed_up(*median_seconds(ours, numpys)), "at least 2x")


def gradient_descent(sources: list[Source]) -> Iterator[Measurement]:
    """The speed-up of solver="gd" over SciPy's L-BFGS-B, both to the race's accuracy on MMLR."""
    for name, data in _ordinary(sources):
        # L-BFGS-B holds 25 copies of the weights, and takes minutes on the larger K-class models.
        n_weights = data.X.shape[1] * (1 if data.n_classes == 2 else data.n_classes)
        if n_weights > 2_000_000:
            continue
        case = Case(data, "mmlr")
        pin_optimum(case)
        # L-BFGS-B is told the optimum and stops on reaching it; we must also prove that we have.
        seconds, model = timed(partial(race_fit, data, "mmlr", solver="gd"))
        peer_seconds, reached = timed(partial(_lbfgsb, data, n_weights, case.optimum))
        errors = case.error(objective(model.coef_, data, "mmlr")), case.error(reached)
        measured = f"{speed_up(seconds, peer_seconds)}; errors {errors[0]:.0e}, {errors[1]:.0e}"
        yield Measurement(name, measured, "at least 3x")


def accuracy(sources: list[Source]) -> Iterator[Measurement]:
    """Test accuracy of each loss: our default call, our race call, and the peers' race calls."""
    for source in sources:
        if source.suite not in ("two", "many") or not _has_test_split(source):
            continue
        data, (X, y) = source.load(), source.load_test()
        peers = Peers(data)
        for loss in LOSSES:
            scores = {
                "default": mmlr_fast.fit(data.X, data.y, loss=loss).score(X, y),
                "no intercept": race_fit(data, loss).score(X, y),
            }
            case = Case(data, loss)
            pin_optimum(case)
            for algorithms in () if loss == "mmlr" else (peers.main(loss), peers.snap(loss)):
                for best in search.finalists(case, algorithms)[:1]:
                    values = X @ best.solver.run(best.setting).coef.T
                    predicted = values[:, 0] > 0 if data.n_classes == 2 else values.argmax(axis=1)
                    scores[best.label] = float(np.mean(predicted == y))
            measured = "; ".join(f"{who}: {score:.2%}" for who, score in scores.items())
            yield Measurement(f"{_name(data)}, {loss}", measured)


def path(sources: list[Source]) -> Iterator[Measurement]:
    """The speed-up of fit_path over cold fits, for ten Cs in a wide range and in a narrower one."""
    for name, data in _ordinary(sources):
        gains = []
        for low, high in ((0.01, 10), (0.1, 10)):
            Cs = np.geomspace(low, high, 10).tolist()
            warm, cold = median_seconds(
                partial(mmlr_fast.fit_path, data.X, data.y, Cs=Cs), partial(_cold_fits, data, Cs)
            )
            gains.append(f"{low} to {high}: {cold / warm:.2f}")
        yield Measurement(name, ", ".join(gains), "well above 1")


def l1_path(sources: list[Source]) -> Iterator[Measurement]:
    """The time of fit_path over that of cold fits, with an L1 penalty and twenty Cs."""
    for data in (source.load() for source in sources if source.suite.startswith("l1")):
        for loss, highest in (("mmlr", 1), ("logistic", 10), ("squared_hinge", 1)) * (data.C == 1):
            Cs, options = (
                np.geomspace(highest / 100, highest, 20).tolist(),
                {"loss": loss, "l1_ratio": 1},
            )
            warm, cold = median_seconds(
                partial(mmlr_fast.fit_path, data.X, data.y, Cs=Cs, **options),
                partial(_cold_fits, data, Cs, **options),
            )
            measured = f"{warm / cold:.2f} ({duration(warm)} against {duration(cold)})"
            yield Measurement(f"{_name(data)}, {loss}, C to {highest}", measured, "at most 0.33")


def _cold_fits(data: Dataset, Cs: list[float], **options: Any) -> list[mmlr_fast.Model]:
    return [mmlr_fast.fit(data.X, data.y, C=C, **options) for C in Cs]


def _ordinary(sources: list[Source]) -> Iterator[tuple[str, Dataset]]:
    for source in sources:
        if source.suite in ("two", "many"):
            data = source.load()
            yield _name(data), data


def _name(data: Dataset) -> str:
    return f"{data.name}, {data.n_classes} classes"


def _has_test_split(source: Source) -> TypeGuard[Corpus]:
    return isinstance(source, Corpus) and source.file("test").exists()


def _unsorted(X: sparse.csr_matrix) -> sparse.csr_matrix:
    """Return the same matrix with every row in one arbitrary column order, as a vectoriser does."""
    column_at = np.random.default_rng(0).permutation(X.shape[1]).astype(X.indices.dtype)
    shuffled = X[:, column_at].sorted_indices()
    return sparse.csr_matrix((shuffled.data, column_at[shuffled.indices], shuffled.indptr), X.shape)


def _lbfgsb(data: Dataset, n_weights: int, optimum: float) -> float:
    def stop_at_target(intermediate_result: optimize.OptimizeResult) -> None:
        if intermediate_result.fun <= optimum * (1 + TARGET_ERROR):
            raise StopIteration

    result = optimize.minimize(
        partial(mmlr_objective_and_gradient, data=data),
        np.zeros(n_weights),
        method="L-BFGS-B",
        jac=True,
        callback=stop_at_target,
    )
    return float(result.fun)
