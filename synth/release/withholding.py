"""Free text and JSON that the live release does not have stay out until the spec asks for them."""

import logging
from collections.abc import Iterator

from synth.columns.people import ValueCounts
from synth.columns.roles import Treatment
from synth.dataset.folding import ROWS
from synth.dataset.keys import Tables
from synth.dataset.unfolding import covers
from synth.fitted.decisions import Decisions
from synth.fitting.arranging import Arrangement
from synth.fitting.deciding import decide_dataset
from synth.fitting.decisions import DatasetDecisions
from synth.inference.json_columns import json_columns
from synth.inference.notices import IS_LEARNED
from synth.parsing.declared import NONE
from synth.release.manifest import Manifest
from synth.spec.columns import ColumnSpec, Fake, Role
from synth.spec.database import DatabaseSpec
from synth.spec.fitting import FitSpec

_WHY = "the live release did not learn it"

log = logging.getLogger(__name__)


def learned_texts(decisions: DatasetDecisions) -> list[str]:
    """For the manifest."""
    prose = [
        (table, one.name)
        for table, own in decisions.tables.items()
        for one in own.released
        if one.role == Role.PROSE
    ]
    documents = [
        (table, name) for table, own in decisions.folding.documents.items() for name in own
    ]
    return sorted({_label(decisions.spec, *place) for place in prose + documents})


def decide_after(live: Manifest | None, tables: Tables, spec: FitSpec) -> DatasetDecisions:
    """As `decide_dataset`, for the release that follows `live`."""
    if live is None or spec.protection.epsilon:
        return decide_dataset(tables, spec)
    spec = DatabaseSpec.taken_from(spec)
    documents = [
        (table, name)
        for table, name in json_columns(tables, Arrangement(spec, tables).learned_spec)
        if _columns(spec, table).get(name, ColumnSpec()).role != Role.JSON
        and _was_unlearned(live, spec, table, name)
    ]
    decided = decide_dataset(tables, _without_json(spec, tables, documents))
    notices = [_notice(_label(spec, *place), Role.JSON) for place in documents]
    texts = list(_unasked_prose(live, decided))
    notices += [_notice(_label(spec, *place), Role.PROSE) for place in texts]
    for notice in notices:
        log.warning("%s", notice)
    own = {
        name: _without_prose(one, {column for table, column in texts if table == name})
        for name, one in decided.tables.items()
    }
    kept = _without_learned(decided.notices, {column for _, column in texts})
    update = {"spec": spec, "tables": own, "notices": [*kept, *notices]}
    return decided.model_copy(update=update)


def _label(spec: DatabaseSpec, table: str, column: str) -> str:
    return f"{table}.{column}" if spec.tables else column


def _notice(label: str, role: Role) -> str:
    return f"{label!r} stays as it is, since {_WHY}. To learn it, give it the role {role}."


def _columns(spec: DatabaseSpec, table: str) -> dict[str, ColumnSpec]:
    return dict(spec.tables[table].columns if spec.tables else spec.columns)


def _was_unlearned(live: Manifest, spec: DatabaseSpec, table: str, name: str) -> bool:
    """A column that is new was reviewed as such. A list's items have a table of their own."""
    schemas = {n: one.columns for n, one in (live.tables or {}).items()} or {ROWS: live.columns}
    columns = schemas.get(table) or [one for own in schemas.values() for one in own]
    is_old = any(covers(one.name, name) for one in columns)
    return is_old and _label(spec, table, name) not in (live.learned_texts or [])


def _unasked_prose(live: Manifest, decided: DatasetDecisions) -> Iterator[tuple[str, str]]:
    for table, own in decided.tables.items():
        for one in own.released:
            is_asked = any(
                covers(name, one.name) and column.role == Role.JSON
                for source in decided.spec.tables or [ROWS]
                for name, column in _columns(decided.spec, source).items()
            )
            if (
                one.otherwise
                and not is_asked
                and _was_unlearned(live, decided.spec, table, one.name)
            ):
                yield table, one.name


def _without_json(
    spec: DatabaseSpec, tables: Tables, documents: list[tuple[str, str]]
) -> DatabaseSpec:
    """Each is a category if it is one as plain text, with people and contacts looked for.
    The others are blank."""
    least = spec.protection.min_rows
    rare = {(t, n): ValueCounts.of(tables[t][n], None).rare_share(least) for t, n in documents}
    blanked = _with_columns(spec, documents, ColumnSpec(fake=Fake.BLANK))
    if not (repeated := [place for place in documents if rare[place] <= 0.5]):
        return blanked
    as_text = decide_dataset(tables, _with_columns(blanked, repeated, ColumnSpec(form=NONE)))
    categories = [
        (table, name)
        for table, name in repeated
        if any(
            (one.name, one.role) == (name, Role.CATEGORY)
            for one in as_text.of_source(table).treatments
        )
    ]
    return _with_columns(blanked, categories, ColumnSpec(role=Role.CATEGORY))


def _with_columns(
    spec: DatabaseSpec, places: list[tuple[str, str]], chosen: ColumnSpec
) -> DatabaseSpec:
    for table, name in places:
        update: dict[str, object] = {"columns": _columns(spec, table) | {name: chosen}}
        if spec.tables:
            update = {"tables": spec.tables | {table: spec.tables[table].model_copy(update=update)}}
        spec = spec.model_copy(update=update)
    return spec


def _without_prose(decided: Decisions, names: set[str]) -> Decisions:
    def unlearned(one: Treatment) -> Treatment:
        assert one.otherwise
        role, fake = one.otherwise
        return Treatment(name=one.name, role=role, fake=fake, reason=f"free text, and {_WHY}")

    treatments = [unlearned(one) if one.name in names else one for one in decided.treatments]
    notices = _without_learned(decided.notices, names)
    return decided.model_copy(update={"treatments": treatments, "notices": notices})


def _without_learned(notices: list[str], names: set[str]) -> list[str]:
    return [one for one in notices if not any(f"{n!r} {IS_LEARNED}" in one for n in names)]
