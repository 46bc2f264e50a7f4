"""What each character is to a tokenizer, from Python's own Unicode data."""

import functools
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable

from .kernels import Alphabet

SPACE, LETTER, UNSPACED, SYMBOL, MARK = range(5)  # as in `alphabet.hpp`

# Scripts without spaces, by the start of their characters' names. In the first a character means
# about as much as a word does. The others spell, so their runs get character n-grams.
_SCRIPTS_OF_SYMBOLS = ("CJK ", "HIRAGANA", "KATAKANA", "IDEOGRAPHIC ", "BOPOMOFO ", "YI ")
_UNSPACED_SCRIPTS = ("THAI ", "LAO ", "KHMER ", "MYANMAR ", "TAI ", "BALINESE ", "JAVANESE ")
_ZERO_WIDTH_SPACE = "\u200b"
# Plain letters that compose: Hangul's vowels and final consonants, and Kirat Rai's vowel sign e.
_JOINING_LETTERS = {*map(chr, range(0x1160, 0x1200)), "\U00016d67"}
_STRAIGHT_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
_SIGMA = "\N{GREEK CAPITAL LETTER SIGMA}"
_DOTLESS_I = "\N{LATIN SMALL LETTER DOTLESS I}"


class Tokenizer(ABC):
    """The kernel asks about each character once, and about each cluster of joined ones.

    Attributes
    ----------
    lowers_texts_with : str
        A character whose lower case depends on its neighbours, so that Python must find it.
    """

    drops_single_letters = False
    lowers_texts_with = ""

    def __init__(self, lowercase: bool) -> None:
        self.lowercase = lowercase

    @abstractmethod
    def spell(self, cluster: str) -> list[tuple[str, int]]:
        """Give the characters as tokens have them, each with its kind."""

    def joins_previous(self, character: str) -> bool:
        return False


class _Unicode(Tokenizer):
    """Words with their marks, and each other sign, in NFKC."""

    def spell(self, cluster: str) -> list[tuple[str, int]]:
        text = unicodedata.normalize("NFD", "".join(map(_set_apart, filter(_is_visible, cluster))))
        if self.lowercase:  # Unicode's compatibility caseless match, and Turkish's four i's as one
            text = unicodedata.normalize("NFKD", text.casefold()).casefold()
            text = text.replace(_DOTLESS_I, "i").replace("i\u0307", "i")
        text = unicodedata.normalize("NFKC", text).translate(_STRAIGHT_QUOTES)
        return [(character, _kind_of(character)) for character in text]

    def joins_previous(self, character: str) -> bool:
        first = unicodedata.normalize("NFKD", character)[0]
        may_compose = unicodedata.category(first) in ("Mn", "Mc", "Me", "Lm")
        return may_compose or first in _JOINING_LETTERS or not _is_visible(character)


class _Sklearn(Tokenizer):
    r"""The matches of ``\b\w\w+\b`` in ``text.lower()``."""

    drops_single_letters = True

    def __init__(self, lowercase: bool) -> None:
        super().__init__(lowercase)
        self.lowers_texts_with = _SIGMA if lowercase else ""

    def spell(self, cluster: str) -> list[tuple[str, int]]:
        text = cluster.lower() if self.lowercase else cluster
        return [(each, LETTER if each.isalnum() or each == "_" else SPACE) for each in text]


TOKENIZERS: dict[str, Callable[[bool], Tokenizer]] = {"unicode": _Unicode, "sklearn": _Sklearn}


@functools.cache
def alphabet_of(tokenizer: str, lowercase: bool) -> Alphabet:
    return Alphabet(TOKENIZERS[tokenizer](lowercase))


def _is_visible(character: str) -> bool:
    """Soft hyphens, joiners and the selectors of an emoji's style change no word."""
    category = unicodedata.category(character)
    if category == "Mn":
        return "VARIATION SELECTOR" not in unicodedata.name(character)
    return category != "Cf" or character == _ZERO_WIDTH_SPACE


def _set_apart(character: str) -> str:
    """A sign that stands for several letters or digits, as ™ and ½ do, is no part of a word."""
    meaning = unicodedata.normalize("NFKC", character)
    is_sign = unicodedata.category(character) in ("So", "Sc", "No")
    return f" {character} " if is_sign and len(meaning) > 1 else character


def _kind_of(character: str) -> int:
    category = unicodedata.category(character)
    if category[0] == "M":
        return MARK
    if category[0] == "Z" or category in ("Cc", "Cf"):
        return SPACE
    if category[0] not in "LN" and character != "_":
        return SYMBOL
    name = unicodedata.name(character, "")
    if name.startswith(_SCRIPTS_OF_SYMBOLS):
        return SYMBOL
    return UNSPACED if name.startswith(_UNSPACED_SCRIPTS) else LETTER
