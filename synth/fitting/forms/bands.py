"""Find bands whose edges were computed from the rows, as those of `pd.qcut` and `pd.cut` are."""

import itertools
from collections.abc import Callable

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from synth.columns import arrow
from synth.columns.bands import Band, Edge, edge, is_round
from synth.transform.forms.bands import ONLY_BAND, Bands, rounded
from synth.transform.forms.step import stored_field

MOST_BANDS = 1000
LEAST_DIGITS, MOST_DIGITS = 3, 17
TICKS_A_MINUTE = 60_000


def find_bands(
    field: pa.Field,
    column: pa.ChunkedArray,
    edge_type: pa.DataType | None,
    extremes: Callable[[], list[float]],
) -> Bands | None:
    """`edge_type` is the edges' in the source, if that is no text. `extremes` are the table's."""
    if not (bands := _joined_bands(field, column)):
        return None
    written = {text for band in bands for text in (band.low, band.high)}
    if len({type(edge(text)) for text in written}) > 1:
        return None
    lowest, *inner, highest = sorted(set(map(edge, written)))
    is_duration = bool(edge_type and pa.types.is_duration(edge_type))
    has_ticks = is_duration or bool(edge_type and pa.types.is_integer(edge_type))
    if any(_is_computed(text, is_duration) for text in written):
        digits, opens = _fewest_digits(inner), [True, True]
    elif isinstance(lowest, float):  # Somebody chose these, but may have ended at the maximum.
        ends = extremes()
        digits, opens = None, [any(abs(e - end) <= 1 for end in ends) for e in (lowest, highest)]
    else:
        return None
    cuts = [rounded(value, digits) for value in inner] or [ONLY_BAND]
    first, last = cuts[0], cuts[-1]
    return (
        Bands(
            source=stored_field(field),
            digits=digits,
            first=first if opens[0] else None,
            last=last if opens[1] else None,
            has_ticks=has_ticks,
        )
        if any(opens)
        else None
    )


def _joined_bands(field: pa.Field, column: pa.ChunkedArray) -> list[Band]:
    """None unless they end where others begin, or there is only one."""
    if not arrow.is_text(field.type) or isinstance(field.type, pa.JsonType):
        return []
    first = pc.unique(arrow.plain(column[:MOST_BANDS])).drop_null()
    if len(first) and not any(map(Band.of, first[:5].to_pylist())):
        return []
    labels = pc.unique(arrow.plain(column)).drop_null()[: MOST_BANDS + 1].to_pylist()
    bands = [band for label in labels if (band := Band.of(label))]
    joins = {band.low for band in bands} & {band.high for band in bands}
    is_joined = len(labels) == 1 or len(labels) <= min(3 * len(joins), MOST_BANDS)
    return bands if is_joined else []


def _is_computed(text: str, is_duration: bool) -> bool:
    """Somebody may choose any whole number, such as a year, but no odd fraction or second."""
    if is_duration:
        return int(text) % TICKS_A_MINUTE != 0
    return not is_round(text) and (isinstance(edge(text), pd.Timestamp) or "." in text)


def _fewest_digits(inner: list[Edge]) -> int:
    """That keep the edges apart."""
    for digits in range(LEAST_DIGITS, MOST_DIGITS):
        cuts = [rounded(value, digits) for value in inner]
        if all(one != other for one, other in itertools.pairwise(cuts)):
            return digits
    return MOST_DIGITS
