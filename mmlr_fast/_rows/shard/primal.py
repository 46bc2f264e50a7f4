"""A shard's cached scores, gradients and Hessians, for the primal and the L1 solvers."""

from typing import cast

import numpy as np

from ..._problem.losses import Loss
from ..._types import Floats
from ..hessian_blocks import sampled_blocks
from ..hessian_sample import RowState
from ..interface import BlockPlan, Response
from .measured import MeasuredShard


class PrimalShard(MeasuredShard):
    _stage_loss: Loss | None = None
    _multipliers: Floats | None = None
    _scores: Floats | None = None
    _direction: Floats | None = None

    def begin_stage(self, weights: Floats, gamma: float) -> tuple[Response, Floats]:
        layout = self.layout
        self._stage_loss = self.loss.with_gamma(gamma)
        self._bind()
        self._multipliers = self._scores = self._direction = None  # freed first
        if self.loss.has_corner:
            self._multipliers = layout.copy_of(self.duals)
        self._scores, self._direction = layout.zeros((2, *self.duals.shape))
        self._is_flat = np.zeros_like(self._shrunk_for)
        self._shrunk_for.fill(0)
        return self._commit(weights=weights)

    def move_to(self, weights: Floats) -> tuple[Response, Floats]:
        """Go on with the stage at these weights, as `advance` does, in one pass."""
        return self._commit(weights=weights)

    def aim(self, direction: Floats) -> None:
        layout, stored = self.layout, self.data.matrix.stored
        assert self._direction is not None
        weights, intercepts = direction[:-1], direction[-1]
        layout.kernels.score(layout.team, stored, weights, intercepts, self._direction, True)

    def probe(self, steps: Floats) -> Response:
        tallies = self.layout.kernels.respond(
            self._stage,
            scores=self._scores,
            direction=self._direction,
            steps=steps,
            multipliers=self._multipliers,
        )
        return Response(*tallies)

    def advance(self, steps: Floats) -> tuple[Response, Floats]:
        return self._commit(direction=self._direction, steps=steps)

    def hessian_diagonal(self) -> Floats:
        sums = self._sum_buffers()
        self.layout.kernels.hessian_diagonal(self._stage, self.duals, self._is_flat, sums)
        return cast(Floats, sums[0])

    def hessian_blocks(self, plan: BlockPlan) -> Floats:
        layout, by_row = self.layout, self._direction  # which is spare between two moves
        assert by_row is not None

        def row_hessians(column: int | None) -> Floats:
            layout.kernels.row_hessians(self._stage, self.duals, self._is_flat, column, by_row)
            return by_row[:, : layout.n_columns].T

        return sampled_blocks(self.data.matrix.stored, layout, plan, row_hessians)

    def mark_flat_rows(self) -> None:
        self.layout.kernels.hessian_diagonal(self._stage, self.duals, self._is_flat, None)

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
        if (loss := self._stage_loss) is not None:
            layout = self.layout
            self._stage = layout.kernels.Examples(
                layout.team, self.data, loss, self.C, layout.width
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
            sums=sums,
        )
        return Response(*tallies), sums[0]
