"""A table's forms, from its types, the spec and its values."""

import logging
from collections.abc import Collection, Iterable, Mapping

import pyarrow as pa

from synth.columns.people import People
from synth.columns.roles import Treatment
from synth.encoding.forms import Forms
from synth.encoding.forms.binary import Binary
from synth.encoding.forms.documents import Json
from synth.encoding.forms.step import Step, stored_field
from synth.encoding.forms.structs import Struct
from synth.encoding.forms.written import Written
from synth.errors import InputError
from synth.inference.forms.bands import BANDS_NOTICE, find_bands
from synth.inference.forms.cells import Cells, Reading
from synth.inference.forms.wrappers import unwrap
from synth.inference.forms.writings import find_readings
from synth.parsing import arrow
from synth.parsing.amounts import Amounts
from synth.parsing.dates import Dates
from synth.parsing.declared import NONE, Writing, declared_writing
from synth.parsing.documents import EMPTY_OBJECT, empty_document, holds_json
from synth.parsing.inference import may_be_quantity
from synth.parsing.schema import empty_table
from synth.spec.columns import ColumnSpec, Fake, Role
from synth.spec.fitting import FitSpec
from synth.spec.rules import CombinationRule

Specs = Mapping[str, ColumnSpec]
_NO_SPEC = ColumnSpec()
JSON_NOTICE = (
    "is JSON, and comes out as empty documents. Its fields are learned only if it is a column of "
    "its own, by the default model, and without epsilon."
)
_OPAQUE_NOTICE = "is binary, and comes out as random bytes of like lengths."

log = logging.getLogger(__name__)


def find_forms(
    table: pa.Table,
    columns: Specs | None = None,
    min_rows: int = 5,
    keep: Collection[str] = (),
    *,
    is_quiet: bool = False,
) -> Forms:
    """`keep` are columns of ids, which are never taken for dates or amounts."""
    specs = columns or {}
    steps, plain = unwrap(table, specs)
    opaque = _opaque_columns(steps)
    declared, undeclared, bands = [], [], []
    for field, column in zip(plain.schema, plain.columns, strict=True):
        cells = Cells(field, column, min_rows, specs.get(field.name, _NO_SPEC))
        if writing := _declared(field, cells.spec):
            declared.append(_checked(Reading(cells, writing)))
        elif field.name not in keep and is_json(field, column, cells.spec):
            steps.append(Json(source=stored_field(field), empty=empty_document(column)))
        elif found_bands := find_bands(cells, steps, plain):
            bands.append(found_bands)
        elif field.name not in (*keep, *opaque) and may_be_written(field, cells.spec):
            undeclared.append(cells)
    found, notices = find_readings(undeclared)
    notices += [_odd_cells(one) for one in declared + found if one.odd_rows]
    notices += [f"{one.name!r} {BANDS_NOTICE}" for one in bands]
    notices += [f"{name!r} {_OPAQUE_NOTICE}" for name in opaque]
    notices += [f"{name!r} {JSON_NOTICE}" for name in _blanked_json(steps, specs)]
    for notice in notices * (not is_quiet):
        log.warning("%s", notice)
    written = [one.step() for one in declared + found]
    return Forms.of([*steps, *bands, *written], table.schema, notices)


def declared_forms(schema: pa.Schema, columns: Specs | None = None) -> Forms:
    """The forms that follow from the types and the spec alone, with no look at any cell."""
    specs = columns or {}
    steps, plain = unwrap(empty_table(schema), specs, may_look=False)
    for field in plain.schema:
        if writing := _declared(field, specs.get(field.name, _NO_SPEC)):
            steps.append(Written(source=stored_field(field), writing=writing))
        elif is_json(field, plain[field.name], specs.get(field.name, _NO_SPEC)):
            steps.append(Json(source=stored_field(field), empty=EMPTY_OBJECT))
    return Forms.of(steps, schema)


def recounted_forms(forms: Forms, table: pa.Table, min_rows: int, people: People) -> Forms:
    """Once it is known whose rows are whose, keep only the markers that enough people hold."""
    if people is None:
        return forms
    plain = Forms(steps=[one for one in forms.steps if not isinstance(one, Written)]).read(table)
    steps = list(forms.steps)
    for at, step in enumerate(steps):
        if isinstance(step, Written) and any(blank.text for blank in step.blanks):
            cells = Cells(step.field, plain[step.name], min_rows, _NO_SPEC, people)
            steps[at] = Reading(cells, step.writing).step()
    return forms.model_copy(update={"steps": steps})


