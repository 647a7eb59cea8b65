"""Fit the chain that draws a text: its length, its classes and its words."""

from collections.abc import Sequence

import numpy as np

from synth.columns.writers import min_writers
from synth.fakers.prose.backoff import BASE, Backoff
from synth.fakers.prose.chain import END, STAGES, Chain, stages_of
from synth.fakers.prose.tilts import Tilts, rounded
from synth.fitting.counted.prose.corpus import Corpus
from synth.fitting.counted.prose.runs import fit_backoff
from synth.fitting.counted.prose.tilts import Draws, Trait, fit_tilts
from synth.parsing.prose import are_gaps

CLASS_CONTEXTS = ("twww", "wwww", "www", "cccc", "ww", "ccc", "cw", "cc", "w", "c", "")
WORD_CONTEXTS = ("tww", "www", "ww", "cw", "w", "c", "")
_BAND_WIDTH, _FLATNESS, _SELDOM = 1.6, 5.0, 0.1
# With this many texts, a row's tilts are raised to the power 1.5.
_FEW_TEXTS = 2000


def fit_chain(corpus: Corpus, traits: Sequence[Trait], topic: int | None, min_rows: int) -> Chain:
    """`traits` have each text's band."""
    lengths = np.bincount(corpus.texts) - 1
    edges = _edges(lengths, min_writers(min_rows))
    bands, count = np.searchsorted(edges[1:-1], lengths, side="right"), len(edges) - 1
    shares, texts = np.bincount(bands, minlength=count) / len(bands), np.arange(len(bands))
    chances = np.tile(shares.astype(np.float32), (len(bands), 1))
    draws = Draws(chances, np.zeros_like(bands), bands, count, texts, np.ones(len(bands)))
    own = [Trait(one.bands[corpus.texts], one.size) for one in (*traits, Trait(bands, count))]
    stages = Trait(stages_of(corpus.tokens.places, own[-1].bands, edges), count * STAGES)
    topics = None if topic is None else own[topic].bands
    next_class, class_tilts = _classes(corpus, [*own[:-1], stages], topics, min_rows)
    next_word, word_tilts = _words(corpus, own, topics, min_rows)
    pace = class_tilts.pop(len(traits))
    # Pooling and smoothing flatten the tilts of a small table.
    power = 1 + _FEW_TEXTS / (_FEW_TEXTS + len(lengths))
    for tilts in (class_tilts, word_tilts):
        tilts |= {at: tilts[at].raised(power) for at in range(len(traits))}
    return Chain(
        stand_ins=rounded(_stand_ins(corpus)),
        classes=corpus.word_classes,
        edges=edges,
        lengths=rounded(shares),
        next_class=next_class,
        next_word=next_word,
        length_tilts=fit_tilts(draws, traits, corpus.writers, min_rows),
        pace=pace,
        class_tilts=class_tilts,
        word_tilts=word_tilts,
        again=rounded(_again(corpus)),
        topic=topic or 0,
    )


def _edges(lengths: np.ndarray, least: int) -> np.ndarray:
    """Each band has enough texts, and is wide enough for a sentence to find its end in."""
    ordered, edges = np.sort(lengths), [0]
    while True:
        enough = int(np.searchsorted(ordered, edges[-1])) + max(3 * least, len(ordered) // 12)
        edge = max(ordered[min(enough, len(ordered) - 1)] + 1, int(_BAND_WIDTH * edges[-1]) + 1)
        if np.count_nonzero(ordered >= edge) < 3 * least:
            return np.array([*edges, ordered[-min(least, len(ordered))] + 1])
        edges.append(edge)


def _classes(
    corpus: Corpus, traits: Sequence[Trait], topics: np.ndarray | None, min_rows: int
) -> tuple[Backoff, Tilts]:
    contexts = corpus.contexts(CLASS_CONTEXTS, topics)
    backoff = fit_backoff(corpus, contexts, corpus.classes)
    chances, firsts = backoff.chances(list(contexts.values())), np.zeros_like(corpus.classes)
    draws = Draws(chances, firsts, corpus.classes, backoff.width, corpus.texts, corpus.weights)
    return backoff, fit_tilts(draws, traits, corpus.writers, min_rows)


def _words(
    corpus: Corpus, traits: Sequence[Trait], topics: np.ndarray | None, min_rows: int
) -> tuple[Backoff, Tilts]:
    firsts = np.searchsorted(corpus.word_classes, corpus.classes)
    contexts = {
        one: keys * BASE + corpus.classes
        for one, keys in corpus.contexts(WORD_CONTEXTS, topics).items()
    }
    backoff = fit_backoff(corpus, contexts, corpus.words - firsts)
    rows = np.flatnonzero(np.bincount(corpus.word_classes)[corpus.classes] > 1)
    chances = backoff.chances([keys[rows] for keys in contexts.values()])
    chosen, size = corpus.words[rows], len(corpus.vocabulary)
    draws = Draws(chances, firsts[rows], chosen, size, corpus.texts[rows], corpus.weights[rows])
    own = [Trait(one.bands[rows], one.size) for one in traits]
    return backoff, fit_tilts(draws, own, corpus.writers, min_rows)


def _stand_ins(corpus: Corpus) -> np.ndarray:
    """A rare word is most like the least common shared ones, and a rare gap like the commonest."""
    uses = np.bincount(corpus.words, corpus.weights)
    is_rare = np.array(corpus.vocabulary, object) == ""
    is_rare[END] = False
    weights = np.where(are_gaps(corpus.vocabulary), uses**2, uses**-_FLATNESS) * ~is_rare
    return np.asarray(weights / np.bincount(corpus.word_classes, weights)[corpus.word_classes])


def _again(corpus: Corpus) -> np.ndarray:
    """For a word that seldom comes back within a text, how often it does over chance's rate."""
    size, words, weights = len(corpus.vocabulary), corpus.words, corpus.weights
    is_first = np.zeros(len(words), bool)
    is_first[np.unique(corpus.texts * size + words, return_index=True)[1]] = True
    later = np.bincount(corpus.texts)[corpus.texts] - corpus.tokens.places - 1
    room = np.bincount(words, is_first * later * weights, size)
    firsts, repeats = (np.bincount(words, own * weights, size) for own in (is_first, ~is_first))
    expected = room * firsts / np.maximum(weights.sum() - room, 1)
    is_avoided = repeats < np.minimum(expected, _SELDOM * firsts)
    return np.where(is_avoided, (repeats + 1) / (expected + 1), 1)
