"""The search for people, from the spec's word and the candidates to what protection needs."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import pyarrow as pa

from synth.columns import arrow
from synth.columns.people import Person, Threshold, declared_person
from synth.fitting.column_names import Says
from synth.fitting.persons.candidates import Candidate, Search
from synth.fitting.persons.choice import choose, is_within, stand_ins
from synth.fitting.persons.described import find_described
from synth.fitting.persons.duplicates import find_duplicates, find_either
from synth.fitting.persons.identifiers import find_identifiers, with_names_outweighed
from synth.fitting.persons.profiles import Profile
from synth.seeds import derive_rng
from synth.spec.columns import ColumnSpec, Role
from synth.spec.fitting import FitSpec

LEAST_ROWS = 20


@dataclass(frozen=True)
class Found:
    person: Person | None = None
    """By whom values are counted and the table is split."""
    identifiers: dict[str, str] = field(default_factory=dict)
    """The columns to replace, each with the sign that it stands for somebody."""
    counted_by: dict[str, list[str]] = field(default_factory=dict)
    """Columns that describe a second person, such as a patient's doctor, and who that is."""
    either: dict[str, list[str]] = field(default_factory=dict)
    """Numbers that may be ids, and the columns that each nearly fixes."""
    describes: dict[str, list[str]] = field(default_factory=dict)
    """Columns that describe someone whom the row points at, and the columns that number those."""


def find_people(table: pa.Table, spec: FitSpec, others: Sequence[str] = ()) -> Found:
    """The result depends on the rows alone, so that no seed finds what another misses.

    `others` are columns that number the people at whom the rows point.
    """
    found = _searched(table.drop_columns(list(others)), spec)
    if not others or spec.protection.min_rows == 1:
        return found
    people = found.person.number(table) if found.person else None
    threshold = Threshold(spec.protection.min_rows, people)
    return replace(found, describes=find_described(table, others, threshold))


def _searched(table: pa.Table, spec: FitSpec) -> Found:
    protection, declared = spec.protection, declared_person(spec.protection)
    if declared:
        declared.number(table[:0])  # A misspelt name is refused before any work.
    if protection.person is False or protection.min_rows == 1 or len(table) < LEAST_ROWS:
        return Found(declared)
    search = Search(_profiles(table, spec), len(table), derive_rng(0, "people"))
    search = with_names_outweighed(search)
    candidates = [
        one
        for one in (*find_identifiers(search), *find_duplicates(search))
        if _is_allowed(one, spec)
    ]
    main = _declared(search, declared) if declared else choose(search, candidates)
    if not main:
        either = {} if declared else find_either(search)
        return Found(declared, _identifiers(candidates), _counted_by(candidates), either)
    others = [one for one in candidates if one.names != main.names]
    inner = [one for one in others if is_within(search, one, main)]
    person = declared or Person(
        columns=main.names, reason=main.reason, is_guessed=True, is_clear=main.is_clear
    )
    return Found(
        person.model_copy(update={"stand_ins": stand_ins(search, main, inner)}),
        _identifiers([main, *others]),
        _counted_by([one for one in others if one not in inner]),
    )


def _profiles(table: pa.Table, spec: FitSpec) -> list[Profile]:
    """Dropped columns too: leaving an id out of the release does not make its rows strangers."""
    return [
        Profile.of(name, column, _column_spec(spec, name).public)
        for name, column in zip(table.column_names, table.columns, strict=True)
        if arrow.is_supported(column.type)
    ]


def _column_spec(spec: FitSpec, name: str) -> ColumnSpec:
    return spec.columns.get(name) or ColumnSpec()


def _is_allowed(candidate: Candidate, spec: FitSpec) -> bool:
    """A spec overrules a doubtful guess by naming its own person, or by calling it a category."""
    chosen = [_column_spec(spec, name) for name in candidate.names]
    if all(one.public for one in chosen):
        return False
    if spec.protection.person_columns:
        return candidate.is_personal
    is_category = candidate.is_identifier and chosen[0].role == Role.CATEGORY
    return not is_category or (candidate.is_clear and bool(candidate.traits))


def _declared(search: Search, person: Person) -> Candidate | None:
    columns = [column for column in search.columns if column.name in person.columns]
    if not columns:
        return None
    traits = search.traits(columns[0]) if len(columns) == 1 else []
    return Candidate(columns, traits, person.reason, is_identifier=False, is_personal=True)


def _identifiers(candidates: list[Candidate]) -> dict[str, str]:
    return {one.names[0]: one.reason for one in candidates if one.is_identifier}


def _counted_by(candidates: list[Candidate]) -> dict[str, list[str]]:
    """A doctor's birthday is the doctor's own, however many patients' rows show it."""
    return {
        column.name: one.names
        for one in sorted(candidates, key=lambda one: one.is_identifier)
        for column in (one.traits if one.is_identifier else [*one.columns, *one.traits])
        if 2 * column.distinct >= one.distinct and column.says not in (Says.THING, Says.KIND)
    }
