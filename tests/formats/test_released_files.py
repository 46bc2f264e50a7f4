"""Files that a release wrote still give the answers that it gave. The samples never change."""

import json
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import mmlr_fast

SAMPLES = Path(__file__).parent / "samples" / "0.1.0"
ANSWERS = json.loads((SAMPLES / "answers.json").read_text())


@pytest.mark.parametrize("is_saved_again", [False, True])
@pytest.mark.parametrize("name", ANSWERS["models"])
def test_a_model_gives_its_answers(name, is_saved_again, tmp_path):
    model, expected, X = mmlr_fast.load(SAMPLES / name), ANSWERS["models"][name], ANSWERS["rows"]
    if is_saved_again:
        model.save(tmp_path / name)
        model = mmlr_fast.load(tmp_path / name)
    assert model.predict(X).tolist() == expected["predict"]
    assert_allclose(model.decision_function(X), expected["decision_function"], atol=1e-14)
    assert_allclose(model.predict_proba(X), expected["predict_proba"], atol=1e-14)
    labels, scores = model.predict_top_k(X, 2)
    assert labels.tolist() == expected["predict_top_k"][0]
    assert_allclose(scores, expected["predict_top_k"][1], atol=1e-14)


@pytest.mark.parametrize("name", ["classes", "labels"])
def test_a_dataset_opens_whole_and_trains(name):
    X, y = mmlr_fast.open_dataset(SAMPLES / name)
    assert X.toarray().tolist() == ANSWERS["X"]
    assert (y if y.ndim == 1 else y.toarray()).tolist() == ANSWERS[name]
    in_memory = mmlr_fast.fit(ANSWERS["X"], ANSWERS[name], tol=1e-9)
    assert_allclose(mmlr_fast.fit(X, y, tol=1e-9).coef_, in_memory.coef_, atol=1e-3)
