"""The solvers of LIBLINEAR, scikit-learn, Snap ML and skglm for our problems, behind one call."""

import ctypes
import dataclasses
import functools
import importlib.util
import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from bench.cache import BUILD
from bench.datasets import Dataset
from bench.timing import Seconds, Stopwatch, usable_cpus

MULTICORE_FOLDER = BUILD / "liblinear-multicore"
THREAD_COUNTS = sorted({1, min(2, usable_cpus()), usable_cpus()})

# Stopping settings, loosest first. Neighbours differ by a tenth or less in time, or by one pass.
TOLERANCES = tuple(float(f"{2 ** (-step / 3):.3g}") for step in range(-15, 75))
ITERATIONS = (*sorted({round(1.1**step) for step in range(72)}), 1000)


class Run(NamedTuple):
    coef: np.ndarray  # (1, d) or (K, d), as ours
    seconds: Seconds
    gave_up: bool = False  # stopped at a fixed limit, which no stricter setting lifts


@dataclass(frozen=True)
class Solver:
    """One algorithm in one build on so many threads."""

    label: str  # with a {} for the stopping setting
    threads: int
    run: Callable[[float], Run]

    def describe(self, setting: float) -> str:
        return self.label.format(f"{setting:g}")


@dataclass(frozen=True)
class Algorithm:
    """Solvers that take much the same steps, and so need much the same stopping setting.

    `first` and `stride` only say where a search of `settings` starts and how fast it moves.
    """

    solvers: list[Solver]
    settings: tuple[float, ...]
    first: float
    stride: int
    tight: float | None = None  # a setting that comes close to the optimum


def missing_peers() -> list[str]:
    """Name the peers that are not installed."""
    found = {
        "liblinear-official": _liblinear(multicore=False),
        f"liblinear-multicore (in {MULTICORE_FOLDER})": _liblinear(multicore=True),
        "snapml": _snapml(),
        "skglm": importlib.util.find_spec("skglm"),
    }
    return [name for name, module in found.items() if module is None]


