import io
import itertools
import json
import os
import shutil
import struct
import subprocess
import sys
import tracemalloc
import zlib
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import mmlr_fast
from mmlr_fast._checks import mapped, matrix
from mmlr_fast._rows.schedule import is_mapped
from mmlr_fast.formats import dataset, dataset_writer
from mmlr_fast.formats.dataset import convert, dataset_is_zero_based, open_dataset

TEXT = "1 1:0.5 3:2\n-1\n2 2:-1.25\n"
DENSE = [[0.5, 0, 2], [0, 0, 0], [0, -1.25, 0]]


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "data"


def sorted_corpus(n_rows, n_classes):
    rng = np.random.default_rng(0)
    y = np.sort(rng.integers(n_classes, size=n_rows))
    columns = rng.integers(500, size=(n_rows, 12))
    columns[:, :3] = 20 * y[:, None] + rng.integers(40, size=(n_rows, 3))
    entries = rng.random(columns.size) / 2, (np.repeat(np.arange(n_rows), 12), columns.ravel())
    return sparse.csr_array(entries, shape=(n_rows, 500)), y


@pytest.mark.parametrize("zero_based", [None, False])
@pytest.mark.parametrize("is_wide", [False, True])
def test_a_file_of_many_chunks_comes_back_mapped(folder, monkeypatch, zero_based, is_wide):
    monkeypatch.setattr(dataset_writer, "_ITEMS_PER_PIECE", 1000)
    if is_wide:
        monkeypatch.setattr(dataset_writer, "_MAX_INT32", 100)
    X, y = sorted_corpus(6000, 3)
    mmlr_fast.write_libsvm(folder.with_suffix(".svm"), X, y)
    convert(folder.with_suffix(".svm"), folder, zero_based=zero_based)
    found, labels = open_dataset(folder)
    assert found.shape == X.shape
    assert (found != X).nnz == 0
    assert labels.tolist() == y.tolist()
    assert found.indices.dtype == found.indptr.dtype == (np.int64 if is_wide else np.int32)
    for array in found.data, found.indices, found.indptr, labels:
        assert is_mapped(array)
        assert not array.flags.writeable


@pytest.mark.parametrize(
    ("text", "zero_based", "row", "recorded"),
    [
        ("1 2:7", None, [0, 7], False),
        ("1 0:3 2:7", None, [3, 0, 7], True),
        ("1 0:0 2:7", None, [0, 0, 7], True),
        ("1 2:7", True, [0, 0, 7], True),
        ("1 2:7", False, [0, 7], False),
    ],
)
def test_the_index_base_is_recorded(folder, text, zero_based, row, recorded):
    convert(io.StringIO(text), folder, zero_based=zero_based)
    assert open_dataset(folder)[0].toarray().tolist() == [row]
    assert dataset_is_zero_based(folder) is recorded


def test_a_width_needs_a_base(folder):
    with pytest.raises(ValueError, match="needs zero_based"):
        convert(io.StringIO(TEXT), folder, n_features=9)
    convert(io.StringIO(TEXT), folder, n_features=9, zero_based=False)
    assert open_dataset(folder)[0].shape == (3, 9)


def test_label_sets(folder):
    convert(io.StringIO("0,2 1:1\n 2:1\n1 1:3\n"), folder, multilabel=True)
    assert open_dataset(folder)[1].toarray().tolist() == [[1, 0, 1], [0, 0, 0], [0, 1, 0]]


@pytest.mark.parametrize(("text", "shape"), [("", (0, 0)), ("1\n2\n", (2, 0))])
def test_a_file_without_values(folder, text, shape):
    convert(io.StringIO(text), folder)
    X, y = open_dataset(folder)
    assert (X.shape, len(y)) == (shape, shape[0])


def test_version_1_opens(folder):
    folder.mkdir()
    (folder / "dataset.json").write_text(
        '{"format": "mmlr_fast dataset", "version": 1, "zero_based": false, "n_rows": 3, "X": '
        '{"n_columns": 3, "n_values": 3, "value_type": "<f8", "index_type": "<i4"}, "y": null}'
    )
    (folder / "X.data.bin").write_bytes(struct.pack("<3d", 0.5, 2, -1.25))
    (folder / "X.indices.bin").write_bytes(struct.pack("<3i", 0, 2, 1))
    (folder / "X.indptr.bin").write_bytes(struct.pack("<4i", 0, 2, 2, 3))
    (folder / "y.bin").write_bytes(struct.pack("<3d", 1, -1, 2))
    X, y = open_dataset(folder)
    assert (X.toarray().tolist(), y.tolist()) == (DENSE, [1, -1, 2])


