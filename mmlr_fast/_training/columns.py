"""Which weight columns a fit solves for, and how they become a model's classes."""

from typing import NamedTuple

import numpy as np

from .._checks.targets import Targets, class_factors
from .._problem.options import Options
from .._rows.data import CheckedMatrix, TrainingData
from .._types import Array, Floats
from .._wording import brief

# The intercept of a class whose prediction is fixed: beyond any score, yet finite in float32.
CERTAIN = 1e30


class ClassTotals(NamedTuple):
    """Each class's sample weight on its own rows and off them. These add up over sets of rows."""

    on: Floats
    off: Floats

    @classmethod
    def of(cls, targets: Targets, sample_weight: Floats) -> ClassTotals:
        on = targets.class_totals(sample_weight)
        off = np.maximum(sample_weight.sum() - on, np.finfo(np.float64).tiny)
        if targets.is_multilabel:  # rounding must not decide whether a label is always on
            is_counted = (sample_weight > 0).astype(np.float64)
            off *= targets.class_totals(is_counted) < is_counted.sum()
        return cls(on, off)


class Columns:
    """The map between classes and solved columns.

    A class with no weight, or a label that is never or always on, has no optimum and is left
    out. Two remaining classes share one column.

    Parameters
    ----------
    weighs_own_side_only : bool
        LIBLINEAR's rule: in one-vs-rest a class weight applies in that class's problem only.

    Attributes
    ----------
    class_factors : pair of arrays
        Each class's weight on its own rows and, for multi-label rows, on the others.
    """

    def __init__(
        self,
        classes: Array,
        totals: ClassTotals,
        is_multilabel: bool,
        options: Options,
        weighs_own_side_only: bool = False,
    ) -> None:
        if len(classes) < 2:
            found = f"only one class, {brief(classes[0])}" if len(classes) else "no label"
            raise ValueError(f"y has {found}; at least 2 are needed")
        self.classes, self.is_multilabel = classes, is_multilabel
        self.class_factors = _class_factors(classes, totals, is_multilabel, options)
        on_factors, off_factors = self.class_factors
        self._is_ever_on = totals.on * on_factors > 0
        if not (totals.off.any() or totals.on.any() if is_multilabel else self._is_ever_on.any()):
            raise ValueError("every row's weight is zero; at least one must be positive")

        is_live = self._is_ever_on & (totals.off > 0 if is_multilabel else True)
        self.live = np.flatnonzero(is_live)
        self.is_joint = options.is_joint(len(self.live), is_multilabel)
        self.is_model_joint = options.is_joint(len(classes), is_multilabel)
        self._is_pair = len(self.live) == 2 and not is_multilabel
        self._solved = self.live[1:] if len(self.live) <= 2 and not is_multilabel else self.live
        self.n_solved, self.solved_totals = len(self._solved), totals.on[self._solved]

        is_per_column = is_multilabel or (
            weighs_own_side_only and not self.is_joint and not self._is_pair
        )
        ones = np.ones(len(classes))
        self._row_factors = ones if is_per_column else on_factors
        self._positive_weights = (on_factors if is_per_column else ones)[self._solved]
        self._negative_weights = off_factors[self._solved]

    @property
    def n_model_columns(self) -> int:
        return 1 if len(self.classes) == 2 and not self.is_multilabel else len(self.classes)

    @property
    def live_model_columns(self) -> Array:
        """Those whose prediction is not fixed."""
        return self.live if self.n_solved and self.n_model_columns > 1 else np.arange(self.n_solved)

    def training_data(
        self, matrix: CheckedMatrix, targets: Targets, sample_weight: Floats
    ) -> TrainingData:
        column_of = np.full(len(self.classes), -1, np.int32)
        column_of[self._solved] = np.arange(self.n_solved)
        labels, starts, costs = column_of.take(targets.labels), targets.label_starts, sample_weight
        if starts is not None:
            is_kept = labels >= 0
            labels, starts = labels[is_kept], np.append(0, np.cumsum(is_kept))[starts]
        elif (self._row_factors != 1).any():
            costs = costs * self._row_factors.take(targets.labels)
        return TrainingData(
            matrix, labels, starts, costs, self._positive_weights, self._negative_weights
        )

    def fixed_intercepts(self) -> Floats:
        """Give, by the model's columns, the intercepts of those that are not solved."""
        return np.where(self._is_ever_on, CERTAIN, -CERTAIN)[-self.n_model_columns :]

    @property
    def pair_signs(self) -> Floats | None:
        """If one column is solved for two of the model's: the multiples of it that they are.

        Their probabilities are then those of the one.
        """
        if not self._is_pair or self.n_model_columns == 1:
            return None
        return np.array([-0.5, 0.5] if self.is_model_joint else [-1.0, 1.0])


def _class_factors(
    classes: Array, totals: ClassTotals, is_multilabel: bool, options: Options
) -> tuple[Floats, Floats]:
    if isinstance(options.class_weight, str):
        return balancing_factors(totals, is_multilabel)
    return class_factors(options.class_weight, classes), np.ones(len(classes))


def balancing_factors(totals: ClassTotals, is_multilabel: bool) -> tuple[Floats, Floats]:
    on, off = (np.where(total > 0, total, 1) for total in totals)
    if is_multilabel:
        return (on + off) / (2 * on), (on + off) / (2 * off)
    return totals.on.sum() / ((np.count_nonzero(totals.on) or 1) * on), np.ones(len(on))
