"""What is slow to find and safe to reuse: matrices, optima and the peers' best settings.

On other hardware, delete the folder.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

BUILD = Path(__file__).resolve().parent.parent / "build"
FOLDER = BUILD / "bench-cache"

Labelled = tuple[sparse.csr_matrix, np.ndarray]


def labelled_matrix(key: str, make: Callable[[], Labelled]) -> Labelled:
    """Return the matrix and labels stored under `key`, making them the first time."""
    path = FOLDER / f"{key}.npz"
    if not path.exists():
        X, y = make()
        unfinished = _unfinished(path)
        np.savez(unfinished, data=X.data, indices=X.indices, indptr=X.indptr, shape=X.shape, y=y)
        unfinished.replace(path)
    with np.load(path) as stored:
        arrays = stored["data"], stored["indices"], stored["indptr"]
        return sparse.csr_matrix(arrays, shape=tuple(stored["shape"])), stored["y"]


def read_record(key: str) -> dict[str, Any]:
    """Return the JSON record stored under `key`, or an empty one."""
    path = FOLDER / f"{key}.json"
    return json.loads(path.read_text()) if path.exists() else {}


def update_record(key: str, fields: dict[str, Any]) -> None:
    """Add `fields` to the JSON record stored under `key`."""
    path = FOLDER / f"{key}.json"
    unfinished = _unfinished(path)
    unfinished.write_text(json.dumps(read_record(key) | fields, indent=1))
    unfinished.replace(path)


def _unfinished(path: Path) -> Path:
    """Name a file to write and then rename, so that Ctrl-C leaves no half entry behind."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f"unfinished-{path.name}")
