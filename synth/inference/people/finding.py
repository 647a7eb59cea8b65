"""The search for people, from the spec's word and the candidates to what protection needs."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from synth.columns.people import Person, Threshold, declared_person
from synth.inference.cutoffs import MIN_JUDGED_ROWS
from synth.inference.people.candidates import Candidate, Search, are_human
from synth.inference.people.choice import choose, is_within, stand_ins
from synth.inference.people.described import find_described
from synth.inference.people.duplicates import find_duplicates, find_either
from synth.inference.people.identifiers import find_identifiers
from synth.inference.people.profiles import Kind, Profile
from synth.parsing import arrow
from synth.seeds import derive_rng
from synth.spec.columns import ColumnSpec, Role
from synth.spec.fitting import FitSpec

SHORT_NUMBERS = 10_000


@dataclass(frozen=True)
class Found:
    person: Person | None = None
    """By whom the table is split."""
    levels: list[Person] = field(default_factory=list)
    """Whoever else may hold rows, such as a patient's doctor or an order."""
    identifiers: dict[str, str] = field(default_factory=dict)
    """The columns to replace, each with the sign that it stands for somebody."""
    counted_by: dict[str, list[str]] = field(default_factory=dict)
    """Columns that describe a second person, such as a patient's doctor, and who that is."""
    amounts: dict[str, str] = field(default_factory=dict)
    """Numbers that may be ids as well as amounts, each with the sign of that."""
    describes: dict[str, list[str]] = field(default_factory=dict)
    """Columns that describe someone whom the row points at, and the columns that number those."""


def find_people(
    table: pa.Table, spec: FitSpec, others: Sequence[str] = (), *, may_widen: bool = True
) -> Found:
    """The result depends on the rows alone, so that no seed finds what another misses.

    `others` are columns that number the people at whom the rows point. Without `may_widen`,
    the spec's person stays the unit of the split even if a household holds them.
    """
    found = _searched(table.drop_columns(list(others)), spec, may_widen)
    if not others or spec.protection.min_rows == 1:
        return found
    people = found.person.number(table) if found.person else None
    threshold = Threshold(spec.protection.min_rows, people)
    return replace(found, describes=find_described(table, others, threshold))


def _searched(table: pa.Table, spec: FitSpec, may_widen: bool) -> Found:
    protection, declared = spec.protection, declared_person(spec.protection)
    people = declared.number(table) if declared else None
    if protection.person is False or protection.min_rows == 1 or len(table) < MIN_JUDGED_ROWS:
        return Found(declared)
    rng = derive_rng(0, "people")
    search = Search(_profiles(table, spec), len(table), rng, people, protection.min_rows)
    named = _declared(search, declared) if declared else None
    candidates = [
        one
        for one in (*find_identifiers(search), *find_duplicates(search))
        if _is_allowed(one, spec)
    ]
    main = choose(search, candidates, named) if may_widen and (named or not declared) else named
    others = [one for one in (*candidates, named) if one and one is not main]
    inner = [one for one in others if main and is_within(search, one, main)]
    person = main.person if main and main is not named else declared
    if main and person:
        person = person.model_copy(update={"stand_ins": stand_ins(search, main, inner)})
    outer = [one for one in others if one not in inner and not _is_pattern(search, one, main)]
    return Found(
        person,
        levels=[one.person for one in outer],
        identifiers={one.names[0]: one.reason for one in candidates if _is_id(one)},
        counted_by=_counted_by(outer),
        amounts=_amounts(
            search, [one for one in candidates if one in (main, *inner, *outer)], main
        ),
    )


def _profiles(table: pa.Table, spec: FitSpec) -> list[Profile]:
    """Dropped columns too: leaving an id out of the release does not make its rows strangers."""
    return [
        Profile(name, column, _column_spec(spec, name).public)
        for name, column in zip(table.column_names, table.columns, strict=True)
        if arrow.is_supported(column.type)
    ]


def _column_spec(spec: FitSpec, name: str) -> ColumnSpec:
    return spec.columns.get(name) or ColumnSpec()


def _is_allowed(candidate: Candidate, spec: FitSpec) -> bool:
    """A spec overrules a guess with `public`, and a doubtful one with the role category."""
    chosen = [_column_spec(spec, name) for name in candidate.names]
    if all(one.public for one in chosen) or candidate.names == spec.protection.person_columns:
        return False
    is_category = candidate.is_identifier and chosen[0].role == Role.CATEGORY
    return not is_category or (candidate.is_clear and bool(candidate.traits))


def _declared(search: Search, person: Person) -> Candidate | None:
    columns = [column for column in search.columns if column.name in person.columns]
    if not columns:
        return None
    traits = search.traits(columns[0]) if len(columns) == 1 else []
    return Candidate(columns, traits, person.reason, is_identifier=False, is_personal=True)


def _is_id(candidate: Candidate) -> bool:
    return candidate.is_identifier and not candidate.may_be_amount


def _is_pattern(search: Search, candidate: Candidate, main: Candidate | None) -> bool:
    """Whether everyday values merely go together in many people's rows, as a timetable's do."""
    is_telling = any(map(_is_telling, candidate.columns))
    is_human = are_human(candidate.with_traits)
    if not main or candidate.is_identifier or is_telling or is_human:
        return False
    return not is_within(search, main, candidate)


def _is_telling(column: Profile) -> bool:
    """Whether strangers hardly ever share a value, as with a birth date or an income."""
    is_short = column.kind == Kind.WHOLE and np.median(column.numbers) < SHORT_NUMBERS
    return column.kind != Kind.LABEL and column.is_sparse and not is_short


def _amounts(search: Search, found: list[Candidate], main: Candidate | None) -> dict[str, str]:
    """Each number that tells people apart, alone or as the most telling part of a record."""
    either = [one for one in find_either(search) if not main or is_within(search, main, one)]
    ids = {one.names[0] for one in found if _is_id(one)}
    return {
        one.names[0]: one.reason
        for one in (*either, *sorted(found, key=lambda one: one.is_identifier))
        if one.may_be_amount or (one.columns[0].kind == Kind.WHOLE and one.columns[0].is_sparse)
        if one.names[0] not in ids
    }


def _counted_by(candidates: list[Candidate]) -> dict[str, list[str]]:
    """A doctor's birthday is the doctor's own, however many patients' rows show it."""
    return {
        column.name: one.names
        for one in sorted(candidates, key=lambda one: (one.is_identifier, -one.distinct))
        for column in one.with_traits
        if 2 * column.distinct >= one.distinct
    }
