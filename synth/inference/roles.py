"""Which columns are learned, which are made up, and why."""

from collections.abc import Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from synth.columns.holders import Holders
from synth.columns.people import ValueCounts, declared_person
from synth.columns.roles import Treatment
from synth.errors import InputError
from synth.inference.column_checks import check_columns, suits
from synth.inference.full_names import with_name_parts
from synth.inference.guessing import Guess, either, guess, made_up_role
from synth.inference.people import Found
from synth.inference.prose.finding import MIN_SENTENCE_WORDS, typical_words, with_prose
from synth.inference.stand_ins import Noun, noun_of
from synth.parsing import arrow
from synth.spec.columns import ColumnSpec, Fake, Protection, Role
from synth.spec.rules import AnyRule, UniqueRule

_DEFAULT_PROTECTION = Protection()
_NO_CHOICE = ColumnSpec()


def assign_roles(
    table: pa.Table,
    columns: Mapping[str, ColumnSpec] | None = None,
    protection: Protection = _DEFAULT_PROTECTION,
    found: Found | None = None,
    pointing: Sequence[str] = (),
) -> list[Treatment]:
    """A treatment for every column: the spec's where it gives one, and else a guess.

    `pointing` are columns that number the people at whom the rows point.
    """
    columns, found = columns or {}, found or Found(declared_person(protection))
    check_columns(table.schema, columns)
    holders = Holders(table, protection.min_rows, found.person, found.levels)
    treatments = [
        _treatment(name, table[name], columns.get(name, _NO_CHOICE), holders, found, protection)
        for name in table.column_names
    ]
    treatments = with_name_parts(table, treatments)
    unnamed = [name for name in found.identifiers if name not in protection.person_columns]
    return with_prose(table, treatments, holders, unnamed, pointing)


def keyed_by_rules(treatments: list[Treatment], rules: Sequence[AnyRule]) -> list[Treatment]:
    """A `unique` rule on made-up columns is kept by making one of them a key."""
    by_name = {treatment.name: treatment for treatment in treatments}
    for rule in rules:
        named = [by_name[name] for name in rule.columns if name in by_name]
        made_up = [one for one in named if one.fake]
        if not isinstance(rule, UniqueRule) or not made_up:
            continue
        if any(one.role == Role.KEY for one in made_up):
            continue
        if not (able := [one for one in made_up if one.fake and one.fake.can_be_unique]):
            raise InputError(
                f"rules: {rule.describe()}: made-up {made_up[0].fake} values repeat. "
                f"Give {made_up[0].name!r} the role key."
            )
        by_name[able[0].name] = able[0].model_copy(update={"role": Role.KEY})
    return list(by_name.values())


def _treatment(
    name: str,
    column: pa.ChunkedArray,
    spec: ColumnSpec,
    holders: Holders,
    found: Found,
    protection: Protection,
) -> Treatment:
    is_declared = protection.person_columns == [name]
    if is_declared and (
        spec.public or (spec.role and spec.role.is_modelled) or spec.role == Role.PROSE
    ):
        raise InputError(
            f"{name!r} is the person column, so it cannot be learned. Use key or drop."
        )
    if spec.role == Role.DROP:
        return Treatment(name=name, role=Role.DROP, reason="the spec says so", is_chosen=True)
    counted_by, describes = found.counted_by.get(name, []), found.describes.get(name, [])
    guessed = guess(name, column, holders.counting(name, counted_by, describes))
    if spec.public:
        guessed = _public(name, column, guessed)
    elif is_declared:
        guessed = _declared_person(name, column, guessed)
    else:
        guessed = _with_people(name, column, guessed, found)
    role, fake, reason, may_be_id = _chosen(column, spec, guessed, is_declared)
    return Treatment(
        name=name,
        role=role,
        reason=reason,
        fake=fake,
        is_chosen=bool(spec.role or spec.fake),
        is_public=spec.public,
        counted_by=counted_by if role.is_modelled and not spec.public else [],
        avoids_real=may_be_id and protection.min_rows > 1,
        describes=[] if spec.public else describes,
    )


def _with_people(name: str, column: pa.ChunkedArray, guessed: Guess, found: Found) -> Guess:
    """The guess from the column alone, with what the search for people adds."""
    if name in found.identifiers and suits(column.type)[Role.KEY]:
        is_person = found.person and found.person.columns == [name]
        sign = "tells whose row it is" if is_person else "may stand for people"
        fake = (
            Fake.BLANK
            if guessed.fake in (None, Fake.BLANK) and _are_sentences(column)
            else _id_fake(guessed)
        )
        if not guessed.fake and not is_person and _are_companies(name, column):
            fake = Fake.COMPANY
        return Guess(Role.TEXT, fake, f"it {sign}: {found.identifiers[name]}")
    if (why := found.amounts.get(name) or found.identifiers.get(name)) and not guessed.fake:
        if arrow.is_time(column.type):
            return guessed._replace(may_be_id=True)
        if suits(column.type)[Role.NUMBER]:
            return either(why)
        if suits(column.type)[Role.KEY]:  # A dictionary holds no numbers between its own.
            return Guess(Role.TEXT, Fake.CODE, f"it may stand for people: {why}")
    return guessed


def _are_companies(name: str, column: pa.ChunkedArray) -> bool:
    return (
        arrow.is_text(column.type) and noun_of(name, ValueCounts.of(column, None)) == Noun.COMPANY
    )


def _are_sentences(column: pa.ChunkedArray) -> bool:
    """Random letters are no stand-in for those."""
    if not arrow.is_text(column.type):
        return False
    return typical_words(pc.unique(arrow.plain(column)).drop_null()) >= MIN_SENTENCE_WORDS


def _public(name: str, column: pa.ChunkedArray, guessed: Guess) -> Guess:
    if not suits(column.type)[Role.CATEGORY]:
        raise InputError(f"Column {name!r} has type {column.type}. Make it text to keep it public.")
    role = guessed.role if guessed.role.is_modelled else Role.CATEGORY
    return Guess(role, None, "it is public, so every value is kept")


def _declared_person(name: str, column: pa.ChunkedArray, guessed: Guess) -> Guess:
    if not suits(column.type)[Role.KEY]:
        raise InputError(
            f"protection.person: {name!r} has type {column.type}, in which no ids can be made "
            f"up. Leave it out of the output, as in columns: {{{name!r}: drop}}"
        )
    fake = _id_fake(guessed)
    return Guess(Role.KEY if fake.can_be_unique else Role.TEXT, fake, "it is the person column")


def _id_fake(guessed: Guess) -> Fake:
    return guessed.fake if guessed.fake and guessed.fake != Fake.BLANK else Fake.CODE


def _chosen(column: pa.ChunkedArray, spec: ColumnSpec, guessed: Guess, is_person: bool) -> Guess:
    """What the spec asks for, completed by the guess, whose reason stands if the two agree."""
    role, fake = spec.role, spec.fake
    if not role and fake in (None, guessed.fake):
        return guessed
    if role in (Role.KEY, Role.TEXT) and not fake:
        fake = guessed.fake
        if not fake or (role == Role.KEY and not fake.can_be_unique):
            is_blank = role == Role.TEXT and suits(column.type)[Fake.BLANK]
            fake = Fake.BLANK if is_blank else Fake.CODE
    if not role:
        assert fake
        is_key = arrow.is_uuid(column.type) or (is_person and fake.can_be_unique)
        role = (
            Role.KEY
            if is_key
            else made_up_role(fake, ValueCounts.of(arrow.as_integers(column), None))
        )
    return guessed if (role, fake) == guessed[:2] else Guess(role, fake, "the spec says so")