def typed_specs(forms: Forms, columns: Specs) -> dict[str, ColumnSpec]:
    """What the spec says of a struct goes for each field of which it says nothing.

    A column that no model can learn is made up.
    """
    specs, structs = dict(columns), [step for step in forms.steps if isinstance(step, Struct)]
    for struct in structs:
        if spec := specs.pop(struct.name, None):
            specs = dict.fromkeys(struct.field_names, spec) | specs
    for struct in structs:
        if all(specs.get(name, _NO_SPEC).role == Role.DROP for name in struct.field_names):
            raise InputError(f"Every field of {struct.name!r} is dropped. Drop the column itself.")
    for name in _opaque_columns(forms.steps):
        specs[name] = _as_random_bytes(name, specs.get(name, _NO_SPEC))
    for name in _blanked_json(forms.steps, specs):
        specs[name] = specs.get(name, _NO_SPEC).model_copy(
            update={"role": None, "fake": Fake.BLANK}
        )
    return specs


def with_form_reasons(treatments: Iterable[Treatment], forms: Forms) -> list[Treatment]:
    """`typed_specs` speaks for the spec, which may have said nothing of such columns."""
    reasons = {(name, Fake.BYTES): "it is binary" for name in _opaque_columns(forms.steps)}
    documents = (one.name for one in forms.steps if isinstance(one, Json))
    reasons |= {(name, Fake.BLANK): "it is JSON that is not learned" for name in documents}
    return [
        one.model_copy(update={"reason": reasons.get((one.name, one.fake), one.reason)})
        if one.fake
        else one
        for one in treatments
    ]


def is_json(field: pa.Field, column: pa.ChunkedArray, spec: ColumnSpec) -> bool:
    """Text that the spec has made up in some other way is not, and nor are ordered levels."""
    kind = field.type
    if not arrow.is_text(kind) or arrow.most_levels(kind) or getattr(kind, "ordered", False):
        return False
    is_open = spec.role in (None, Role.CATEGORY, Role.TEXT) and spec.fake in (None, Fake.BLANK)
    return spec.role == Role.JSON or (is_open and spec.form != NONE and holds_json(column))


def _blanked_json(steps: Iterable[Step], specs: Specs) -> list[str]:
    """JSON that is still whole here is not learned, unless the spec asks for its very cells."""
    own = {one.name: specs.get(one.name, _NO_SPEC) for one in steps if isinstance(one, Json)}
    return [
        name
        for name, spec in own.items()
        if spec.role in (None, Role.JSON) and not (spec.fake or spec.public or spec.values)
    ]


def _opaque_columns(steps: Iterable[Step]) -> list[str]:
    return [one.name for one in steps if isinstance(one, Binary) and one.holds == "opaque values"]


def _as_random_bytes(name: str, spec: ColumnSpec) -> ColumnSpec:
    is_learned = spec.public or spec.values or spec.role not in (None, Role.KEY, Role.TEXT)
    if is_learned or spec.fake not in (None, Fake.BYTES):
        raise InputError(
            f"columns.{name}: a binary column can only be made up as {Fake.BYTES}, or dropped. "
            "If it holds text, give it form: utf8."
        )
    return spec.model_copy(update={"fake": Fake.BYTES})


def kept_as_written(spec: FitSpec) -> set[str]:
    """The person's columns, and those whose values a rule lists as the source writes them."""
    listed = [one.columns for one in spec.rules if isinstance(one, CombinationRule) and one.allowed]
    return set(spec.protection.person_columns).union(*listed)


def may_be_written(field: pa.Field, spec: ColumnSpec) -> bool:
    """The spec may call a column a category or a key, and a narrow dictionary is one by type."""
    kind = field.type
    if not may_be_quantity(spec) or arrow.most_levels(kind) or getattr(kind, "ordered", False):
        return False
    is_long = (arrow.whole_limit(kind) or 0) >= 10**6
    return is_long or (arrow.is_text(kind) and not isinstance(kind, pa.JsonType))


def _declared(field: pa.Field, spec: ColumnSpec) -> Writing | None:
    """None too for a column that has its type already, as one from a CSV file has."""
    writing, kind = declared_writing(field.name, spec.form), field.type
    if writing is None or spec.role == Role.DROP or pa.types.is_null(kind):
        return None
    if arrow.is_number(kind) if isinstance(writing, Amounts) else arrow.is_time(kind):
        return None
    is_number = arrow.whole_limit(kind) and (not isinstance(writing, Dates) or writing.is_digits)
    if arrow.most_levels(kind) or not (arrow.is_text(kind) or is_number):
        raise InputError(
            f"columns.{field.name}.form: a column of type {kind} cannot hold {writing.describe()}."
        )
    return writing


def _checked(reading: Reading) -> Reading:
    cells = reading.cells
    if reading.is_unread.any() and not reading.fits:
        unread = int(cells.tally.rows[reading.is_unread].sum())
        raise InputError(
            f"columns.{cells.name}.form: {unread:,} of {len(cells.column):,} cells are not "
            f"{reading.writing.describe()}. Repair the form, or leave it out to have it found."
        )
    return reading


def _odd_cells(reading: Reading) -> str:
    return (
        f"{reading.cells.name!r} holds {reading.writing.describe()}. Its few other cells "
        "are too rare to keep, and count as blank."
    )
