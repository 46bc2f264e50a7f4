"""Every stream of a compressed file is read, or the file is refused."""

import bz2
import gzip
import lzma
from compression import zstd

import pytest

from mmlr_fast.formats.compression import open_output, read_pieces

TEXTS = [b"1 1:1\n" * 500, b"", b"-1 2:1\n"]


@pytest.fixture(params=[("gz", gzip), ("bz2", bz2), ("xz", lzma)], ids=lambda kind: kind[0])
def kind(request, tmp_path):
    suffix, module = request.param
    return tmp_path / f"a.{suffix}", [module.compress(text) for text in TEXTS]


@pytest.mark.parametrize("padding", [0, 4, 512])
@pytest.mark.parametrize("size", [1, 7, 1 << 16])
def test_streams_may_be_padded(kind, padding, size):
    path, streams = kind
    path.write_bytes(b"".join(stream + bytes(padding) for stream in streams))
    pieces = list(read_pieces(path, size))
    assert b"".join(pieces) == b"".join(TEXTS)
    assert max(map(len, pieces)) <= size


def test_no_cut_or_changed_byte_loses_rows(kind):
    path, (first, _, last) = kind
    cut = [last[:n] for n in range(1, len(last))]
    changed = [last[:n] + bytes([last[n] ^ 16]) + last[n + 1 :] for n in range(len(last))]
    n_refused = 0
    for damaged in [*cut, *changed, last + b"more rows\n"]:
        path.unlink(missing_ok=True)
        path.write_bytes(first + damaged)
        try:
            assert b"".join(read_pieces(path)) == b"".join(TEXTS)  # as after a change of the date
        except ValueError:
            n_refused += 1
    assert n_refused > 1.7 * len(last)


@pytest.mark.parametrize(
    ("suffix", "module"), [("gz", gzip), ("BZ2", bz2), ("xz", lzma), ("zst", zstd)]
)
def test_an_output_is_compressed_as_its_name_says(tmp_path, suffix, module):
    path = tmp_path / f"a.{suffix}"
    with open_output(path) as file:
        file.write(TEXTS[0])
    assert module.decompress(path.read_bytes()) == b"".join(read_pieces(path)) == TEXTS[0]


@pytest.mark.parametrize("damage", [lambda frame: frame[:-2], lambda frame: frame + b"more rows"])
def test_a_damaged_zstd_file_is_refused(tmp_path, damage):
    (tmp_path / "a.zst").write_bytes(zstd.compress(TEXTS[0]) + damage(zstd.compress(TEXTS[2])))
    with pytest.raises(ValueError, match="cannot be decompressed"):
        list(read_pieces(tmp_path / "a.zst"))
