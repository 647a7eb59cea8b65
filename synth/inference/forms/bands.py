"""Find bands whose edges were computed from the rows, as those of `pd.qcut` and `pd.cut` are."""

import itertools
from collections.abc import Sequence

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from synth.encoding.forms.bands import ONLY_BAND, Bands, rounded
from synth.encoding.forms.levels import Levels
from synth.encoding.forms.step import Step, stored_field
from synth.inference.forms.cells import Cells
from synth.parsing import arrow
from synth.parsing.bands import Band, Edge, edge, is_round, rare_extremes
from synth.spec.columns import Role

MAX_BANDS = 1000
MIN_DIGITS, MAX_DIGITS = 3, 17
TICKS_A_MINUTE = 60_000
BANDS_NOTICE = (
    "holds bands whose edges may be real people's values, so they are rounded and the ends "
    "opened. If the edges are no secret, mark it as public: true."
)


def find_bands(cells: Cells, steps: Sequence[Step], table: pa.Table) -> Bands | None:
    """`steps` made `table` plain, and tell the edges' type where the source has no text."""
    if cells.spec.public or cells.spec.fake or cells.spec.role not in (None, Role.CATEGORY):
        return None
    if not (bands := _joined_bands(cells.field, cells.column)):
        return None
    written = {text for band in bands for text in (band.low, band.high)}
    edges = set(map(edge, written))
    if len(edges) < 2 or len(set(map(type, edges))) > 1:
        return None
    lowest, *inner, highest = sorted(edges)
    sources = (one.field for one in steps if isinstance(one, Levels) and one.name == cells.name)
    edge_type = next((getattr(one.type, "subtype", pa.null()) for one in sources), pa.null())
    is_duration = pa.types.is_duration(edge_type)
    if any(_is_computed(text, is_duration) for text in written):
        digits, opens = _fewest_digits(inner), [True, True]
    elif isinstance(lowest, float):  # Somebody chose these, but may have ended at the maximum.
        ends = rare_extremes(table, cells.min_rows)
        digits, opens = None, [any(abs(e - end) <= 1 for end in ends) for e in (lowest, highest)]
    else:
        return None
    if not any(opens):
        return None
    cuts = [rounded(value, digits) for value in inner] or [ONLY_BAND]
    return Bands(
        source=stored_field(cells.field),
        digits=digits,
        first=cuts[0] if opens[0] else None,
        last=cuts[-1] if opens[1] else None,
        has_ticks=is_duration or pa.types.is_integer(edge_type),
    )


def _joined_bands(field: pa.Field, column: pa.ChunkedArray) -> list[Band]:
    """None unless they end where others begin, or there is only one."""
    if not arrow.is_text(field.type) or isinstance(field.type, pa.JsonType):
        return []
    first = pc.unique(arrow.plain(column[:MAX_BANDS])).drop_null()
    if len(first) and not any(map(Band.of, first[:5].to_pylist())):
        return []
    labels = pc.unique(arrow.plain(column)).drop_null()[: MAX_BANDS + 1].to_pylist()
    bands = [band for label in labels if (band := Band.of(label))]
    joins = {band.low for band in bands} & {band.high for band in bands}
    is_joined = len(labels) == 1 or len(labels) <= min(3 * len(joins), MAX_BANDS)
    return bands if is_joined else []


def _is_computed(text: str, is_duration: bool) -> bool:
    """Somebody may choose any whole number, such as a year, but no odd fraction or second."""
    if is_duration:
        return int(text) % TICKS_A_MINUTE != 0
    return not is_round(text) and (isinstance(edge(text), pd.Timestamp) or "." in text)


def _fewest_digits(inner: list[Edge]) -> int:
    """That keep the edges apart."""
    for digits in range(MIN_DIGITS, MAX_DIGITS):
        cuts = [rounded(value, digits) for value in inner]
        if all(one != other for one, other in itertools.pairwise(cuts)):
            return digits
    return MAX_DIGITS
