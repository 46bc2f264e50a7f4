"""A shard's cached scores, gradients and Hessians, for the primal and the L1 solvers."""

from typing import cast

import numpy as np

from ..._problem.losses import Loss
from ..._types import Floats
from ..hessian_sample import RowState
from ..interface import BlockPlan, Response
from ..layout import check_blocks_fit
from ..schedule import gram_parts
from .measured import MeasuredShard


class PrimalShard(MeasuredShard):
    _stage_loss: Loss | None = None
    _multipliers: Floats | None = None
    _scores: Floats | None = None
    _direction: Floats | None = None

    def begin_stage(
        self, weights: Floats, gamma: float, thinning: int = 1
    ) -> tuple[Response, Floats]:
        layout, duals = self.layout, self.duals
        self._stage_loss, self._thinning = self.loss.with_gamma(gamma), thinning
        self._bind_stage()
        if self._scores is None:
            self._scores, self._direction = layout.zeros((2, *duals.shape))
            self._is_flat = np.zeros_like(self._shrunk_for)
        self._multipliers = None  # freed first
        if self.loss.has_corner:
            self._multipliers = layout.copy_of(duals)
        self._shrunk_for.fill(0)
        return self._commit(weights=weights)

    def move_to(self, weights: Floats) -> tuple[Response, Floats]:
        """Go on with the stage at these weights, as `advance` does, in one pass."""
        return self._commit(weights=weights)

    def aim(self, direction: Floats) -> None:
        assert self._direction is not None
        self.layout.kernels.aim(self._stage, direction, self._direction)

    def probe(self, steps: Floats) -> Response:
        tallies = self.layout.kernels.respond(
            self._stage,
            scores=self._scores,
            direction=self._direction,
            steps=steps,
            multipliers=self._multipliers,
        )
        return Response(tallies)

    def advance(self, steps: Floats) -> tuple[Response, Floats]:
        return self._commit(direction=self._direction, steps=steps)

    def hessian_diagonal(self) -> Floats:
        sums = self._sum_buffers()
        self.layout.kernels.hessian_diagonal(self._stage, self.duals, self._is_flat, sums)
        return cast(Floats, sums[0])

    def hessian_blocks(self, plan: BlockPlan) -> Floats:
        layout, stored = self.layout, self.data.matrix.stored
        n_bytes = plan.blocks.n_bytes(layout.n_features + 1, layout.n_columns)
        parts = gram_parts(stored, layout.team.size, n_bytes)
        check_blocks_fit(n_bytes * (parts + (parts > 1)))
        rarities = None
        if plan.rarities is not None:
            rarities, _ = layout.kernels.squared_norms(layout.team, stored, plan.rarities[:-1])
            rarities += plan.rarities[-1] * plan.has_intercept
        return layout.kernels.hessian_grams(
            self._stage, self._scores, self.duals, self._is_flat, plan, rarities, parts
        )

    def hessian_product(self, direction: Floats) -> Floats:
        sums = self._sum_buffers()
        self.layout.kernels.hessian_product(self._stage, self.duals, self._is_flat, direction, sums)
        return cast(Floats, sums[0])

    def row_state(self) -> RowState:
        assert self._scores is not None
        assert self._direction is not None  # which is spare between two moves
        return RowState(self._stage, self._scores, self.duals, self._direction, self._sum_buffers())

    def _bind(self) -> None:
        super()._bind()
        self._bind_stage()

    def _bind_stage(self) -> None:
        if (loss := self._stage_loss) is not None:
            layout = self.layout
            self._stage = layout.kernels.Examples(
                layout.team, self.data, loss, self.C, layout.width, self._thinning
            )

    def _commit(
        self,
        weights: Floats | None = None,
        direction: Floats | None = None,
        steps: Floats | None = None,
    ) -> tuple[Response, Floats]:
        sums = self._sum_buffers()
        tallies = self.layout.kernels.respond(
            self._stage,
            weights=weights,
            scores=self._scores,
            direction=direction,
            steps=steps,
            multipliers=self._multipliers,
            duals=self.duals,
            is_flat=self._is_flat,
            sums=sums,
        )
        return Response(tallies), sums[0]
