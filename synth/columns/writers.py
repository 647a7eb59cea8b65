"""Who wrote each text, so that a word is rare when few people use it, in however many rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from synth.columns.values import Values, row_hashes
from synth.parsing.prose import Tokens, are_unspaced

MIN_ROWS = 5
NEARLY_EQUAL = 0.6
"""Two texts are nearly equal if they have this share of all their distinct words in common."""
_BANDS, _BAND = 16, 3


def min_writers(min_rows: int) -> int:
    """More than for a category, so that a phrase stays out even if one of its writers is taken
    for two. Free text keeps this protection where the spec lowers `min_rows`."""
    return max(min_rows, MIN_ROWS) * 6 // 5


@dataclass(frozen=True)
class Writers:
    """Each of `counts` numbers the holders of the texts in one way, and says how many it takes."""

    counts: Sequence[tuple[np.ndarray, int]]

    def share(self, codes: np.ndarray, texts: np.ndarray, most: int | None = None) -> np.ndarray:
        """For each code from 0 on, whether enough holders have it. `texts` say where each stands.

        With `most`, that many are always enough.
        """
        needs = [min(least, most or least) for _, least in self.counts]
        is_shared = np.bincount(codes) >= max(needs)
        for (holders, _), least in zip(self.counts, needs, strict=True):
            is_open, width = is_shared[codes], int(holders.max(initial=0)) + 1
            held = np.sort(codes[is_open].astype(np.int64) * width + holders[texts[is_open]])
            distinct = held[np.diff(held, prepend=-1) > 0] // width
            is_shared &= np.bincount(distinct, minlength=len(is_shared)) >= least
        return is_shared

    def repeats(self, codes: np.ndarray, texts: np.ndarray) -> np.ndarray:
        """For each of `codes`, how often its own holder has it."""
        most = np.ones(len(codes), np.int64)
        for holders, _ in self.counts:
            pairs = codes.astype(np.int64) * (int(holders.max(initial=0)) + 1) + holders[texts]
            _, at, counts = np.unique(pairs, return_inverse=True, return_counts=True)
            most = np.maximum(most, counts[at])
        return most


def nearly_equal(tokens: Tokens, count: int) -> np.ndarray:
    """For each of `count` texts, the first that it nearly equals, by MinHash."""
    sketches = _sketches(tokens, count)
    bands = sketches.reshape(_BANDS, _BAND, count).sum(1)
    candidates = [_firsts(band) for band in bands]
    leaders = np.arange(count)
    # Each text must be like its leader itself, or a chain of small steps would join unlike ones.
    for first in candidates:
        rows = np.flatnonzero(leaders[first] < leaders)
        theirs = leaders[first[rows]]
        is_near = (sketches[:, rows] == sketches[:, theirs]).mean(0) >= NEARLY_EQUAL
        leaders[rows[is_near]] = theirs[is_near]
    return np.asarray(leaders[leaders])


def _firsts(keys: np.ndarray) -> np.ndarray:
    _, first, at = np.unique(keys, return_index=True, return_inverse=True)
    return np.asarray(first[at])


def _sketches(tokens: Tokens, count: int) -> np.ndarray:
    """Numbers are all one word. Characters are too few to tell texts apart, so they go in pairs."""
    is_number = np.array([any(map(str.isdigit, one)) for one in tokens.vocabulary], bool)
    words = np.where(is_number[tokens.words], -1, tokens.words)
    pairs = np.where(are_unspaced(tokens.vocabulary)[tokens.words], tokens.before(words, -2), -3)
    kept = ~tokens.is_gap
    hashes = row_hashes([Values.of(words[kept]), Values.of(pairs[kept])])
    texts, starts = np.unique(tokens.texts[kept], return_index=True)
    sketches = np.zeros((_BANDS * _BAND, count), np.uint64)
    factors = np.random.default_rng(0).integers(2**63, size=len(sketches), dtype=np.uint64)
    for sketch, factor in zip(sketches, factors, strict=True):
        sketch[texts] = np.minimum.reduceat(hashes * (factor | np.uint64(1)), starts)
    return sketches
