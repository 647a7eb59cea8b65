"""How each shared word is written, and how the texts use capitals."""

import numpy as np

from synth.fakers.prose.spelling import Manner, Spelling
from synth.fakers.prose.tilts import rounded
from synth.fitting.counted.prose.corpus import Corpus
from synth.parsing.prose import are_stops


def fit_spelling(corpus: Corpus, least: int) -> Spelling:
    tokens = corpus.tokens
    is_inside = ~tokens.before(are_stops(tokens.spellings)[tokens.spelt], True).astype(bool)
    manners = _manners(corpus, is_inside)
    counts = np.bincount(manners, minlength=len(Manner))
    counts[1:] *= counts[1:] >= least
    # Capitals in odd places are one writer's mark, unless many write them.
    is_plain = [one in (one.lower(), one.capitalize(), one.upper()) for one in tokens.spellings]
    is_allowed = (corpus.writers.share(tokens.spelt, tokens.texts) | is_plain)[tokens.spelt]
    is_allowed &= (np.array(corpus.vocabulary, object) != "")[corpus.words]
    own = manners[tokens.texts]
    words = _usual(corpus, is_allowed & is_inside & (own == Manner.SENTENCE), corpus.vocabulary)
    capitals = [word.capitalize() if word.islower() else word for word in words]
    titled = _usual(corpus, is_allowed & is_inside & (own == Manner.TITLE), capitals)
    return Spelling(words=words, titled=titled, manners=rounded(counts + np.eye(len(Manner))[0]))


def _manners(corpus: Corpus, is_inside: np.ndarray) -> np.ndarray:
    tokens = corpus.tokens
    flags = [(w.islower(), w.isupper(), len(w) > 3 and w.isalpha()) for w in tokens.spellings]
    is_lower, is_upper, is_long = np.array(flags)[tokens.spelt].T
    has_case = np.array([w.lower() != w.upper() for w in tokens.spellings])[tokens.spelt]
    is_telling = is_long & is_inside & has_case
    cased, lower, upper, telling, capitals = (
        np.bincount(tokens.texts, own)
        for own in (has_case, is_lower, is_upper, is_telling, is_telling & ~is_lower)
    )
    signs = [cased == 0, lower == cased, upper == cased, capitals > np.maximum(0.7 * telling, 1)]
    return np.select(signs, [Manner.SENTENCE, Manner.LOWER, Manner.UPPER, Manner.TITLE], 0)


def _usual(corpus: Corpus, is_counted: np.ndarray, otherwise: list[str]) -> list[str]:
    """Each word's commonest spelling among the counted tokens."""
    spelt, words = corpus.tokens.spelt[is_counted], corpus.words[is_counted]
    spellings, first, counts = np.unique(spelt, return_index=True, return_counts=True)
    usual = list(otherwise)
    for at in np.argsort(counts, kind="stable"):
        usual[words[first[at]]] = corpus.tokens.spellings[spellings[at]]
    return usual
