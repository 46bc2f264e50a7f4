import json
import math
import os
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from problems import made_model

import mmlr_fast
from mmlr_fast._prediction.calibration import Calibration
from mmlr_fast._problem.options import Options
from mmlr_fast._solvers.monitor import Progress
from mmlr_fast.formats import mmlr_model, sections
from mmlr_fast.formats.mmlr_model import MAGIC
from mmlr_fast.model import _Field

SAMPLE = Path(__file__).parent / "samples" / "version-1.mmlr"
ATTRIBUTES = [name for name, value in vars(mmlr_fast.Model).items() if isinstance(value, _Field)]


def sample_model():
    """What the version-1 sample holds. Neither may ever change."""
    coef = np.zeros((3, 5))
    coef[:, [1, 4]] = [[0.1, -2.5], [1e-300, 0], [3, 1 / 3]]
    return made_model(
        coef,
        np.array([0.25, -1e30, 0]),
        np.array(["float", "spam", "żółw"]),
        Options(loss="hinge", C=math.inf, class_weight={"float": 2.0}, max_iter=9, verbose=False),
        is_joint=True,
        feature_names_in_=np.array(["a", "b", "", "d\n", "é"], dtype=object),
        objective_=1.5,
        duality_gap_=1e-5,
        converged_=True,
        n_iter_=7,
        solver_="cd",
        history_=[Progress(1, 0.5, "cd", math.inf, False), Progress(7, 0.75, "cd", 1e-5, True)],
        calibration_=Calibration.linear(np.full(3, 2.0), np.array([0, 0.5, -0.5])),
        zero_based=True,
        intercept_scaling=2.0,
        label_order=np.array([2, 0, 1]),
    )


def assert_same(found, expected):
    for name in ATTRIBUTES:
        a, b = getattr(found, name), getattr(expected, name)
        np.testing.assert_equal(a, b, err_msg=name)
        assert not isinstance(b, np.ndarray) or (a.dtype, a.shape) == (b.dtype, b.shape), name


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model"


def test_the_version_1_sample_opens_whole():
    assert_same(mmlr_fast.load(SAMPLE), sample_model())


@pytest.mark.parametrize("is_multilabel", [False, True])
def test_every_field_survives(path, is_multilabel):
    model = sample_model()
    model.is_multilabel, model.min_labels_ = is_multilabel, 2
    model.thresholds_ = np.linspace(-1, 1, len(model.intercept_))
    _, rule, _, report = model._fitted[:4]
    model._fitted = model._fitted._replace(
        rule=rule._replace(gives_sparse=True), report=report._replace(short_columns=[1])
    )
    model.save(path)
    assert_same(mmlr_fast.load(path), model)
    # A new field must be given a value here, or this test would pass without its being saved.
    for part in model._fitted, model._fitted.rule, model._fitted.report:
        unset = {
            name for name, value in part._field_defaults.items() if getattr(part, name) is value
        }
        elsewhere = {"text", "validation", "min_probability"}  # in the tests of text models
        assert unset <= {"is_multilabel", "logit_factor", "duals", *elsewhere}


@pytest.mark.parametrize(
    "classes",
    [
        np.array([False, True]),
        np.array([-3, 0, 9], np.int8),
        np.array([0, 2**64 - 1], np.uint64),
        np.array([-1, 1e30], np.float32),
        np.array([b"a", b"\xff"]),
        np.array(["1", "nan", "\udc80"]),
    ],
    ids=lambda classes: classes.dtype.name,
)
def test_a_fit_survives_with_labels_of_any_type(path, classes):
    X, y = np.random.default_rng(0).random((12, 4)), np.resize(classes, 12)
    model = mmlr_fast.fit(X, y, C=np.float32(2), class_weight={classes[1]: np.float64(3)})
    model.save(path)
    loaded = mmlr_fast.load(path)
    assert_same(loaded, model)
    assert loaded.coef_.flags.writeable
    np.testing.assert_array_equal(loaded.decision_function(X), model.decision_function(X))


@pytest.mark.parametrize("used", [[], [5, 2**22 - 1]])
def test_unused_columns_take_no_room(path, used):
    model = made_model(np.zeros((1, 2**22)), np.ones(1), np.arange(2))
    model.coef_[0, used] = 1.5
    model.save(path)
    assert path.stat().st_size < 1000
    assert_same(mmlr_fast.load(path), model)


@pytest.mark.parametrize("n_columns", [1, 20, 300])
@pytest.mark.parametrize("value_type", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("share_of_features", "share_of_weights"), [(1, 1), (0.1, 1), (1, 0.05), (0, 0)]
)
def test_weights_take_their_smallest_exact_form(
    path, n_columns, value_type, share_of_features, share_of_weights, monkeypatch
):
    for module in "formats.weight_sections", "_prediction.weights":
        monkeypatch.setattr(f"mmlr_fast.{module}.WEIGHTS_PER_PIECE", 1000)
    rng = np.random.default_rng(0)
    coef = rng.normal(size=(n_columns, 2000)).astype(value_type).astype(float)
    coef *= (rng.random(2000) < share_of_features) & (rng.random(coef.shape) < share_of_weights)
    model = made_model(coef, np.zeros(n_columns), np.arange(max(2, n_columns)))
    model.save(path)
    assert_same(mmlr_fast.load(path), model)
    size = np.dtype(value_type).itemsize
    listed = np.count_nonzero(coef) * (size + 2) + 6 * np.count_nonzero(coef.any(axis=0))
    assert path.stat().st_size < min(coef.size * size, listed) + 1000 + 12 * n_columns


