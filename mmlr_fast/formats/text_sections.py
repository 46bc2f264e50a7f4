"""A text model's vocabulary as sections."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._prediction.fitted import FileLayout, TextPart
from .._terms.options import GramRange, TextOptions, Weighting
from .._terms.tokenizers import TOKENIZERS
from .._terms.vocabulary import Vocabulary
from .sections import Section, narrowest, refuse_unknown

_ARRAYS = ("vocabulary.words", "vocabulary.phrases", "vocabulary.grams", "vocabulary.counts")
NAMES = ("vectorizer", "vocabulary", "file_layout", *_ARRAYS)
_FIELDS = ("n_texts", *GramRange._fields, *Weighting._fields)


def to_sections(text: TextPart) -> dict[str, Section]:
    vocabulary, layout = text
    numbers = vocabulary.n_texts, *vocabulary.gram_range, *vocabulary.weighting
    fields = dict(zip(_FIELDS, numbers, strict=True))
    # Without the defaults, which files of 0.2.0 lack.
    fields = {k: v for k, v in fields.items() if v != Weighting._field_defaults.get(k)}
    words, grams = (
        np.frombuffer(lines, np.uint8) for lines in (vocabulary.words, vocabulary.grams)
    )
    arrays = words, narrowest(vocabulary.pairs), grams, narrowest(vocabulary.counts)
    return {
        "vectorizer": vars(vocabulary.options),
        "vocabulary": fields,
        "file_layout": layout._asdict() | {"label": _one_or_all(layout.label)},
        **dict(zip(_ARRAYS, arrays, strict=True)),
    }


def from_sections(sections: Mapping[str, Any]) -> TextPart | None:
    if sections.keys().isdisjoint(NAMES):
        return None
    options, numbers, layout, words, pairs, grams, counts = (sections[name] for name in NAMES)
    refuse_unknown("vectoriser option", options, [f.name for f in dataclasses.fields(TextOptions)])
    refuse_unknown("tokenizer", [options["tokenizer"]], TOKENIZERS)
    refuse_unknown("vocabulary field", numbers, _FIELDS)
    refuse_unknown("file layout field", layout, FileLayout._fields)
    numbers = Weighting._field_defaults | numbers
    vocabulary = Vocabulary(
        TextOptions(**options),
        GramRange(*(int(numbers[name]) for name in GramRange._fields)),  # type: ignore[arg-type]
        Weighting(*(float(numbers[name]) for name in Weighting._fields)),
        int(numbers["n_texts"]),
        words.tobytes(),
        pairs.astype(np.uint32, casting="safe"),
        grams.tobytes(),
        counts.astype(np.uint32, casting="safe"),
    )
    vocabulary.check()
    label = [layout["label"]] if isinstance(layout["label"], str) else layout["label"] or ()
    columns = tuple(map(str, layout["text"])), tuple(map(str, label))
    label_case = layout["label_case"] and str(layout["label_case"])
    return TextPart(vocabulary, FileLayout(*columns, label_case))


def _one_or_all(names: tuple[str, ...]) -> str | tuple[str, ...] | None:
    return names if len(names) > 1 else next(iter(names), None)
