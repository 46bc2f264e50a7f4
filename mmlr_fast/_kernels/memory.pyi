import numpy as np
from numpy.typing import NDArray

def aligned_empty(shape: tuple[int, ...], dtype: np.dtype[np.floating]) -> NDArray[np.floating]: ...
