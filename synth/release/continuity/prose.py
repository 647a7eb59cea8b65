"""Free text that is carried: the words that it may no longer hold, and the ids that it repeats."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.columns.writers import MIN_ROWS
from synth.dataset.fingerprints import fingerprints
from synth.dataset.keys import Tables
from synth.fakers.pool import Slot
from synth.fakers.prose.writer import Prose
from synth.fitting.decisions import DatasetDecisions, own_columns
from synth.inference.prose.texts import Texts, readable_columns
from synth.parsing import arrow
from synth.parsing.prose import Tokens, tidied
from synth.parsing.words import OTHER

PARTS = 5
"""Of a long column, words are counted in this many times as much text as a model learns from."""


def words_column(column: str) -> str:
    """Among the issued keys, the fingerprints of all the words that any model has known."""
    return f"{column} (words)"


def known_words(faker: Prose) -> pa.ChunkedArray:
    words = pa.array([word.lower() for word in faker.spelling.words], pa.string())
    return pa.chunked_array([fingerprints(words).view(np.int64)])


def words_in_use(decisions: DatasetDecisions, source: Tables, name: str, column: str) -> pa.Array:
    """The fingerprints of the words that `min_rows` people use in the source."""
    dataset, decided = decisions.dataset(source), decisions.tables[name]
    table = decided.typed(own_columns(dataset, name, decisions.families(dataset)))
    (treatment,) = (one for one in decided.released if one.name == column)
    others, least = table.select(readable_columns(decided.released)), decided.min_rows
    texts = Texts.of(table[column], others, decided.holders(table).writers(treatment), least, PARTS)
    tokens = texts.tokens
    is_shared = texts.writers.share(tokens.words, tokens.texts, max(least, MIN_ROWS))
    words = pa.array(tokens.vocabulary, pa.string()).take(np.flatnonzero(is_shared))
    return pa.array(fingerprints(words).view(np.int64))


def has_lost_word(texts: pa.ChunkedArray, faker: Prose, earlier: pa.Array) -> np.ndarray:
    """Which texts hold a word that too few people use now. One that no model knew was made up."""
    found, lost = np.zeros(len(texts), bool), np.setdiff1d(earlier, known_words(faker))
    if len(lost):
        tokens = Tokens.of(tidied(arrow.plain(texts).fill_null("")))
        own = fingerprints(pa.array(tokens.vocabulary, pa.string())).view(np.int64)
        found[tokens.texts[np.isin(own, lost)[tokens.words] & ~tokens.is_gap]] = True
    return found


def rewritten(faker: Prose, row: Mapping[str, pa.Array], rng: np.random.Generator) -> pa.Array:
    """For new rows, whose texts still repeat the ids that they had in the pool."""
    known = {
        name: pc.if_else(pc.equal(own, OTHER), None, own) if arrow.is_text(own.type) else own
        for name, own in row.items()
    }
    count = len(next(iter(row.values())))
    return faker.make(Slot(0, count, count, int(rng.integers(2**63))), rng, known)
