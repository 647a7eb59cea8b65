"""Fit the maker of a column's free text."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from synth.columns.writers import min_writers
from synth.fakers.kinds import Blanks, Faker
from synth.fakers.prose.fillers import Days, Links
from synth.fakers.prose.tilts import Bands
from synth.fakers.prose.writer import Prose
from synth.fitting.counted.fakers import fit_faker
from synth.fitting.counted.prose.chain import fit_chain
from synth.fitting.counted.prose.corpus import Corpus
from synth.fitting.counted.prose.spelling import fit_spelling
from synth.fitting.counted.prose.tilts import Trait, telling_bands
from synth.fitting.counted.real_column import RealColumn
from synth.inference.prose.mentions import Mention
from synth.inference.prose.quotes import FIRST_QUOTE
from synth.inference.prose.texts import Texts
from synth.parsing import arrow
from synth.parsing.prose import slot_mark, tidied
from synth.spec.columns import Fake

_DATES = {
    Mention.YEAR_FIRST: "{0}-{1:02}-{2:02}",
    Mention.SLASHED_DATE: "{1:02}/{2:02}/{0}",
    Mention.DOTTED_DATE: "{2:02}.{1:02}.{0}",
}
_TWO_CAPITALS = re.compile(r"\b(?=([A-ZÀ-Ý]\w+ [A-ZÀ-Ý]\w+))")
MAX_SEARCHED = 100_000


def fit_prose(column: RealColumn, texts: Texts, banded: Sequence[Bands]) -> Faker:
    """`banded` are the columns by which a text may go."""
    if not texts.shared_words()[1]:
        return Blanks(blank="")
    count, least = len(texts.lengths), min_writers(column.min_rows)
    corpus = Corpus.of(texts.tokens, texts.writers, count)
    values = {bands.column: arrow.plain(texts.rows[bands.column]) for bands in banded}
    best = telling_bands(corpus, ((bands, values[bands.column]) for bands in banded))
    # Coarse ones come first, and leave the fine ones what they cannot explain.
    chosen = sorted(best, key=lambda bands: bands.count)
    topic = chosen.index(best[0]) if best else None
    traits = [Trait(bands.of(values[bands.column]), bands.count) for bands in chosen]
    numbers = {word: at for at, word in enumerate(corpus.vocabulary)}
    quotes = {slot_mark(at): one for at, one in enumerate(texts.quotes, FIRST_QUOTE)}
    kinds = [kind for kind in Mention if slot_mark(kind) in numbers]
    fitted = {
        "chain": fit_chain(corpus, traits, topic, column.min_rows),
        "spelling": fit_spelling(corpus, least),
        "traits": chosen,
        "quotes": {numbers[mark]: one for mark, one in quotes.items() if mark in numbers},
        "fillers": {numbers[slot_mark(kind)]: _filler(kind, column, texts) for kind in kinds},
        "longest": np.sort(texts.lengths)[-least],
    }
    return Prose.model_validate(fitted)


def _filler(kind: Mention, column: RealColumn, texts: Texts) -> Faker | Days | Links:
    """As for a column of such values, which has one of each writer."""
    if kind == Mention.LINK:
        return Links()
    owners, spans = map(np.array, zip(*texts.mentions[kind], strict=True))
    rows, least = np.unique(spans, return_index=True)[1], min_writers(column.min_rows)
    for holders, _ in texts.writers.counts:
        rows = rows[np.unique(holders[owners[rows]], return_index=True)[1]]
    if kind in _DATES:
        years = sorted(int(re.findall(r"\d{4}", one)[0]) for one in spans[rows])
        inner = years[least : len(years) - least] or [2020, 2025]
        return Days(layout=_DATES[kind], first_year=inner[0], last_year=inner[-1])
    avoided = [*spans.tolist(), *(_possible_names(column) if kind == Mention.NAME else ())]
    own, others = (pa.chunked_array([one], pa.large_string()) for one in (spans[rows], avoided))
    real = replace(column, column=own, people=None, min_rows=least, others=others)
    return fit_faker(real, Fake[kind.name])


def _possible_names(column: RealColumn) -> Collection[str]:
    """In every real text, also those that are not learned."""
    texts = tidied(column.taken[:MAX_SEARCHED])
    return sorted({pair for text in texts for pair in _TWO_CAPITALS.findall(text)})
