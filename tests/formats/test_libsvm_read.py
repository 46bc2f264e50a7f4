import bz2
import gzip
import io
import lzma
import os
import subprocess
import sys
import threading
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import mmlr_fast
from mmlr_fast.formats import libsvm
from mmlr_fast.formats.libsvm import join_chunks, read_chunks, read_either_base, read_libsvm

TEXT = b"+1 1:0.5 4:2\n-1 2:1.25 3:-3\n2\n-1 1:1\n"
MATRIX = [[0.5, 0, 0, 2], [0, 1.25, -3, 0], [0, 0, 0, 0], [1, 0, 0, 0]]
LABELS = [1, -1, 2, -1]
BOM = b"\xef\xbb\xbf"
COMPRESSORS = {".gz": gzip.compress, ".bz2": bz2.compress, ".xz": lzma.compress}


@pytest.fixture(params=[(1, 1), (7, 3), (1 << 19, 2)], ids=["bytewise", "threads", "whole"])
def any_chunks(request, monkeypatch):
    chunk_bytes, threads = request.param
    monkeypatch.setattr(libsvm, "_CHUNK_BYTES", chunk_bytes)
    monkeypatch.setattr("mmlr_fast._machine.cpus.available_threads", lambda: threads)


def read(text, **options):
    return read_libsvm(io.BytesIO(text), **options)


def assert_is_sample(X, y):
    assert_array_equal(X.toarray(), MATRIX)
    assert_array_equal(X.indices, [0, 3, 1, 2, 0])
    assert_array_equal(y, LABELS)


SPELLINGS = {
    "plain": TEXT,
    "crlf": TEXT.replace(b"\n", b"\r\n"),
    "cr": TEXT.replace(b"\n", b"\r"),
    "cr-crlf": TEXT.replace(b"\n", b"\r\r\n"),
    "no-final-newline": TEXT[:-1],
    "blank-lines": b"\n" + TEXT.replace(b"\n", b"\n \t\n"),
    "blanks": b" " + TEXT.replace(b" ", b"\t  ").replace(b"\n", b" \n\t"),
    "blank-after-colon": TEXT.replace(b":", b": "),
    "byte-order-marks": BOM + TEXT.replace(b"\n2", b"\n" + BOM + b"2"),
    "comments": b"# caf\xe9\n" + TEXT.replace(b"\n", b"# 9:9\n"),
    "query-ids": b"1 qid:7 1:0.5 4:2\n-1 qid:7 2:1.25 3:-3\n2 qid:8\n-1 qid:8 1:1\n",
    "unsorted": TEXT.replace(b"1:0.5 4:2", b"4:2 1:0.5"),
    "zeros": TEXT.replace(b"1:0.5", b"1:0.5 2:0 3:-0.0"),
    "numbers": b"1.0 01:.5 +4:2.\n-1e0 2:+125E-2 3:-0.3e+01\n2.\n-1 %s1:1\n" % (b"0" * 30),
}


@pytest.mark.parametrize("text", SPELLINGS.values(), ids=SPELLINGS)
def test_every_spelling_reads_the_same(text, any_chunks):
    assert_is_sample(*read(text))


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b"1 0:1", "'0:1' has index 0.*zero_based=True"),
        (b"1,2 1:1", "'1,2' has a comma.*multilabel=True"),
        (b"1:1 2:1", "where the label should be"),
        (b"spam 1:1", "'spam' is not a valid label"),
        (b"1e999 1:1", "not a valid label"),
        (b"1 1:0,5", "comma.*point"),
        (b"1 1: 2:1", "'1:' is missing its value"),
        (b"1 1:", "missing its value"),
        (b"1 1:nan", "not a finite number"),
        (b"1 1:-inf", "not a finite number"),
        (b"1 1:1e309", "not a finite number"),
        (b"1 1:1e", "not a finite number"),
        (b"1 1:0x10", "not a finite number"),
        (b"1 1:2:3", "not a finite number"),
        (b"1 7", "not an index:value pair"),
        (b"1 -4:1", "negative index"),
        (b"1 1.5:1", "no whole number"),
        (b"1 :1", "no whole number"),
        (b"1 qid:", "needs a number"),
        (b"1 2147483648:1", "too large"),
        (b"1 %d:1" % (2**64 + 1), "too large"),
        (b"1 2:1 2:1", "'2' is a repeated index"),
        (b"1 2:0 1:1 2:1", "'2' is a repeated index"),
        (b"1 1:1\0", "not plain UTF-8"),
        (b"x" * 100, r"'x{60}\.\.\.'"),
    ],
)
def test_the_first_fault_is_named_with_its_line(line, message, line_end, any_chunks):
    with pytest.raises(ValueError, match=f"line 4: .*{message}"):
        read(line_end.join([b"1 1:1", b"", b"# note", line, b"1 1:1", b"also wrong"]))


