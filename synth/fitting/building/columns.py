"""Each kept column's format, and a maker of values for those that are made up."""

import pyarrow as pa

from synth.columns.roles import Treatment
from synth.encoding.categories import CategoryFormat
from synth.encoding.columns import Columns, Format
from synth.encoding.numbers import NumberFormat
from synth.errors import InputError
from synth.fitted.decisions import Decisions
from synth.fitting.statistics import Statistics
from synth.parsing import arrow
from synth.parsing.schema import plain_schema, serialized
from synth.parsing.words import BLANKS, OTHER
from synth.spec.columns import Role

# Up to this share of rare rows is spread over the kept levels; more would distort them.
MAX_FOLDED_SHARE = 0.01
# All that is learned of a made-up column is where it is null.
_NULLS_ONLY = CategoryFormat(levels=[], has_other=True)


def build_columns(statistics: Statistics, decisions: Decisions) -> Columns:
    if not decisions.released:
        raise InputError("The table has no column to synthesize. Keep at least one.")
    source = statistics.schema
    fields = [source.field(one.name) for one in decisions.released]
    schema = plain_schema(pa.schema(fields, source.metadata))
    kept = [one for one in decisions.released if one.name in schema.names]
    return Columns(
        arrow_schema=serialized(schema),
        treatments=decisions.treatments,
        forms=decisions.forms,
        formats={one.name: _format(statistics, one) for one in kept},
        fakers={
            one.name: statistics.prose(one, decisions)
            if one.role == Role.PROSE
            else statistics.faker(one)
            for one in kept
            if one.fake
        },
    )


def _format(statistics: Statistics, treatment: Treatment) -> Format:
    """Of free text, the model also learns where it is blank, in each usual way to write that."""
    if treatment.role != Role.PROSE:
        return _NULLS_ONLY if treatment.fake else build_format(statistics, treatment.name)
    frequent = statistics.frequent_values(treatment.name).values
    blanks = [text for text in frequent if text.strip().lower() in BLANKS]
    return CategoryFormat(levels=blanks, has_other=True)


def build_format(statistics: Statistics, name: str) -> Format:
    kind = statistics.schema.field(name).type
    if pa.types.is_floating(arrow.plain_type(kind)):
        decimals = statistics.decimals(name)
        dusty = [] if decimals is None else statistics.dusty_floats(name, decimals)
        return NumberFormat(decimals=decimals, dusty=dusty)
    if arrow.is_number(kind) or arrow.is_time(kind):
        return NumberFormat()
    if pa.types.is_null(kind):
        return CategoryFormat(levels=[])
    levels, rare_share = statistics.frequent_values(name)
    is_ordered = pa.types.is_dictionary(kind) and kind.ordered
    if is_ordered or not arrow.is_text(kind) or (levels and rare_share <= MAX_FOLDED_SHARE):
        return CategoryFormat(levels=levels)
    return CategoryFormat(levels=[level for level in levels if level != OTHER], has_other=True)
