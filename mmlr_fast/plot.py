"""Pictures of losses, fits and models. Each function takes and returns Matplotlib axes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from . import losses as _losses
from ._extras import needs_extra
from ._prediction.sparse_weights import pruned
from ._prediction.validation import CUTS, Validation
from ._problem.options import Options
from ._types import Array, Matrix
from ._wording import brief
from .model import Model, check_k, fitted_of
from .text.model import TextModel

with needs_extra("plot"):
    from matplotlib import pyplot
    from matplotlib.axes import Axes

__all__ = [
    "confusion",
    "convergence",
    "losses",
    "path",
    "precision_coverage",
    "top_features",
    "validation_curve",
]

# Users' words are never read as mathematics or TeX.
_AS_TYPED: dict[str, Any] = {"parse_math": False, "usetex": False}
_CENTRED: dict[str, Any] = {"ha": "center", "va": "center"}
_MARKED_CUTS = (0.5, 0.7, 0.9, 0.99)
# A solid hinge would hide a sharp MMLR.
_HINGE_STYLES = {"hinge": "k:", "squared_hinge": "k--"}


def losses(
    names: str | Iterable[str] = _losses.NAMES,
    gammas: Iterable[float] | None = None,
    *,
    margins: tuple[float, float] = (-2.0, 3.0),
    ax: Axes | None = None,
) -> Axes:
    """Draw losses against the margin; those that have a gamma, once for each of `gammas`.

    Rennie's Figure 1 is ``losses("logistic", [1 / 3, 1, 3], margins=(-6, 6))``.
    """
    chosen_gammas = [None] if gammas is None else list[float | None](gammas)
    curves = [
        Options(loss=name, gamma=gamma)
        for name in ([names] if isinstance(names, str) else names)
        for gamma in (chosen_gammas if Options(loss=name).effective_gamma else [None])
    ]
    ax = _axes(ax)
    z = np.linspace(*margins, 1001)
    for curve in curves:
        gamma = curve.effective_gamma
        label = curve.loss + ("" if gamma is None else f", γ = {gamma:.3g}")
        style = _HINGE_STYLES.get(curve.loss, "-")
        ax.plot(z, _losses.value(z, curve.loss, gamma), style, label=label)
    ax.set(xlabel="margin z = y (w·x + b)", ylabel="loss", xlim=margins)
    ax.legend()
    return ax


def convergence(models: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the relative duality gap against time: estimates as a line, proofs as dots.

    `models` is a model or a fitted estimator, or a dict from the legend's names to several.
    """
    named = models if isinstance(models, Mapping) else {None: models}
    fits = {name: _model_of(model) for name, model in named.items()}
    if not fits or not all(model.history_ for model in fits.values()):
        raise ValueError(
            "there is no history to draw: the model came from LIBLINEAR's format, or needed no "
            "solver"
        )
    ax = _axes(ax)
    handles: list[Any] = []
    labels = []
    for name, model in fits.items():
        steps = [(step.seconds, step.gap, step.is_proven) for step in model.history_]
        seconds, gaps, is_proven = map(np.array, zip(*steps, strict=True))
        (line,) = ax.plot(seconds[~is_proven], gaps[~is_proven])
        (dots,) = ax.plot(seconds[is_proven], gaps[is_proven], "o", color=line.get_color())
        handles += [line, dots] if name is None else [(line, dots)]
        labels += ["estimated", "proven"] if name is None else [str(name)]
    for tol in sorted({model.options.tol for model in fits.values()} - {0}):
        handles.append(ax.axhline(tol, color="grey", linestyle=":"))
        labels.append(f"tol = {tol:g}")
    ax.set_yscale("log", nonpositive="mask")
    ax.set(xlabel="seconds", ylabel="relative duality gap")
    ax.set_xlim(left=0)
    _legend_as_typed(ax, handles, labels)
    return ax


