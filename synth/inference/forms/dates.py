"""How a column of text writes its dates: padding, names, century and zone."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.inference.forms.cells import Cells
from synth.parsing.dates import Dates, offsets_in
from synth.parsing.patterns import (
    FIELD_OF,
    FIRST_YEAR,
    STYLES,
    Moments,
    captured,
    parse,
    render,
    spelt_offset,
    tokens,
)
from synth.parsing.texts import spread
from synth.parsing.words import month_lists

MAX_JUDGED = 2000
_FIRST_YEARS = (FIRST_YEAR, 1969, 1930, 1920, 1910)
# One zone for each common pair of winter and summer offsets.
_ZONES = (
    *("Europe/London", "Europe/Berlin", "Europe/Helsinki", "America/New_York", "America/Chicago"),
    *("America/Denver", "America/Los_Angeles", "America/Anchorage", "America/Halifax"),
    *("America/St_Johns", "America/Mexico_City", "America/Santiago", "America/Sao_Paulo"),
    *("Australia/Sydney", "Australia/Adelaide", "Pacific/Auckland", "Asia/Jerusalem"),
)
_MIN_ZONE_SHARE = 0.99


def styled_dates(cells: Cells, dates: Dates) -> Dates:
    """Written in the pattern that most rows are in."""
    texts, patterns = cells.filled, dates.patterns
    numbers = np.zeros(len(texts), int) if len(patterns) == 1 else _first_fits(patterns, texts)
    rows = np.bincount(numbers + 1, cells.tally.rows[cells.is_filled], len(patterns) + 1)
    ranked = np.argsort(-rows[1:], kind="stable")
    pattern, *others = [patterns[at] for at in ranked]
    judged = spread(texts.filter(numbers == ranked[0]), MAX_JUDGED)
    found, moments = parse(pattern, judged)
    judged = judged.take(found)
    parts = captured(pattern, judged)[1]
    styled = "".join(_style(token, parts, moments) for token in tokens(pattern))
    if pc.any(pc.match_substring_regex(judged, r"\pL  \d\b")).as_py():
        styled = styled.replace(" %-d", " %e")
    is_fine = "f" in parts and bool((moments.nanos % 1000).any())
    return Dates(
        patterns=[styled, *others],
        unit="ns" if is_fine else "us",
        zone=_zone(moments),
        first_year=_first_year(parts["y"]) if "y" in parts else FIRST_YEAR,
        months=_months(parts["b"], moments) if "b" in parts else None,
    )


def _first_fits(patterns: list[str], texts: pa.Array) -> np.ndarray:
    """For each text, the number of the first pattern that reads it, or -1."""
    numbers = np.full(len(texts), -1)
    for at, pattern in enumerate(patterns):
        left = np.flatnonzero(numbers < 0)
        numbers[left[parse(pattern, texts.take(left))[0]]] = at
    return numbers


def _style(token: str, parts: dict[str, pa.Array], moments: Moments) -> str:
    if (field := FIELD_OF.get(token)) is None:
        return token
    return max(STYLES[field], key=lambda style: _agreed(render(style, moments), parts[field]))


def _months(names: pa.Array, moments: Moments) -> list[str] | None:
    """None for the English names that the pattern itself stands for."""
    cases = (str.title, str.upper, str.lower)
    lists = [list(map(case, months)) for months in month_lists() for case in cases]
    best = max(lists, key=lambda months: _agreed(render("%b", moments, months), names))
    return None if best in month_lists()[:2] else best


def _agreed(made: pa.Array, real: pa.Array) -> int:
    return int(pc.equal(made, real).true_count)


def _first_year(years: pa.Array) -> int:
    """The hundred years in which the dates lie closest together."""
    numbers = years.cast(pa.int64()).to_numpy()
    return min(_FIRST_YEARS, key=lambda first: int(np.ptp((numbers - first) % 100)))


def _zone(moments: Moments) -> str:
    """A zone whose clock changes explain the offsets, or else the commonest offset."""
    offsets, counts = np.unique(moments.offsets, return_counts=True)
    if counts.max() < _MIN_ZONE_SHARE * counts.sum():
        for zone in _ZONES:
            agrees = offsets_in(zone, moments.seconds - moments.offsets) == moments.offsets
            if agrees.mean() >= _MIN_ZONE_SHARE:
                return zone
    commonest = int(offsets[counts.argmax()])
    return spelt_offset(commonest) if commonest else "UTC"
