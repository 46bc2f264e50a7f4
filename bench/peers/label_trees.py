"""One tree of Omikuji and of PECOS, with their defaults."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

from bench.cache import BUILD
from bench.timing import usable_cpus


class Omikuji:
    """Its data is parsed beforehand, which only its C interface allows."""

    def __init__(self, X: sparse.csr_matrix, Y: sparse.csr_matrix, scratch: Path) -> None:
        import omikuji

        with (scratch / "omikuji.txt").open("wb") as file:
            file.write(b"%d %d %d\n" % (*X.shape, Y.shape[1]))
            dump_svmlight_file(X, Y, file, multilabel=True)
        self._omikuji, self._pool = omikuji, omikuji._ThreadPoolHandle(usable_cpus())
        self._data = omikuji.lib.load_omikuji_data_set(
            bytes(scratch / "omikuji.txt"), self._pool.ptr
        )
        self._settings = omikuji.Model.default_hyper_param()
        self._settings.n_trees = 1

    def train(self) -> None:
        pointer = self._omikuji.lib.train_omikuji_model(self._data, self._settings, self._pool.ptr)
        self._model = self._omikuji.Model(pointer, self._pool)

    def top_five(self, X: sparse.csr_matrix) -> np.ndarray:
        rows = (zip(row.indices.tolist(), row.data.tolist(), strict=True) for row in X)
        return np.array([[label for label, _ in self._model.predict(row, top_k=5)] for row in rows])


class PecosRun(NamedTuple):
    top_five: np.ndarray
    training: float
    batch: float  # these two are seconds for each row
    single: float


def run_pecos(scratch: Path, **matrices: sparse.csr_matrix) -> PecosRun:
    """Train on X and Y, and predict X_test."""
    library = (BUILD / "pecos").resolve(strict=True)  # see requirements.txt
    for name, matrix in matrices.items():
        sparse.save_npz(scratch / f"{name}.npz", matrix, compressed=False)
    command = [sys.executable, "-m", "bench.peers.pecos_process", str(scratch), str(usable_cpus())]
    subprocess.run(command, check=True, env=os.environ | {"PYTHONPATH": str(library)})
    with np.load(scratch / "pecos.npz") as found:
        return PecosRun(found["top"], *found["seconds"])
