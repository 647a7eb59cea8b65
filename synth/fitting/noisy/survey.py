"""Hand each real column to a `NoisyColumn`, and decide its form and its role by asking that."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from synth.encoding.forms import Forms
from synth.encoding.forms.documents import Json
from synth.encoding.forms.step import stored_field
from synth.encoding.forms.written import Written
from synth.errors import InputError
from synth.fitted.decisions import Decisions
from synth.fitting.noisy.column import NoisyColumn
from synth.fitting.noisy.column_budget import MAX_THRESHOLDS, ColumnBudget
from synth.fitting.noisy.kinds import Documents
from synth.fitting.noisy.roles import paid_treatment, public_treatment, ruled_columns
from synth.fitting.noisy.statistics import NoisyStatistics
from synth.inference.column_checks import check_columns
from synth.inference.forms import declared_forms, typed_specs, with_form_reasons
from synth.inference.forms.finding import may_be_written
from synth.inference.roles import keyed_by_rules
from synth.parsing import arrow
from synth.parsing.amounts import Amounts
from synth.parsing.dates import Dates
from synth.parsing.schema import public_schema
from synth.privacy.curator import Curator, Noisy
from synth.spec.columns import ColumnSpec, Fake, Role
from synth.spec.fitting import FitSpec

ROWS_SHARE = 0.005
# The most that the columns' own values may take. Most take half of theirs, and leave the rest.
COLUMNS_SHARE = 0.7


@dataclass(frozen=True)
class Survey:
    statistics: NoisyStatistics
    decisions: Decisions
    columns: dict[str, NoisyColumn]
    rows: int


def survey(table: pa.Table, spec: FitSpec, curator: Curator) -> Survey:
    schema = public_schema(table.schema)
    table = pa.Table.from_arrays([table[name] for name in schema.names], schema=schema)
    forms = declared_forms(schema, spec.columns)
    spec = spec.model_copy(update={"columns": typed_specs(forms, spec.columns)})
    table, rows = forms.read(table), _noisy_rows(len(table), curator)
    kept = [field for field in table.schema if public_treatment(field, spec).role != Role.DROP]
    columns, steps = {}, list(forms.steps)
    for field in kept:
        own, budget = spec.columns.get(field.name, ColumnSpec()), _budget(curator, spec, rows, kept)
        column = NoisyColumn(field, table[field.name], own.values, budget)
        if _may_be_written(field, spec) and not isinstance(column.kind, Fake):
            steps.append(_step(field, column.kind))
            specs = typed_specs(Forms(steps=steps[-1:]), spec.columns)
            spec = spec.model_copy(update={"columns": specs})
            table = Forms(steps=steps[-1:]).read(table)
            column = NoisyColumn(table.field(field.name), table[field.name], None, budget)
        columns[field.name] = column
    _check_typed(table.schema, spec)
    ruled = ruled_columns(spec, list(columns))
    treatments = [
        paid_treatment(columns[field.name], spec, field.name in ruled)
        if field.name in columns
        else public_treatment(field, spec)
        for field in table.schema
    ]
    forms = forms.model_copy(update={"steps": steps})
    decisions = Decisions(
        treatments=keyed_by_rules(with_form_reasons(treatments, forms), spec.rules),
        protection=spec.protection,
        forms=forms,
    )
    count = round(rows.counts)
    return Survey(NoisyStatistics(table.schema, columns, spec, count), decisions, columns, count)


def _step(field: pa.Field, kind: Amounts | Dates | Documents) -> Json | Written:
    if isinstance(kind, Documents):
        return Json(source=stored_field(field), empty=kind.empty)
    return Written(source=stored_field(field), writing=kind)


def _check_typed(schema: pa.Schema, spec: FitSpec) -> None:
    try:
        check_columns(
            schema, {name: own for name, own in spec.columns.items() if name in schema.names}
        )
    except InputError as error:
        raise InputError(f"{error} Or declare its form, which noise has hidden.") from None


def _noisy_rows(rows: int, curator: Curator) -> Noisy[float]:
    told = curator.counts("the number of rows", np.array([rows]), ROWS_SHARE * curator.budget.rho)
    return Noisy(max(float(told.counts[0]), 1.0), told.deviation)


def _budget(
    curator: Curator, spec: FitSpec, rows: Noisy[float], kept: list[pa.Field]
) -> ColumnBudget:
    budget = curator.budget
    delta = budget.threshold_delta / (MAX_THRESHOLDS * len(kept) + 1)
    rho = COLUMNS_SHARE * budget.rho / len(kept)
    return ColumnBudget(curator, rho, delta, rows, spec.protection.min_rows)


def _may_be_written(field: pa.Field, spec: FitSpec) -> bool:
    own = spec.columns.get(field.name, ColumnSpec())
    is_open = not own.values and spec.protection.person_columns != [field.name]
    return is_open and arrow.is_text(field.type) and may_be_written(field, own)
