"""The step that a column's type calls for, before its values can be looked at as dates."""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from synth.dataset.nesting import check_nesting
from synth.dataset.unfolding import dropped_columns
from synth.encoding.forms.binary import UUID_BYTES, Binary
from synth.encoding.forms.levels import Levels
from synth.encoding.forms.periods import Periods
from synth.encoding.forms.step import stored_field
from synth.encoding.forms.structs import Struct
from synth.encoding.forms.table import AnyStep, Forms
from synth.errors import InputError
from synth.parsing import arrow
from synth.parsing.declared import NONE, UTF8, UUID
from synth.parsing.texts import matches
from synth.sources.source import check_names
from synth.spec.columns import ColumnSpec, Fake, Role

_CONTROL = r"[\x00-\x08\x0b\x0e-\x1f\x7f]"


def unwrap(
    table: pa.Table, specs: Mapping[str, ColumnSpec], may_look: bool = True
) -> tuple[list[AnyStep], pa.Table]:
    """The steps that make structs, bytes and pandas' types plain, and the table after them."""
    check_names(table.column_names)
    check_nesting(table.schema, dropped_columns(specs))
    steps, waiting = [], table.column_names
    while waiting:
        spec = specs.get(name := waiting.pop(0), ColumnSpec())
        if spec.role == Role.DROP or spec.form == NONE:
            continue
        if step := _step(table.schema.field(name), table[name] if may_look else None, spec):
            steps.append(step)
            table = Forms(steps=[step]).read(table)
            waiting += [inner for inner in step.typed_names if inner != name]
        elif spec.form in (UTF8, UUID) and not arrow.is_text(table[name].type):
            raise InputError(f"columns.{name}.form: {spec.form} is for a binary column.")
        elif spec.fake == Fake.BYTES:
            raise InputError(f"columns.{name}: {spec.fake} is for a binary column.")
    return steps, table


def _step(field: pa.Field, column: pa.ChunkedArray | None, spec: ColumnSpec) -> AnyStep | None:
    """`column` is None where no cell may be looked at."""
    kind, form = field.type, spec.form
    if arrow.is_struct(kind):
        has_flag = field.nullable and (column is None or column.null_count > 0)
        return Struct(source=stored_field(field), has_flag=has_flag)
    if arrow.is_period(kind):
        return Periods(source=stored_field(field))
    if pa.types.is_dictionary(kind) and _needs_labels(kind):
        source = stored_field(field.with_type(kind.value_type))
        return Levels(source=source, index_type=str(kind.index_type), is_ordered=kind.ordered)
    if not arrow.is_binary(kind):
        return None
    opaque = Binary(source=stored_field(field), holds="opaque values")
    if spec.fake == Fake.BYTES:
        return opaque
    if form == UTF8 or (form != UUID and (form or (column is not None and _is_text(column)))):
        return Binary(source=stored_field(field), holds="text")
    if form == UUID or _are_uuids(kind, column):
        return Binary(source=stored_field(field), holds="UUIDs")
    return opaque


def _needs_labels(kind: pa.DictionaryType) -> bool:
    inner = kind.value_type
    if arrow.is_period(inner) or arrow.is_interval(inner):
        return True
    return bool(kind.ordered) and (arrow.is_number(inner) or arrow.is_time(inner))


def _is_text(column: pa.ChunkedArray) -> bool:
    try:
        texts = arrow.plain(column).cast(pa.large_binary()).cast(pa.large_string())
    except pa.ArrowInvalid:
        return False
    return not matches(texts, _CONTROL).any()


def _are_uuids(kind: pa.DataType, column: pa.ChunkedArray | None) -> bool:
    if pa.types.is_fixed_size_binary(inner := arrow.plain_type(kind)):
        return bool(inner.byte_width == UUID_BYTES)
    if column is None:
        return False
    lengths = pc.binary_length(arrow.plain(column).cast(pa.large_binary()))
    return bool(pc.all(pc.equal(lengths, UUID_BYTES)).as_py())
