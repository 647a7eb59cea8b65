"""Which columns are learned, which are made up, and why."""

import logging
import re
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.columns import arrow
from synth.columns.roles import Treatment
from synth.errors import InputError
from synth.fitting.counted.codes import are_codes
from synth.fitting.people import People, Tally, people_of
from synth.fitting.personal_data import (
    find_in_text,
    find_in_whole_numbers,
    mentions_contacts,
    name_words,
)
from synth.spec.base import suggestion
from synth.spec.columns import ColumnSpec, Fake, Protection, Role
from synth.spec.rules import AnyRule, UniqueRule
from synth.tables.intake import check_names

MOST_CODED_LEVELS = 20
LEAST_KEY_ROWS = 20
LEAST_KEY_DIGITS = 7
LEAST_RECURRING_SHARE = 0.05
_KEY_WORDS = {"id", "key", "uuid", "guid", "pk", "no", "nr", "number", "index"}
_TIME_WORDS = {"time", "timestamp", "ts", "epoch", "date", "at", "year", "month", "week", "day"}
_MEASURE_WORDS = _TIME_WORDS | {"amount", "cents", "bytes", "price", "total", "count"}
_WRITTEN_AMOUNT = r"^(\d{4}-[01]\d-[0-3]\d([T ].*)?|-?\d+\.\d+)$"
_PERSON_IDS = (Fake.CODE, Fake.EMAIL, Fake.PHONE, Fake.UUID)
_DEFAULT_PROTECTION = Protection()

_Guess = tuple[Role, Fake | None, str]

log = logging.getLogger(__name__)


def assign_roles(
    table: pa.Table,
    columns: Mapping[str, ColumnSpec] | None = None,
    protection: Protection = _DEFAULT_PROTECTION,
) -> list[Treatment]:
    """A treatment for every column: the spec's where it gives one, and else a guess."""
    chosen = {name: spec for name, spec in (columns or {}).items() if spec.role or spec.fake}
    _check_names(table.column_names, columns or {})
    _check_types([f for f in table.schema if chosen.get(f.name, ColumnSpec()).role != Role.DROP])
    people = people_of(table, protection)
    return [
        _chosen(name, column, chosen[name], protection, people)
        if name in chosen
        else guess_role(name, column, protection, people)
        for name, column in zip(table.column_names, table.columns, strict=True)
    ]


def guess_role(
    name: str,
    column: pa.ChunkedArray,
    protection: Protection = _DEFAULT_PROTECTION,
    people: People = None,
) -> Treatment:
    role, fake, reason = _guess(name, column, protection.min_rows, people)
    if name == protection.person and role != Role.DROP:
        if not _suits(column.type)[Role.KEY]:
            raise InputError(
                f"protection.person: {name!r} has type {column.type}, in which no ids can be made "
                f"up. Leave it out of the output, as in columns: {{{name!r}: drop}}"
            )
        fake = fake or Fake.CODE
        role, reason = Role.KEY if fake.can_be_unique else Role.TEXT, "it is the person column"
    elif role == Role.TEXT and fake in _PERSON_IDS and not protection.person and _recurs(column):
        reason += "; if it tells whose row it is, name it as protection.person"
    return Treatment(name=name, role=role, reason=reason, fake=fake)


def warn_of_unnamed_person(
    table: pa.Table, treatments: Sequence[Treatment], protection: Protection
) -> None:
    """Counting rows protects nobody who has `min_rows` of them."""
    if protection.person or protection.min_rows == 1:
        return
    for one in treatments:
        if one.role == Role.TEXT and one.fake in _PERSON_IDS:
            share = 1 - _tally_of_rows(table[one.name]).rare_share(protection.min_rows)
            if share >= LEAST_RECURRING_SHARE and table[one.name].null_count < len(table):
                log.warning(
                    "In %.0f%% of rows, %r has a value that recurs %d times or more. If it tells "
                    "whose row it is, name it as protection.person. Else what one person's rows "
                    "share, such as a birth date, counts as common and is released exactly.",
                    100 * share,
                    one.name,
                    protection.min_rows,
                )
                return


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


