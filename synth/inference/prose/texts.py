"""A column's texts as they are learned: each once, with slots, and with who wrote it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.columns.people import MAX_OWN_ROWS, count_holders
from synth.columns.roles import Treatment
from synth.columns.writers import MIN_ROWS, Writers, min_writers, nearly_equal
from synth.dataset.fingerprints import fingerprints
from synth.fakers.prose.quotes import Quote
from synth.inference.prose.mentions import Found, Mention, mark_contacts, mark_names, nothing_found
from synth.inference.prose.quotes import FIRST_QUOTE, mark_quotes
from synth.parsing import arrow
from synth.parsing.prose import MAX_CHARACTERS, Tokens, slot_mark, tidied
from synth.parsing.texts import is_blank, trimmed
from synth.seeds import derive_rng
from synth.spec.columns import Fake, Role

# A random part of a column is learned, so that its time keeps in step with the table's.
LEARNED_BYTES, BYTES_A_ROW, MAX_LEARNED_BYTES = 1_000_000, 50, 6_000_000
MAX_SIGNED_SHARE = 0.1
"""A name or a number that more of the texts have is the firm's own, and tells no writer."""


@dataclass(frozen=True)
class Texts:
    """`rows` has the other columns of each text's row. None of this is stored."""

    tokens: Tokens
    writers: Writers
    rows: pa.Table
    lengths: np.ndarray
    """In characters."""
    quotes: list[Quote]
    mentions: Found

    @classmethod
    def of(
        cls,
        column: pa.ChunkedArray,
        others: pa.Table,
        holders: Sequence[np.ndarray],
        min_rows: int,
        parts: int = 1,
    ) -> Self:
        """`holders` number each row's person, and then whoever else may hold it. Of a long column,
        it reads `parts` times as much as is learned."""
        values = arrow.plain(column)
        chosen = _chosen_rows(values, parts)
        texts, rows = tidied(values.take(chosen)), others.take(chosen)
        lengths, found = np.array(list(map(len, texts)), np.int64), nothing_found()
        quotes = mark_quotes(texts, rows) if texts else []
        mark_contacts(texts, found, least := min_writers(min_rows))
        tokens = Tokens.of(texts)
        groups = _apart_if_forms(nearly_equal(tokens, len(texts)), texts, rows, quotes)
        people, *levels = (np.unique(own[chosen], return_inverse=True)[1] for own in holders)
        counts = [(groups, least), *((level, max(min_rows, MIN_ROWS)) for level in levels)]
        counts += [(people, least)] * (len(set(people)) < len(people))
        counts += _signers(found, (Mention.EMAIL, Mention.PHONE), len(texts), least)
        tokens = mark_names(tokens, Writers(counts), found)
        writers = Writers(counts + _signers(found, (Mention.NAME,), len(texts), least))
        return cls(tokens, writers, rows, lengths, quotes, found)

    def shared_words(self) -> tuple[float, int]:
        """The share of the words that enough writers use, and how many distinct ones those are."""
        words = self.tokens.words[~self.tokens.is_gap]
        is_shared = self.writers.share(words, self.tokens.texts[~self.tokens.is_gap])
        return float(is_shared[words].sum() / max(len(words), 1)), int(is_shared.sum())


def readable_columns(treatments: Sequence[Treatment]) -> list[str]:
    """Those that a text may go by or repeat."""
    kept = (one for one in treatments if one.role not in (Role.DROP, Role.PROSE))
    return [one.name for one in kept if one.fake not in (Fake.BLANK, Fake.SENTENCE, Fake.BYTES)]


def _chosen_rows(values: pa.Array, parts: int) -> np.ndarray:
    """The first row of each text that is not blank. Of a long column, a hash of the text chooses,
    so that much the same part is read after the source has grown."""
    texts = trimmed(values)
    rows = np.flatnonzero(~is_blank(texts))
    rows = rows[np.unique(fingerprints(texts)[rows], return_index=True)[1]]
    sizes = pc.binary_length(texts).take(rows).to_numpy().clip(max=MAX_CHARACTERS)
    most = np.clip(BYTES_A_ROW * len(values), LEARNED_BYTES, MAX_LEARNED_BYTES)
    return derive_rng(0, "texts").permutation(np.sort(rows[sizes.cumsum() <= parts * most]))


def _signers(
    found: Found, kinds: Sequence[Mention], count: int, least: int
) -> list[tuple[np.ndarray, int]]:
    """Texts with the same name, say, may be one person's. Of several, the rarest tells most."""
    levels = []
    for kind in kinds:
        mentions, holders = sorted(set(found.get(kind, ()))), np.arange(count)
        uses, firsts = Counter(span for _, span in mentions), dict[str, int]()
        for at, span in sorted(mentions, key=lambda one: -uses[one[1]]):
            if 1 < uses[span] <= max(MAX_OWN_ROWS, MAX_SIGNED_SHARE * count):
                holders[at] = count + firsts.setdefault(span, len(firsts))
        levels += [(holders, least)] * bool(firsts)
    return levels


def _apart_if_forms(
    groups: np.ndarray, texts: list[str], rows: pa.Table, quotes: Sequence[Quote]
) -> np.ndarray:
    """Nearly equal texts are a form that the rows fill in, and nobody's own words, if they repeat
    more distinct values of their rows than one person has rows."""
    values = [np.full(len(texts), -1)]
    for number, quote in enumerate(quotes, FIRST_QUOTE):
        is_quoted = [slot_mark(number) in text for text in texts]
        values.append(np.where(is_quoted, arrow.codes(rows[quote.column]), -1))
    distinct = np.max([count_holders(groups, own + 1) - 1 for own in values], 0)
    return np.where(distinct[groups] > MAX_OWN_ROWS, np.arange(len(groups)), groups)
