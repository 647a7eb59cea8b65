"""Carried free text: the runs of words that it may no longer hold, and the ids that it repeats."""

from collections.abc import Mapping
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.columns.writers import MIN_ROWS
from synth.dataset.fingerprints import fingerprints, mixed
from synth.dataset.keys import Tables
from synth.fakers.pool import Slot
from synth.fakers.prose.backoff import MAX_CONTEXT
from synth.fakers.prose.writer import Prose
from synth.fitting.decisions import DatasetDecisions
from synth.fitting.table_inputs import own_columns
from synth.inference.prose.texts import Texts, readable_columns
from synth.parsing import arrow
from synth.parsing.prose import Tokens, folded, tidied
from synth.parsing.words import OTHER

PARTS = 5
"""Of a long column, runs are counted in this many times as much text as a model learns from."""


def runs_column(column: str) -> str:
    """Among the issued keys, the fingerprints of all the runs that any model has known."""
    return f"{column} (runs)"


def known_runs(faker: Prose) -> pa.ChunkedArray:
    """A single word is a run too."""
    words = _prints([folded(word) for word in faker.spelling.words])
    runs = [reduce(mixed, words[one][::-1]) for one in faker.chain.runs()]
    return pa.chunked_array([np.concatenate([words, *runs]).view(np.int64)])


def runs_in_use(
    known: pa.Array, decisions: DatasetDecisions, source: Tables, name: str, column: str
) -> np.ndarray:
    """Those of the `known` that `min_rows` people use in the source."""
    dataset, decided = decisions.dataset(source), decisions.tables[name]
    table = decided.typed(own_columns(dataset, name, decisions.families(dataset)))
    (treatment,) = (one for one in decided.released if one.name == column)
    others, least = table.select(readable_columns(decided.released)), decided.min_rows
    texts = Texts.of(table[column], others, decided.holders(table).writers(treatment), least, PARTS)
    found, owners = _runs_among(texts.tokens, known)
    runs, codes = np.unique(found, return_inverse=True)
    return np.asarray(runs[texts.writers.share(codes, owners, max(least, MIN_ROWS))])


def has_lost_run(texts: pa.ChunkedArray, faker: Prose, earlier: pa.Array) -> np.ndarray:
    """Which texts hold a run that too few people use now. One that no model knew was made up."""
    found, lost = np.zeros(len(texts), bool), np.setdiff1d(earlier, known_runs(faker))
    if len(lost):
        tokens = Tokens.of(tidied(arrow.plain(texts).fill_null("")))
        found[_runs_among(tokens, pa.array(lost))[1]] = True
    return found


def _runs_among(tokens: Tokens, wanted: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Each place's runs that are `wanted`, and the texts that have them."""
    runs = words = _prints(tokens.vocabulary)[tokens.words]
    found, owners = [], []
    for lag in range(MAX_CONTEXT):
        runs = mixed(runs, np.roll(words, lag)) if lag else runs
        is_run = tokens.places >= lag if lag else ~tokens.is_gap
        is_run &= pc.is_in(runs.view(np.int64), wanted).to_numpy(False)
        found.append(runs[is_run].view(np.int64))
        owners.append(tokens.texts[is_run])
    return np.concatenate(found), np.concatenate(owners)


def _prints(words: list[str]) -> np.ndarray:
    return fingerprints(pa.array(words, pa.string()))


def rewritten(faker: Prose, row: Mapping[str, pa.Array], rng: np.random.Generator) -> pa.Array:
    """For new rows, whose texts still repeat the ids that they had in the pool."""
    known = {
        name: pc.if_else(pc.equal(own, OTHER), None, own) if arrow.is_text(own.type) else own
        for name, own in row.items()
    }
    count = len(next(iter(row.values())))
    return faker.make(Slot(0, count, count, int(rng.integers(2**63))), rng, known)
