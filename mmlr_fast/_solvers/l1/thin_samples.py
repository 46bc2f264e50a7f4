"""What a step does about a sample that memory has made thin."""

import numpy as np

from ..._rows.hessian_sample import HessianSample
from ..._types import Floats

_MOST_SHRINKAGE, _FADING = 1.3, 0.85  # the first is times the coordinates for each drawn row
_STEPS_ON_TRIAL, _LEAST_PROGRESS, _ROOM_GROWTH = 8, 0.2, 2.5


class ThinSamples:
    """`room_factor` multiplies the usual memory of a sample. It grows where steps crawl."""

    def __init__(self) -> None:
        self.room_factor, self._shrinkage = 1.0, 0.0
        self._n_steps, self._error_mark = 0, np.inf

    def shrunk(self, hessian_sample: HessianSample) -> HessianSample:
        """With few rows for each coordinate, the Hessian's least eigenvalues come out too small."""
        if hessian_sample.diagonal is None:
            return hessian_sample
        crowding = len(hessian_sample.diagonal) / (len(hessian_sample.drawn.rows) + 1)
        return hessian_sample._replace(
            diagonal=(1 + self._shrinkage * crowding) * hessian_sample.diagonal
        )

    def learn(self, hessian_sample: HessianSample, steps: Floats, error: Floats) -> None:
        if hessian_sample.diagonal is None:
            return
        if (steps < 1).mean() > 0.5:
            self._shrinkage = (self._shrinkage + _MOST_SHRINKAGE) / 2
        else:
            self._shrinkage *= _FADING
        if self._n_steps % _STEPS_ON_TRIAL == 0:
            if error.max() > _LEAST_PROGRESS * self._error_mark:
                self.room_factor *= _ROOM_GROWTH
            self._error_mark = float(error.max())
        self._n_steps += 1
