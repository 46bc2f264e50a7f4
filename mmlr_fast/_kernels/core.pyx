"""The kernels. This one source is compiled for each precision and each instruction set.

Weights are arrays of shape (features + 1, width): a row for each feature, the intercept last,
and a column for each class, padded with zeros to `width_for`. Callers own every array.
"""
cimport cython
from cpython.buffer cimport (PyBUF_C_CONTIGUOUS, PyBUF_FORMAT, PyBUF_STRIDES, PyBuffer_Release,
                             PyObject_GetBuffer)
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, copysign, fabs, fmax, isfinite, sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint64_t
from libc.string cimport memset, strchr, strlen
from libcpp cimport bool
from libcpp.algorithm cimport nth_element, sort
from libcpp.atomic cimport atomic
from libcpp.pair cimport pair
from libcpp.vector cimport vector

from .machine cimport ROW_WORK, Task, Team
from .primitives cimport *

import numpy as np
from numpy import zeros

from .memory import aligned_empty

dtype = np.dtype(np.float32 if IS_FLOAT32 else np.float64)

include "buffers.pxi"
include "job.pxi"
include "weight_arrays.pxi"
include "scoring.pxi"
include "ranking.pxi"
include "probabilities.pxi"
include "one_row.pxi"
include "tile.pxi"
include "loss.pxi"
include "independent_losses.pxi"
include "joint_losses.pxi"
include "examples.pxi"
include "passes.pxi"
include "shuffle.pxi"
include "step.pxi"
include "batches.pxi"
include "replay.pxi"
include "sweep.pxi"
include "restart.pxi"
include "certificate.pxi"
include "primal.pxi"
include "hessian.pxi"
include "cholesky.pxi"
include "working_set.pxi"
include "sampling.pxi"
include "chosen.pxi"
include "penalty.pxi"
include "lasso.pxi"
include "dense_lasso.pxi"