def _guess(name: str, column: pa.ChunkedArray, min_rows: int, people: People) -> _Guess:
    kind = column.type
    if not arrow.is_supported(kind):
        return Role.DROP, None, "nested, binary and extension types cannot be synthesized"
    if arrow.is_uuid(kind):
        return Role.KEY, Fake.UUID, "its type is UUID"
    if arrow.most_levels(kind) and not arrow.is_text(kind):
        return Role.CATEGORY, None, "its type is a dictionary"
    if arrow.is_time(kind):
        return Role.TIME, None, "its type is a date, a time or a duration"
    if arrow.is_text(kind):
        return _guess_text(name, kind, Tally.of(column, people), min_rows)
    if pa.types.is_integer(arrow.plain_type(kind)):
        return _guess_whole_number(name, Tally.of(column, people), min_rows)
    if arrow.is_number(kind):
        made_up = _guess_id(name, column, min_rows, people)
        return made_up or (Role.NUMBER, None, "its type is a float or a decimal")
    return Role.CATEGORY, None, "it is empty" if pa.types.is_null(kind) else "it is a flag"


def _guess_text(name: str, kind: pa.DataType, tally: Tally, min_rows: int) -> _Guess:
    if found := find_in_text(name, tally):
        return _made_up_role(found.fake, tally), found.fake, found.reason
    if mentions_contacts(tally, min_rows):
        return Role.TEXT, Fake.BLANK, "its text holds email addresses or phone numbers"
    # Near-unique text stays unreplayed even with protection off.
    rare_share = tally.rare_share(max(min_rows, 2))
    if rare_share <= 0.5 or (pa.types.is_dictionary(kind) and kind.ordered):
        return Role.CATEGORY, None, f"text with {len(tally.values):,} distinct values"
    too_rare = f"{rare_share:.0%} of its values are too rare to keep"
    if isinstance(kind, pa.JsonType):
        return Role.TEXT, Fake.BLANK, f"JSON: {too_rare}"
    if pc.mean(pc.match_substring_regex(tally.values, _WRITTEN_AMOUNT)).as_py() > 0.8:
        return Role.TEXT, Fake.BLANK, "dates or decimals as text; convert them to have them learned"
    if _is_unique(tally) and not pc.any(pc.match_substring(tally.values, " ")).as_py():
        return Role.KEY, Fake.CODE, "every value is a different code"
    if are_codes(tally.values, min_rows):
        return _made_up_role(Fake.CODE, tally), Fake.CODE, f"patterned codes: {too_rare}"
    return Role.TEXT, Fake.BLANK, f"free text: {too_rare}"


def _guess_whole_number(name: str, tally: Tally, min_rows: int) -> _Guess:
    distinct = len(tally.values)
    if found := find_in_whole_numbers(name, tally):
        return _made_up_role(found.fake, tally), found.fake, found.reason
    if distinct <= MOST_CODED_LEVELS and tally.rare_share(min_rows) <= 0.1:
        return Role.CATEGORY, None, f"whole numbers with {distinct} distinct values"
    if _is_unique(tally) and (sign := _sign_of_key(name, tally.values.to_numpy())):
        return Role.KEY, Fake.CODE, f"every value is different, and {sign}"
    if name_words(name)[-1:] == ["id"] and tally.rare_share(max(min_rows, 2)) > 0.5:
        return Role.TEXT, Fake.CODE, "it is named like an id, and most values are too rare to keep"
    return Role.NUMBER, None, f"whole numbers with {distinct:,} distinct values"


def _guess_id(name: str, column: pa.ChunkedArray, min_rows: int, people: People) -> _Guess | None:
    """Doubles and decimals that are all whole can be ids and phone numbers too."""
    if not arrow.whole_limit(column.type) or not _is_whole(column[:100]) or not _is_whole(column):
        return None
    tally = Tally.of(arrow.as_integers(column), people)
    role, fake, reason = _guess_whole_number(name, tally, min_rows)
    # Whole amounts in doubles are too common to be taken for keys by their values alone.
    is_named = _is_named_like_key(name) or find_in_whole_numbers(name, tally)
    return (role, fake, reason) if fake and (is_named or column.type != pa.float64()) else None


def _is_whole(column: pa.ChunkedArray) -> bool:
    blanks = arrow.plain(column).is_null(nan_is_null=True).true_count
    return bool(arrow.as_integers(column).null_count == blanks)


def _is_named_like_key(name: str) -> bool:
    return bool(_KEY_WORDS.intersection(name_words(name)[-1:]))


