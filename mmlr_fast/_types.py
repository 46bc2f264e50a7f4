"""Names for the array types that pass between the layers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type Floats = NDArray[np.floating[Any]]
# SciPy's matrix and array classes, dense arrays and data frames share no static type.
type Matrix = Any
