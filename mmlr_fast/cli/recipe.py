"""From the flags of ``mmlr train`` to the problem that they ask for."""

import argparse
import dataclasses
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .._prediction.fitted import Fitted
from .._problem.options import OPTIONS, Options
from .._solvers.problem import FREE
from .._training.local_set import LocalSet
from .._training.trainer import Trainer
from .._types import Array, Floats, Matrix
from ..formats.liblinear_model import CRAMMER_SINGER, SOLVERS, Solver, order_of_labels
from .console import flag_of, warn

SOLVER_CHOICES = (
    "0 or 7 (logistic), 1 or 2 (squared hinge), 3 (hinge), 4 (Crammer-Singer), "
    "5 (squared hinge, L1 penalty), 6 (logistic, L1 penalty)"
)
_PRIMAL_TYPES = (0, 2, 5, 6)  # the only ones for which LIBLINEAR takes -R
_BIAS_RANGE = (1e-25, 1e25)


@dataclass(frozen=True)
class Recipe:
    """Checked options and, with ``-s``, the ways in which LIBLINEAR's problem departs from ours."""

    options: Options
    solver: Solver | None = None
    bias: float | None = None  # of a penalised constant feature

    @classmethod
    def from_arguments(cls, arguments: argparse.Namespace) -> Recipe:
        given, factors = _given_options(arguments), _label_factors(arguments.label_weights)
        if arguments.solver_type is not None:
            return _liblinear_recipe(arguments, given, factors)
        if arguments.bias is not None or arguments.frees_bias or arguments.epsilon is not None:
            raise ValueError(
                "-B, -R and -e need -s, and LIBLINEAR's default is -s 1. Without -s, mmlr trains "
                "MMLR with a free intercept; see --no-fit-intercept and --tol"
            )
        return cls(Options(**_with_factors(given, factors)))

    def trainer(self, X: Matrix, y: Any, sample_weight: Floats | None) -> Trainer[LocalSet]:
        if self.solver is None:
            return Trainer(LocalSet(X, y, sample_weight, self.options.n_jobs), self.options)
        if y.ndim > 1:
            raise ValueError("LIBLINEAR has no multi-label problems; leave out -s")
        return Trainer(
            LocalSet(X, y, sample_weight, self.options.n_jobs),
            dataclasses.replace(self.options, class_weight=self._factors_found_in(y)),
            intercept_penalty=self.bias**-2 if self.bias else FREE,
            weighs_own_side_only=True,
        )

    def options_at(self, C: float, trainer: Trainer[LocalSet]) -> Options:
        """Return the options that solve the problem of ``-c C``."""
        return dataclasses.replace(trainer.options, C=C * self._cost_factor(trainer))

    def described(self, fitted: Fitted, trainer: Trainer[LocalSet]) -> Fitted:
        """With ``-s``, record what LIBLINEAR would call a model, and its order of labels."""
        if self.solver is None:
            return fitted
        order = order_of_labels(fitted.rule.classes, trainer.data.targets.labels)
        objective = fitted.report.objective / self._cost_factor(trainer)
        return fitted._replace(
            rule=fitted.rule._replace(label_order=order),
            report=fitted.report._replace(solver=self.solver.name, objective=objective),
            intercept_scaling=self.bias,
        )

    def _cost_factor(self, trainer: Trainer[LocalSet]) -> int:
        """Crammer-Singer on two classes at C is half of the two-class hinge problem at 2C."""
        return 2 if self.solver is CRAMMER_SINGER and not trainer.columns.is_joint else 1

    def _factors_found_in(self, y: Array) -> dict[int, float] | None:
        found = {}
        if isinstance(factors := self.options.class_weight, dict):
            for label, factor in factors.items():
                if (y == label).any():
                    found[label] = factor
                else:
                    warn(f"class label {label} specified in weight is not found")
        return found or None


def text_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Give the options of `fit_text` that the flags ask for."""
    flags = arguments.solver_type, arguments.bias, arguments.epsilon, arguments.frees_bias or None
    if any(flag is not None for flag in flags) or arguments.format == "liblinear":
        raise ValueError(
            "-s, -B, -R, -e and --format liblinear are for LIBSVM data; with text, see --loss, "
            "--multi-class and --tol"
        )
    factors = _label_factors(arguments.label_weights, str)
    return _with_factors(_given_options(arguments), factors)


def _given_options(arguments: argparse.Namespace) -> dict[str, Any]:
    return {
        name: value for name in OPTIONS if (value := getattr(arguments, name, None)) is not None
    }


def _with_factors(given: dict[str, Any], factors: dict[Any, float]) -> dict[str, Any]:
    if factors and given.setdefault("class_weight", factors) is not factors:
        raise ValueError("give either -w or --class-weight")
    return given


def _whole_number(text: str) -> int:
    if not float(text).is_integer():
        raise ValueError(text)
    return int(float(text))


def _label_factors(
    pairs: list[list[str]], label_of: Callable[[str], Any] = _whole_number
) -> dict[Any, float]:
    factors: dict[Any, float] = {}
    for name, number in pairs:
        try:
            label, factor = label_of(name), float(number)
        except ValueError:
            factor = math.nan
        if not 0 <= factor < math.inf:
            kind = "a label" if label_of is str else "a whole label"
            raise ValueError(f"-w{name} {number} needs {kind} and a finite factor of at least 0")
        factors[label] = factors.get(label, 1.0) * factor
    return factors


def _liblinear_recipe(
    arguments: argparse.Namespace, given: dict[str, Any], factors: dict[int, float]
) -> Recipe:
    solver_type, bias, epsilon = arguments.solver_type, arguments.bias, arguments.epsilon
    if solver_type not in SOLVERS:
        raise ValueError(f"-s {solver_type} is not supported; the choices are {SOLVER_CHOICES}")
    for name in given:
        if OPTIONS[name].sets_the_problem:
            raise ValueError(
                f"-s sets LIBLINEAR's own problem, so it cannot go with {flag_of(name)}"
            )
    if given.get("C") == "auto":
        raise ValueError("-c auto cannot go with -s; LIBLINEAR's own search is -C")
    if arguments.frees_bias and (bias != 1 or solver_type not in _PRIMAL_TYPES):
        raise ValueError("-R needs -B 1, and -s 0, 2, 5 or 6")
    low, high = _BIAS_RANGE
    if not (bias is None or bias <= 0 or low <= bias <= high):
        raise ValueError(f"-B is {bias:g}, but must be at most 0, or from {low:g} to {high:g}")
    if 0 in factors.values():
        raise ValueError("with -s, the factors of -w must be above 0")
    if epsilon is not None:
        if not epsilon > 0:
            raise ValueError(f"-e is {epsilon:g}, but must be above 0")
        # LIBLINEAR's bounds a gradient. Read as a gap, its usual values would give poor models.
        given["tol"] = min(epsilon, given.get("tol", Options.tol))

    solver, has_bias = SOLVERS[solver_type], bias is not None and bias >= 0
    options = solver.options(
        fit_intercept=has_bias and bias > 0, class_weight=factors or None, **given
    )
    return Recipe(options, solver, bias if has_bias and not arguments.frees_bias else None)
