"""Find where a text repeats a number, a date or a category of its own row."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from synth.fakers.prose.quotes import Quote, quotes_of
from synth.parsing import arrow
from synth.parsing.prose import LETTER, slot_mark

FIRST_QUOTE = 100
"""The number of the first quote's slot."""
MAX_QUOTES = 24
MAX_TRIED_CELLS, MIN_TRIED_ROWS, MAX_TRIED_ROWS = 20_000, 200, 2000
MIN_HITS = 5
# A text must hold its own row's value this many times as often as another row's.
MIN_ODDS = 2.5
_JOINED = re.compile(rf"{LETTER}{{2}}|\d[.,:/-]\d|{LETTER}[.]?@|@{LETTER}")


def mark_quotes(texts: list[str], rows: pa.Table) -> list[Quote]:
    """Put a slot in place of each. The longest go first, as a date holds numbers too."""
    most = np.clip(MAX_TRIED_CELLS // max(rows.num_columns, 1), MIN_TRIED_ROWS, MAX_TRIED_ROWS)
    tried = np.unique(np.linspace(0, len(texts) - 1, most).astype(int))
    sample = [texts[at] for at in tried]
    ranked = sorted(_candidates(sample, rows.take(tried)), key=lambda one: -one[0])
    quotes: list[Quote] = []
    for _, quote, values in ranked:
        if len(quotes) < MAX_QUOTES and _is_quoted(sample, values):
            mark = slot_mark(FIRST_QUOTE + len(quotes))
            written = quote.written(arrow.plain(rows[quote.column])).to_pylist()
            texts[:] = [_marked(*pair, mark) for pair in zip(texts, written, strict=True)]
            sample = [texts[at] for at in tried]
            quotes.append(quote)
    return quotes


def _candidates(texts: list[str], rows: pa.Table) -> Iterator[tuple[int, Quote, list[str | None]]]:
    """Each with how many characters it would take out of the texts."""
    for name in rows.column_names:
        column = arrow.plain(rows[name])
        for quote in quotes_of(name, column):
            values = quote.written(column).to_pylist()
            sizes = [len(v) for text, v in zip(texts, values, strict=True) if v and v in text]
            if len(sizes) >= MIN_HITS:
                yield sum(sizes), quote, values


def _is_quoted(texts: list[str], values: list[str | None]) -> bool:
    """Beyond chance, and so clearly that a text seldom has another row's value instead."""
    own = [_holds(text, value) for text, value in zip(texts, values, strict=True)]
    hits, strays, differing = sum(own), 0, 0
    for shift in (len(values) * part // 4 for part in (1, 2, 3)):
        others = zip(texts, values, values[shift:] + values[:shift], strict=True)
        pairs = [(text, other) for text, value, other in others if other != value]
        strays, differing = strays + sum(_holds(*pair) for pair in pairs), differing + len(pairs)
    by_chance = strays * len(texts) / max(differing, 1)
    return differing > 0 and hits >= MIN_HITS + MIN_ODDS * by_chance


def _holds(text: str, value: str | None) -> bool:
    return value is not None and value in text and _marked(text, value, "") != text


def _marked(text: str, value: str | None, mark: str) -> str:
    """Only where the value stands by itself: the 12 of 12.50 or of A12 is no quote of 12."""
    at = text.find(value) if value else -1
    while value and at >= 0:
        end = at + len(value)
        if _is_joined(text, at) or _is_joined(text, end):
            at = text.find(value, at + 1)
        else:
            text = text[:at] + mark + text[end:]
            at = text.find(value, at + len(mark))
    return text


def _is_joined(text: str, edge: int) -> bool:
    """Whether a word, a number or an email address runs across the edge."""
    near = (_JOINED.match(text, start) for start in (edge - 2, edge - 1) if start >= 0)
    return any(found and found.end() > edge for found in near)
