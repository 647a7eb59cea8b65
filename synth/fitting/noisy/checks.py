"""Reasons to stop before any budget is spent. They read real rows, and are for the owner's eyes."""

import logging

import numpy as np
import pyarrow as pa

from synth.columns.people import people_of
from synth.dataset.subset import bounded_subset
from synth.encoding.columns import Columns
from synth.encoding.numbers import NumberFormat
from synth.errors import InputError
from synth.fitted.decisions import Decisions
from synth.fitting.noisy.losses import NOTABLE_SHARE
from synth.fitting.noisy.people import check_size, id_codes
from synth.fitting.noisy.roles import public_treatment
from synth.fitting.noisy.statistics import declared_ticks
from synth.fitting.rules import obedient_rows
from synth.inference.column_checks import check_columns, suits
from synth.inference.forms import declared_forms, find_forms, kept_as_written, typed_specs
from synth.inference.people import find_people
from synth.inference.roles import keyed_by_rules
from synth.models.privbn.model import check_width
from synth.parsing import arrow
from synth.parsing.schema import serialized
from synth.privacy.spending import Budget
from synth.sources.intake import check_table
from synth.spec.base import suggestion
from synth.spec.columns import Protection, Role
from synth.spec.fitting import FitSpec

log = logging.getLogger(__name__)


def check_source(table: pa.Table, spec: FitSpec) -> None:
    """For a fit on its own. A release validates its source itself."""
    check_table(table)
    check_size(*table.shape)
    subset = bounded_subset(table, spec.seed, spec.protection.min_rows)
    decisions = decide_for_checks(subset, spec)
    check_cap(table, spec.protection)
    if spec.rules:
        # Only for the tolerances. Which rows break a rule can depend on other rows, so all stay.
        obedient_rows(spec.rules, decisions.typed(subset))


def decide_for_checks(table: pa.Table, spec: FitSpec) -> Decisions:
    """Enough to validate the source by. A private fit is never handed it, and decides anew."""
    Budget.of(spec.protection)  # Without OpenDP, this is where it stops.
    people_of(table[:0], spec.protection)  # It refuses a misspelt name.
    forms = find_forms(table, spec.columns, keep=kept_as_written(spec))
    _check_values(declared_forms(table.schema, spec.columns).typed_schema(table.schema), spec)
    table = forms.read(table)
    spec = spec.model_copy(update={"columns": typed_specs(forms, spec.columns)})
    check_columns(schema := table.schema, spec.columns)
    _check_person(table, spec)
    treatments = keyed_by_rules([public_treatment(field, spec) for field in schema], spec.rules)
    decisions = Decisions(treatments=treatments, protection=spec.protection, forms=forms)
    names = [one.name for one in decisions.released]
    if not names:
        raise InputError("The table has no column to synthesize. Keep at least one.")
    if spec.model == "privbn":
        check_width(sum(one.role.is_modelled for one in treatments))
    if spec.target is not None and spec.target not in names:
        raise InputError(f"target: there is no {spec.target!r}; {suggestion(spec.target, names)}")
    return decisions


def check_cap(table: pa.Table, protection: Protection) -> None:
    """Tell the owner which rows will not be learned from. A subset would hide most repeats."""
    if not protection.person_columns:
        return
    counts = np.bincount(id_codes(table, protection) + 1)
    if without_id := counts[0]:
        words = (
            f"{without_id:,} of {len(table):,} rows have no id in protection.person, so epsilon "
            "leaves them out. Give each of their people an id in the source."
        )
        if 2 * without_id > len(table):
            raise InputError(words)
        log.warning("%s", words)
    lost = np.maximum(counts[1:] - (protection.rows_per_person or 1), 0).sum() / len(table)
    if lost > NOTABLE_SHARE:
        log.warning(
            "protection.rows_per_person leaves out %.0f%% of the rows. All rows with one id are "
            "one person's, even if it is a word such as guest.",
            100 * lost,
        )


def _check_values(schema: pa.Schema, spec: FitSpec) -> None:
    for field in schema:
        values = field.name in spec.columns and spec.columns[field.name].values
        if values and (arrow.is_number(field.type) or arrow.is_time(field.type)):
            stored, formats = serialized(pa.schema([field])), {field.name: NumberFormat()}
            columns = Columns(arrow_schema=stored, treatments=[], formats=formats, fakers={})
            declared_ticks(field.name, values, columns)


def _check_person(table: pa.Table, spec: FitSpec) -> None:
    if len(names := spec.protection.person_columns) == 1:
        field = table.schema.field(names[0])
        role = public_treatment(field, spec).role
        if role.is_modelled or (role != Role.DROP and not suits(field.type)[Role.KEY]):
            raise InputError(
                f"{field.name!r} is the person column, so it must be a key, in a type that ids can "
                f"be made up in. Or leave it out, as in columns: {{{field.name!r}: drop}}"
            )
    if spec.protection.person is not None:
        return
    searching = spec.protection.model_copy(update={"min_rows": max(spec.protection.min_rows, 2)})
    found = find_people(table, spec.model_copy(update={"protection": searching})).person
    if found and found.is_clear:
        raise InputError(
            f"One person seems to have many rows, by {', '.join(map(repr, found.columns))}: "
            f"{found.reason}. A guess cannot be part of a guarantee, so set protection.person and "
            "protection.rows_per_person, or person: false if no person has two rows."
        )
