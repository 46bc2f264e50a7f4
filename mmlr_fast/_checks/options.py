"""The options of a fit, checked once."""

import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._rows.data import LossFunction
from .limits import LARGEST_WEIGHT
from .wording import brief

SOLVERS = ("auto", "cd", "gd", "newton")
MULTI_CLASS = ("auto", "crammer_singer", "ovr")
_GAMMA_RANGE = (1e-9, 1e12)
# NumPy's narrow scalars would round or wrap in a solver, and the caller may change its dict.
_PLAIN_TYPES: dict[str, type] = {
    **dict.fromkeys(["C", "gamma", "tol"], float),
    **dict.fromkeys(["max_iter", "n_jobs", "random_state"], int),
    **dict.fromkeys(["fit_intercept", "calibrate", "verbose"], bool),
    "class_weight": dict,
}


class NamedLoss(NamedTuple):
    family: str
    margin: float
    default_gamma: float | None
    has_joint_form: bool


LOSSES = {
    "mmlr": NamedLoss("softplus", 1.0, 10.0, True),
    "logistic": NamedLoss("softplus", 0.0, 1.0, True),
    "hinge": NamedLoss("hinge", 1.0, None, True),
    "squared_hinge": NamedLoss("squared_hinge", 1.0, None, False),
}


@dataclass(frozen=True)
class Options:
    """The options of `fit` that are not data. Making one, or replacing a field, checks them."""

    loss: str = "mmlr"
    C: float = 1.0
    gamma: float | None = None
    multi_class: str = "auto"
    solver: str = "auto"
    fit_intercept: bool = True
    class_weight: Mapping[Any, float] | str | None = None
    tol: float = 1e-4
    max_iter: int | None = None
    calibrate: bool = False
    n_jobs: int | None = None
    random_state: int = 0
    verbose: bool = False

    def __post_init__(self) -> None:
        for name, choices in ("loss", LOSSES), ("multi_class", MULTI_CLASS), ("solver", SOLVERS):
            value = getattr(self, name)
            is_known = isinstance(value, str) and value in choices
            self._require(name, is_known, "one of " + ", ".join(map(repr, choices)))
        is_level = isinstance(self.verbose, numbers.Integral | np.bool_) and self.verbose >= 0
        self._require("verbose", is_level, "True, False or a level from 0 up")
        for name in "fit_intercept", "calibrate":
            value = getattr(self, name)
            is_flag = isinstance(value, numbers.Integral | np.bool_) and value in (0, 1)
            self._require(name, is_flag, "True or False")
        self._require("C", _is_number(self.C) and self.C > 0, "a number above 0")
        self._require("tol", _is_number(self.tol) and 0 <= self.tol < 1, "at least 0 and below 1")
        is_count = self.max_iter is None or (_is_whole(self.max_iter) and self.max_iter > 0)
        self._require("max_iter", is_count, "None or a whole number above 0")
        is_count = self.n_jobs is None or (_is_whole(self.n_jobs) and self.n_jobs != 0)
        self._require("n_jobs", is_count, "None, a number of threads, or -1 for all")
        is_seed = _is_whole(self.random_state) and self.random_state >= 0
        self._require("random_state", is_seed, "a whole number, at least 0")
        self._require(
            "class_weight",
            _is_class_weight(self.class_weight),
            f"None, 'balanced', or a dict from labels to weights from 0 to {LARGEST_WEIGHT:g}",
        )
        self._check_pairings()
        for name, plain_type in _PLAIN_TYPES.items():
            if not isinstance(value := getattr(self, name), str | None):
                object.__setattr__(self, name, plain_type(value))

    @property
    def effective_gamma(self) -> float | None:
        return LOSSES[self.loss].default_gamma if self.gamma is None else self.gamma

    def is_joint(self, n_classes: int, is_multilabel: bool) -> bool:
        if is_multilabel and self.multi_class == "crammer_singer":
            raise ValueError("a multi-label y allows only multi_class='auto' or 'ovr'")
        is_wanted = self.multi_class != "ovr" and LOSSES[self.loss].has_joint_form
        return is_wanted and n_classes > 2 and not is_multilabel

    def loss_function(self, is_joint: bool) -> LossFunction:
        family, margin, _, _ = LOSSES[self.loss]
        return LossFunction(family, margin, self.effective_gamma or 1.0, is_joint)

    def _check_pairings(self) -> None:
        named = LOSSES[self.loss]
        if self.gamma is not None:
            allowed = f"None with loss={self.loss!r}; only 'mmlr' and 'logistic' have a gamma"
            self._require("gamma", named.default_gamma is not None, allowed)
            low, high = _GAMMA_RANGE
            is_in_range = _is_number(self.gamma) and low <= self.gamma <= high
            self._require("gamma", is_in_range, f"a number above 0, from {low:g} to {high:g}")
        if self.loss != "hinge":
            self._require("C", self.C < math.inf, "finite, unless loss='hinge'")
        if not named.has_joint_form:
            allowed = f"'auto' or 'ovr' with loss={self.loss!r}, which has no joint form"
            self._require("multi_class", self.multi_class != "crammer_singer", allowed)

    def _require(self, name: str, holds: object, allowed: str) -> None:
        if not holds:
            raise ValueError(f"{name} is {brief(getattr(self, name))}, but must be {allowed}")


def _is_number(value: object) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def _is_whole(value: object) -> bool:
    return isinstance(value, numbers.Integral) and not isinstance(value, bool)


def _is_class_weight(value: object) -> bool:
    if isinstance(value, Mapping):
        return all(_is_number(w) and 0 <= float(w) <= LARGEST_WEIGHT for w in value.values())
    return value is None or (isinstance(value, str) and value == "balanced")