def test_memory_does_not_grow_with_the_file(folder, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    line = b"1" + b"".join(b" %d:1" % index for index in range(1, 100)) + b"\n"
    source = io.BytesIO(line * 60_000)
    tracemalloc.start()
    convert(source, folder)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < sum(path.stat().st_size for path in folder.iterdir()) / 4


@pytest.mark.parametrize("existed", [False, True])
def test_a_failure_leaves_things_as_they_were(folder, existed):
    if existed:
        folder.mkdir()
    with pytest.raises(ValueError, match="line 4"):
        convert(io.StringIO(TEXT + "1 oops"), folder)
    assert list(folder.parent.rglob("*")) == [folder] * existed


def test_a_killed_conversion_does_not_open(folder):
    script = (
        "import sys; from mmlr_fast.formats.dataset import convert; "
        "convert(sys.stdin.buffer, sys.argv[1])"
    )
    command, root = [sys.executable, "-c", script, folder], Path(mmlr_fast.__file__).parents[1]
    with subprocess.Popen(command, stdin=subprocess.PIPE, cwd=root) as process:
        process.stdin.write(TEXT.encode() * 500_000)  # returns once nearly all has been read
        process.stdin.flush()
        process.kill()
    assert (folder / "X.data.bin").stat().st_size > 0
    with pytest.raises(ValueError, match="did not finish"):
        open_dataset(folder)


def test_nothing_is_overwritten(folder):
    convert(io.StringIO(TEXT), folder)
    for taken in folder, folder / "y.bin":
        with pytest.raises(FileExistsError):
            convert(io.StringIO("5 1:1"), taken)
    assert open_dataset(folder)[0].toarray().tolist() == DENSE


def test_a_missing_folder(folder):
    with pytest.raises(FileNotFoundError):
        open_dataset(folder)


@pytest.mark.parametrize(
    "name", ["dataset.json", "X.data.bin", "X.indices.bin", "X.indptr.bin", "y.bin"]
)
def test_a_file_cut_short_or_missing_is_refused(folder, name):
    convert(io.StringIO(TEXT), folder)
    (folder / name).write_bytes((folder / name).read_bytes()[:-8])
    with pytest.raises(ValueError, match="damaged"):
        open_dataset(folder)
    (folder / name).unlink()
    with pytest.raises(ValueError, match=name):
        open_dataset(folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 3}, "upgrade"),
        ({"format": "other"}, "damaged"),
        ({"n_rows": 10**30}, "damaged"),
        ({"n_rows": -1}, "damaged"),
        ({"zero_based": "no"}, "damaged"),
        ({"X": {}}, "lacks"),
        ({"X": {"n_columns": 3, "n_values": 3, "value_type": "O", "index_type": "<i4"}}, "types"),
    ],
)
def test_an_altered_manifest_of_version_1_is_refused(folder, change, message):
    shutil.copytree(Path(__file__).parent / "samples/0.1.0/classes", folder)
    path = folder / "dataset.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(ValueError, match=message):
        open_dataset(folder)


def test_a_damaged_index_of_version_1_is_caught_by_fit(folder):
    shutil.copytree(Path(__file__).parent / "samples/0.1.0/classes", folder)
    np.memmap(folder / "X.indices.bin", "<i4")[open_dataset(folder)[0].indptr[2]] = 10**9
    with pytest.raises(ValueError, match="row 2 has the column index"):
        mmlr_fast.fit(*open_dataset(folder))


@pytest.fixture
def in_many_pieces(monkeypatch):
    monkeypatch.setattr(dataset, "_QUICKLY_READ_BYTES", 0)
    monkeypatch.setattr(mapped, "CHUNK_BYTES", 256)
    monkeypatch.setattr(matrix, "_VALUES_PER_PIECE", 100)


@pytest.mark.usefixtures("in_many_pieces")
@pytest.mark.parametrize("multilabel", [False, True])
def test_a_flipped_bit_anywhere_is_caught(folder, multilabel):
    X, y = sorted_corpus(60, 3)
    y = np.eye(3)[y] if multilabel else y
    mmlr_fast.write_libsvm(folder.with_suffix(".svm"), X, y)
    convert(folder.with_suffix(".svm"), folder, multilabel=multilabel)
    model = mmlr_fast.fit(*open_dataset(folder))
    assert model.objective_ == pytest.approx(mmlr_fast.fit(X, y).objective_, rel=1e-4)
    uses = [mmlr_fast.fit, model.score, lambda X, y: mmlr_fast.write_libsvm(os.devnull, X, y)]
    for path in sorted(folder.iterdir()):
        content = np.memmap(path, np.uint8)
        for at, use in itertools.product([0, len(content) // 2, len(content) - 3], uses):
            content[at] ^= 1
            with pytest.raises(ValueError, match="damaged dataset"):
                use(*open_dataset(folder))
            content[at] ^= 1


@pytest.mark.usefixtures("in_many_pieces")
def test_each_chunk_is_verified_once_and_not_on_opening(folder, monkeypatch):
    mmlr_fast.write_libsvm(folder.with_suffix(".svm"), *sorted_corpus(60, 3))
    convert(folder.with_suffix(".svm"), folder)
    X, y = open_dataset(folder)
    sizes, crc32 = [], zlib.crc32
    monkeypatch.setattr(zlib, "crc32", lambda chunk: sizes.append(len(chunk)) or crc32(chunk))
    mmlr_fast.fit(X, y).predict(X)
    assert sum(sizes) == X.data.nbytes + X.indices.nbytes


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("loss", ["mmlr", "hinge"])
def test_a_file_sorted_by_class_converges_like_a_shuffled_one(folder, loss, n_classes):
    X, y = sorted_corpus(40_000, n_classes)
    mmlr_fast.write_libsvm(folder.with_suffix(".svm"), X, y)
    convert(folder.with_suffix(".svm"), folder)
    options = {"loss": loss, "solver": "cd", "tol": 1e-3, "n_jobs": 1}
    mapped = mmlr_fast.fit(*open_dataset(folder), **options)
    order = np.random.default_rng(0).permutation(len(y))
    shuffled = mmlr_fast.fit(X[order], y[order], **options)
    assert mapped.converged_
    assert mapped.objective_ == pytest.approx(shuffled.objective_, rel=1e-3)
    assert mapped.n_iter_ <= 2 * shuffled.n_iter_
