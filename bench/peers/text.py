"""fastText and Vowpal Wabbit as processes, on text already lower-cased, split and shuffled."""

import random
import re
import subprocess
import sys
from pathlib import Path

from bench.timing import usable_cpus

_TOKEN = re.compile(r"\w+")  # punctuation only makes them slower and less accurate
FASTTEXT = {
    "imdb": {"epoch": 10, "dim": 10, "wordNgrams": 2},
    "20news": {"epoch": 50, "dim": 32, "loss": "ova"},
    "arxiv": {"epoch": 5, "dim": 32},
    "clinc150": {"epoch": 25, "dim": 64, "loss": "ova"},
}
VOWPAL_WABBIT = {
    "imdb": "--passes 2 -b 22 --ngram 2",
    "20news": "--passes 2 -b 24 --ngram 2 -l 0.25",
    "arxiv": "-b 24",
    "clinc150": "--passes 3 -b 24 --ngram 2",
}


def split(text: str) -> str:
    return " ".join(_TOKEN.findall(text.lower()))


def _write_shuffled(path: Path, lines: list[str]) -> None:
    random.Random(0).shuffle(lines)
    path.write_text("\n".join([*lines, ""]), encoding="utf-8")


class FastText:
    name = "fastText"

    def __init__(self, corpus: str, texts: list[str], labels: list[str], scratch: Path) -> None:
        data, self.path = scratch / "fasttext.txt", scratch / "fasttext.bin"
        rows = zip(texts, labels, strict=True)
        _write_shuffled(data, [f"__label__{label} {split(text)}" for text, label in rows])
        settings = FASTTEXT[corpus] | {"lr": 0.5, "thread": usable_cpus(), "verbose": 0}
        self._script = (
            f"import fasttext; fasttext.train_supervised({str(data)!r}, **{settings})"
            f".save_model({str(self.path)!r})"
        )

    def train(self) -> None:
        subprocess.run([sys.executable, "-c", self._script], check=True)

    def load(self) -> object:
        import fasttext

        return fasttext.load_model(str(self.path))

    def predict(self, texts: list[str]) -> list[str]:
        labels, _ = self.load().predict(list(map(split, texts)))
        return [label.removeprefix("__label__") for (label,) in labels]


class VowpalWabbit:
    name = "Vowpal Wabbit"

    def __init__(self, corpus: str, texts: list[str], labels: list[str], scratch: Path) -> None:
        self._scratch, self.path, self._classes = scratch, scratch / "vw.bin", sorted(set(labels))
        is_pair = len(self._classes) == 2
        codes = (-1, 1) if is_pair else range(1, len(self._classes) + 1)
        self._codes = dict(zip(self._classes, codes, strict=True))
        rows = zip(texts, labels, strict=True)
        lines = [f"{self._codes[label]} {self._features(text)}" for text, label in rows]
        _write_shuffled(scratch / "vw.txt", lines)
        self._flags = [*VOWPAL_WABBIT[corpus].split(), "--loss_function", "logistic"]
        self._flags += ["--binary"] if is_pair else ["--oaa", str(len(self._classes))]
        self._flags += ["-c", "-k", "--holdout_off"] * ("--passes" in self._flags)

    def train(self) -> None:
        self._run("-d", self._scratch / "vw.txt", "-f", self.path, *self._flags)

    def predict(self, texts: list[str]) -> list[str]:
        data, answers = self._scratch / "vw.test", self._scratch / "vw.out"
        data.write_text("\n".join([*map(self._features, texts), ""]), encoding="utf-8")
        self._run("-d", data, "-i", self.path, "-t", "-p", answers)
        labels = {code: label for label, code in self._codes.items()}
        is_pair = len(labels) == 2
        numbers = map(float, answers.read_text().split())
        return [labels[(1 if n > 0 else -1) if is_pair else int(n)] for n in numbers]

    @staticmethod
    def _features(text: str) -> str:
        return "| " + split(text)

    @staticmethod
    def _run(*flags: object) -> None:
        command = [sys.executable, "-m", "vowpalwabbit", "--quiet", *map(str, flags)]
        subprocess.run(command, check=True)
