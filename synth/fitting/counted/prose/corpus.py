"""Real texts as numbered words and classes. None of it is stored."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from synth.columns.writers import Writers
from synth.fakers.prose.backoff import BASE, MAX_CONTEXT, context_keys
from synth.fakers.prose.chain import END
from synth.fitting.counted.prose.classes import endings_of, rare_classes, shared_classes
from synth.parsing.prose import FIRST_SLOT, Tokens, are_gaps, are_stops

MAX_WORDS = 3800
_END, _WORD, _GAP, _STOP, _SLOT = range(5)
MAX_CLASSES, GAP_CLASSES, STOP_CLASSES = 120, 6, 2


@dataclass(frozen=True)
class Corpus:
    """Each text's `tokens` close with an empty one, which is END."""

    tokens: Tokens
    writers: Writers
    vocabulary: list[str]
    """The shared words, class by class. The last of a class may be empty: it is then all the rare
    words that are used like that class's."""
    word_classes: np.ndarray
    words: np.ndarray

    @classmethod
    def of(cls, tokens: Tokens, writers: Writers, count: int) -> Self:
        tokens = _closed(tokens, count)
        kinds, uses = _kinds(tokens.vocabulary), np.bincount(tokens.words)
        shared = np.flatnonzero(writers.share(tokens.words, tokens.texts) | (kinds == _END))
        shared = shared[np.lexsort((-uses[shared], kinds[shared] != _END))][:MAX_WORDS]
        classes = np.full(len(uses), -1)
        classes[shared] = _shared_classes(tokens.words, shared, kinds[shared])
        class_kinds = kinds[shared][np.unique(classes[shared], return_index=True)[1]]
        is_rare = classes[tokens.words] < 0
        rare_kinds = np.where(np.isin(kinds, class_kinds) & (kinds < _SLOT), kinds, _WORD)
        is_allowed = rare_kinds[tokens.words[is_rare], None] == class_kinds
        endings = endings_of(tokens.vocabulary)
        own = rare_classes(tokens.words, classes[tokens.words], endings, is_allowed)
        # In the alphabet's order, since that of first use would spell out the first texts.
        listed = sorted(shared.tolist(), key=tokens.vocabulary.__getitem__)
        ranks = np.full(len(uses), len(listed))
        ranks[listed] = np.arange(len(listed))
        keys, words = np.unique(own * BASE + ranks[tokens.words], return_inverse=True)
        spelt = [*(tokens.vocabulary[at] for at in listed), ""]
        return cls(tokens, writers, [spelt[at] for at in keys % BASE], keys // BASE, words)

    @property
    def texts(self) -> np.ndarray:
        return self.tokens.texts

    @cached_property
    def classes(self) -> np.ndarray:
        return np.asarray(self.word_classes[self.words])

    @cached_property
    def _history(self) -> np.ndarray:
        lags = range(1, MAX_CONTEXT + 1)
        return np.stack([self.tokens.before(self.words, END, lag) for lag in lags])

    def contexts(self, patterns: Sequence[str], topics: np.ndarray | None) -> dict[str, np.ndarray]:
        """Each token's, in each pattern. Without their `topics`, in those that need none."""
        if topics is None:
            patterns, topics = [one for one in patterns if "t" not in one], self.texts
        classes = self.word_classes[self._history]
        return {one: context_keys(one, self._history, classes, topics) for one in patterns}

    @cached_property
    def weights(self) -> np.ndarray:
        """A run that too few writers use weighs 1 for each of them, however often they repeat it.
        Else its shared parts would grow so likely that they came out together again."""
        repeats, runs = np.ones(len(self.words)), self.tokens.words
        for _ in range(2):
            runs = self.tokens.before(runs, -1) * len(self.tokens.vocabulary) + self.tokens.words
            runs = np.unique(runs, return_inverse=True)[1]
            rare = np.flatnonzero(~self.writers.share(runs, self.texts)[runs])
            own = self.writers.repeats(runs[rare], self.texts[rare])
            repeats[rare] = np.maximum(repeats[rare], own)
        return 1 / repeats


def _closed(tokens: Tokens, count: int) -> Tokens:
    texts = np.arange(count)
    ends = np.searchsorted(tokens.texts, texts, side="right")
    spelt = np.insert(tokens.spelt, ends, len(tokens.spellings))
    return Tokens([*tokens.spellings, ""], spelt, np.insert(tokens.texts, ends, texts))


def _kinds(vocabulary: list[str]) -> np.ndarray:
    """Each slot is a kind of its own, so that no other word takes its place."""
    slots = np.array([ord(word[:1] or " ") - FIRST_SLOT for word in vocabulary])
    is_slot, is_end = (slots >= 0) & (slots < BASE), np.array(vocabulary, object) == ""
    signs = [is_end, is_slot, are_stops(vocabulary), are_gaps(vocabulary)]
    return np.select(signs, [_END, _SLOT + slots, _STOP, _GAP], _WORD)


def _shared_classes(words: np.ndarray, shared: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """More text tells more classes apart. All other words are one more word, in its own class."""
    numbers, size = np.full(words.max() + 1, len(shared)), len(shared) + 1
    numbers[shared] = np.arange(len(shared))
    codes = numbers[words]
    pairs = sparse.csr_array((np.ones(len(codes)), (np.roll(codes, 1), codes)), (size, size))
    most = min(math.isqrt(len(words)) // 4 + 12, len(shared) // 3 + 1, MAX_CLASSES)
    counts = {_WORD: most, _GAP: GAP_CLASSES, _STOP: STOP_CLASSES}
    return shared_classes(pairs, np.append(kinds, kinds.max() + 1), counts)[:-1]
