"""Seeded TF-IDF matrices that behave like text, for benchmarks that need no download."""

import numpy as np
from scipy import sparse

from bench.cache import Labelled

TOPICAL_SHARE = 0.3  # of a document's words; the rest are common to all topics
WORDS_PER_TOPIC = 1_000
STOP_WORDS = 30  # RCV1 has its stop words removed, which flattens the head of Zipf's law
FLIPPED_SHARE = 0.02


def rcv1_like() -> Labelled:
    """680,000 x 47,000 with about 65 million values, in two classes with 2% flipped."""
    n_topics = 100
    X, topics = topical_documents(680_000, 47_000, n_topics, mean_length=104)
    flipped = np.random.default_rng(1).random(len(topics)) < FLIPPED_SHARE
    return X, ((topics < n_topics // 2) ^ flipped).astype(np.int64)


def topical_documents(n_rows: int, n_words: int, n_topics: int, mean_length: float) -> Labelled:
    """Return unit-length sublinear TF-IDF rows, and the main topic of each.

    Word frequencies follow Zipf's law and lengths are log-normal. Each document blends its main
    topic with a lesser one, so that classes overlap as they do in real text.
    """
    rng = np.random.default_rng(0)
    # Columns stand in alphabetical order in a real vocabulary, so frequent words are scattered.
    column_of_rank = rng.permutation(n_words).astype(np.int32)
    topic_ranks = _zipf_ranks(rng, n_words, 20 * STOP_WORDS, (n_topics, WORDS_PER_TOPIC))
    topics = rng.integers(n_topics, size=n_rows)
    blocks = [
        _word_counts(rng, block, topic_ranks, column_of_rank, mean_length)
        for block in np.array_split(topics, 1 + n_rows // 20_000)
    ]
    return _tf_idf(sparse.csr_matrix(sparse.vstack(blocks))), topics


def tagged_documents(n_labels: int) -> tuple[sparse.csr_matrix, sparse.csr_matrix]:
    """Return 50,000 rows, which are always the same, and the first of their 100,000 labels.

    Every label has five rows, each of which holds two of its three keywords among common words.
    """
    n_rows, n_words, n_in_all, labels_per_row = 50_000, 50_000, 100_000, 10
    rng = np.random.default_rng(0)
    labels = rng.permutation(n_rows * labels_per_row).reshape(n_rows, -1) % n_in_all
    keywords = _zipf_ranks(rng, n_words, 100 * STOP_WORDS, (n_in_all, 3))
    chosen = (rng.integers(3, size=(*labels.shape, 1)) + np.arange(2)) % 3
    common = _zipf_ranks(rng, n_words, STOP_WORDS, (n_rows, 15))
    words = np.hstack([keywords[labels[..., None], chosen].reshape(n_rows, -1), common])
    X, Y = (
        sparse.csr_matrix((np.ones(ids.size), (np.arange(ids.size) // ids.shape[1], ids.ravel())))
        for ids in (words, labels)
    )
    return _tf_idf(X), Y[:, :n_labels].sign()


def _zipf_ranks(
    rng: np.random.Generator, n_ranks: int, offset: int, shape: tuple[int, ...]
) -> np.ndarray:
    """Draw ranks with probability about 1 / (rank + offset), by inverting the distribution."""
    return (offset * (1 + n_ranks / offset) ** rng.random(shape) - offset).astype(np.int32)


def _word_counts(
    rng: np.random.Generator,
    topics: np.ndarray,
    topic_ranks: np.ndarray,
    column_of_rank: np.ndarray,
    mean_length: float,
) -> sparse.csr_matrix:
    n_rows, n_words = len(topics), len(column_of_rank)
    spread = 0.6
    lengths = np.ceil(rng.lognormal(np.log(mean_length) - spread**2 / 2, spread, n_rows))
    rows = np.repeat(np.arange(n_rows), lengths.astype(np.intp))
    ranks = _zipf_ranks(rng, n_words, STOP_WORDS, rows.shape)

    topical = np.flatnonzero(rng.random(len(rows)) < TOPICAL_SHARE)
    owner = rows[topical]
    lesser_topics = rng.integers(len(topic_ranks), size=n_rows)
    from_lesser = rng.random(len(owner)) < rng.uniform(0, 0.5, n_rows)[owner]
    source = np.where(from_lesser, lesser_topics[owner], topics[owner])
    ranks[topical] = topic_ranks[source, _zipf_ranks(rng, WORDS_PER_TOPIC, 5, owner.shape)]

    occurrences = np.ones(len(rows)), (rows, column_of_rank[ranks])
    return sparse.csr_matrix(occurrences, shape=(n_rows, n_words))


def _tf_idf(X: sparse.csr_matrix) -> sparse.csr_matrix:
    """Weight counts in place, by the formula of scikit-learn's sublinear TF-IDF."""
    document_frequency = np.bincount(X.indices, minlength=X.shape[1])
    idf = 1 + np.log((1 + X.shape[0]) / (1 + document_frequency))
    X.data = (1 + np.log(X.data)) * idf[X.indices]
    norms = np.sqrt(np.add.reduceat(X.data**2, X.indptr[:-1]))
    X.data /= np.repeat(norms, np.diff(X.indptr))
    return X