def test_an_error_names_the_file_and_leaves_no_thread(tmp_path, any_chunks):
    path = tmp_path / "data.svm"
    path.write_bytes(b"wrong\n" + TEXT * 20)
    threads = threading.active_count()
    with pytest.raises(ValueError, match=r"data\.svm, line 1:"):
        read_libsvm(path)
    assert threading.active_count() == threads


def test_the_arrays_are_ordinary():
    X, y = read(TEXT)
    assert (X.format, X.dtype, y.dtype) == ("csr", np.float64, np.float64)
    assert X.indices.dtype == X.indptr.dtype == np.int32
    for array in (X.data, X.indices, X.indptr, y):
        assert array.flags.writeable
        assert array.flags.aligned


def test_indices_widen_when_the_count_of_values_needs_it(monkeypatch):
    monkeypatch.setattr("mmlr_fast._rows.growing._MAX_INT32", 4)
    X, y = read(TEXT)
    assert X.indices.dtype == X.indptr.dtype == np.int64
    assert_is_sample(X, y)


def test_scikit_learn_takes_the_matrix_and_we_take_its_files():
    datasets = pytest.importorskip("sklearn.datasets")
    file = io.BytesIO()
    datasets.dump_svmlight_file(*read(TEXT), file, comment="a header", query_id=[1, 1, 2, 2])
    assert_is_sample(*read(file.getvalue(), zero_based=True))


@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.parametrize("text", [b"", b"\n", b"# nothing", BOM])
def test_a_file_may_have_no_rows(text, multilabel):
    X, y = read(text, multilabel=multilabel)
    assert X.shape == (0, 0)
    assert y.shape == ((0, 0) if multilabel else (0,))


def test_width():
    assert read(b"1 2147483647:1")[0].shape == (1, 2**31 - 1)
    assert read(b"1 1:1 9:0")[0].shape == (1, 9)
    assert read(TEXT, zero_based=True)[0].shape == (4, 5)
    assert read(TEXT, n_features=np.int64(9))[0].shape == (4, 9)
    assert_is_sample(*read(TEXT, n_features=4))
    with pytest.raises(ValueError, match="line 1: '4:2' has an index past n_features=3"):
        read(TEXT, n_features=3)


@pytest.mark.parametrize(
    "options", [{"zero_based": "auto"}, {"n_features": -1}, {"n_features": 4.5}]
)
def test_bad_options_are_refused(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be"):
        read(TEXT, **options)


def test_a_source_of_another_kind_is_refused():
    with pytest.raises(TypeError, match="path or an open file"):
        read_libsvm(TEXT)


def test_multilabel(any_chunks):
    X, y = read(b"2,0 1:1\n 2:1\n1:3\n1,1.0\n0, 3 1:1\n1, 2:5\n", multilabel=True)
    assert_array_equal(X.toarray(), [[1, 0], [0, 1], [3, 0], [0, 0], [1, 0], [0, 5]])
    assert y.shape == (6, 4)
    assert y.tolil().rows.tolist() == [[0, 2], [], [], [1], [0, 3], [1]]
    assert_array_equal(y.data, 1)


@pytest.mark.parametrize("labels", [b"-1", b"0.5", b"1,,2", b",", b"a,b", b"1,2:1,", b"2147483647"])
def test_multilabel_takes_only_column_numbers(labels):
    with pytest.raises(ValueError, match="line 2: "):
        read(b"0 1:1\n" + labels + b" 1:1\n", multilabel=True)


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_compressed_files(tmp_path, suffix):
    path = tmp_path / f"data{suffix}"
    packed = COMPRESSORS[suffix](TEXT)
    path.write_bytes(packed)
    assert_is_sample(*read_libsvm(str(path)))
    for damaged in (packed[:-9], packed[:12] + bytes(20) + packed[32:], TEXT):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match=rf"data\{suffix} cannot be decompressed"):
            read_libsvm(path)


@pytest.mark.parametrize("text", [gzip.compress(TEXT, mtime=0), TEXT.decode().encode("utf-16")])
def test_bytes_that_are_not_text_get_a_remedy(text):
    with pytest.raises(ValueError, match=r"line 1: .*compressed.*encoding"):
        read(text)


