"""The static type of every build of ``core.pyx``, whose docstrings describe each call."""

from typing import Any, Protocol

import numpy as np

from .._types import Array, Floats, Matrix
from .machine import Team


class Examples(Protocol):
    """A training set bound to one build."""


class Curves(Protocol):
    def logits(self, scores: Floats) -> Floats: ...


class RowScorer(Protocol):
    def scores(self, values: Floats, features: Array) -> Floats | None: ...
    def probabilities(self, values: Floats, features: Array) -> Floats | None: ...
    def best(self, values: Floats, features: Array) -> int | None: ...


class Cholesky(Protocol):
    def solve(self, vector: Floats, target: Floats, n_columns: int) -> None: ...


class Transposition(Protocol):
    starts: Array

    def forget_staged(self) -> None: ...
    def fill(self, entries: Array) -> None: ...


class Kernels(Protocol):
    dtype: np.dtype[np.floating[Any]]

    def Examples(
        self, team: Team, data: object, loss: object, C: float, width: int, thinning: int = 1
    ) -> Examples: ...
    def width_for(self, n_columns: int) -> int: ...
    def clear(self, team: Team, array: Floats) -> None: ...
    def export(self, team: Team, weights: Floats, target: Floats) -> None: ...
    def column_inner(
        self, team: Team, left: Floats, right: Floats, of_difference: bool = False
    ) -> Floats: ...
    def add_scaled(
        self, team: Team, target: Floats, base: Floats, factors: Floats, direction: Floats
    ) -> None: ...
    def recentre(self, team: Team, weights: Floats, centres: Floats, scales: Floats) -> Floats: ...
    def squared_norms(
        self, team: Team, matrix: Matrix, feature_scales: Floats | None = None
    ) -> tuple[Floats, bool]: ...
    def feature_squares(self, team: Team, matrix: Matrix, costs: Floats, parts: int) -> Floats: ...
    def score(
        self,
        team: Team,
        matrix: Matrix,
        weights: Floats | tuple[Any, ...],
        intercepts: Floats,
        scores: Floats,
        is_checked: bool,
        rows: Array | None = None,
    ) -> bool: ...
    def RowScorer(
        self,
        weights: Floats | tuple[Any, ...],
        intercepts: Floats,
        n_features: int,
        curves: Curves | None,
    ) -> RowScorer: ...
    def largest(self, team: Team, values: Floats, k: int) -> tuple[Array, Floats]: ...
    def Curves(self, calibration: Any, least_trust: float) -> Curves: ...
    def softmax_in_place(self, logits: Floats) -> Floats: ...
    def sigmoids(self, logits: Floats, is_pair: bool) -> Floats: ...
    def sweep(
        self,
        examples: object,
        replicas: Floats,
        duals: Floats,
        shrunk_for: Array,
        norms: Floats | None,
        plan: object,
        schedule: object,
        batch_rows: float,
    ) -> tuple[Any, ...]: ...
    def extrapolate(
        self, examples: object, duals: Floats, factor: float, earlier: Floats, earlier_factor: float
    ) -> None: ...
    def rebuild(
        self, examples: object, replicas: Floats, duals: Floats, plan: object, schedule: object
    ) -> tuple[Any, ...]: ...
    def mass_by_sign(self, examples: object, duals: Floats) -> Floats: ...
    def certify(
        self,
        examples: object,
        weights: Floats,
        duals: Floats,
        repair: Floats,
        sums: Floats | None,
        shrunk_for: Array,
        negligible_gaps: Floats,
        doubt: Floats,
    ) -> tuple[Floats, Floats]: ...
    def loss_at(self, examples: object, weights: Floats) -> Floats: ...
    def respond(
        self,
        examples: object,
        *,
        weights: Floats | None = None,
        scores: Floats | None = None,
        direction: Floats | None = None,
        steps: Floats | None = None,
        multipliers: Floats | None = None,
        duals: Floats | None = None,
        is_flat: Array | None = None,
        sums: Floats | None = None,
    ) -> Floats: ...
    def aim(self, examples: object, direction: Floats, scores: Floats) -> None: ...
    def loss_and_dual_weights(
        self, examples: object, weights: Floats, sums: Floats
    ) -> Floats | None: ...
    def hessian_product(
        self, examples: object, duals: Floats, is_flat: Array, direction: Floats, sums: Floats
    ) -> None: ...
    def hessian_diagonal(
        self, examples: object, duals: Floats, is_flat: Array, sums: Floats
    ) -> None: ...
    def hessian_grams(
        self,
        examples: object,
        scores: Floats | None,
        duals: Floats,
        is_flat: Array,
        plan: object,
        rarities: Floats | None,
        parts: int,
    ) -> Floats: ...
    def add_penalty(
        self,
        squares: Floats,
        damping: Floats,
        intercept_damping: Floats,
        intercept_penalty: float,
        share: float,
    ) -> None: ...
    def couple_classes(self, pairs: Floats, size: int, n_classes: int, n_moving: int) -> Floats: ...
    def Cholesky(self, team: Team, squares: Floats) -> Cholesky: ...
    def minimise_dense_models(
        self, team: Team, squares: Floats, models: Floats, forcing: Floats
    ) -> None: ...
    def choose_features(
        self,
        team: Team,
        weights: Floats,
        dual_weights: Floats,
        least: Floats,
        quotas: Array,
        with_intercept: bool,
    ) -> tuple[Array, Array]: ...
    def blur(
        self,
        examples: object,
        scores: Floats,
        duals: Floats,
        radii: Floats,
        typical_norm: float,
        by_row: Floats,
        sums: Floats | None,
    ) -> Floats: ...
    def draw_rows(
        self,
        examples: object,
        by_row: Floats,
        duals: Floats,
        rates: Floats,
        typical_norm: float,
        seed: int,
    ) -> tuple[Array, Array, Floats, Floats | None]: ...
    def Transposition(
        self, examples: object, working_set: object, sample: object, unit: float, spare: Array
    ) -> Transposition: ...
    def narrow(
        self, team: Team, matrix: Matrix, features: Array, values: Array, indices: Array
    ) -> Array: ...
    def minimise_model(
        self, team: Team, working_set: object, hessian_sample: object, model: object
    ) -> tuple[Floats, Floats, Array]: ...
