"""A fold's model, with the rows that it did not see. Nothing here is rows × columns large."""

from typing import NamedTuple

import numpy as np

from .._checks.targets import Targets
from .._kernels.machine import Team
from .._prediction.accuracy import are_right
from .._prediction.fitted import Fitted
from .._rows.data import Stored
from .._types import Array


class HeldOut(NamedTuple):
    rows: Array
    fitted: Fitted
    stored: Stored
    team: Team

    def are_right(self, targets: Targets) -> Array:
        answers = self.fitted.answers(self.stored, self.team, self.rows)
        return are_right(answers, targets.of_rows(self.rows))

    def have_right_first_label(self, targets: Targets) -> Array:
        best, _ = self.fitted.top_k(1, self.stored, self.team, self.rows)
        return targets.of_rows(self.rows).has(np.arange(len(self.rows)), best[:, 0])
