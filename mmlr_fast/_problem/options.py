"""The options of a fit, checked once."""

import dataclasses
import math
import numbers
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._wording import Message, Placeholder, brief, option
from .losses import LOSSES, Loss
from .penalty import Penalty

# Of a row or a class. Sums and products of these cannot overflow before `check_scale` sees them.
LARGEST_WEIGHT = 1e100
_LEAST_GAMMA, _MOST_GAMMA = 1e-9, 1e12
N_FOLDS = 5
_FEW_UNLABELLED = 0.02  # of the rows, whose labels were then more likely left out than absent


class About(NamedTuple):
    """What interfaces need to know of an option.

    Attributes
    ----------
    plain_type : type
        Values other than None and text become this. NumPy's scalars would round or wrap in a
        solver, and the caller may change its dict.
    choices : collection of str
        The texts that it takes.
    sets_the_problem : bool
        Whether it changes what is predicted, apart from C, and not just how that is reached.
    """

    plain_type: type
    help: str
    choices: Collection[str] = ()
    sets_the_problem: bool = False


def _option(default: Any, plain_type: type, help: str, **facts: Any) -> Any:
    return dataclasses.field(default=default, metadata={"about": About(plain_type, help, **facts)})


def _problem_option(
    default: Any, plain_type: type, help: str, choices: Collection[str] = ()
) -> Any:
    return _option(default, plain_type, help, choices=choices, sets_the_problem=True)


@dataclass(frozen=True)
class Options:
    """The options of `fit` that are not data. Making one, or replacing a field, checks them."""

    loss: str = _problem_option("mmlr", str, "the loss", tuple(LOSSES))
    C: float | str = _option(1.0, float, "the weight of the loss, or auto", choices=("auto",))
    l1_ratio: float = _problem_option(0.0, float, "the part of the penalty that is L1, up to 1")
    gamma: float | None = _problem_option(None, float, "by default 10 for mmlr, 1 for logistic")
    multi_class: str = _problem_option(
        "auto", str, "for three or more classes", ("auto", "crammer_singer", "ovr")
    )
    solver: str = _option("auto", str, "the method", choices=("auto", "cd", "gd", "newton"))
    fit_intercept: bool = _problem_option(True, bool, "fit a free intercept")
    class_weight: Mapping[Any, float] | str | None = _problem_option(
        None, dict, "weigh the classes equally", ("balanced",)
    )
    tol: float = _option(1e-4, float, "the relative duality gap to prove")
    max_iter: int | None = _option(None, int, "by default, go on while there is progress")
    calibrate: bool = _problem_option(False, bool, "also fit probabilities; the default for text")
    folds: int | str = _option(
        "auto", int, "how many of five folds to hold out in turn, or auto", choices=("auto",)
    )
    min_precision: float | None = _problem_option(
        None, float, "give no label where the model is too unsure for this precision"
    )
    prune: float | str = _option(
        0.0, float, "drop the weights that are smaller than this, or auto", choices=("auto",)
    )
    min_labels: int | str = _problem_option(
        "auto", int, "the fewest labels to give a multi-label row", ("auto",)
    )
    tune_thresholds: str | None = _problem_option(
        None, str, "move the thresholds to suit a score", ("f1_micro", "f1_macro")
    )
    n_jobs: int | None = _option(None, int, "the most threads")
    random_state: int = _option(0, int, "seeds the rows' order and the folds")
    verbose: bool | None = _option(None, bool, "show a progress bar")

    def __post_init__(self) -> None:
        changed = [name for name, value in vars(self).items() if value is not _DEFAULTS[name]]
        for name in changed:
            is_allowed, allowed = _RULES[name]
            require(self, name, self._is_a_choice(name) or is_allowed(getattr(self, name)), allowed)
        self._check_pairings()
        for name in changed:
            if not isinstance(value := getattr(self, name), str | None):
                object.__setattr__(self, name, OPTIONS[name].plain_type(value))

    @property
    def effective_gamma(self) -> float | None:
        loss = LOSSES[self.loss]
        return (self.gamma or loss.gamma) if loss.takes_gamma else None

    @property
    def penalty(self) -> Penalty:
        return Penalty(self.l1_ratio)

    @property
    def chooses_C(self) -> bool:
        return isinstance(self.C, str)

    @property
    def needs_folds(self) -> bool:
        """Whether the rule is fitted to out-of-fold scores."""
        return self.calibrate or self.tune_thresholds is not None

    @property
    def uses_folds(self) -> bool:
        """Whether the model gets held-out scores."""
        return self.needs_folds or self.chooses_C or self.folds != "auto"

    def is_joint(self, n_classes: int, is_multilabel: bool) -> bool:
        if is_multilabel and self.multi_class == "crammer_singer":
            raise ValueError(
                Message(t"a multi-label y needs {option('multi_class')} 'auto' or 'ovr'")
            )
        is_wanted = self.multi_class != "ovr" and LOSSES[self.loss].has_joint_form
        return is_wanted and n_classes > 2 and not is_multilabel

    def fewest_labels(self, n_classes: int, is_multilabel: bool, unlabelled_share: float) -> int:
        """Settle `min_labels` for a multi-label model."""
        if isinstance(self.min_labels, str):
            return int(is_multilabel and unlabelled_share <= _FEW_UNLABELLED)
        most = n_classes if is_multilabel else 1
        require(self, "min_labels", self.min_labels <= most, f"at most {most:,} with this y")
        return self.min_labels if is_multilabel else 0

    def check_decisions(self, n_classes: int, is_multilabel: bool) -> None:
        is_known = is_multilabel or n_classes == 2 or self.tune_thresholds != "f1_micro"
        allowed = f"None or 'f1_macro' with {n_classes:,} classes, where micro-F1 is the accuracy"
        require(self, "tune_thresholds", is_known, allowed)
        if is_multilabel:
            advice = t"None with several labels a row; see {option('tune_thresholds')}"
            require(self, "min_precision", self.min_precision is None, advice)

    def loss_function(self, is_joint: bool = False) -> Loss:
        loss = LOSSES[self.loss]
        return type(loss)(loss.margin, self.gamma or loss.gamma, is_joint)

    def _check_pairings(self) -> None:
        loss, chosen = LOSSES[self.loss], option(loss=self.loss)
        if self.gamma is not None:
            names = _names_with("takes_gamma", " and ")
            allowed = t"None with {chosen}; only {names} have a gamma"
            require(self, "gamma", loss.takes_gamma, allowed)
        if self.C == math.inf:
            others = option(loss=Placeholder(_names_with("has_hard_margin", " or ")))
            allowed = t"finite, unless {others}"
            require(self, "C", loss.has_hard_margin, allowed)
        if self.l1_ratio:
            allowed = t"0 with {chosen}; use {option(loss='mmlr')}, which is a smooth hinge"
            require(self, "l1_ratio", not loss.has_corner, allowed)
            allowed = t"'auto', 'cd' or 'newton' with {option('l1_ratio')} above 0"
            require(self, "solver", self.solver != "gd", allowed)
        if self.min_precision is not None:
            allowed = t"None without {option(calibrate=True)}, which gives the probabilities"
            require(self, "min_precision", self.calibrate, allowed)
        if self.multi_class == "crammer_singer":
            allowed = t"'auto' or 'ovr' with {chosen}, which has no joint form"
            require(self, "multi_class", loss.has_joint_form, allowed)

    def _is_a_choice(self, name: str) -> bool:
        value = getattr(self, name)
        return isinstance(value, str) and value in OPTIONS[name].choices


