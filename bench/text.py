"""Raw text against scikit-learn, fastText and Vowpal Wabbit: each figure beside its target."""

import compileall
import itertools
import lzma
import multiprocessing
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

import mmlr_fast
from bench import memory, text_peers
from bench.measuring import run_measurements
from bench.report import Measurement, duration, speed_up
from bench.timing import median_seconds, timed

# The accuracy that the defaults must reach.
ACCURACIES = {
    "imdb": 91.0,
    "20news": 85.6,
    "arxiv": 76.2,
    "clinc150": 92.6,
    "wordnet": 78.0,
    "banking77": 91.5,
    "poems": 87.5,
}
LONG_TEXTS = ("imdb", "20news", "arxiv")
SINGLE_TEXTS = 2000
SMALL_BYTES = 2_000_000


def vectoriser(folder: Path) -> Iterator[Measurement]:
    """`fit_transform` with tokenizer="sklearn", against `TfidfVectorizer`; and by default."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    peer = TfidfVectorizer(sublinear_tf=True, min_df=2, ngram_range=(1, 2))
    ours = mmlr_fast.Vectorizer(tokenizer="sklearn"), mmlr_fast.Vectorizer()
    for corpus in ACCURACIES:
        texts, _ = _read(folder, corpus, "train")
        calls = (partial(each.fit_transform, texts) for each in (peer, *ours))
        peer_seconds, seconds, by_default = median_seconds(*calls)
        measured = f"{speed_up(seconds, peer_seconds)}; the defaults take {duration(by_default)}"
        yield Measurement(corpus, measured, f"at least {30 if corpus in LONG_TEXTS else 15}x")


def growth(folder: Path) -> Iterator[Measurement]:
    """The default vectoriser on a stream of arxiv, and of ten copies with their own rare words."""
    for n_copies in 1, 10:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            seconds, extra, size = pool.submit(_vectorise_copies, folder, n_copies).result()
        measured = f"{duration(seconds)}; adds {extra / size:.2f} times its {size / 1e6:.0f} MB"
        yield Measurement(f"{n_copies} x arxiv", measured, "under 3 times; linear")


def accuracy(folder: Path) -> Iterator[Measurement]:
    """`fit_text` with the defaults, and within 2 MB."""
    for corpus, target in ACCURACIES.items():
        train, test = (_read(folder, corpus, split) for split in ("train", "test"))
        cells = []
        for max_bytes in None, SMALL_BYTES:
            seconds, model = timed(partial(mmlr_fast.fit_text, *train, max_bytes=max_bytes))
            with tempfile.TemporaryDirectory() as scratch:
                model.save(path := Path(scratch, "model"))
                size = path.stat().st_size
            cells.append(
                f"{100 * model.score(*test):.2f}, {size / 1e6:.1f} MB, {duration(seconds)}"
            )
        yield Measurement(corpus, "; ".join(cells), f"at least {target}; fastText's")


def job(folder: Path) -> Iterator[Measurement]:
    """Whole processes from a plain file to a saved model, and then the models' predictions."""
    compileall.compile_dir(Path(mmlr_fast.__file__).parent, quiet=1)  # as an installation does
    ratios = []
    for corpus in text_peers.FASTTEXT:
        with tempfile.TemporaryDirectory() as scratch:
            ratios.append((yield from _race(folder, corpus, Path(scratch))))
    measured = f"{statistics.geometric_mean(ratios):.1f} / {min(ratios):.1f}"
    yield Measurement("against the faster peer, mean / worst", measured, "2 / 1")


def _race(folder: Path, corpus: str, scratch: Path) -> Iterator[Measurement]:
    data, saved = scratch / "train.tsv", scratch / "model"
    data.write_bytes(lzma.decompress(_file(folder, corpus, "train").read_bytes()))
    train, (texts, labels) = mmlr_fast.read_text(data), _read(folder, corpus, "test")
    peers = [
        kind(corpus, *train, scratch) for kind in (text_peers.FastText, text_peers.VowpalWabbit)
    ]
    command = [sys.executable, "-m", "mmlr_fast", "train", "-q", data, saved]
    seconds, *peer_seconds = median_seconds(
        partial(subprocess.run, command, check=True), *(peer.train for peer in peers), repeats=5
    )
    loading, model = timed(partial(mmlr_fast.load, saved))

    def outcome(answers: list[str], path: Path) -> str:
        right = np.mean(np.array(answers) == labels)
        return f"{100 * right:.2f} right, {path.stat().st_size / 1e6:.1f} MB"

    ours = f"{duration(seconds)}, {outcome(model.predict(texts), saved)}"
    yield Measurement(corpus, f"{ours}, loads in {duration(loading)}")
    for peer, time in zip(peers, peer_seconds, strict=True):
        measured = f"{speed_up(seconds, time)}, {outcome(peer.predict(texts), peer.path)}"
        yield Measurement(f"- {peer.name}", measured)
    fasttext, ready = peers[0].load(), list(map(text_peers.split, texts))
    stride = 1 + len(texts) // SINGLE_TEXTS
    for case, target, n_texts, inputs in (
        ("one text", "at least 1x", len(texts[::stride]), (texts[::stride], ready[::stride])),
        ("a batch", "at least 3x", len(texts), ([texts], [ready])),
    ):
        pairs = zip((model, fasttext), inputs, strict=True)
        calls = [lambda m=each, x=items: list(map(m.predict, x)) for each, items in pairs]
        times = (time / n_texts for time in median_seconds(*calls, repeats=5))
        yield Measurement(f"- {case}, against fastText", speed_up(*times), target)
    return min(peer_seconds) / seconds


def _vectorise_copies(folder: Path, n_copies: int) -> tuple[float, int, int]:
    import scipy.sparse  # noqa: F401, so that the import is not counted

    texts, _ = _read(folder, "arxiv", "train")
    copies = ((text.replace("x", letter) for text in texts) for letter in "xqzjkwvy01"[:n_copies])
    before = memory.reset_peak()
    stream = itertools.chain.from_iterable(copies)
    seconds, X = timed(partial(mmlr_fast.Vectorizer().fit_transform, stream))
    return seconds, memory.status_bytes("VmHWM") - before, X.data.nbytes + X.indices.nbytes


def _file(folder: Path, corpus: str, split: str) -> Path:
    return folder / f"{corpus}.{split}.{'csv' if corpus == 'banking77' else 'tsv'}.xz"


def _read(folder: Path, corpus: str, split: str) -> tuple[list[str], list[str]]:
    return mmlr_fast.read_text(_file(folder, corpus, split))


if __name__ == "__main__":
    run_measurements("text", __doc__, ", ".join(ACCURACIES), vectoriser, growth, accuracy, job)
