"""SciPy's sparse matrices, imported on first use: that takes longer than a small job does."""

import sys
from typing import Any

from ._types import Matrix


def is_sparse(matrix: Any) -> bool:
    module = sys.modules.get("scipy.sparse")  # no such matrix exists before it is imported
    return module is not None and bool(module.issparse(matrix))


def csr_array(*arguments: Any, **options: Any) -> Matrix:
    import scipy.sparse

    return scipy.sparse.csr_array(*arguments, **options)
