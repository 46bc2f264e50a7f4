"""Files that a release wrote still give the answers that it gave. The samples never change."""

import json
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose

import mmlr_fast

SAMPLES = Path(__file__).parent / "samples"
ANSWERS = {
    folder.name: json.loads((folder / "answers.json").read_text())
    for folder in sorted(SAMPLES.glob("*.*.*"))
}
MODELS = [(release, name) for release, answers in ANSWERS.items() for name in answers["models"]]


def as_lists(answer):
    if scipy.sparse.issparse(answer):
        answer = answer.toarray()
    return answer.tolist() if isinstance(answer, np.ndarray) else answer


@pytest.mark.parametrize("is_saved_again", [False, True])
@pytest.mark.parametrize(("release", "name"), MODELS)
def test_a_model_gives_its_answers(release, name, is_saved_again, tmp_path):
    model, expected = mmlr_fast.load(SAMPLES / release / name), ANSWERS[release]["models"][name]
    rows = expected.get("rows") or ANSWERS[release]["rows"]
    if is_saved_again:
        model.save(tmp_path / name)
        model = mmlr_fast.load(tmp_path / name)
    # A text's values are float32, which another CPU may round otherwise.
    atol = 1e-6 if isinstance(model, mmlr_fast.TextModel) else 1e-14
    assert as_lists(model.predict(rows)) == expected["predict"]
    for method in expected.keys() & {"decision_function", "predict_proba"}:
        assert_allclose(getattr(model, method)(rows), expected[method], atol=atol)
    labels, scores = model.predict_top_k(rows, 2)
    assert labels.tolist() == expected["predict_top_k"][0]
    assert_allclose(scores, expected["predict_top_k"][1], atol=atol)
    if "objective" in expected:
        assert getattr(model, "model", model).objective_ == expected["objective"]


@pytest.mark.parametrize("name", ["classes", "labels"])
@pytest.mark.parametrize("release", ANSWERS)
def test_a_dataset_opens_whole_and_trains(release, name):
    (X, y), answers = mmlr_fast.open_dataset(SAMPLES / release / name), ANSWERS[release]
    assert (as_lists(X), as_lists(y)) == (answers["X"], answers[name])
    in_memory = mmlr_fast.fit(answers["X"], answers[name], tol=1e-9)
    assert_allclose(mmlr_fast.fit(X, y, tol=1e-9).coef_, in_memory.coef_, atol=1e-3)
