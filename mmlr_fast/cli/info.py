"""``mmlr info``: what a saved model holds."""

import argparse
import math
from collections.abc import Iterator

from .._prediction.fitted import Fitted, TextPart
from .._wording import spell_label
from ..formats.models import read_model
from ..formats.weight_sections import survey
from ..model import Model

_LABELS_SHOWN = 20


def run(arguments: argparse.Namespace) -> None:
    fitted, format = read_model(arguments.model)
    about_text = () if fitted.text is None else _describe_text(fitted.text)
    for name, value in (("format", format), *about_text, *_describe(fitted)):
        print(f"{name + ':':<15}{value}")


def _describe_text(text: TextPart) -> Iterator[tuple[str, str]]:
    vocabulary, layout = text
    options, (shortest, longest, is_for_all_words) = vocabulary.options, vocabulary.gram_range
    n_words, n_phrases, n_grams = vocabulary.features_by_kind()
    yield "texts", f"{vocabulary.n_texts:,} gave the vocabulary"
    if layout.text:
        yield "text column", ", ".join(map(spell_label, layout.text))
        yield "label column", ", ".join(map(spell_label, layout.label))
    yield "tokenizer", options.tokenizer + ", lower case" * options.lowercase
    yield "words", f"{n_words:,}"
    yield (
        "phrases",
        f"{n_phrases:,}" + f", of up to {options.ngram_range[1]} words" * bool(n_phrases),
    )
    if n_grams:
        where = "" if is_for_all_words else ", in scripts without spaces"
        yield "char n-grams", f"{n_grams:,}, of {shortest} to {longest}{where}"


def _describe(fitted: Fitted) -> Iterator[tuple[str, str]]:
    model, weights = Model(fitted), fitted.weights
    options, classes = model.options, model.classes_.tolist()
    kind = "joint" if model.is_joint else "one-vs-rest" if len(classes) > 2 else "two-class"
    kind = "always predicted" if len(classes) == 1 else kind
    labels = " ".join(map(spell_label, classes[:_LABELS_SHOWN]))
    yield "classes", f"{len(classes):,}, {'multi-label' if model.is_multilabel else kind}"
    yield "labels", labels + " ..." * (len(classes) > _LABELS_SHOWN)
    used, n_stored, _ = survey(weights)
    yield "features", f"{weights.n_features:,}, of which {len(used):,} have a weight"
    how = "automatically" if options.prune == "auto" else f"at {options.prune:g}"
    yield "weights", f"{n_stored:,}" + (f", pruned {how}" if options.prune else "")
    if model.is_multilabel:
        yield "min labels", f"{model.min_labels_:,}"
    if model.thresholds_ is not None:
        yield "thresholds", f"tuned for {options.tune_thresholds}"
    if fitted.text is None:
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
    if options.l1_ratio:
        yield "l1 ratio", f"{options.l1_ratio:g}"
    if options.class_weight is not None:
        yield "class weights", str(options.class_weight)
    yield "calibrated", "no" if model.calibration_ is None else "yes"
    if model.min_probability_ is not None:
        yield "answers from", f"a probability of {model.min_probability_:.4g}"
    if model.validation_ is not None:
        yield "validation", model.validation_.summary()
    yield "iterations", f"{model.n_iter_:,}"
    yield "objective", f"{model.objective_:g}"
    outcome = "converged" if model.converged_ else "not converged"
    outcome += " before pruning" * bool(options.prune)
    yield "duality gap", f"{model.duality_gap_:.2g} (tol {options.tol:g}, {outcome})"
