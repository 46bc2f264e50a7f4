"""Raw text, against scikit-learn, fastText and Vowpal Wabbit."""

import compileall
import itertools
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from sklearn.feature_extraction.text import TfidfVectorizer

import mmlr_fast
from bench import memory
from bench.datasets import corpus_file
from bench.peers import text as peers
from bench.quality import f1_scores
from bench.tables import Row, Rows, duration, mean_and_worst, race_cells, size
from bench.timing import median_seconds, timed
from mmlr_fast.formats.compression import read_pieces

CORPORA = "imdb", "20news", "arxiv", "clinc150", "wordnet", "banking77", "poems"
SINGLE_TEXTS = 2000
SMALL_BYTES = 2_000_000


def job(folder: Path) -> Rows:
    """Whole processes from a plain file to a saved model."""
    compileall.compile_dir(Path(mmlr_fast.__file__).parent, quiet=1)  # as an installation does
    ratios = []
    for corpus in peers.FASTTEXT:
        with tempfile.TemporaryDirectory() as scratch:
            row, ratio = _race(folder, corpus, Path(scratch))
        ratios.append(ratio)
        yield row | {"Speed-up over the faster": f"{ratio:.1f}"}
    yield {"Corpus": "Mean / worst", "Speed-up over the faster": mean_and_worst(ratios)}


def prediction(folder: Path) -> Rows:
    """The time for each text, ours / fastText's, and that of our `load`."""
    for corpus in peers.FASTTEXT:
        train, (texts, _) = _read(folder, corpus, "train"), _read(folder, corpus, "test")
        with tempfile.TemporaryDirectory() as scratch:
            mmlr_fast.fit_text(*train).save(saved := Path(scratch, "model"))
            loading, model = timed(partial(mmlr_fast.load, saved))
            peer = peers.FastText(corpus, *train, Path(scratch))
            peer.train()
            theirs = peer.load().predict
        ready, stride = list(map(peers.split, texts)), 1 + len(texts) // SINGLE_TEXTS
        row = {"Corpus": corpus}
        singles = len(texts[::stride]), (texts[::stride], ready[::stride])
        for case, ours, (n_texts, inputs) in (
            ("One text", model.predict, singles),
            ("Its probabilities", model.predict_proba, singles),
            ("A batch", model.predict, (len(texts), ([texts], [ready]))),
        ):
            pairs = zip((ours, theirs), inputs, strict=True)
            calls = [lambda f=each, x=items: list(map(f, x)) for each, items in pairs]
            row[case] = " / ".join(duration(t / n_texts) for t in median_seconds(*calls, repeats=5))
        yield row | {"`load`": duration(loading)}


def vectoriser(folder: Path) -> Rows:
    """`fit_transform` with tokenizer="sklearn", against `TfidfVectorizer`; and by default."""
    peer = TfidfVectorizer(sublinear_tf=True, min_df=2, ngram_range=(1, 2))
    ours = mmlr_fast.Vectorizer(tokenizer="sklearn"), mmlr_fast.Vectorizer()
    for corpus in CORPORA:
        texts, _ = _read(folder, corpus, "train")
        calls = (partial(each.fit_transform, texts) for each in (peer, *ours))
        peer_seconds, seconds, by_default = median_seconds(*calls)
        cells = race_cells(seconds, "scikit-learn", peer_seconds)
        yield {"Corpus": corpus, **cells, "Our defaults": duration(by_default)}


def growth(folder: Path) -> Rows:
    """The default vectoriser on a stream of arxiv, and of ten copies with their own rare words."""
    for n_copies in 1, 10:
        seconds, extra, matrix = memory.in_new_process(_vectorise_copies, folder, n_copies)
        cells = {"Time": duration(seconds), "Matrix": size(matrix), "Peak memory": size(extra)}
        yield {"Copies of arxiv": str(n_copies), **cells}


def accuracy(folder: Path) -> Rows:
    """Micro / macro F1 of `fit_text` with the defaults, and within 2 MB."""
    for corpus in CORPORA:
        train, (texts, labels) = _read(folder, corpus, "train"), _read(folder, corpus, "test")
        row = {"Corpus": corpus}
        for heading, max_bytes in ("The defaults", None), ("`max_bytes` of 2 MB", SMALL_BYTES):
            model = mmlr_fast.fit_text(*train, max_bytes=max_bytes)
            scores = f1_scores(labels, model.predict(texts))
            row[heading] = f"{scores}, {size(memory.saved_bytes(model))}"
        yield row


def _race(folder: Path, corpus: str, scratch: Path) -> tuple[Row, float]:
    data, saved = scratch / "train.tsv", scratch / "model"
    data.write_bytes(b"".join(read_pieces(corpus_file(folder, corpus, "train"))))
    train, (texts, labels) = mmlr_fast.read_text(data), _read(folder, corpus, "test")
    rivals = [kind(corpus, *train, scratch) for kind in (peers.FastText, peers.VowpalWabbit)]
    command = [sys.executable, "-m", "mmlr_fast", "train", "-q", data, saved]
    seconds, *peer_seconds = median_seconds(
        partial(subprocess.run, command, check=True), *(peer.train for peer in rivals), repeats=5
    )

    def cell(time: float, answers: list[str], path: Path) -> str:
        return f"{duration(time)}, {f1_scores(labels, answers)}, {size(path.stat().st_size)}"

    row = {"Corpus": corpus, "Ours": cell(seconds, mmlr_fast.load(saved).predict(texts), saved)}
    for peer, time in zip(rivals, peer_seconds, strict=True):
        row[peer.name] = cell(time, peer.predict(texts), peer.path)
    return row, min(peer_seconds) / seconds


def _vectorise_copies(folder: Path, n_copies: int) -> tuple[float, int, int]:
    texts, _ = _read(folder, "arxiv", "train")
    copies = ((text.replace("x", letter) for text in texts) for letter in "xqzjkwvy01"[:n_copies])
    before = memory.reset_peak()
    stream = itertools.chain.from_iterable(copies)
    seconds, X = timed(partial(mmlr_fast.Vectorizer().fit_transform, stream))
    return seconds, memory.status_bytes("VmHWM") - before, memory.matrix_bytes(X)


def _read(folder: Path, corpus: str, split: str) -> tuple[list[str], list[str]]:
    return mmlr_fast.read_text(corpus_file(folder, corpus, split))


MEASUREMENTS = job, prediction, vectoriser, growth, accuracy
