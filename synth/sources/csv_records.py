"""Which lines of a CSV file are records, and which are totals, units, notes or a second header.

One rule decides: a line is no record if its signs of that outweigh its values by MARGIN.
"""

import itertools
import logging
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.parsing.texts import is_blank, mask, matches
from synth.sources.csv_lines import Lines

log = logging.getLogger(__name__)
MARGIN = 2
USUAL_SHARE = 2 / 3
MAX_EDGE_LINES, MAX_LOGGED, HABIT_LINES = 10, 20, 2000
_TOTAL = (
    r"(?i)(^|\PL)((sub|zwischen|gesamt)?(totale?s?|totaal|sum|summ[ae]|somme)|gesamt|insgesamt"
    r"|average|mean|count|rows|итого|всего)(\PL|$)|[合小总総][计計]"
)


class _Habits(NamedTuple):
    """For each column, whether it is usually filled, and whether usually with numbers or dates."""

    is_filled: list[bool]
    is_numeric: list[bool]
    width: float
    """How many cells a line is usually written with."""

    @classmethod
    def of(cls, lines: Lines) -> Self:
        columns = [one.combine_chunks() for one in lines.cells[:HABIT_LINES].columns]
        filled = [one.filter(~is_blank(one)) for one in columns]
        numbers = [_is_number(one).sum() for one in filled]
        return cls(
            [one.null_count <= (1 - USUAL_SHARE) * len(one) for one in columns],
            [n > 1 and n >= USUAL_SHARE * len(one) for n, one in zip(numbers, filled, strict=True)],
            np.quantile(lines.widths, 1 - USUAL_SHARE) if len(lines.widths) else 0,
        )


def only_records(
    blocks: Iterator[Lines], header: list[str | None], label: str, may_infer: bool
) -> Iterator[Lines]:
    """Each block, as wide as the header or wider. Without `may_infer`, a line is judged alone."""
    habits, skipped = None, []
    for block, following in itertools.pairwise(itertools.chain(blocks, [None])):
        assert block
        block = _widened(block, len(header))
        is_first = habits is None
        alone = _Habits(list(map(bool, header)), [False] * len(header), sum(map(bool, header)))
        habits = habits or (_Habits.of(block) if may_infer else alone)
        doubts = np.where(_repeats(block.cells, header), MARGIN, _doubts(block, habits))
        for is_edge, from_edge in ((is_first, doubts), (not following, doubts[::-1])):
            # Units and notes stand above the first record or below the last.
            run = np.argmax(from_edge < MARGIN - 1) if len(doubts) else 0
            from_edge[:run] += may_infer and is_edge and run <= MAX_EDGE_LINES
        skipped += block.numbers[doubts >= MARGIN].tolist()
        yield block.at(np.flatnonzero(doubts < MARGIN))
    if skipped:
        more = f" and {len(skipped) - MAX_LOGGED:,} more" if len(skipped) > MAX_LOGGED else ""
        numbers = ", ".join(map(str, skipped[:MAX_LOGGED])) + more
        log.warning("These lines of %s are no records, and are skipped: %s.", label, numbers)


def _widened(lines: Lines, width: int) -> Lines:
    cells = lines.cells
    for at in range(cells.num_columns, width):
        cells = cells.append_column(str(at), pa.nulls(len(cells), pa.string()))
    return lines._replace(cells=cells)


def _repeats(cells: pa.Table, header: list[str | None]) -> np.ndarray:
    """Which lines are the header again, or the dashes that underline it."""
    named = [(cells.column(at), name) for at, name in enumerate(header) if name]
    same = [mask(pc.equal(column, name)) for column, name in named]
    dashes = [mask(pc.starts_with(column, "--")) for column, _ in named]
    return np.asarray(np.all(same, 0) | np.all(dashes, 0))


def _doubts(lines: Lines, habits: _Habits) -> np.ndarray:
    """Signs, less values. Gaps and words count twice at most, since a record can have many."""
    gaps, words, totals, numbers, with_digits, texts = np.zeros((6, len(lines.cells)), int)
    for column, is_filled, is_numeric in zip(
        lines.cells.columns, habits.is_filled, habits.is_numeric, strict=False
    ):
        is_gap, is_number, has_digit, is_total, is_text = _kinds(column.combine_chunks())
        gaps += is_gap & is_filled
        words += is_text & is_numeric
        totals += is_total
        numbers += is_number
        texts += is_text & ~is_total & (not is_numeric)
        with_digits += is_text & ~is_total & (not is_numeric) & has_digit
    values = np.where(totals, texts - with_digits, texts + 2 * numbers)
    is_total, is_short = totals > 0, lines.widths < habits.width
    signs = gaps.clip(max=2) + words.clip(max=2) + is_short + is_total + (is_total & (gaps > 0))
    return np.asarray(signs - values)


def _kinds(column: pa.Array) -> np.ndarray:
    """Which cells are empty, are numbers, have a digit, name a total, and are other than N/A."""
    encoded = pc.dictionary_encode(column)
    cells = encoded.dictionary
    kinds = np.zeros((5, len(cells) + 1), bool)
    kinds[0, -1], kinds[1, :-1] = True, _is_number(cells)
    others = np.flatnonzero(~kinds[1, :-1])
    texts = cells.take(others)
    kinds[2:, others] = matches(texts, r"\d"), matches(texts, _TOTAL), ~is_blank(texts)
    return kinds[:, encoded.indices.fill_null(-1).to_numpy()]


def _is_number(texts: pa.Array) -> np.ndarray:
    """Or a date or a time, in digits."""
    return matches(texts, r"^[^\pL\pN]*\d[^\pL]*([TeE][^\pL]+)?Z?$")