OPTIONS: dict[str, About] = {
    field.name: field.metadata["about"] for field in dataclasses.fields(Options)
}


_DEFAULTS = {field.name: field.default for field in dataclasses.fields(Options)}


def require(options: object, name: str, holds: object, allowed: object) -> None:
    if not holds:
        found = brief(getattr(options, name))
        raise ValueError(Message(t"{option(name)} is {found}, but must be {allowed}"))


def _names_with(fact: str, conjunction: str) -> str:
    return conjunction.join(repr(name) for name, loss in LOSSES.items() if getattr(loss, fact))


def is_number(value: object) -> bool:
    return isinstance(value, (float, int, numbers.Real)) and not isinstance(value, bool)


def is_whole(value: object) -> bool:
    return isinstance(value, (int, numbers.Integral)) and not isinstance(value, bool)


def _is_class_weight(value: object) -> bool:
    return isinstance(value, Mapping) and all(
        is_number(weight) and 0 <= float(weight) <= LARGEST_WEIGHT for weight in value.values()
    )


def _is_flag(value: object) -> bool:
    return isinstance(value, (int, np.bool_, numbers.Integral)) and value in (0, 1)


def _only_choices(name: str) -> tuple[Callable[[Any], object], str]:
    return lambda _: False, "one of " + ", ".join(map(repr, OPTIONS[name].choices))


# What each option takes beside its choices, and how to say so. `_check_pairings` has the rest.
_RULES: dict[str, tuple[Callable[[Any], object], str]] = {
    "loss": _only_choices("loss"),
    "C": (lambda C: is_number(C) and float(C) > 0, "a number above 0, or 'auto'"),
    "l1_ratio": (lambda part: is_number(part) and 0 <= part <= 1, "a number from 0 to 1"),
    "gamma": (
        lambda gamma: is_number(gamma) and _LEAST_GAMMA <= gamma <= _MOST_GAMMA,
        f"a number above 0, from {_LEAST_GAMMA:g} to {_MOST_GAMMA:g}",
    ),
    "multi_class": _only_choices("multi_class"),
    "solver": _only_choices("solver"),
    "fit_intercept": (_is_flag, "True or False"),
    "class_weight": (
        _is_class_weight,
        f"None, 'balanced', or a dict from labels to weights from 0 to {LARGEST_WEIGHT:g}",
    ),
    "tol": (lambda tol: is_number(tol) and 0 <= tol < 1, "at least 0 and below 1"),
    "max_iter": (lambda count: is_whole(count) and count > 0, "None or a whole number above 0"),
    "calibrate": (_is_flag, "True or False"),
    "folds": (
        lambda count: is_whole(count) and 1 <= count <= N_FOLDS,
        f"'auto' or a whole number from 1 to {N_FOLDS}",
    ),
    "min_precision": (lambda part: is_number(part) and 0 < part <= 1, "above 0 and at most 1"),
    "prune": (
        lambda size: is_number(size) and 0 <= float(size) < math.inf,
        "'auto' or a finite number, at least 0",
    ),
    "min_labels": (
        lambda count: is_whole(count) and int(count) >= 0,
        "'auto' or a whole number, at least 0",
    ),
    "tune_thresholds": (lambda _: False, "None, 'f1_micro' or 'f1_macro'"),
    "n_jobs": (
        lambda count: is_whole(count) and count != 0,
        "None, a number of threads, or -1 for all",
    ),
    "random_state": (lambda seed: is_whole(seed) and seed >= 0, "a whole number, at least 0"),
    "verbose": (
        lambda level: isinstance(level, numbers.Integral | np.bool_) and int(level) >= 0,
        "None, True, False or a level from 0 up",
    ),
}