class Peers:
    """The peers on one dataset. X is converted once for each, and never on the clock."""

    def __init__(self, data: Dataset) -> None:
        self.data = data
        self._liblinear_problems: dict[ModuleType, Any] = {}

    def main(self, loss: str) -> list[Algorithm]:
        """LIBLINEAR's algorithms, or others' where they are better; the usual winner is first."""
        if self.data.is_l1 and loss == "logistic":
            algorithms = [self._skglm(), self._liblinear(6, first=0.002)]
        elif self.data.is_l1:  # skglm has no squared hinge
            algorithms = [self._liblinear(5, first=0.002)]
        elif loss == "squared_hinge":
            algorithms = [self._liblinear(1, first=1, tight=0.02), self._liblinear(2, first=0.06)]
        elif loss == "hinge":
            kind = 3 if self.data.n_classes == 2 else 4
            algorithms = [self._liblinear(kind, first=0.25, tight=0.01)]
        elif self.data.n_classes == 2:
            algorithms = [self._liblinear(7, first=1, tight=0.02), self._liblinear(0, first=0.06)]
        else:
            # Not "newton-cholesky": its dense Hessian has (K d)² entries.
            algorithms = [
                self._sklearn("sag", [1], first=6, stride=1, tight=17),
                self._sklearn("saga", [1], first=5, stride=1),
                self._sklearn("lbfgs", THREAD_COUNTS, first=6, stride=2),
                self._sklearn("newton-cg", THREAD_COUNTS, first=4, stride=1),
            ]
        return [algorithm for algorithm in algorithms if algorithm.solvers]

    def plain_liblinear(self, loss: str) -> list[Algorithm]:
        """Those of the `main` algorithms that are in LIBLINEAR's own, single-threaded build."""
        return [
            dataclasses.replace(algorithm, solvers=algorithm.solvers[:1])
            for algorithm in self.main(loss)
            if algorithm.solvers[0].label.startswith("LIBLINEAR")
        ]

    def convert_for_liblinear(self) -> None:
        """Do what its Python users must before they can train."""
        if (build := _liblinear(multicore=False)) is None:
            raise ModuleNotFoundError("liblinear-official is not installed")
        build.problem(self.data.y, self.data.X)

    def snap(self, loss: str) -> list[Algorithm]:
        """Snap ML's algorithms, for two classes, up to its own default limit of 1,000 passes."""
        if _snapml() is None or self.data.n_classes > 2 or self.data.is_l1:
            return []
        forms = ("dual", "primal") if loss == "logistic" else ("dual",)
        return [self._snap(loss, form) for form in forms]

    def _liblinear(self, kind: int, first: float, tight: float | None = None) -> Algorithm:
        plain = (f"LIBLINEAR -s {kind} -e {{}}", _liblinear(multicore=False), None)
        threaded = [
            (f"multi-core -s {kind} -e {{}} -m {threads}", _liblinear(multicore=True), threads)
            for threads in THREAD_COUNTS
        ]
        # For -s 4 and -s 7 the multi-core build runs the plain code.
        variants = [plain] if kind in (4, 7) else [plain, *threaded]
        solvers = [
            Solver(label, m or 1, functools.partial(self._run_liblinear, build, kind, m))
            for label, build, m in variants
            if build is not None
        ]
        return Algorithm(solvers, TOLERANCES, first, 3, tight)

    def _run_liblinear(self, build: ModuleType, kind: int, threads: int | None, eps: float) -> Run:
        data = self.data
        if build not in self._liblinear_problems:
            self._liblinear_problems[build] = build.problem(data.y, data.X)
        options = f"-s {kind} -c {data.C} -e {eps}" + (f" -m {threads}" if threads else "")
        parameter = build.parameter(options)
        messages: list[bytes] = []
        listener = build.PRINT_STRING_FUN(messages.append)
        build.liblinear.set_print_string_function(listener)
        if os.name == "posix":
            ctypes.CDLL(None).srand(1)  # the plain build then gives one result for a setting

        train = Stopwatch(build.liblinear.train)
        model = build.toPyModel(train(self._liblinear_problems[build], parameter))

        labels = model.get_labels()
        n_vectors = 1 if len(labels) == 2 else len(labels)
        stored = np.ctypeslib.as_array(model.w, (data.X.shape[1], n_vectors)).T
        # Its classes stand in order of appearance, and with two the first is the positive one.
        coef = stored * (2 * labels[0] - 1) if n_vectors == 1 else stored[np.argsort(labels)]
        gave_up = kind == 3 and b"reaching max number of iterations" in b"".join(messages)
        return Run(coef, train.seconds, gave_up)

    def _sklearn(
        self, name: str, thread_counts: list[int], first: int, stride: int, tight: int | None = None
    ) -> Algorithm:
        solvers = [
            Solver(
                f"scikit-learn {name} max_iter={{}} threads={threads}",
                threads,
                functools.partial(self._run_sklearn, name, threads),
            )
            for threads in thread_counts
        ]
        return Algorithm(solvers, ITERATIONS, first, stride, tight)

    def _run_sklearn(self, name: str, threads: int, max_iter: float) -> Run:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression
        from threadpoolctl import threadpool_limits

        # An iteration count can stop at the very first good iterate, which a tolerance may not.
        estimator = LogisticRegression(
            C=self.data.C,
            solver=name,
            fit_intercept=False,
            tol=0,
            max_iter=int(max_iter),
            random_state=0,
        )
        fit = Stopwatch(estimator.fit)
        with threadpool_limits(threads), warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            fit(self.data.X, self.data.y)
        return Run(estimator.coef_, fit.seconds)

    def _skglm(self) -> Algorithm:
        solvers = [Solver("skglm ProxNewton tol={} alpha", 1, self._run_skglm)]
        return Algorithm(
            solvers if importlib.util.find_spec("skglm") else [], TOLERANCES, 1, 3, 0.01
        )

    def _run_skglm(self, tol: float) -> Run:
        from skglm.datafits import Logistic
        from skglm.penalties import L1
        from skglm.solvers import ProxNewton

        data, X = self.data, self._columns
        alpha = 1 / (data.C * len(data.y))
        positives = [1] if data.n_classes == 2 else range(data.n_classes)
        signs = [np.where(data.y == positive, 1.0, -1.0) for positive in positives]

        def solve(max_iter: int) -> list[np.ndarray]:
            solver = ProxNewton(tol=tol * alpha, max_iter=max_iter, fit_intercept=False)
            return [solver.solve(X, y, Logistic(), L1(alpha))[0] for y in signs]

        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            solve(1)  # compiles
        stopwatch = Stopwatch(solve)
        return Run(np.array(stopwatch(1000)), stopwatch.seconds)

    @functools.cached_property
    def _columns(self) -> Any:
        return self.data.X.tocsc()

    def _snap(self, loss: str, form: str) -> Algorithm:
        solvers = [
            Solver(
                f"Snap ML {form} max_iter={{}} n_jobs={threads}",
                threads,
                functools.partial(self._run_snap, loss, form, threads),
            )
            for threads in THREAD_COUNTS
        ]
        return Algorithm(solvers, ITERATIONS, first=14 if loss == "hinge" else 6, stride=3)

    @functools.cached_property
    def _float32_rows(self) -> Any:
        return self.data.X.astype(np.float32)

    @functools.cached_property
    def _float32_columns(self) -> Any:
        return self._float32_rows.tocsc()

    def _run_snap(self, loss: str, form: str, threads: int, max_iter: float) -> Run:
        snapml = _snapml()
        options = {
            "regularizer": 1 / self.data.C,
            "max_iter": int(max_iter),
            "tol": 0,
            "n_jobs": threads,
        }
        if loss == "logistic":
            estimator = snapml.LogisticRegression(dual=form == "dual", **options)
        else:
            estimator = snapml.SupportVectorMachine(loss=loss, **options)
        # Its fit() copies X into its own integer types first. Time only the solver behind that.
        estimator.c_fit = solve = Stopwatch(estimator.c_fit)
        X = self._float32_rows if form == "dual" else self._float32_columns
        estimator.fit(X, (2 * self.data.y - 1).astype(np.float32))
        return Run(estimator.coef_.reshape(1, -1), solve.seconds)


@functools.cache
def _liblinear(*, multicore: bool) -> ModuleType | None:
    """Load a build's ctypes wrapper by its path, since both builds import as `liblinear`."""
    if multicore:
        folder = MULTICORE_FOLDER / "liblinear"
    elif (package := importlib.util.find_spec("liblinear")) and package.origin:
        folder = Path(package.origin).parent
    else:
        return None
    name = "liblinear_multicore" if multicore else "liblinear_plain"
    spec = importlib.util.spec_from_file_location(name, folder / "liblinear.py")
    if spec is None or spec.loader is None or not folder.exists():
        return None
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@functools.cache
def _snapml() -> Any:
    try:
        return importlib.import_module("snapml")
    except ImportError:
        return None
