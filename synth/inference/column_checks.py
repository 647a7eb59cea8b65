"""Whether a spec's columns are in the table, and which roles their types allow."""

import re
from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from synth.errors import InputError
from synth.inference.headers import check_headers
from synth.parsing import arrow
from synth.sources.source import check_names
from synth.spec.base import suggestion
from synth.spec.columns import ColumnSpec, Fake, Role


def check_columns(schema: pa.Schema, columns: Mapping[str, ColumnSpec]) -> None:
    _check_names(schema.names, columns)
    specs = [columns.get(name, ColumnSpec()) for name in schema.names]
    check_headers(schema.names, [spec.role != Role.DROP and not spec.public for spec in specs])
    _check_types([f for f, spec in zip(schema, specs, strict=True) if spec.role != Role.DROP])
    for name, spec in columns.items():
        check_choice(schema.field(name), spec)


def check_choice(field: pa.Field, spec: ColumnSpec) -> None:
    suited = suits(field.type)
    suited[Role.KEY] |= arrow.is_instant(field.type)  # No time is guessed to be one.
    for word in (spec.role, spec.fake):
        if word and not suited[word]:
            choices = ", ".join(other for other in suited if suited[other])
            raise InputError(
                f"Column {field.name!r} has type {field.type}, so it cannot be {word!s}. "
                f"Choose from {choices}."
            )


def suits(kind: pa.DataType) -> dict[Role | Fake, bool]:
    is_text, limit = arrow.is_text(kind), arrow.whole_limit(kind) or 0
    is_whole = limit > 0
    return {
        Role.CATEGORY: not arrow.is_uuid(kind),
        Role.NUMBER: arrow.is_number(kind) and not arrow.most_levels(kind),
        Role.TIME: arrow.is_time(kind) and not arrow.most_levels(kind),
        Role.KEY: is_text or is_whole or arrow.is_uuid(kind),
        Role.TEXT: is_text or is_whole,
        Role.JSON: is_text and not arrow.most_levels(kind) and not getattr(kind, "ordered", False),
        Role.PROSE: is_text,
        Role.DROP: True,
        **dict.fromkeys(Fake, is_text),
        Fake.UUID: is_text or arrow.is_uuid(kind),
        Fake.CODE: is_text or is_whole,
        Fake.PHONE: is_text or is_whole,
        Fake.CARD: is_text or limit >= 2**53,
    }


def _check_names(names: list[str], columns: Mapping[str, ColumnSpec]) -> None:
    check_names(names)
    for name in columns:
        if name not in names:
            raise InputError(f"columns: the table has no {name!r}; {suggestion(name, names)}")


def _check_zone(field: pa.Field) -> None:
    kind = arrow.plain_type(field.type)
    try:
        if pa.types.is_timestamp(kind) and kind.tz:
            pc.local_timestamp(pa.array([0], kind))
    except pa.ArrowInvalid:
        raise InputError(f"Column {field.name!r} has the unknown time zone {kind.tz!r}.") from None


def _check_types(fields: list[pa.Field]) -> None:
    for field in fields:
        _check_zone(field)
    if refused := [field for field in fields if not arrow.is_supported(field.type)]:
        kinds = ", ".join(f"{f.name!r} ({re.split(r'[<[]', str(f.type))[0]})" for f in refused[:10])
        raise InputError(
            f"These types cannot be synthesized: {kinds}. Convert them to "
            f"text, or drop them in a spec, as in columns: {{{refused[0].name!r}: drop}}"
        )
