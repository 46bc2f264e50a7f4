"""The `Rows` interface over a cluster: a call that needs an answer is one round of tasks."""

from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Any

import dask

from .._problem.losses import Loss
from .._rows.interface import (
    BlockPlan,
    Measures,
    Response,
    RowDuals,
    Summary,
    SweepPlan,
    SweepReport,
)
from .._rows.layout import Layout, check_blocks_fit
from .._types import Floats
from ._messages import Call, combined, packed, size_of, unpacked_answer
from ._tasks import changes_state, next_step
from ._workers import Workers

_FAN_IN = 4  # answers that one machine receives and adds up
# A round's weights belong in its graph: scattered data could not be recovered.
_ANY_GRAPH_SIZE = {"distributed.admin.large-graph-warning-threshold": 2**62}


@dataclass
class Traffic:
    """The bytes are those of one worker, and the same for each."""

    n_rounds: int = 0
    bytes_to_worker: int = 0
    bytes_from_worker: int = 0


class ClusterRows:
    """Every worker's rows, given as futures of its training fields and of its first `Step`."""

    def __init__(self, workers: Workers, layout: Layout, data: list[Any], steps: list[Any]) -> None:
        self.layout, self.traffic = layout, Traffic()
        self._workers, self._data, self._steps = workers, data, steps
        self._queued: list[Call] = []
        self.summary: Summary = self._reduce(steps)

    def set_objective(self, loss: Loss, C: float) -> None:
        self._tell("set_objective", loss, C)

    def set_precision(self, is_float32: bool) -> None:
        self._tell("set_precision", is_float32)
        self.layout = self.layout.with_precision(is_float32)

    def forget_duals(self) -> None:
        self._tell("forget_duals")

    def set_duals_aside(self) -> None:
        self._tell("set_duals_aside")

    def swap_duals(self) -> None:
        self._tell("swap_duals")

    def carry_duals(self, old_C: float) -> None:
        self._tell("carry_duals", old_C)

    def export_duals(self) -> None:
        return None

    def adopt_duals(self, duals: RowDuals) -> bool:
        return False

    def feature_squares(self) -> Floats:
        squares: Floats = self._ask("feature_squares")
        return squares

    def scale_features(self, feature_scales: Floats) -> float:
        return float(self._ask("scale_features", feature_scales))

    def sweep(self, weights: Floats | None, plan: SweepPlan) -> tuple[Floats, SweepReport]:
        n_workers = len(self._data)
        total, report = self._ask("sweep", weights, plan._replace(n_workers=n_workers))
        total /= n_workers
        return total, report._replace(n_merges=report.n_merges + 1)

    def rebuild(self) -> tuple[Floats, SweepReport]:
        weights, report = self._ask("rebuild")
        return weights, report

    def mass_by_sign(self) -> Floats:
        masses: Floats = self._ask("mass_by_sign")
        return masses

    def measure(
        self,
        weights: Floats,
        repair: Floats,
        negligible_gaps: Floats,
        doubt: Floats,
        accumulate: bool,
    ) -> Measures:
        # The duals' weights are always summed: a bound on the drift from them would not cover
        # duals that were recomputed, after a failure, by a machine that rounds differently.
        measures: Measures = self._ask("measure", weights, repair, negligible_gaps, doubt, True)
        return measures

    def loss_at(self, weights: Floats) -> Floats:
        loss: Floats = self._ask("loss_at", weights)
        return loss

    def begin_stage(
        self, weights: Floats, gamma: float, thinning: int = 1
    ) -> tuple[Response, Floats]:
        response, dual_weights = self._ask("begin_stage", weights, gamma, thinning)
        return response, dual_weights

    def aim(self, direction: Floats) -> None:
        self._tell("aim", direction)

    def probe(self, steps: Floats) -> Response:
        response: Response = self._ask("probe", steps)
        return response

    def advance(self, steps: Floats) -> tuple[Response, Floats]:
        response, dual_weights = self._ask("advance", steps)
        return response, dual_weights

    def hessian_diagonal(self) -> Floats:
        diagonal: Floats = self._ask("hessian_diagonal")
        return diagonal

    def hessian_blocks(self, plan: BlockPlan) -> Floats:
        n_bytes = plan.blocks.n_bytes(self.layout.n_features + 1, self.layout.n_columns)
        check_blocks_fit(n_bytes * (1 + min(_FAN_IN, len(self._workers))))
        blocks: Floats = self._ask("hessian_blocks", plan)
        return blocks

    def hessian_product(self, direction: Floats) -> Floats:
        product: Floats = self._ask("hessian_product", direction)
        return product

    def _tell(self, method: str, *arguments: Any) -> None:
        """Queue a call to ride along with the next round."""
        self._queued.append(Call(method, packed(arguments, method, self.layout)))

    def _ask(self, method: str, *arguments: Any) -> Any:
        self._tell(method, *arguments)
        calls, self._queued = tuple(self._queued), []
        # One task holds the calls, so the scheduler keeps one copy and workers pass it on.
        with dask.config.set(_ANY_GRAPH_SIZE):
            message = self._workers.submit(0, "calls", partial(tuple, calls))
        steps = [
            self._workers.submit(worker, method, next_step, data, last, message)
            for worker, (data, last) in enumerate(zip(self._data, self._steps, strict=True))
        ]
        answer = self._reduce(steps)
        if changes_state(calls):  # other rounds stay out of the chain that a recovery repeats
            self._steps = steps
        self.traffic.bytes_to_worker += size_of(calls)
        return unpacked_answer(answer, method, self.layout)

    def _reduce(self, steps: list[Any]) -> Any:
        submit = self._workers.submit
        answers = [
            submit(worker, "answer", attrgetter("answer"), step)
            for worker, step in enumerate(steps)
        ]
        stride = 1
        while len(answers) > _FAN_IN:
            answers = [
                submit(first * stride, "sum", combined, *answers[first : first + _FAN_IN])
                for first in range(0, len(answers), _FAN_IN)
            ]
            stride *= _FAN_IN
        answer = combined(*self._workers.client.gather(answers))
        self.traffic.n_rounds += 1
        self.traffic.bytes_from_worker += size_of(answer)
        return answer
