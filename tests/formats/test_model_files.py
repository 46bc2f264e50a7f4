"""Where a model may be saved, whatever its format."""

import gzip
import io

import pytest
from numpy.testing import assert_array_equal
from problems import documents

import mmlr_fast

X, Y = documents()
MODEL = mmlr_fast.fit(X, Y)

pytestmark = pytest.mark.parametrize("format", ["mmlr", "liblinear"])


def test_an_open_file_is_used_and_stays_open(format):
    MODEL.save(file := io.BytesIO(), format)
    file.seek(0)
    assert_array_equal(mmlr_fast.load(file).coef_, MODEL.coef_)
    assert not file.closed


@pytest.mark.parametrize("target", [io.StringIO(), None])
def test_anything_else_is_refused(format, target):
    with pytest.raises(ValueError, match="binary mode"):
        MODEL.save(target, format)
    with pytest.raises(ValueError, match="binary mode"):
        mmlr_fast.load(target)


def test_a_model_opens_with_or_without_the_compression_that_its_name_says(format, tmp_path):
    MODEL.save(path := tmp_path / "model.gz", format)
    assert_array_equal(mmlr_fast.load(path).coef_, MODEL.coef_)
    path.write_bytes(gzip.decompress(path.read_bytes()))  # as release 0.2.0 wrote it
    assert_array_equal(mmlr_fast.load(path).coef_, MODEL.coef_)
