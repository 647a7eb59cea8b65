"""Whole numbers that are dates, such as 20240131 or 1706659200, as against ids and amounts."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from synth.encoding.forms.written import cells_of
from synth.inference.column_names import is_named_like_time, rules_out_time
from synth.inference.forms.cells import SAMPLE_ROWS, Cells, Reading
from synth.parsing import arrow
from synth.parsing.dates import Dates
from synth.parsing.declared import Writing
from synth.parsing.epochs import INTEGER, TICKS_A_SECOND, Epochs, Unit
from synth.parsing.patterns import DAY
from synth.parsing.texts import matches, spread
from synth.spec.columns import Role

# Unaided by a name, so many distinct values must all fit a form.
MIN_UNNAMED = 20
_PACKED = {6: "%Y%m", 8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_YEARS = range(1800, 2200)
# In seconds since 1970: about 1990 to 2100 with a name's help, and 2001 to 2036 without.
_NAMED_SECONDS = (6.3e8, 4.1e9)
_UNNAMED_SECONDS = (1e9, 2.1e9)
_YEAR = 365 * DAY


def dated_numbers(cells: Cells) -> Iterator[Reading]:
    """The ways in which a column of whole numbers, or of digits, reads as dates."""
    if cells.spec.role == Role.NUMBER:
        return
    if not arrow.is_text(cells.field.type):
        some = cells_of(spread(cells.column, SAMPLE_ROWS))
    elif _are_digits(cells.sample) and _are_digits(cells.filled):
        some = spread(cells.filled, SAMPLE_ROWS).cast(pa.int64())
    else:
        return
    numbers = np.unique(some.drop_null().to_numpy())
    writings = _likely_writings(cells.name, numbers, cells.spec.role == Role.TIME)
    yield from filter(_reads_all_but_blanks, (Reading(cells, writing) for writing in writings))


def _are_digits(texts: pa.Array) -> bool:
    return bool(len(texts) and matches(texts, INTEGER).all())


def _reads_all_but_blanks(reading: Reading) -> bool:
    """No number has a fraction, and those that are no date are 0, 99999999 or a rare slip."""
    cells = reading.cells
    nulls = arrow.plain(cells.column).is_null(nan_is_null=True).true_count
    if len(cells.column) - cells.tally.rows.sum() != nulls:
        return False
    slips = reading.is_unread & ~matches(cells.texts, r"^-?(0+|1|9+)$")
    return bool(slips.sum() <= 0.01 * reading.is_read.sum())


def _likely_writings(name: str, numbers: np.ndarray, is_time: bool) -> Iterator[Writing]:
    """Forms worth trying on every row, given some distinct numbers. `is_time`: the spec says so."""
    is_named = is_time or is_named_like_time(name)
    if not is_named and rules_out_time(name):
        return
    numbers = numbers[(numbers != 0) & (numbers != -1)]
    if len(numbers) < (1 if is_named else MIN_UNNAMED):
        return
    low, middle, high = map(int, np.quantile(numbers, [0.02, 0.5, 0.9], method="nearest"))
    digits = len(str(middle))
    if digits in _PACKED and middle // 10 ** (digits - 4) in _YEARS:
        yield Dates(patterns=[_PACKED[digits]])
    if digits in (7, 8) and np.isin(numbers % 10_000, _YEARS).mean() > 0.9:
        yield from (Dates(patterns=[pattern]) for pattern in ("%d%m%Y", "%m%d%Y"))
    if digits in (5, 6) and is_named and len(numbers) >= MIN_UNNAMED:
        yield Dates(patterns=["%y%m%d"])
    first, last = _NAMED_SECONDS if is_named else _UNNAMED_SECONDS
    for unit, ticks in TICKS_A_SECOND.items():
        if is_named and first <= middle / ticks and high / ticks < last:
            yield Epochs(unit=unit)
            return
        if first <= low / ticks and high / ticks < last and _pass_like_time(numbers, unit):
            yield Epochs(unit=unit)


def _pass_like_time(numbers: np.ndarray, unit: Unit) -> bool:
    """Ten digits are as likely a phone or an id, and nineteen an id: those need more than range."""
    seconds = numbers / TICKS_A_SECOND[unit]
    span = np.ptp(np.quantile(seconds, [0.02, 0.98]))
    if span < 3 * DAY or np.ptp(numbers) < 20 * len(numbers):
        return False
    if unit == "ms" and span < 15 * _YEAR:
        return True
    # Times fall on whole minutes, or bunch at some hours of the day. Evenly spread numbers bunch
    # this much by a chance of e^-15 (Rayleigh's test).
    on_minutes = np.mean(numbers % (60 * TICKS_A_SECOND[unit]) == 0) > 0.9
    phases = np.exp(2j * np.pi * np.unique(seconds // 3600) / 24)
    return bool(on_minutes or np.abs(phases.sum()) ** 2 / len(phases) > 15)
