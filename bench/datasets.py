"""The matrices of the benchmarks, from a folder of corpora, a LIBSVM file or nothing at all."""

import hashlib
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

from bench import cache, synthetic
from bench.cache import Labelled
from mmlr_fast import read_libsvm, read_text

HOW_TO_GET_DATA = """\
The data is a folder of NAME.train.tsv and NAME.test.tsv (or .csv, and plain or compressed),
for the corpora that docs/benchmarks.md names. The race also takes a LIBSVM file, and with no data
it runs on a synthetic corpus. The suite classic takes a folder of LIBSVM files."""


@dataclass(frozen=True)
class Dataset:
    """A matrix with labels 0 to K - 1, and the C at which it is solved."""

    name: str
    suite: str
    key: str  # names this problem in the cache, and changes with its source
    X: sparse.csr_matrix
    y: np.ndarray
    C: float = 1.0

    @property
    def n_classes(self) -> int:
        return int(self.y.max()) + 1

    @property
    def title(self) -> str:
        return f"{self.name}, {self.n_classes} classes"

    @property
    def is_l1(self) -> bool:
        """Whether the penalty is L1, and K classes are then one-vs-rest."""
        return self.suite.startswith("l1")


class Excerpt(NamedTuple):
    """A small corpus cut from a large one."""

    n_texts: int
    n_classes: int | None = None  # the most frequent are kept
    n_words: int | None = None  # from the start of each text; with no limit, the longest texts

    def of(self, labels: np.ndarray, texts: list[str]) -> tuple[np.ndarray, list[str]]:
        classes, sizes = np.unique(labels, return_counts=True)
        frequent = classes[np.argsort(-sizes, kind="stable")[: self.n_classes]]
        rows = np.flatnonzero(np.isin(labels, frequent))
        if self.n_words is None:
            rows = rows[np.argsort([-len(texts[row]) for row in rows], kind="stable")]
        rows = np.sort(rows[: self.n_texts])
        return labels[rows], [" ".join(texts[row].split()[: self.n_words]) for row in rows]


@dataclass(frozen=True)
class Corpus:
    """A recipe that turns labelled text into a matrix."""

    folder: Path
    corpus: str
    suite: str
    features: str  # "unigrams" or "bigrams" for TF-IDF, or raw unigram "counts"
    C: float = 1.0
    excerpt: Excerpt | None = None

    @property
    def name(self) -> str:
        return self._matrix_name + (f"-C{self.C:g}" if self.C != 1 else "")

    @property
    def _matrix_name(self) -> str:
        sizes = [f"{size}" for size in self.excerpt or () if size]
        return "-".join([self.corpus, *sizes, self.features])

    def file(self, split: str) -> Path:
        return corpus_file(self.folder, self.corpus, split)

    def read(self, split: str) -> tuple[np.ndarray, list[str]]:
        texts, labels = read_text(self.file(split))
        return np.array(labels), texts

    def load(self) -> Dataset:
        X, labels = self._vectorised("train")
        key = f"{self.name}-{self.suite}-{_digest(self.file('train'))}"
        return Dataset(self.name, self.suite, key, X, self._encode(labels, labels), self.C)

    def load_test(self) -> Labelled:
        X, labels = self._vectorised("test")
        return X, self._encode(labels, self._vectorised("train")[1])

    def load_label_sets(self, split: str) -> tuple[sparse.csr_matrix, sparse.csr_matrix]:
        """Read labels that commas separate as a 0/1 matrix with the training set's columns."""
        from sklearn.preprocessing import MultiLabelBinarizer

        X, labels = self._vectorised(split)
        binariser = MultiLabelBinarizer(sparse_output=True)
        binariser.fit(row.split(",") for row in self._vectorised("train")[1])
        return X, sparse.csr_matrix(binariser.transform(row.split(",") for row in labels))

    def _encode(self, labels: np.ndarray, training_labels: np.ndarray) -> np.ndarray:
        """Number the labels; one that training never saw becomes -1, and so counts as an error."""
        classes = np.unique(training_labels)
        if self.suite.endswith("many"):
            return np.where(np.isin(labels, classes), np.searchsorted(classes, labels), -1)
        positives = {
            "imdb": classes[1:],
            "20news": classes[:10],
            "wordnet": classes[np.char.startswith(classes, "noun")],
            "arxiv": classes[classes == "cs.CV"],
        }[self.corpus]
        return np.isin(labels, positives).astype(np.int64)

    def _vectorised(self, split: str) -> Labelled:
        digest = _digest(self.file("train"), self.file(split))
        key = f"{self._matrix_name}-{split}-{digest}"
        return cache.labelled_matrix(key, lambda: self._vectorise(split))

    def _vectorise(self, split: str) -> Labelled:
        from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

        print(f"vectorising {self.corpus}.{split} as {self.features}", file=sys.stderr)
        if self.features == "counts":
            vectoriser = CountVectorizer(min_df=2, dtype=np.float64)
        else:
            longest = 2 if self.features == "bigrams" else 1
            vectoriser = TfidfVectorizer(sublinear_tf=True, min_df=2, ngram_range=(1, longest))
        labels, texts = self.read("train")
        if self.excerpt:
            labels, texts = self.excerpt.of(labels, texts)
        X = vectoriser.fit_transform(texts)
        if split != "train":
            labels, texts = self.read(split)
            X = vectoriser.transform(texts)
        return X.sorted_indices(), labels