def validation_curve(search: Any, *, ax: Axes | None = None) -> Axes:
    """Draw a fitted `MMLRClassifierCV`'s mean score against C, within one standard deviation."""
    results = getattr(search, "cv_results_", {})
    if not {"param_C", "param_gamma"} <= set(results):
        raise ValueError("search must be a fitted MMLRClassifierCV")
    ax = _axes(ax)
    Cs, gammas = results["param_C"], results["param_gamma"]
    means, spreads = results["mean_test_score"], results["std_test_score"]
    for gamma in dict.fromkeys(gammas):
        own = gammas == gamma
        label = "mean of the folds" if gamma is None else f"γ = {gamma:g}"
        (line,) = ax.plot(Cs[own], means[own], ".-", label=label)
        low, high = (means - spreads)[own], (means + spreads)[own]
        ax.fill_between(Cs[own], low, high, color=line.get_color(), alpha=0.15, linewidth=0)
    best = results["rank_test_score"].argmin()
    ax.plot(Cs[best], means[best], "k*", markersize=12, label=f"best, C = {Cs[best]:.3g}")
    ax.set(xscale="log", xlabel="C")
    scoring = search.scoring or "accuracy"
    ax.set_ylabel(f"held-out {scoring if isinstance(scoring, str) else 'score'}", **_AS_TYPED)
    ax.legend()
    return ax


