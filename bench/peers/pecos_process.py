"""PECOS's XR-Linear, in a process of its own because it needs NumPy 1.

It takes a folder with X.npz, Y.npz and X_test.npz, and leaves its top five labels and times there.
"""

import sys
import time
from pathlib import Path

import numpy as np
from pecos.xmc import Indexer, LabelEmbeddingFactory
from pecos.xmc.xlinear.model import XLinearModel
from scipy import sparse

SINGLE_ROWS = 1000


def main(folder: Path, n_threads: int) -> None:
    X, Y, X_test = (
        sparse.csr_matrix(sparse.load_npz(folder / f"{name}.npz"), dtype=np.float32)
        for name in ("X", "Y", "X_test")
    )
    start = time.perf_counter()
    tree = Indexer.gen(LabelEmbeddingFactory.create(Y, X, method="pifa"), threads=n_threads)
    model = XLinearModel.train(X, Y, C=tree, threads=n_threads)
    training = time.perf_counter() - start
    model.save(str(folder / "pecos"))
    model = XLinearModel.load(str(folder / "pecos"), is_predict_only=True)  # its fast form

    def seconds_per_row(batches: list[sparse.csr_matrix], threads: int) -> float:
        start = time.perf_counter()
        for batch in batches:
            model.predict(batch, only_topk=5, threads=threads)
        return (time.perf_counter() - start) / sum(batch.shape[0] for batch in batches)

    rows = [X_test[[row]] for row in range(min(SINGLE_ROWS, X_test.shape[0]))]
    batch, single = (
        min(seconds_per_row(batches, threads) for threads in (1, n_threads) for _ in range(2))
        for batches in ([X_test], rows)
    )
    scores = model.predict(X_test, only_topk=5)
    labels, values = scores.indices.reshape(-1, 5), scores.data.reshape(-1, 5)
    top = np.take_along_axis(labels, np.argsort(-values, axis=1), axis=1)
    np.savez(folder / "pecos.npz", top=top, seconds=[training, batch, single])


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
