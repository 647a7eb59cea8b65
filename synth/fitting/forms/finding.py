"""A table's forms, from its types, the spec and its values."""

import logging
from collections.abc import Collection, Mapping, Sequence

import pyarrow as pa

from synth.columns import arrow
from synth.columns.bands import rare_extremes
from synth.columns.people import People
from synth.columns.written.amounts import Amounts
from synth.columns.written.dates import Dates
from synth.columns.written.declared import NONE, UTF8, UUID, Writing, declared_writing
from synth.columns.written.patterns import STYLES, tokens
from synth.errors import InputError
from synth.fitting.forms.bands import find_bands
from synth.fitting.forms.cells import Cells, Reading
from synth.fitting.forms.rules import named_as_written
from synth.fitting.forms.wrappers import unwrapping
from synth.fitting.forms.writings import Candidate
from synth.spec.columns import ColumnSpec, Role
from synth.spec.fitting import FitSpec
from synth.spec.rules import AnyRule, CombinationRule
from synth.tables.intake import check_names
from synth.tables.schema import dtype_hints, empty_table
from synth.transform.forms import Forms
from synth.transform.forms.bands import Bands
from synth.transform.forms.levels import Levels, PandasLevels
from synth.transform.forms.step import stored_field
from synth.transform.forms.structs import Struct
from synth.transform.forms.table import AnyStep
from synth.transform.forms.written import Written

Specs = Mapping[str, ColumnSpec]
_NO_SPEC = ColumnSpec()
_BANDS = (
    "holds bands whose edges may be real people's values, so they are rounded and the ends "
    "opened. If the edges are no secret, mark it as public: true."
)

log = logging.getLogger(__name__)


def find_forms(
    table: pa.Table,
    columns: Specs | None = None,
    min_rows: int = 5,
    people: People = None,
    keep: Collection[str] = (),
    rules: Sequence[AnyRule] = (),
) -> Forms:
    """`keep` are columns of ids, which are never taken for dates or amounts."""
    specs = columns or {}
    steps, plain = _unwrapped(table, specs, may_look=True)
    declared, candidates, bands = [], [], []
    for field, column in zip(plain.schema, plain.columns, strict=True):
        spec, cells = specs.get(field.name, _NO_SPEC), Cells(field, column, min_rows, people)
        if writing := _declared(field, spec):
            declared.append(_checked(Reading(cells, writing)))
        elif found_bands := _bands(cells, spec, steps, plain):
            bands.append(found_bands)
        elif field.name not in keep and _may_be_written(field, spec):
            candidates.append(candidate := Candidate(cells, spec.role))
            candidate.look()
    orders = {order for one in candidates for order in one.dates.settles()}
    points = {point for one in candidates for point in one.amounts.settles()}
    readings = [reading for one in candidates if (reading := one.reading(orders, points))]
    found = {one.cells.field.name: _step(one) for one in readings}
    ruled_out = named_as_written(rules, found, plain.schema)
    readings = declared + [one for one in readings if one.cells.field.name not in ruled_out]
    notices = [one.doubt for one in candidates if one.doubt]
    notices += [_odd_cells(one) for one in readings if one.odd_rows]
    notices += [f"{one.name!r} {_BANDS}" for one in bands]
    for notice in notices:
        log.warning("%s", notice)
    forms = _forms([*steps, *bands, *map(_step, readings)], table.schema)
    return forms.model_copy(update={"notices": notices})


def declared_forms(schema: pa.Schema, columns: Specs | None = None) -> Forms:
    """The forms that follow from the types and the spec alone, with no look at any cell."""
    specs = columns or {}
    steps, plain = _unwrapped(empty_table(schema), specs, may_look=False)
    for field in plain.schema:
        if writing := _declared(field, specs.get(field.name, _NO_SPEC)):
            steps.append(Written(source=stored_field(field), writing=writing))
    return _forms(steps, schema)


def recounted_forms(forms: Forms, table: pa.Table, min_rows: int, people: People) -> Forms:
    """Once it is known whose rows are whose, keep only the markers that enough people hold."""
    if people is None:
        return forms
    plain = Forms(steps=[one for one in forms.steps if not isinstance(one, Written)]).read(table)
    steps: list[AnyStep] = []
    for step in forms.steps:
        if isinstance(step, Written) and any(blank.text for blank in step.blanks):
            cells = Cells(step.field, plain[step.name], min_rows, people)
            step = step.model_copy(update={"blanks": Reading(cells, step.writing).blanks()})
        steps.append(step)
    return forms.model_copy(update={"steps": steps})


