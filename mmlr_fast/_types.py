"""Names for the array types that pass between the layers."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.floating[Any]]
# SciPy's matrix and array classes, dense arrays and data frames share no static type.
Matrix: TypeAlias = Any
