import inspect
import pickle

import pandas as pd
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from text_reference import topical

from mmlr_fast import Vectorizer
from mmlr_fast.sklearn import MMLRClassifier, TextVectorizer

TEXTS, LABELS = topical(120)


def test_it_has_the_vectorisers_parameters_and_matrix():
    assert inspect.signature(TextVectorizer) == inspect.signature(Vectorizer)
    expected = Vectorizer((1, 3)).fit_transform(TEXTS)
    assert (TextVectorizer((1, 3)).fit(TEXTS).transform(TEXTS) != expected).nnz == 0
    with pytest.raises(NotFittedError):
        TextVectorizer().transform(TEXTS)


def test_a_pipeline_is_searched_and_pickled():
    pipeline = make_pipeline(TextVectorizer(), MMLRClassifier())
    search = GridSearchCV(pipeline, {"textvectorizer__min_df": [1, 3]}, cv=3).fit(TEXTS, LABELS)
    assert pickle.loads(pickle.dumps(search)).score(*topical(60, seed=1)) > 0.85


@pytest.mark.parametrize("columns", ["body", ["body"]])
def test_a_column_transformer_may_give_a_column_or_a_frame(columns):
    frame = pd.DataFrame({"body": TEXTS, "length": map(len, TEXTS)})
    both = make_column_transformer((TextVectorizer(), columns), remainder="passthrough")
    assert both.fit_transform(frame).shape == (120, len(both.get_feature_names_out()))
    assert "textvectorizer__w1" in both.get_feature_names_out()


def test_the_matrix_is_of_the_kind_that_scikit_learn_is_set_to():
    for interface, kind in ("spmatrix", sparse.csr_matrix), ("sparray", sparse.csr_array):
        with config_context(sparse_interface=interface):
            transformer = TextVectorizer()
            assert type(transformer.fit_transform(TEXTS)) is kind
            assert type(transformer.transform(TEXTS)) is kind