@dataclass(frozen=True)
class Synthetic:
    """The large matrix, shaped like RCV1."""

    name: str = "synthetic-rcv1"
    suite: str = "two"

    def load(self) -> Dataset:
        key = f"{self.name}-seed0"
        return Dataset(self.name, self.suite, key, *cache.labelled_matrix(key, synthetic.rcv1_like))


class LibsvmFile:
    """A user's own matrix, which joins the suite that its number of classes calls for."""

    def __init__(self, path: Path) -> None:
        self.name = path.name.split(".svm")[0]
        key = f"{self.name}-{_digest(path)}"
        try:
            X, labels = cache.labelled_matrix(key, lambda: _read_libsvm(path))
        except ValueError as error:
            raise SystemExit(f"cannot read {path} as a LIBSVM file: {error}") from error
        classes, y = np.unique(labels, return_inverse=True)
        if len(classes) < 2:
            raise SystemExit(f"{path} holds fewer than two classes")
        self.suite = "two" if len(classes) == 2 else "many"
        self._dataset = Dataset(self.name, self.suite, key, X, y)

    def load(self) -> Dataset:
        return self._dataset


def _read_libsvm(path: Path) -> Labelled:
    X, labels = read_libsvm(path)
    return sparse.csr_matrix(X), labels


Source = Corpus | Synthetic | LibsvmFile


def corpus_file(folder: Path, corpus: str, split: str) -> Path:
    stem = f"{corpus}.{split}"
    return min(folder.glob(f"{stem}.[ct]sv*"), default=folder / f"{stem}.tsv")


def find_sources(path: Path, *suites: str) -> list[Source]:
    """List the matrices of these races that `path` provides, without vectorising any."""
    sources = [LibsvmFile(path)] if path.is_file() else _recipes(path)
    chosen = [source for source in sources if source.suite.startswith(suites)]
    absent = [
        each for each in chosen if isinstance(each, Corpus) and not each.file("train").exists()
    ]
    if absent:
        names = ", ".join(sorted({each.corpus for each in absent}))
        print(f"not in {path}, so left out: {names}", file=sys.stderr)
    return [source for source in chosen if source not in absent]


def _recipes(path: Path) -> list[Source]:
    return [
        *(Corpus(path, name, "two", "bigrams") for name in ("imdb", "20news", "wordnet", "arxiv")),
        Synthetic(),
        *(Corpus(path, name, "many", "unigrams") for name in ("20news", "arxiv")),
        *(Corpus(path, name, "many", "bigrams") for name in ("wordnet", "clinc150")),
        Corpus(path, "imdb", "hard", "counts"),
        Corpus(path, "20news", "hard", "unigrams", C=100),
        Corpus(path, "imdb", "small-two", "bigrams", excerpt=Excerpt(2000)),
        Corpus(path, "arxiv", "small-two", "bigrams", excerpt=Excerpt(57_000, n_words=16)),
        Corpus(path, "clinc150", "small-many", "bigrams", excerpt=Excerpt(5000, 50)),
        Corpus(path, "arxiv", "small-many", "bigrams", excerpt=Excerpt(57_000, 15, n_words=16)),
        Corpus(path, "imdb", "l1-two", "bigrams"),
        Corpus(path, "imdb", "l1-two", "bigrams", C=10),
        Corpus(path, "20news", "l1-many", "unigrams"),
    ]


def _digest(*paths: Path) -> str:
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    return digest.hexdigest()[:10]
