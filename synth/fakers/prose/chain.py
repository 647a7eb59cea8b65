"""Draw the words of many texts at once, one position after another.

A text first gets a band of lengths. Each step then draws a class of words, such as the adjectives,
and a word of that class. So where no shared run of words goes on, a shared run of classes still
keeps the grammar. The row tilts all three draws.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from synth.fakers.prose.backoff import BASE, MAX_CONTEXT, Backoff, History, context_keys
from synth.fakers.prose.tilts import Tilt, Tilts, tilted
from synth.storage.stored import Numbers, Stored

END = 0
"""The word that ends a text, and its class. It also stands before the start."""
STAGES = 4
# A class is drawn again, the likelier the further its words' mean factor falls under this.
SUITED, TRIES = 0.3, 4

Barred = Mapping[int, np.ndarray]
"""For some words that are a class of their own, the texts that must do without them."""


def stages_of(places: np.ndarray | int, bands: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """For each band of lengths: well before its start, just before, in its first half, or later."""
    low, high = edges[bands], edges[bands + 1]
    passed = np.sum([places >= edge for edge in (low - 2, low, (low + high) / 2)], 0)
    return np.asarray(bands * STAGES + passed)


class Chain(Stored):
    """Words are numbered class by class. A text's band of lengths is its last trait."""

    classes: Numbers
    """Each word's."""
    edges: Numbers
    """Of the bands of lengths, in tokens. No text goes past the last."""
    lengths: Numbers
    """Each band's share."""
    next_class: Backoff
    next_word: Backoff
    """Of a word's rank in its class. The class is the last digit of each context."""
    length_tilts: Tilts
    class_tilts: Tilts
    word_tilts: Tilts
    pace: Tilt
    """Of the classes, by stage. It brings a text to its end."""
    stand_ins: Numbers
    """How often each word takes the place of its class's rare ones. It is 0 for those."""
    again: Numbers
    """The factor for a word that the text already has."""
    topic: int = 0
    """The trait whose bands have runs of their own. A tilt cannot tell how a phrase goes on."""

    @cached_property
    def starts(self) -> np.ndarray:
        """Each class's first word."""
        return np.searchsorted(self.classes, np.arange(self.next_class.width))

    def runs(self) -> Iterator[np.ndarray]:
        """The runs of words that it has learned, as one (length, runs) array for each length."""
        for level in (one for one in self.next_word.levels if set(one.pattern) == {"w"}):
            *before, own, rank = np.unravel_index(level.runs, [BASE] * (len(level.pattern) + 2))
            yield np.stack([*before, self.starts[own] + rank])

    def draw(
        self, count: int, traits: Sequence[np.ndarray], barred: Barred, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each token's text and word, in order."""
        steps = self._steps(count, traits, barred, rng)
        texts, words = map(np.concatenate, zip(*steps, strict=True))
        order = np.argsort(texts, kind="stable")
        return texts[order], words[order]

    def _steps(
        self, count: int, traits: Sequence[np.ndarray], barred: Barred, rng: np.random.Generator
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        width = self.next_word.width
        bands = pick(tilted(self.lengths, self.length_tilts, traits, count), rng)
        traits = [*traits, bands]
        by_class = tilted(np.ones(len(self.starts)), self.class_tilts, traits, count)
        for word, is_barred in barred.items():
            by_class[is_barred, self.classes[word]] *= 1e-12
        fresh = tilted(np.ones(len(self.classes)), self.word_tilts, traits, count)
        # Padded, so that a window as wide as the widest class can start at any word.
        current, texts = np.pad(fresh, [(0, 0), (0, width)]), np.arange(count)
        windows = np.lib.stride_tricks.sliding_window_view(current, width, axis=1)
        history = np.full((MAX_CONTEXT, count), END)
        for place in range(self.edges[-1]):
            pace = self.pace.factors[stages_of(place, bands[texts], self.edges)]
            topics = traits[self.topic][texts]
            words = self._next(history, topics, by_class[texts] * pace, windows, texts, rng)
            goes_on = words != END
            texts, words = texts[goes_on], words[goes_on]
            shown = self._shown(words, windows, texts, rng)
            yield texts, shown
            if not len(texts):
                return
            history = np.vstack([words, history[:-1, goes_on]])
            current[texts, shown] = fresh[texts, shown] * self.again[shown]

    def _shown(
        self, words: np.ndarray, by_word: np.ndarray, texts: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """With a shared word of its class, and one that suits the row, for each rare one."""
        shown, rows = words.copy(), np.flatnonzero(self.stand_ins[words] == 0)
        classes = self.classes[words[rows]]
        weights = self._stand_ins[classes] * by_word[texts[rows], self.starts[classes]]
        shown[rows] = self.starts[classes] + pick(weights, rng)
        return shown

    @cached_property
    def _stand_ins(self) -> np.ndarray:
        table = np.zeros((len(self.starts), self.next_word.width))
        table[self.classes, np.arange(len(self.classes)) - self.starts[self.classes]] = (
            self.stand_ins
        )
        return table

    def _next(
        self,
        history: np.ndarray,
        topics: np.ndarray,
        by_class: np.ndarray,
        by_word: np.ndarray,
        texts: np.ndarray,
        rng: np.random.Generator,
    ) -> np.ndarray:
        classes = self.classes[history]
        keys = _keys(self.next_class, history, classes, topics)
        chances = self.next_class.chances(keys) * by_class
        words, rows = np.zeros(len(texts), np.int64), np.arange(len(texts))
        for _ in range(TRIES):
            drawn = pick(chances[rows], rng)
            keys = _keys(self.next_word, history[:, rows], classes[:, rows], topics[rows])
            weights = self.next_word.chances([key * BASE + drawn for key in keys])
            weights *= by_word[texts[rows], self.starts[drawn]]
            words[rows] = self.starts[drawn] + pick(weights, rng)
            kept = weights.sum(1) / SUITED
            chances[rows, drawn] *= kept
            if not len(rows := rows[rng.random(len(rows)) > kept]):
                break
        return words


def _keys(
    backoff: Backoff, words: History, classes: History, topics: np.ndarray
) -> list[np.ndarray]:
    return [context_keys(level.pattern, words, classes, topics) for level in backoff.levels]


def pick(weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One column of each row, by weight."""
    sums = weights.cumsum(1)
    return np.asarray((sums >= (1 - rng.random(len(sums)))[:, None] * sums[:, -1:]).argmax(1))
