"""Drawn words as written text, with the source's capitals and punctuation."""

import re
from enum import IntEnum
from functools import cached_property

import numpy as np

from synth.parsing.prose import are_gaps, are_stops, are_unspaced
from synth.storage.stored import Numbers, Stored

_PAIRED = re.compile(r'\([^()]*\)|\[[^][]*\]|“[^“”]*”|"[^"]*"|&#34;.*?&#34;|([][()“”"]|&#34;)')
_STRAY = re.compile(r"^(?:[\s,.;:!?/&]|-(?!\d))+|[\s,;:/&(-]+$|(?<= ) +")


class Manner(IntEnum):
    """How a whole text uses capitals."""

    SENTENCE = 0
    TITLE = 1
    LOWER = 2
    UPPER = 3


class Spelling(Stored):
    words: list[str]
    """As each is usually written inside a sentence."""
    titled: list[str]
    """And in a text that capitalises most words."""
    manners: Numbers
    """The share of each."""

    @cached_property
    def _forms(self) -> np.ndarray:
        """By manner, by whether it starts a sentence, and by word."""
        lower, upper = ([case(one) for one in self.words] for case in (str.lower, str.upper))
        usual = [[own, list(map(_capitalised, own))] for own in (self.words, self.titled)]
        return np.array([*usual, [lower, lower], [upper, upper]], object)

    @cached_property
    def _flags(self) -> np.ndarray:
        is_gap = are_gaps(self.words)
        return np.stack([is_gap, are_stops(self.words), ~is_gap & ~are_unspaced(self.words)])

    def pieces(
        self, count: int, texts: np.ndarray, words: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each token, the space before it if any, and the token."""
        is_gap, is_stop, is_spaced = self._flags[:, words]
        is_first = np.diff(texts, prepend=-1) > 0
        starts = is_first | np.roll(is_stop | (is_gap & is_first), 1)
        manners = rng.choice(len(Manner), count, p=self.manners / self.manners.sum())
        spaces = np.array(["", " "], object)[(is_spaced & np.roll(is_spaced, 1)).astype(int)]
        return spaces, self._forms[manners[texts], starts.astype(int), words]


def _capitalised(word: str) -> str:
    return word[:1].upper() + word[1:] if word.islower() else word


def cleaned(text: str) -> str:
    """Without a bracket or a quotation mark that has no partner, or a comma at either end."""
    return _STRAY.sub("", _PAIRED.sub(lambda found: "" if found[1] else found[0], text))