def save_with(path, monkeypatch, change):
    """Save the sample with other sections."""
    altered = mmlr_model._to_sections(sample_model()._fitted)
    for name, value in change.items():
        altered[name] = altered[name] | value if isinstance(altered.get(name), dict) else value
    monkeypatch.setattr(mmlr_model, "_to_sections", lambda _: altered)
    sample_model().save(path)


@pytest.mark.parametrize(
    ("change", "name"),
    [
        ({"priors": np.zeros(3)}, "section 'priors'"),
        ({"synonyms": sections.Texts.of(["a", "b"])}, "section 'synonyms'"),
        ({"options": {"l9_ratio": 1}}, "option 'l9_ratio'"),
        ({"options": {"loss": "huber"}}, "loss 'huber'"),
        ({"model": {"is_inverted": True}}, "field 'is_inverted'"),
    ],
)
def test_what_a_later_release_may_add_is_refused_by_name(path, monkeypatch, change, name):
    save_with(path, monkeypatch, change)
    with pytest.raises(ValueError, match=f"{name}, which needs a newer"):
        mmlr_fast.load(path)


@pytest.mark.parametrize(
    "change",
    [
        {"model": {"n_features": 4}},
        {"model": {"n_features": -1}},
        {"intercepts": np.zeros(2)},
        {"intercepts": {"a": 1}},
        {"weights.features": np.array([4, 1])},
        {"weights.features": np.array([1.0, 4])},
        {"weights.values": np.zeros(1)},
        {"weights.columns": np.array([0])},
        {"weights.counts": np.array([3, 3])},
        {
            "weights.counts": np.array([3, 3]),
            "weights.columns": np.full(6, 3),
            "weights.values": np.ones(6),
        },
        {"calibration.knees": np.zeros(2)},
        {"label_order": np.array([0.5, 1, 2])},
        {"feature_names": np.zeros(5)},
        {"feature_names": sections.Texts(np.array([1, 0, 1, 1, 1]), np.zeros(1, np.uint8))},
    ],
    ids=str,
)
def test_sections_are_not_trusted(path, monkeypatch, change):
    save_with(path, monkeypatch, change)
    with pytest.raises(ValueError, match="the model"):
        mmlr_fast.load(path)


def test_a_default_is_not_saved_so_it_may_never_change():
    """Changing one needs a new version of the format, whose migration writes the old value."""
    assert (
        vars(Options()).items()
        >= {
            **dict.fromkeys(["gamma", "class_weight", "max_iter", "n_jobs"]),
            **{
                "loss": "mmlr",
                "C": 1,
                "multi_class": "auto",
                "solver": "auto",
                "fit_intercept": True,
            },
            **{"tol": 1e-4, "calibrate": False, "random_state": 0, "verbose": None},
        }.items()
    )


def test_probabilities_do_not_depend_on_the_recorded_options(path):
    model = mmlr_fast.fit(np.eye(2), [0, 1], loss="logistic", gamma=3)
    model.options = Options()
    model.save(path)
    np.testing.assert_array_equal(
        mmlr_fast.load(path).predict_proba(np.eye(2)), model.predict_proba(np.eye(2))
    )


@pytest.mark.parametrize("version", [1, 2])
def test_any_cut_or_changed_byte_is_detected(path, version):
    sample_model().save(path)
    whole = (SAMPLE if version == 1 else path).read_bytes()
    cut = [whole[:n] for n in range(len(whole))]
    changed = [whole[:n] + bytes([whole[n] ^ 4]) + whole[n + 1 :] for n in range(len(whole))]
    for damaged in [*cut, *changed, whole + b"\n"]:
        path.unlink(missing_ok=True)  # overwriting would wait for the disk
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match=r"damaged|cut short|not a model"):
            mmlr_fast.load(path)


def forge(path, changes, version=1):
    """Rewrite the sample's header, with a checksum to match."""
    whole = SAMPLE.read_bytes()
    (length,) = struct.unpack_from("<Q", whole, 16)
    text = json.dumps(json.loads(whole[24 : 24 + length]) | changes).encode()
    body = MAGIC + struct.pack("<QQ", version, len(text)) + text + whole[24 + length : -4]
    path.write_bytes(body + struct.pack("<I", zlib.crc32(body)))


def test_a_newer_version_is_refused(path):
    forge(path, {})
    assert_same(mmlr_fast.load(path), sample_model())
    forge(path, {}, version=3)
    with pytest.raises(ValueError, match=r"version 3.*newer"):
        mmlr_fast.load(path)


@pytest.mark.parametrize(
    "changes",
    [
        {"n_listed": 2**60},
        {"n_listed": None},
        {"n_columns": -1},
        {"n_features": 4},
        {"n_features": "5"},
        {"classes": ["a", "b"]},
        {"class_type": "U999999999"},
        {"options": {"loss": "other"}},
        {"options": []},
        {"history": [[1]]},
        {"calibration": [1]},
        {"feature_names": []},
        {"label_order": [0, 1, 9]},
        {"objective": None},
    ],
    ids=str,
)
def test_a_header_is_not_trusted(path, changes):
    forge(path, changes)
    with pytest.raises(ValueError, match="the model"):
        mmlr_fast.load(path)


def test_a_width_beyond_memory_is_refused_before_allocating(path):
    forge(path, {"n_features": 2**50})
    with pytest.raises(MemoryError, match="GiB"):
        mmlr_fast.load(path)


def test_a_failed_save_leaves_the_old_file(path):
    path.write_text("old")
    model = sample_model()
    with pytest.raises(ValueError, match="'mmlr' or 'liblinear'"):
        model.save(path, format="pickle")
    with pytest.raises(FileNotFoundError):
        model.save(path.parent / "absent" / "model")
    model.coef_[0, 0] = np.nan
    with pytest.raises(ValueError, match="coef_ holds NaN"):
        model.save(path)
    assert (os.listdir(path.parent), path.read_text()) == (["model"], "old")