def _is_unique(tally: Tally) -> bool:
    return len(tally.values) == tally.rows.sum() >= LEAST_KEY_ROWS


def _recurs(column: pa.ChunkedArray) -> bool:
    return _tally_of_rows(column).rare_share(2) < 0.5


def _tally_of_rows(column: pa.ChunkedArray) -> Tally:
    return Tally.of(arrow.as_integers(column), None)


def _made_up_role(fake: Fake, tally: Tally) -> Role:
    return Role.KEY if fake.can_be_unique and _is_unique(tally) else Role.TEXT


def _sign_of_key(name: str, numbers: np.ndarray) -> str | None:
    words, low, high = name_words(name), int(numbers.min()), int(numbers.max())
    if _is_named_like_key(name):
        return "it is named like a key"
    if low < 0 or high >= 2**53 or _MEASURE_WORDS.intersection(words):
        return None
    if high - low < 2 * len(numbers):
        return "they run in sequence"
    if len(str(low)) == len(str(high)) >= LEAST_KEY_DIGITS:
        return f"all have {len(str(low))} digits"
    return None


def _chosen(
    name: str, column: pa.ChunkedArray, spec: ColumnSpec, protection: Protection, people: People
) -> Treatment:
    role, fake, suits = spec.role, spec.fake, _suits(column.type)
    for word in (role, fake):
        if word and not suits[word]:
            choices = ", ".join(other for other in suits if suits[other])
            raise InputError(
                f"Column {name!r} has type {column.type}, so it cannot be {word!s}. "
                f"Choose from {choices}."
            )
    if role and role.is_modelled and name == protection.person:
        raise InputError(
            f"{name!r} is the person column, so it cannot be learned. Use key or drop."
        )
    if role in (Role.KEY, Role.TEXT) and not fake:
        fake = _guess(name, column, protection.min_rows, people)[1]
        if not fake or (role == Role.KEY and not fake.can_be_unique):
            fake = Fake.BLANK if role == Role.TEXT and suits[Fake.BLANK] else Fake.CODE
    if not role:
        assert fake
        is_key = arrow.is_uuid(column.type) or (name == protection.person and fake.can_be_unique)
        role = Role.KEY if is_key else _made_up_role(fake, _tally_of_rows(column))
    return Treatment(name=name, role=role, reason="the spec says so", fake=fake)


def _suits(kind: pa.DataType) -> dict[Role | Fake, bool]:
    is_text, limit = arrow.is_text(kind), arrow.whole_limit(kind) or 0
    is_whole = limit > 0
    return {
        Role.CATEGORY: not arrow.is_uuid(kind),
        Role.NUMBER: arrow.is_number(kind) and not arrow.most_levels(kind),
        Role.TIME: arrow.is_time(kind) and not arrow.most_levels(kind),
        Role.KEY: is_text or is_whole or arrow.is_uuid(kind),
        Role.TEXT: is_text or is_whole,
        Role.DROP: True,
        **dict.fromkeys(Fake, is_text),
        Fake.UUID: is_text or arrow.is_uuid(kind),
        Fake.CODE: is_text or is_whole,
        Fake.PHONE: is_text or is_whole,
        Fake.CARD: is_text or limit >= 2**53,
    }


def _check_names(names: list[str], columns: Mapping[str, ColumnSpec]) -> None:
    check_names(names)
    for name in columns:
        if name not in names:
            raise InputError(f"columns: the table has no {name!r}; {suggestion(name, names)}")


def _check_zone(field: pa.Field) -> None:
    kind = arrow.plain_type(field.type)
    try:
        if pa.types.is_timestamp(kind) and kind.tz:
            pc.local_timestamp(pa.array([0], kind))
    except pa.ArrowInvalid:
        raise InputError(f"Column {field.name!r} has the unknown time zone {kind.tz!r}.") from None


def _check_types(fields: list[pa.Field]) -> None:
    for field in fields:
        _check_zone(field)
    if refused := [field for field in fields if not arrow.is_supported(field.type)]:
        kinds = ", ".join(f"{f.name!r} ({re.split(r'[<[]', str(f.type))[0]})" for f in refused[:10])
        raise InputError(
            f"Nested, binary and extension types cannot be synthesized: {kinds}. Convert them to "
            f"text, or drop them in a spec, as in columns: {{{refused[0].name!r}: drop}}"
        )
