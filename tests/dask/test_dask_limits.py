"""A cluster's limits bind its workers, and nothing else."""

import os
import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse

import mmlr_fast.dask

pytestmark = pytest.mark.slow


@pytest.mark.filterwarnings("ignore:Sending large graph")
def test_a_worker_refuses_work_past_its_memory_limit(local_client, in_blocks):
    n_rows = 200_000
    X = sparse.eye_array(n_rows, format="csr")
    with local_client(1, memory_limit="400MiB") as client:
        before = client.run(os.getpid)
        with pytest.raises(MemoryError, match="more memory"):
            mmlr_fast.dask.fit(in_blocks(X), np.arange(n_rows) % 90, client=client)
        assert client.run(os.getpid) == before


@pytest.mark.parametrize(
    ("limit", "first", "expected"),
    [(None, "import mmlr_fast", "8"), (None, "", "8"), ("1", "", "1"), ("3", "", "3")],
)
def test_a_local_cluster_leaves_the_threads_as_they_were(limit, first, expected, child_environment):
    script = f"""
{first}
import distributed
options = dict(n_workers=1, host="127.0.0.1", dashboard_address="127.0.0.1:0")
distributed.LocalCluster(**options).close()
from mmlr_fast._machine import cpus
cpus.usable_cpus = lambda: 8
print(cpus.available_threads())
"""
    set_by_dask = "OMP_NUM_THREADS", "MALLOC_TRIM_THRESHOLD_"
    environment = {k: v for k, v in child_environment.items() if k not in set_by_dask}
    environment |= {"OMP_NUM_THREADS": limit} if limit else {}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert output.strip() == expected
