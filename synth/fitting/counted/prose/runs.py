"""Find the runs that enough writers share, and the chance of each."""

from collections.abc import Mapping

import numpy as np

from synth.fakers.prose.backoff import BASE, Backoff, Level
from synth.fakers.prose.tilts import rounded
from synth.fitting.counted.prose.corpus import Corpus

# Of a token, this much counts at each further level that has its run.
_SPREAD = 0.1


def fit_backoff(corpus: Corpus, contexts: Mapping[str, np.ndarray], symbols: np.ndarray) -> Backoff:
    """A token counts mostly at the first level at which its run is shared, so that every symbol
    is drawn about as often as the real texts have it.

    The last level has no context, and holds every symbol: each is a shared word or a class.
    """
    runs = [np.unique(keys * BASE + symbols, return_inverse=True) for keys in contexts.values()]
    shared = [corpus.writers.share(own, corpus.texts) for _, own in runs]
    shared[-1][:] = True
    has = np.stack([is_shared[own] for is_shared, (_, own) in zip(shared, runs, strict=True)])
    drawn = has * np.where(has.cumsum(0, np.int8) == 1, np.float32(1), np.float32(_SPREAD))
    drawn *= corpus.weights / drawn.sum(0)
    levels, reaching = [], corpus.weights
    for pattern, (keys, own), is_shared, here in zip(contexts, runs, shared, drawn, strict=True):
        groups = np.unique(keys // BASE, return_inverse=True)[1]
        totals = np.bincount(groups[own], reaching)[groups[is_shared]]
        chances = np.bincount(own, here)[is_shared] / totals
        levels.append(Level(pattern=pattern, runs=keys[is_shared], chances=rounded(chances)))
        reaching = (reaching - here).clip(0)
    return Backoff(width=int(symbols.max()) + 1, levels=levels)