def test_an_open_text_file_is_read_from_where_it_stands_and_left_open(tmp_path):
    path = tmp_path / "data"
    path.write_text("a title\n" + TEXT.decode(), encoding="utf-16")
    with path.open(encoding="utf-16") as file:
        file.readline()
        assert_is_sample(*read_libsvm(file))
        assert not file.closed


def test_a_pipe():
    reader, writer = os.pipe()
    os.write(writer, TEXT)
    os.close(writer)
    with open(reader, "rb", buffering=0) as pipe:
        assert_is_sample(*read_libsvm(pipe))


def test_ctrl_c_stops_an_endless_stream():
    script = """
import os, signal, types
from mmlr_fast.formats.libsvm import read_libsvm
signal.signal(signal.SIGINT, signal.default_int_handler)
reads = 0
def read(size):
    global reads
    reads += 1
    if reads == 30:
        os.kill(os.getpid(), signal.SIGINT)
    return b"1 1:1\\n" * 1000
try:
    read_libsvm(types.SimpleNamespace(read=read))
except KeyboardInterrupt:
    print(reads)
"""
    assert int(subprocess.check_output([sys.executable, "-c", script], timeout=60)) <= 31


def test_either_base(any_chunks):
    X, y, has_index_zero, _ = read_either_base(io.BytesIO(TEXT))
    assert_is_sample(X.to_scipy(), y)
    assert not has_index_zero
    for late_line, value in ((b"1 0:7\n", 7), (b"1 0:0\n", 0)):
        X, _, has_index_zero, _ = read_either_base(io.BytesIO(TEXT + late_line))
        assert has_index_zero
        assert_array_equal(X.to_scipy().toarray()[:4, 1:], MATRIX)
        assert X.to_scipy()[4, 0] == value
    assert read_either_base(io.BytesIO(b"1\n")).X.shape == (1, 0)


def test_columns_outside_a_model_can_be_dropped(any_chunks):
    chunks = read_chunks(io.BytesIO(TEXT + b"1 9:1 2:4 0:1\n"), n_features=2, for_prediction=True)
    assert_array_equal(
        join_chunks(chunks).X.to_scipy().toarray(), [row[:2] for row in MATRIX] + [[0, 4]]
    )


def test_chunks_read_only_a_little_ahead(any_chunks):
    stream = io.BytesIO(TEXT * 200_000)
    chunks = read_chunks(stream)
    next(chunks)
    chunks.close()
    assert 0 < stream.tell() <= 8 * (libsvm._CHUNK_BYTES + len(TEXT))


def test_the_matrix_is_never_held_twice(monkeypatch):
    monkeypatch.setattr(libsvm, "_CHUNK_BYTES", 1 << 14)
    stream = io.BytesIO((b"1" + b"".join(b" %d:0.25" % i for i in range(1, 101)) + b"\n") * 5000)
    tracemalloc.start()
    try:
        X, _ = read_libsvm(stream)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 1.5 * (X.data.nbytes + X.indices.nbytes)


@pytest.mark.parametrize("start", ["", "\ufeff"])
@pytest.mark.parametrize("line_end", ["\n", " \r\n"])
def test_a_header_of_counts_gives_the_widths(start, line_end):
    text = start + line_end.join(["3 6 5", "0,2 1:1 3:0.5", " 1:2", "1 2:1", ""])
    X, Y = read_libsvm(io.StringIO(text), zero_based=True, multilabel=True)
    assert (X.shape, Y.toarray().tolist()) == ((3, 6), [[1, 0, 1, 0, 0], [0] * 5, [0, 1, 0, 0, 0]])
    either = read_either_base(io.StringIO(text), multilabel=True)
    assert (either.X.to_scipy() != X).nnz == 0
    for faulty, options, message in (
        (text, {}, "multilabel=True"),
        (text + "1 1:1", {"multilabel": True}, "4 rows, but its first line announces 3"),
        (text + "1 x", {"multilabel": True}, "line 5"),
    ):
        with pytest.raises(ValueError, match=message):
            read_libsvm(io.StringIO(faulty), zero_based=True, **options)


def test_a_url_is_not_taken_for_a_path():
    url = "s3://bucket/a.svm"
    model = mmlr_fast.fit(np.eye(2), [0, 1])
    for use in read_libsvm, mmlr_fast.load, mmlr_fast.open_dataset, model.save:
        with pytest.raises(ValueError, match="is a URL"):
            use(url)
