"""How the benchmarks call mmlr_fast, and how they check what it claims."""

import sys
import warnings
from typing import Any

import mmlr_fast
from bench.datasets import Dataset
from bench.race.objective import objective
from bench.race.search import TARGET_ERROR, Case

ROUNDING = 1e-9  # relative; two float64 sums of the same objective differ by less
OPTIMUM_GAP = TARGET_ERROR / 20  # an optimum known this well barely moves the finishing line


def race_fit(data: Dataset, loss: str, **changes: Any) -> mmlr_fast.Model:
    """Make the race's call: all of `fit`, with no intercept so that the peers solve the same."""
    options: dict[str, Any] = {"tol": TARGET_ERROR, "fit_intercept": False}
    if data.is_l1:
        options |= {"l1_ratio": 1, "multi_class": "ovr"}
    return mmlr_fast.fit(data.X, data.y, loss=loss, C=data.C, **options | changes)


def judge(case: Case, model: mmlr_fast.Model) -> float:
    """Return a model's objective by NumPy, and stop the benchmark if its claims are false."""
    value = objective(model.coef_, case.data, case.loss)
    where = f"{case.data.name}, {case.loss}"
    if abs(model.objective_ - value) > 100 * ROUNDING * value:
        raise RuntimeError(f"{where}: objective_ is {model.objective_}, but NumPy finds {value}")
    if value * (1 - model.duality_gap_ - ROUNDING) > case.optimum:
        raise RuntimeError(
            f"{where}: the objective {value} with duality_gap_ {model.duality_gap_} "
            f"rules out {case.optimum}, which other weights reach"
        )
    return value


def pin_optimum(case: Case, tol: float = 1e-6) -> None:
    """Record a tight fit of ours, unless the cache holds one that was certified closely enough."""
    label = f"mmlr_fast tol={tol:g}"
    known = case.recall(label)
    if known is not None and known["gap"] <= OPTIMUM_GAP:
        return
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", mmlr_fast.ConvergenceWarning)
        model = race_fit(case.data, case.loss, tol=tol)
    case.remember(label, objective=judge(case, model), gap=float(model.duality_gap_))
    if model.duality_gap_ > OPTIMUM_GAP:
        print(
            f"warning: {case.data.name}, {case.loss}: the optimum is only proven to within "
            f"{model.duality_gap_:.1e}, so a run may count as close without being so",
            file=sys.stderr,
        )
