"""``mmlr info``: what a saved model holds."""

import argparse
import math
from collections.abc import Iterator

from ..formats.models import read_model
from ..formats.weight_sections import survey
from ..model import Model
from .console import spell_label

_LABELS_SHOWN = 20


def run(arguments: argparse.Namespace) -> None:
    fitted, format = read_model(arguments.model)
    model = Model(fitted)
    for name, value in (("format", format), *_describe(model)):
        print(f"{name + ':':<15}{value}")


def _describe(model: Model) -> Iterator[tuple[str, str]]:
    options, classes = model.options, model.classes_.tolist()
    kind = "joint" if model.is_joint else "one-vs-rest" if len(classes) > 2 else "two-class"
    kind = "always predicted" if len(classes) == 1 else kind
    labels = " ".join(map(spell_label, classes[:_LABELS_SHOWN]))
    yield "classes", f"{len(classes):,}, {'multi-label' if model.is_multilabel else kind}"
    yield "labels", labels + " ..." * (len(classes) > _LABELS_SHOWN)
    weights = model._fitted.weights
    used, n_stored, _ = survey(weights)
    yield "features", f"{weights.n_features:,}, of which {len(used):,} have a weight"
    yield "weights", f"{n_stored:,}" + (f", pruned at {options.prune:g}" if options.prune else "")
    if model.is_multilabel:
        yield "min labels", f"{model.min_labels_:,}"
    if model.thresholds_ is not None:
        yield "thresholds", f"tuned for {options.tune_thresholds}"
    yield "first index", {True: "0", False: "1", None: "not recorded"}[model.zero_based]
    if model.intercept_scaling is None:
        yield "intercept", "free" if options.fit_intercept else "none"
    else:
        yield "intercept", f"-B {model.intercept_scaling:g}"
    yield "solver", model.solver_
    if model.n_iter_ == 0 and math.isnan(model.objective_):  # LIBLINEAR records nothing of the fit
        return
    gamma = options.effective_gamma
    yield "loss", options.loss + ("" if gamma is None else f", gamma {gamma:g}")
    yield "C", f"{options.C:g}"
    if options.class_weight is not None:
        yield "class weights", str(options.class_weight)
    yield "calibrated", "no" if model.calibration_ is None else "yes"
    yield "iterations", f"{model.n_iter_:,}"
    yield "objective", f"{model.objective_:g}"
    outcome = "converged" if model.converged_ else "not converged"
    yield "duality gap", f"{model.duality_gap_:.2g} (tol {options.tol:g}, {outcome})"
