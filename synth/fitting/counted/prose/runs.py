"""Find the runs that enough writers share, and the chance of each."""

from collections.abc import Mapping

import numpy as np

from synth.fakers.prose.backoff import BASE, Backoff, Level
from synth.fakers.prose.tilts import rounded
from synth.fitting.counted.prose.corpus import Corpus

# What a token still weighs once a level has its run.
_EXPLAINED = 0.1
# New texts have fewer of the shared runs than those in which the runs were found.
_UNSHARED = 2.3


def fit_backoff(corpus: Corpus, contexts: Mapping[str, np.ndarray], symbols: np.ndarray) -> Backoff:
    """A context passes on the share of its tokens whose runs are not shared. The next level is
    learned mostly from those, so that every symbol is drawn as often as the real texts have it.

    The last level has no context, and holds every symbol: each is a shared word or a class.
    """
    levels, is_explained = [], np.zeros(len(symbols), bool)
    for pattern, keys in contexts.items():
        runs, own = np.unique(keys * BASE + symbols, return_inverse=True)
        is_shared = corpus.writers.share(own, corpus.texts) | (not pattern)
        counts = np.bincount(own, corpus.weights * np.where(is_explained, _EXPLAINED, 1))
        counts[~is_shared] *= _UNSHARED
        groups = np.unique(runs // BASE, return_inverse=True)[1]
        chances = (counts / np.bincount(groups, counts)[groups])[is_shared]
        levels.append(Level(pattern=pattern, runs=runs[is_shared], chances=rounded(chances)))
        is_explained |= is_shared[own]
    return Backoff(width=int(symbols.max()) + 1, levels=levels)
