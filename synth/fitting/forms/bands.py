"""Find bands whose edges were computed from the rows, as those of `pd.qcut` and `pd.cut` are."""

import itertools

import pyarrow as pa
import pyarrow.compute as pc

from synth.columns import arrow
from synth.columns.bands import Band, edge, is_round
from synth.transform.forms.bands import Bands, rounded
from synth.transform.forms.step import stored_field

MOST_BANDS = 1000
LEAST_DIGITS, MOST_DIGITS = 3, 17


def find_bands(field: pa.Field, column: pa.ChunkedArray, edges: pa.DataType | None) -> Bands | None:
    """None unless the bands end where others begin, and some edge is not round.

    `edges` is their type in the source, if that is no text. pandas computes no whole edges.
    """
    if edges and pa.types.is_integer(edges):
        return None
    has_ticks = bool(edges and pa.types.is_duration(edges))
    if not arrow.is_text(field.type) or isinstance(field.type, pa.JsonType):
        return None
    first = pc.unique(arrow.plain(column[:MOST_BANDS])).drop_null()
    if len(first) and not any(map(Band.of, first[:5].to_pylist())):
        return None
    labels = pc.unique(arrow.plain(column)).drop_null()[: MOST_BANDS + 1].to_pylist()
    bands = [band for label in labels if (band := Band.of(label))]
    written = {text for band in bands for text in (band.low, band.high)}
    joins = {band.low for band in bands} & {band.high for band in bands}
    if len(labels) > MOST_BANDS or 3 * len(joins) < len(labels) or _are_round(written, has_ticks):
        return None
    edges_of_one_type = len({type(edge(text)) for text in written}) == 1
    if not edges_of_one_type or not (inner := sorted(set(map(edge, written)))[1:-1]):
        return None
    for digits in range(LEAST_DIGITS, MOST_DIGITS + 1):
        cuts = [rounded(value, digits) for value in inner]
        if all(one != other for one, other in itertools.pairwise(cuts)):
            break
    source = stored_field(field)
    return Bands(source=source, digits=digits, first=cuts[0], last=cuts[-1], has_ticks=has_ticks)


def _are_round(edges: set[str], has_ticks: bool) -> bool:
    """A duration that somebody chose is whole minutes, and a computed one has finer ticks."""
    if has_ticks:
        return all(int(text) % 60_000 == 0 for text in edges)
    return all(map(is_round, edges))
