import contextlib
import uuid
from itertools import pairwise

import numpy as np
import pytest
from scipy import sparse

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")


@contextlib.contextmanager
def _local_client(n_workers, **options):
    with (
        distributed.LocalCluster(
            n_workers=n_workers,
            threads_per_worker=1,
            protocol="tcp://",
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",  # the scheduler serves HTTP anyway, by default on 8787
            scheduler_kwargs={"dashboard": False},
            **options,
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="session")
def local_client():
    """Start a cluster of a test's own."""
    return _local_client


@pytest.fixture(scope="module")
def client():
    with _local_client(2) as client:
        yield client


@pytest.fixture(scope="session")
def corpus():
    def make(n_classes, n_rows=240, n_features=60):
        rng = np.random.default_rng(n_classes)
        y = rng.integers(n_classes, size=n_rows)
        X = rng.random((n_rows, n_features)) * (rng.random((n_rows, n_features)) < 0.1)
        X[np.arange(n_rows), y] += rng.random(n_rows) < 0.7
        return sparse.csr_array(X / 3), y

    return make


@pytest.fixture(scope="session")
def in_blocks():
    """Cut a matrix or an array into a Dask array, evenly or at the given rows."""

    def cut(array, cuts=4):
        n_rows = array.shape[0]
        if isinstance(cuts, int):
            cuts = np.linspace(0, n_rows, cuts + 1)[1:-1].astype(int)
        heights = tuple(int(stop - start) for start, stop in pairwise([0, *cuts, n_rows]))
        name = f"blocks-{uuid.uuid4().hex}"
        graph = {
            (name, number, *[0] * (array.ndim - 1)): array[start:stop]
            for number, (start, stop) in enumerate(pairwise([0, *cuts, n_rows]))
        }
        chunks = (heights, *((size,) for size in array.shape[1:]))
        return da.Array(graph, name, chunks, meta=array[:0])

    return cut
