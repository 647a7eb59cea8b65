"""Decide which columns are learned as free text."""

from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.columns.holders import Holders
from synth.columns.people import ValueCounts
from synth.columns.roles import Treatment
from synth.columns.writers import min_writers
from synth.inference.prose.texts import Texts, readable_columns
from synth.parsing import arrow
from synth.parsing.prose import UNSPACED
from synth.parsing.texts import is_blank, matches, spread, trimmed
from synth.spec.columns import Fake, Role

MIN_PHRASE_WORDS, MIN_SENTENCE_WORDS = 3, 6
MIN_RARE_SHARE = 0.25
MIN_SHARED_SHARE, MIN_SHARED_WORDS = 0.6, 5
MIN_POINTED_AT = 50
"""Fewer people than this, at whom the rows point, are staff or the like, and no text's subject."""


def with_prose(
    table: pa.Table,
    treatments: Sequence[Treatment],
    holders: Holders,
    identifiers: Collection[str],
    pointing: Sequence[str],
) -> list[Treatment]:
    """`pointing` are columns that number the people at whom the rows point."""
    about = [name for name in pointing if len(pc.unique(table[name])) >= MIN_POINTED_AT]
    found = {
        one.name: one.model_copy(update={"role": Role.PROSE, "describes": about, "counted_by": []})
        for one in treatments
        if one.role == Role.PROSE or _is_free_text(table[one.name], one, holders, identifiers)
    }
    others = table.select(readable_columns([found.get(one.name, one) for one in treatments]))
    return [
        _judged(table[one.name], one, found[one.name], others, holders)
        if one.name in found
        else one
        for one in treatments
    ]


def typical_words(texts: pa.Array) -> float:
    """The median number. Where there are no spaces, two characters count as a word."""
    texts = pc.utf8_slice_codeunits(spread(texts, 1000), 0, 500)
    words = pc.count_substring_regex(texts, rf"[{UNSPACED}]{{2}}|[^\s{UNSPACED}]*\pL\pL\S*")
    return float(np.median(words.to_numpy())) if len(texts) else 0.0


def _is_free_text(
    column: pa.ChunkedArray, guessed: Treatment, holders: Holders, identifiers: Collection[str]
) -> bool:
    """Whether many rows hold several words that a category could not keep."""
    kind, is_repeated = column.type, guessed.name in identifiers and guessed.fake == Fake.CODE
    if guessed.is_chosen or guessed.is_public or not arrow.is_text(kind):
        return False
    if guessed.role == Role.DROP or not (guessed.fake in (None, Fake.BLANK) or is_repeated):
        return False
    if isinstance(kind, pa.JsonType) or getattr(kind, "ordered", False):
        return False
    min_rows, people = holders.threshold(guessed)
    tally = ValueCounts.of(column, people)
    is_filled = ~is_blank(trimmed(tally.values))
    is_lost = is_filled & ((tally.holders < min_rows) | bool(guessed.fake))
    lost = tally.values.filter(is_lost)
    if tally.rows[is_lost].sum() <= MIN_RARE_SHARE * tally.rows[is_filled].sum():
        return False
    is_markup = matches(spread(lost, 100), r'^\s*(\{\s*["\']|\[\s*[]{"\'\d]|<\?xml)').mean() > 0.5
    return not is_markup and typical_words(lost) >= MIN_PHRASE_WORDS


def _judged(
    column: pa.ChunkedArray,
    guessed: Treatment,
    prose: Treatment,
    others: pa.Table,
    holders: Holders,
) -> Treatment:
    texts = Texts.of(column, others, holders.writers(prose), holders.min_rows)
    (share, count), least = texts.shared_words(), min_writers(holders.min_rows)
    reason = f"free text, of which too little is shared by {least} people to learn from"
    unlearned = Treatment(
        name=prose.name, role=Role.TEXT, fake=Fake.BLANK, reason=reason, is_unshared=True
    )
    if not guessed.is_chosen and guessed.fake != Fake.BLANK and not _are_lost_sentences(column):
        unlearned = guessed
    if share < MIN_SHARED_SHARE or count < MIN_SHARED_WORDS:
        return unlearned
    reason = f"free text, {share:.0%} of whose words are used by {least} people or more"
    otherwise = None if guessed.is_chosen else (unlearned.role, unlearned.fake)
    return prose.model_copy(
        update={"fake": Fake.SENTENCE, "reason": reason, "otherwise": otherwise}
    )


def _are_lost_sentences(column: pa.ChunkedArray) -> bool:
    """A category would write (other) in place of most."""
    tally = ValueCounts.of(column, None)
    return tally.rare_share(2) > 0.5 and typical_words(tally.values) >= MIN_SENTENCE_WORDS
