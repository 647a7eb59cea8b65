"""Which lines of a CSV file are records, and which are totals, units, notes or a second header.

One rule decides: a line is no record if its signs of that outweigh its values by MARGIN. What the
file's records are in the habit of having is no sign, so sparse records stay.
"""

import itertools
import logging
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.parsing.texts import is_blank, mask, matches
from synth.sources.csv_lines import Lines

log = logging.getLogger(__name__)
MARGIN = 2
USUAL_SHARE = 2 / 3
MAX_EDGE_LINES, MAX_LOGGED, HABIT_LINES = 10, 20, 2000
MIN_ADDENDS = 10
_TOTALS = (
    r"(sub|zwischen|gesamt)?(totale?s?|totaal|sum|summ[ae]|somme)|gesamt|insgesamt|итого|всего"
)
_TOTAL = rf"(?i)(^|\PL)({_TOTALS}|average|mean|count|rows)(\PL|$)|[合小总総][计計]"
_BARE_TOTAL = rf"(?i)^\PL*((grand )?({_TOTALS})|rows affected|[合小总総][计計])\PL*$"
_EMPTY, _NUMBER, _NOT_GIVEN, _TEXT = range(4)
_TEXT_MARKS = (r"[:(#*]", r"\s", r"\s.*\s", r"\d")
_WITH_DIGITS = _TEXT + 2**3


class _Habit(NamedTuple):
    """What a column's records are like."""

    is_filled: bool
    is_numeric: bool = False
    shapes: Sequence[int] = ()
    label: str | None = _BARE_TOTAL
    """How a total is named in it. None if records have such words, as in Total cholesterol."""


def _habits_of(lines: Lines) -> list[_Habit]:
    """Shapes and words are taken from the fuller lines, and not from the first and last ones."""
    columns = [one.combine_chunks() for one in lines.cells[:HABIT_LINES].columns]
    every = np.array([_shapes(one) for one in columns])
    fills = (every != _EMPTY).sum(0)
    is_full = fills >= (np.median(fills) if len(fills) else 0)
    edge = min(MAX_EDGE_LINES, len(fills) // 4)
    is_full[:edge] = is_full[len(fills) - edge :] = False
    habits = []
    for column, shapes in zip(columns, every, strict=True):
        numbers, texts = np.sum(shapes == _NUMBER), np.sum(shapes >= _TEXT)
        is_filled = column.null_count <= (1 - USUAL_SHARE) * len(column)
        is_numeric = numbers > 1 and numbers >= USUAL_SHARE * (numbers + texts)
        has_labels = not is_numeric and matches(column.filter(is_full), _TOTAL).any()
        usual = np.setdiff1d(shapes[is_full], [_EMPTY]).tolist()
        habits.append(_Habit(is_filled, is_numeric, usual, None if has_labels else _TOTAL))
    return habits


def only_records(
    blocks: Iterator[Lines], header: list[str | None], label: str, may_infer: bool
) -> Iterator[Lines]:
    """Each block, as wide as the header or wider. Without `may_infer`, a line is judged alone."""
    habits, width, skipped = [_Habit(bool(name)) for name in header], sum(map(bool, header)), []
    for at, (block, following) in enumerate(itertools.pairwise(itertools.chain(blocks, [None]))):
        assert block
        block, is_first = _widened(block, len(header)), at == 0
        if may_infer and is_first and len(block.cells):
            habits, width = _habits_of(block), np.quantile(block.widths, 1 - USUAL_SHARE)
        doubts = _doubts(block, habits, may_infer, block.widths < width)
        doubts[_repeats(block.cells, header)] = MARGIN
        if may_infer and is_first and not following:
            doubts[-1:] += MARGIN * _ends_in_sum(block.cells)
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
    long = [mask(pc.starts_with(column, "---")) for column, _ in named]
    return np.asarray(np.all(same, 0) | (np.all(dashes, 0) & np.any(long, 0)))


def _doubts(
    lines: Lines, habits: list[_Habit], may_infer: bool, is_short: np.ndarray
) -> np.ndarray:
    """Signs, less values. Gaps and words count twice at most, since a record can have many."""
    gaps, words, labels, numbers, texts, worded, usual = np.zeros((7, len(lines.cells)), int)
    is_new = np.zeros(len(lines.cells), bool)
    for at, (column, habit) in enumerate(zip(lines.cells.columns, habits, strict=False)):
        encoded = pc.dictionary_encode(column.combine_chunks(), null_encoding="encode")
        codes = encoded.indices.to_numpy()
        shapes = _shapes(encoded.dictionary)
        is_label = shapes >= _TEXT
        is_label[is_label] = matches(encoded.dictionary.filter(is_label), habit.label or "$^")
        shapes, is_label = shapes[codes], is_label[codes]
        is_text = (shapes >= _TEXT) & ~is_label & (not habit.is_numeric)
        gaps += (shapes == _EMPTY) & habit.is_filled
        words += (shapes >= _TEXT) & habit.is_numeric
        labels += is_label
        numbers += shapes == _NUMBER
        texts += is_text
        worded += is_text & (shapes < _WITH_DIGITS)
        usual += np.isin(shapes, habit.shapes)
        if not at:  # A subtotal starts with nothing, its label, or the group of the line above.
            is_new = is_text | (shapes == _NUMBER)
            is_new[1:] &= (codes[1:] != codes[:-1]) | (not may_infer)
    is_total = (labels > 0) & ~is_new
    signs = gaps.clip(max=2) + words.clip(max=2) + is_short + is_total + (is_total & (gaps > 0))
    values = np.where(is_total, worded, texts + 2 * numbers)
    return np.where(is_total | (words > 0) | (usual == 0), (signs - values).clip(0), 0)


def _shapes(cells: pa.Array) -> np.ndarray:
    """Each cell is empty, a number or a date, something like N/A, or one of a few kinds of text."""
    shapes = np.where(mask(cells.is_valid()), _NUMBER, _EMPTY)
    is_number = matches(cells, r"^[^\pL\pN]*\d[^\pL]*([TeE][^\pL]+)?Z?$")
    others = np.flatnonzero((shapes == _NUMBER) & ~is_number)
    texts = cells.take(others)
    marks = sum(matches(texts, mark) * 2**bit for bit, mark in enumerate(_TEXT_MARKS))
    shapes[others] = np.where(is_blank(texts), _NOT_GIVEN, _TEXT + marks)
    return shapes


def _ends_in_sum(cells: pa.Table) -> bool:
    """Whether the last line has the sum of a column, as a spreadsheet's total with no label has."""
    for column in cells.columns:
        if len(column) and column[-1].is_valid:
            digits = pc.replace_substring_regex(column.combine_chunks(), r"[^\d.,-]", "")
            for thousands, point in (",.", ".,"):
                plain = pc.replace_substring(
                    pc.replace_substring(digits, thousands, ""), point, "."
                )
                is_number = matches(plain, r"^-?\d+(\.\d+)?$")
                numbers = plain.filter(is_number).cast(pa.float64()).to_numpy()
                addends = numbers[:-1][numbers[:-1] != 0]
                is_far = is_number[-1] and numbers[-1] > 2 * np.abs(addends).max(initial=0)
                if (
                    is_far
                    and len(addends) >= MIN_ADDENDS
                    and np.isclose(addends.sum(), numbers[-1])
                ):
                    return True
    return False
