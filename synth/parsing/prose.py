"""Free text as tokens: words, the gaps between them, and slots.

A word is a run of letters and digits or, in a script without spaces, one character. A *gap* is
the punctuation between two words, with its spaces. A plain space is implied, and is no token.
A *slot* is one private-use character that stands for a value.
"""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.parsing.texts import matches

MAX_CHARACTERS = 10_000
"""Only the start of a longer text is read."""
FIRST_SLOT = 0xF0000
SLOTS = "\U000f0000-\U000fffff"
# Thai and Lao, Tibetan, Burmese, Khmer, kana and Han.
UNSPACED = (
    "\u0e00-\u0eff\u0f40-\u0fbc\u1000-\u109f\u1780-\u17d3\u3005\u3041-\u30fa\u30fc-\u30ff"
    "\u3400-\u9fff\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff"
)
# Python's \w leaves out accents and vowel signs: those of Latin, Hebrew, Arabic and Indic scripts.
_MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff\u200c"
_THAI_MARKS = "\u0e31\u0e33-\u0e3a\u0e47-\u0e4e"
LETTER = rf"(?:[^\W{UNSPACED}]|[{_MARKS}])"
_MARKUP = r"&#?\w{2,6};|</?[a-z]{1,6} ?/?>"
_WORD = (
    rf"[{SLOTS}]|[{UNSPACED}][{_THAI_MARKS}]*"
    rf"|{LETTER}+(?:(?:['\u2019]|(?<=\d)[.,:/](?=\d)){LETTER}+)*"
)
_GAP = rf"(?:{_MARKUP}|[^\w{_MARKS}{UNSPACED}{SLOTS}])+"
_SPACED = rf"{LETTER}|[{SLOTS}]"
_TOKEN = re.compile(
    rf"({_WORD}|{_GAP})(?:(?<=[\w{_MARKS}{SLOTS}])(?<![{UNSPACED}]) (?={_SPACED}))?"
)
_IS_WORD = re.compile(rf"[\w{_MARKS}{UNSPACED}{SLOTS}]")


def slot_mark(number: int) -> str:
    return chr(FIRST_SLOT + number)


def tidied(texts: pa.Array) -> list[str]:
    """Trimmed, with single spaces, and with nothing that could be taken for a slot."""
    texts = pc.utf8_slice_codeunits(texts, 0, MAX_CHARACTERS)
    texts = pc.replace_substring_regex(texts, f"[{SLOTS}]", "")
    texts = pc.replace_substring_regex(texts, "[ \xa0]{2,}|\xa0", " ")
    return list(pc.utf8_trim_whitespace(texts).to_pylist())


def folded(token: str) -> str:
    return token.lower().replace("\u2019", "'")


def are_gaps(tokens: Sequence[str]) -> np.ndarray:
    return np.array([not _IS_WORD.match(token) for token in tokens], bool)


def are_unspaced(tokens: Sequence[str]) -> np.ndarray:
    return matches(pa.array(tokens, pa.string()), f"^[{UNSPACED}]")


def are_stops(tokens: Sequence[str]) -> np.ndarray:
    """The gaps after which a sentence starts."""
    return matches(pa.array(tokens, pa.string()), r"^[^\pL\pN]*[.!?]\S*\s|\n|<br|<p>")


@dataclass(frozen=True)
class Tokens:
    """The tokens of many texts, end to end. Each has a number in `spellings`, and its text's."""

    spellings: list[str]
    spelt: np.ndarray
    texts: np.ndarray

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        # A last full stop gets the space that every other has, so that the two are one token.
        split = [_TOKEN.findall(text + " " * (text[-1:] in ".!?)")) for text in texts]
        encoded = pa.array(itertools.chain.from_iterable(split), pa.string()).dictionary_encode()
        owners = np.repeat(np.arange(len(split)), list(map(len, split)))
        return cls(encoded.dictionary.to_pylist(), encoded.indices.to_numpy(), owners)

    @classmethod
    def compact(cls, spellings: Sequence[str], spelt: np.ndarray, texts: np.ndarray) -> Self:
        """With each of `spellings` once, and only if a token has it."""
        encoded = pa.array(spellings, pa.string()).take(spelt).dictionary_encode()
        return cls(encoded.dictionary.to_pylist(), encoded.indices.to_numpy(), texts)

    @cached_property
    def _folded(self) -> pa.DictionaryArray:
        return pa.array(map(folded, self.spellings), pa.string()).dictionary_encode()

    @cached_property
    def vocabulary(self) -> list[str]:
        """The distinct tokens, in lower case."""
        return list(self._folded.dictionary.to_pylist())

    @cached_property
    def words(self) -> np.ndarray:
        """Each token's number in `vocabulary`."""
        return np.asarray(self._folded.indices.to_numpy().astype(np.int64)[self.spelt])

    @cached_property
    def is_gap(self) -> np.ndarray:
        return np.asarray(are_gaps(self.vocabulary)[self.words])

    @cached_property
    def places(self) -> np.ndarray:
        """How many tokens of its text come before each."""
        return np.arange(len(self.texts)) - np.searchsorted(self.texts, self.texts)

    def before(self, values: np.ndarray, first: int, lag: int = 1) -> np.ndarray:
        """For each token, the value of the one `lag` back, or `first` if its text has none."""
        return np.where(self.places >= lag, np.roll(values, lag), first)
