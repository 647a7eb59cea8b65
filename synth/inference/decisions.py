"""Decide, once a run, how each column is written and treated, and who the people are."""

import logging
import math
from collections.abc import Sequence

import pyarrow as pa

from synth.encoding.forms import Forms
from synth.encoding.forms.written import Written
from synth.errors import SourceInvalidError
from synth.fitted.decisions import Decisions
from synth.inference.column_checks import check_columns
from synth.inference.forms import (
    find_forms,
    kept_as_written,
    recounted_forms,
    typed_specs,
    with_form_reasons,
)
from synth.inference.id_shapes import are_round
from synth.inference.notices import loss_notices, people_notices
from synth.inference.people import find_people
from synth.inference.roles import assign_roles, keyed_by_rules
from synth.inference.stand_ins import find_stand_ins
from synth.parsing import arrow
from synth.parsing.epochs import Epochs
from synth.spec.fitting import FitSpec

# The attacks that the gate relies on need this many people on each side of the split.
MIN_HELD_PEOPLE = 10

log = logging.getLogger(__name__)


def decide(
    source: pa.Table,
    spec: FitSpec,
    others: Sequence[str] = (),
    *,
    may_widen: bool = True,
    is_quiet: bool = False,
) -> Decisions:
    """Call it on the whole source, before the holdout is split off. It logs the notices.

    `others` are columns that number the people at whom the rows point.
    """
    min_rows = spec.protection.min_rows
    forms = find_forms(source, spec.columns, min_rows, keep=kept_as_written(spec))
    table = forms.read(source)
    spec = spec.model_copy(update={"columns": typed_specs(forms, spec.columns)})
    check_columns(table.schema, spec.columns)
    found = find_people(_with_raw_epochs(table, source, forms), spec, others, may_widen=may_widen)
    treatments = keyed_by_rules(
        assign_roles(table, spec.columns, spec.protection, found, others), spec.rules
    )
    decided = Decisions(
        treatments=with_form_reasons(treatments, forms),
        protection=spec.protection,
        found_person=found.person,
        levels=found.levels,
    )
    thresholds, listed = decided.thresholds(table), kept_as_written(spec)
    free = [one for one in decided.released if one.name not in listed]
    stand_ins = list(find_stand_ins(table, free, thresholds, spec.locale))
    losses = loss_notices(table, decided.released, thresholds, {s.name: s.noun for s in stand_ins})
    notices = [*people_notices(found, decided.released), *losses]
    for notice in notices * (not is_quiet):
        log.warning("%s", notice)
    forms = recounted_forms(forms, source, min_rows, decided.people(table))
    forms = forms.model_copy(update={"steps": [*forms.steps, *stand_ins]})
    return decided.model_copy(update={"forms": forms, "notices": notices})


def _with_raw_epochs(table: pa.Table, source: pa.Table, forms: Forms) -> pa.Table:
    """A name such as `created` makes times of ten-digit numbers, which may be ids all the same."""
    for step in forms.steps:
        is_epoch = isinstance(step, Written) and isinstance(step.writing, Epochs)
        if is_epoch and step.name in source.column_names:
            ticks = arrow.plain(table[step.name]).drop_null().cast(pa.int64()).to_numpy()
            if len(ticks) and not are_round(ticks):
                at = table.column_names.index(step.name)
                table = table.set_column(at, step.name, source[step.name])
    return table


def check_enough_people(table: pa.Table, decisions: Decisions, holdout_share: float) -> None:
    """Refuse a release in which the rows are many, but the people too few to hide among."""
    if (people := decisions.people(table)) is None:
        return
    smaller_share = min(holdout_share, 1 - holdout_share)
    least = math.ceil((MIN_HELD_PEOPLE - 0.49) / smaller_share)
    if (count := int(people.max(initial=-1)) + 1) >= least:
        return
    names, remedy = ", ".join(map(repr, decisions.person)), "Release a table of more people."
    if decisions.is_person_guessed:
        remedy = (
            f"This is a guess: {decisions.person_reason}. If these are not people, set "
            f"columns: {{{decisions.person[0]!r}: {{public: true}}}} or protection: "
            "{person: false}. If another column tells whose row it is, name it with --person."
        )
    raise SourceInvalidError(
        f"By {names}, the source's {len(table):,} rows are those of {count:,} people. That is too "
        f"few to protect: a release needs {least:,}. {remedy}"
    )