def unwrapped(table: pa.Table, columns: Specs | None = None) -> pa.Table:
    """With structs, bytes and pandas' types made plain, and no date or amount looked for."""
    return _unwrapped(table, columns or {}, may_look=True)[1]


def typed_specs(forms: Forms, columns: Specs) -> dict[str, ColumnSpec]:
    """What the spec says of a struct goes for each field of which it says nothing."""
    specs, structs = dict(columns), [step for step in forms.steps if isinstance(step, Struct)]
    for struct in structs:
        if spec := specs.pop(struct.name, None):
            specs = dict.fromkeys(struct.field_names, spec) | specs
    for struct in structs:
        if all(specs.get(name, _NO_SPEC).role == Role.DROP for name in struct.field_names):
            raise InputError(f"Every field of {struct.name!r} is dropped. Drop the column itself.")
    return specs


def kept_as_written(spec: FitSpec) -> set[str]:
    """The person's columns, and those whose values a rule lists as the source writes them."""
    listed = [one.columns for one in spec.rules if isinstance(one, CombinationRule) and one.allowed]
    return set(spec.protection.person_columns).union(*listed)


def _forms(steps: list[AnyStep], source: pa.Schema) -> Forms:
    names = {step.name for step in steps}
    bands = {one.name for one in steps if isinstance(one, Levels) and one.has_pandas_levels}
    hints = [
        hint | {"numpy_type": PandasLevels.name} if hint["name"] in bands else hint
        for hint in dtype_hints(source)
        if hint["name"] in names
    ]
    return Forms(steps=steps, hints=hints)


def _unwrapped(table: pa.Table, specs: Specs, may_look: bool) -> tuple[list[AnyStep], pa.Table]:
    check_names(table.column_names)
    steps, waiting = [], table.column_names
    while waiting:
        spec = specs.get(name := waiting.pop(0), _NO_SPEC)
        if spec.role == Role.DROP or spec.form == NONE:
            continue
        column = table[name] if may_look else None
        if step := unwrapping(table.schema.field(name), column, spec.form):
            steps.append(step)
            table = Forms(steps=[step]).read(table)
            waiting += [inner for inner in step.typed_names if inner != name]
        elif spec.form in (UTF8, UUID) and not arrow.is_text(table[name].type):
            raise InputError(f"columns.{name}.form: {spec.form} is for a binary column.")
    return steps, table


def _bands(cells: Cells, spec: ColumnSpec, steps: list[AnyStep], table: pa.Table) -> Bands | None:
    if spec.public or spec.fake or spec.role not in (None, Role.CATEGORY):
        return None
    labelled = (one for one in steps if isinstance(one, Levels) and one.name == cells.field.name)
    edges = next((getattr(one.field.type, "subtype", None) for one in labelled), None)
    return find_bands(
        cells.field, cells.column, edges, lambda: rare_extremes(table, cells.min_rows)
    )


def _may_be_written(field: pa.Field, spec: ColumnSpec) -> bool:
    """The spec may call a column a category or a key, and a narrow dictionary is one by type."""
    kind = field.type
    if spec.fake or spec.form == NONE or spec.role not in (None, Role.TIME, Role.NUMBER):
        return False
    if arrow.most_levels(kind) or getattr(kind, "ordered", False):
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
    packed = {*STYLES["Y"], *STYLES["y"], "%m", "%d", "%H", "%M", "%S"}
    is_digits = not isinstance(writing, Dates) or packed.issuperset(tokens(writing.patterns[0]))
    if arrow.most_levels(kind) or not (
        arrow.is_text(kind) or (arrow.whole_limit(kind) and is_digits)
    ):
        raise InputError(
            f"columns.{field.name}.form: a column of type {kind} cannot hold {writing.describe()}."
        )
    return writing


def _checked(reading: Reading) -> Reading:
    cells = reading.cells
    if len(reading.unread) and not reading.fits:
        unread = int(cells.tally.rows[~reading.is_read & cells.is_filled].sum())
        raise InputError(
            f"columns.{cells.field.name}.form: {unread:,} of {len(cells.column):,} cells are not "
            f"{reading.writing.describe()}. Mend the form, or leave it out to have it found."
        )
    return reading


def _step(reading: Reading) -> Written:
    source = stored_field(reading.cells.field)
    return Written(source=source, writing=reading.writing, blanks=reading.blanks())


def _odd_cells(reading: Reading) -> str:
    return (
        f"{reading.cells.field.name!r} holds {reading.writing.describe()}. Its few other cells "
        "are too rare to keep, and count as blank."
    )
