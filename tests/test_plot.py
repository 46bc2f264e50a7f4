"""What the plots draw."""

import io

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from problems import dense, made_model
from text_reference import topical

import mmlr_fast
from mmlr_fast import plot
from mmlr_fast.sklearn import MMLRClassifierCV

matplotlib.use("agg")

X = np.random.default_rng(0).normal(size=(60, 3)) / 2
y = np.where(X[:, 0] > 0, "$a^$", "_b")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


def drawn(ax):
    """Render the figure, with its words kept as text."""
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(picture := io.StringIO(), format="svg")
    return picture.getvalue()


def test_rennies_figure():
    ax = plot.losses("logistic", [1 / 3, 1, 3], margins=(-6, 6))
    for line, gamma in zip(ax.lines, [1 / 3, 1, 3], strict=True):
        z, loss = line.get_data()
        np.testing.assert_allclose(loss, np.log1p(np.exp(-gamma * z)) / gamma)


def test_a_loss_without_gamma_is_drawn_once():
    labels = [line.get_label() for line in plot.losses(["mmlr", "hinge"], [1, 10]).lines]
    assert labels == ["mmlr, γ = 1", "mmlr, γ = 10", "hinge"]


def test_convergence_tells_proofs_from_estimates():
    model = mmlr_fast.fit(X, y)
    ax = plot.convergence({"$5_$": model})
    assert list(ax.lines[1].get_ydata()) == [step.gap for step in model.history_ if step.is_proven]
    assert ">$5_$<" in drawn(ax)


@pytest.mark.parametrize("options", [{"gammas": [1, 10]}, {"loss": "hinge"}])
def test_validation_curve(options):
    search = MMLRClassifierCV(Cs=[0.01, 1], cv=2, **options).fit(X, y)
    *curves, best = plot.validation_curve(search).lines
    scores = np.concatenate([curve.get_ydata() for curve in curves])
    np.testing.assert_array_equal(scores, search.cv_results_["mean_test_score"])
    assert best.get_xydata().tolist() == [[search.C_, search.best_score_]]


def test_tokens_and_labels_are_drawn_as_typed():
    model, names = mmlr_fast.fit(X, y), ["$5_$", r"\$x", "$y$"]
    ax = plot.top_features(model, names, 3)
    pairs = [pair for top in model.top_features(names, 3).values() for pair in top]
    assert [bar.get_width() for bar in ax.patches] == [weight for _, weight in pairs]
    assert [tick.get_text() for tick in ax.get_yticklabels()] == [name for name, _ in pairs]
    picture = drawn(ax)
    assert all(f">{word}<" in picture for word in [*names, "$a^$", "_b"])


def test_each_draws_on_the_axes_it_is_given():
    search = MMLRClassifierCV(Cs=[1], cv=2).fit(X, y)
    axes = Figure().subplots(4)
    assert plot.losses(ax=axes[0]) is axes[0]
    functions = plot.convergence, plot.validation_curve, plot.top_features
    for function, ax in zip(functions, axes[1:], strict=True):
        assert function(search, ax=ax) is ax
    assert all(ax.has_data() for ax in axes)
    assert not pyplot.get_fignums()


def test_bad_input_opens_no_figure():
    model = mmlr_fast.fit(X, y)
    for call, message in [
        (lambda: plot.losses("huber"), "loss is"),
        (
            lambda: plot.convergence(made_model(model.coef_, model.intercept_, model.classes_)),
            "no history",
        ),
        (lambda: plot.convergence(MMLRClassifierCV()), "fitted estimator"),
        (lambda: plot.validation_curve(model), "MMLRClassifierCV"),
        (lambda: plot.top_features(model, classes=["c"]), "classes is"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    assert not pyplot.get_fignums()


def test_a_class_with_no_weight_left_has_only_its_heading():
    model = mmlr_fast.fit([[1, 0], [0, 1], [0, 0]], ["a", "b", "c"], multi_class="ovr", prune=0.9)
    assert model.top_features()["c"] == []
    assert [text.get_text() for text in plot.top_features(model).texts] == ["a", "b", "c"]


@pytest.mark.parametrize("prune", [0, "auto"])
def test_a_path_shows_weights_or_their_number(prune):
    Cs = [0.001, 0.3, 30]
    models = mmlr_fast.fit_path(X, y, Cs=Cs, l1_ratio=1, prune=prune)
    coefs = np.vstack([dense(model.coef_) for model in models])
    ax = plot.path(models[::-1], ["$x^$", "_y", "z"], k=1)
    np.testing.assert_array_equal(ax.lines[0].get_data(), [Cs, coefs[:, 0]])
    assert "$x^$" in drawn(ax)
    assert "_y" in drawn(plot.path(models, ["$x^$", "_y", "z"]))
    counted = plot.path(models, count=True).lines[0].get_ydata()
    np.testing.assert_array_equal(counted, np.count_nonzero(coefs, axis=1))
    with pytest.raises(ValueError, match="2 or more Cs"):
        plot.path(models[:1])


def test_one_numbered_class_needs_no_list():
    model = mmlr_fast.fit(np.eye(3), [0, 1, 2])
    assert [text.get_text() for text in plot.top_features(model, classes=1).texts] == ["1"]


@pytest.fixture(scope="module")
def text_model():
    texts, labels = topical(300, 4, n_words=5)
    return mmlr_fast.fit_text(texts, [label.replace("class", "$a^$") for label in labels])


def test_the_confusion_matrix_shows_the_classes_with_most_errors(text_model):
    matrix = text_model.validation_.confusion
    ax = plot.confusion(text_model)
    assert [int(text.get_text()) for text in ax.texts] == matrix[matrix > 0].tolist()
    assert "$a^$ 3" in drawn(ax)
    errors = matrix.sum(axis=0) + matrix.sum(axis=1) - 2 * matrix.diagonal()
    (shown,) = plot.confusion(text_model, k=1).get_xticklabels()
    assert shown.get_text() == text_model.classes_[errors.argmax()]


def test_precision_rises_from_the_accuracy_as_coverage_falls(text_model):
    coverages, precisions = plot.precision_coverage(text_model).lines[0].get_data()
    assert (coverages[0], precisions[0]) == (1, pytest.approx(text_model.validation_.accuracy))
    assert (np.diff(coverages) <= 0).all()
    assert precisions[-1] > precisions[0]


def test_plots_take_a_text_model_and_name_its_terms(text_model):
    (term, _), *_ = text_model.top_features(1)[text_model.classes_[0]]
    assert plot.top_features(text_model, k=1).get_yticklabels()[0].get_text() == term
    assert plot.convergence(text_model).lines


@pytest.mark.parametrize("draw", [plot.confusion, plot.precision_coverage])
def test_held_out_plots_need_folds(draw):
    with pytest.raises(ValueError, match="calibrate=True"):
        draw(mmlr_fast.fit(X, y))