def path(
    models: Iterable[Any],
    names: Sequence[str] | Array | None = None,
    k: int = 10,
    *,
    count: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Draw against C the k weights of `fit_path`'s models that leave zero first.

    Of those that leave together, the largest come first. With `count`, draw how many weights are
    not zero instead.
    """
    models = list(models)
    fits = sorted(map(_model_of, models), key=lambda model: model.options.C)
    Cs = [model.options.C for model in fits]
    if len(set(Cs)) < 2 or len({fitted_of(model).weights.shape for model in fits}) > 1:
        raise ValueError("models must be fits of one X and y at 2 or more Cs, as fit_path gives")
    coefs = [pruned(fitted_of(model).weights).coef for model in fits]
    if count:
        ax = _axes(ax)
        ax.plot(Cs, [coef.nnz for coef in coefs], ".-")
        ax.set(xscale="log", xlabel="C", ylabel="weights that are not zero")
        return ax
    check_k(k, np.inf, "weights")
    listed, classes = fits[0]._names_of_features(_names_for(models[0], names)), fits[0].classes_
    ax = _axes(ax)
    lines, labels = [], []
    for column, feature in _first_to_leave_zero(coefs, k):
        lines += ax.plot(Cs, [coef[column, feature] for coef in coefs], ".-")
        labels.append(f"{listed[feature]}" + f" ({classes[column]})" * (coefs[0].shape[0] > 1))
    ax.axhline(0, color="grey", linewidth=0.5)
    ax.set(xscale="log", xlabel="C", ylabel="weight")
    _legend_as_typed(ax, lines, labels, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def _legend_as_typed(ax: Axes, handles: Sequence[Any], labels: Sequence[str], **place: Any) -> None:
    """The labels are set afterwards, since a legend may drop one that starts with an underscore."""
    legend = ax.legend(handles, ["label"] * len(labels), **place)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **_AS_TYPED)


def _first_to_leave_zero(coefs: Sequence[Matrix], k: int) -> list[tuple[int, int]]:
    places: dict[tuple[int, int], None] = {}
    for entries in (coef.tocoo() for coef in coefs):
        largest = np.argsort(-np.abs(entries.data), kind="stable")[: 2 * k]
        places |= dict.fromkeys(zip(entries.row[largest], entries.col[largest], strict=True))
    return list(places)[:k]


def top_features(
    model: Any,
    names: Sequence[str] | Array | None = None,
    k: int = 10,
    *,
    classes: Iterable[Any] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw `Model.top_features` of any model or fitted estimator, for all or the listed classes."""
    top = _model_of(model).top_features(_names_for(model, names), k)
    wanted = top if classes is None else classes
    shown = list(wanted) if np.iterable(wanted) and not isinstance(wanted, str) else [wanted]
    if not shown or not all(label in top for label in shown):
        raise ValueError(f"classes is {brief(shown)}, but must list some of {brief(list(top))}")
    n_rows = sum(len(top[label]) + 1 for label in shown)
    ax = _axes(ax, height=1 + 0.2 * n_rows)
    ticks: dict[int, str] = {}
    row = 0
    for label in shown:  # a heading, then the bars
        features, weights = ([pair[side] for pair in top[label]] for side in (0, 1))
        rows = range(row + 1, row + 1 + len(weights))
        bars = ax.barh(rows, weights)
        colour = bars[0].get_facecolor() if bars else "grey"  # pruning may have left none
        heading = ax.text(0.01, row, str(label), va="center", c=colour, weight="bold", **_AS_TYPED)
        heading.set_transform(ax.get_yaxis_transform())
        ticks.update(zip(rows, map(str, features), strict=True))
        row = rows.stop
    ax.set_yticks(list(ticks), list(ticks.values()), **_AS_TYPED)
    ax.set(xlabel="weight", ylim=(n_rows - 0.25, -0.75))
    return ax


def confusion(model: Any, k: int = 20, *, ax: Axes | None = None) -> Axes:
    """Draw `validation_.confusion`, shaded by each cell's part of its true class.

    Of more than k classes, it shows those that take part in the most errors.
    """
    validation = _validation_of(model)
    check_k(k, np.inf, "classes")
    n_right, n_given, n_true = validation.counts
    shown = np.sort(np.argsort(2 * n_right - n_given - n_true, kind="stable")[:k])
    cells = validation.confusion[np.ix_(shown, shown)]
    ax = _axes(ax, height=6.0)
    shares = cells / np.where(n_true > 0, n_true, 1)[shown, None]
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    size = min(10, 130 / len(shown))
    for row, column in zip(*np.nonzero(cells), strict=True):
        colour = "white" if shares[row, column] > 0.5 else "black"
        ax.text(column, row, f"{cells[row, column]:.0f}", c=colour, size=size, **_CENTRED)
    names, ticks = list(map(str, validation.classes[shown])), range(len(shown))
    ax.set_xticks(ticks, names, rotation=90, **_AS_TYPED)
    ax.set_yticks(ticks, names, **_AS_TYPED)
    ax.set(xlabel="predicted", ylabel="true")
    return ax


def precision_coverage(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the held-out precision against the part of the rows that get an answer.

    Some of the points are marked with the `min_probability_` that gives them.
    """
    above_cuts = _validation_of(model).above_cuts
    assert above_cuts is not None
    n_right, n_given = above_cuts[:, above_cuts[1] > 0]
    coverages, precisions = n_given / n_given[0], n_right / n_given
    ax = _axes(ax)
    ax.plot(coverages, precisions, ".-")
    for cut, *point in zip(CUTS, coverages, precisions, strict=False):
        if cut in _MARKED_CUTS:
            ax.annotate(f"p ≥ {cut:g}", tuple(point), (4, 4), textcoords="offset points")
    ax.set(xlabel="coverage", ylabel="held-out precision")
    return ax


def _validation_of(model: Any) -> Validation:
    found = _model_of(model)
    if found.validation_ is None:
        raise ValueError("the model has no validation_: fit it with calibrate=True")
    if found.is_multilabel:
        raise ValueError("this plot is for one label a row; print validation_ in its place")
    return found.validation_


def _names_for(model: Any, names: Sequence[str] | Array | None) -> Sequence[str] | Array | None:
    is_of_text = names is None and isinstance(model, TextModel)
    return model.vectorizer.get_feature_names_out() if is_of_text else names


def _axes(ax: Axes | None, height: float = 4.2) -> Axes:
    if ax is not None:
        return ax
    return pyplot.figure(figsize=(6.4, height), layout="constrained").add_subplot()


def _model_of(model: Any) -> Model:
    found = model.model if isinstance(model, TextModel) else getattr(model, "model_", model)
    if not isinstance(found, Model):
        raise ValueError(
            f"a Model, a TextModel or a fitted estimator is needed, not {brief(model)}"
        )
    return found
