"""Training and prediction on Dask arrays whose row blocks are SciPy CSR matrices."""

from .._extras import needs_extra

with needs_extra("dask"):
    from ._fitting import fit
    from ._predicting import predict
    from ._reading import read_libsvm

__all__ = ["fit", "predict", "read_libsvm"]
