"""Find single columns whose values each stand for somebody."""

from dataclasses import replace

import pyarrow as pa

from synth.columns import arrow
from synth.fitting.column_names import (
    Says,
    is_named_like_id,
    is_named_like_subject,
    name_words,
    says_only_code,
)
from synth.fitting.id_shapes import (
    are_long_numbers,
    are_numbered_like_ids,
    are_opaque,
    are_round,
    are_single_words,
    are_tokens,
)
from synth.fitting.persons.candidates import Candidate, Search, are_human, listed, repeats
from synth.fitting.persons.profiles import LEAST_VALUES, Kind, Profile
from synth.spec.columns import Fake

# With nothing fixed to go by, a column needs this many values.
LEAST_BARE_VALUES = 50
# Rows with one id are alike if some other column is this much nearer in them than by chance,
# and by this many times what luck gives.
ALIKE, SIGMAS = 0.2, 5
LEAST_PAIRS = 200
# Many people share these, so they are no sign of one person.
_SHARED = (Fake.FIRST_NAME, Fake.LAST_NAME, Fake.ADDRESS)


def find_identifiers(search: Search) -> list[Candidate]:
    able = (column for column in search.columns if column.kind in (Kind.LABEL, Kind.WHOLE))
    found = (_identifier(search, column) for column in able if repeats(column.counts))
    return [candidate for candidate in found if candidate]


def with_names_outweighed(search: Search) -> Search:
    """A name that says product or code list speaks against a column, but what it fixes decides."""
    ids = [column for column in search.columns if _outweighs_name(search, column)]
    if not ids:
        return search
    columns = [replace(one, says=Says.NOTHING) if one in ids else one for one in search.columns]
    return Search(columns, search.rows, search.rng)


def _outweighs_name(search: Search, column: Profile) -> bool:
    is_able = column.kind in (Kind.LABEL, Kind.WHOLE) and column.is_many_valued
    if column.says not in (Says.THING, Says.KIND) or column.is_public or not is_able:
        return False
    if not (repeats(column.counts) and _is_shaped_like_id(column)):
        return False
    if are_human(traits := search.traits(column)):
        return True
    # The entries of a code list have labels, prices and wider kinds.
    has_label = any(
        one.kind == Kind.LABEL and one.distinct > 0.9 * column.distinct and not one.personal
        for one in traits
    )
    own = [one for one in traits if not one.says.is_listed and one.says != Says.MEASURE]
    is_telling = len(own) > 1 or bool(own and _is_long(column))
    return says_only_code(column.name) and is_telling and not has_label


def is_personal(column: Profile) -> bool:
    """Whether its values or its name say that each value is one person's."""
    fake = column.personal.fake if column.personal else None
    if fake in _SHARED:
        return False
    if fake not in (None, Fake.UUID):
        return True
    if is_named_like_subject(column.name) and is_named_like_id(column.name):
        return True
    if column.says != Says.PERSON or column.distinct < LEAST_VALUES:
        return False
    return is_named_like_id(column.name) or _is_bare_person_word(column)


def _is_bare_person_word(column: Profile) -> bool:
    """`user` holds ids if its values allow it, but `savings_account` may hold an amount."""
    if column.says != Says.PERSON or len(name_words(column.name)) > 1:
        return False
    if column.kind != Kind.WHOLE:
        is_subject = is_named_like_subject(column.name) and column.distinct >= LEAST_BARE_VALUES
        return column.kind == Kind.LABEL and (is_subject or are_single_words(column.values))
    is_beyond_chance = column.is_sparse and column.distinct < column.filled / 2
    return _is_shaped_like_id(column) or (is_beyond_chance and not are_round(column.numbers))


def _identifier(search: Search, column: Profile) -> Candidate | None:
    if column.distinct < 3:
        return None
    personal = is_personal(column)
    if not personal and not _may_be_id(column):
        return None
    traits = search.traits(column)
    sign = _sign_of_person(column, traits) if personal else _sign_of_id(search, column, traits)
    if not sign:
        return None
    return Candidate([column], traits, sign, is_identifier=True, is_personal=personal)


def _may_be_id(column: Profile) -> bool:
    is_shared = column.personal and column.personal.fake in _SHARED
    is_named = column.says == Says.PERSON and is_named_like_id(column.name)
    is_other = column.says.is_listed or column.says == Says.MEASURE
    if is_other or is_shared or not (column.is_many_valued or is_named):
        return False
    if column.kind == Kind.LABEL or is_named_like_id(column.name):
        return True
    return _is_shaped_like_id(column) or _is_long(column) or _is_bare_person_word(column)


def _sign_of_person(column: Profile, traits: list[Profile]) -> str | None:
    if traits:
        return _fixing(column, traits)
    is_name = column.personal and column.personal.fake == Fake.NAME
    if is_name and column.distinct > 0.7 * column.filled and column.counts.max() < 10:
        return None  # Namesakes.
    why = column.personal.reason if column.personal else "it is named like a person's id"
    return f"its {column.distinct:,} values repeat, and {why}"


def _sign_of_id(search: Search, column: Profile, traits: list[Profile]) -> str | None:
    if column.says != Says.PERSON and search.is_explained([column], traits):
        return None
    is_named = is_named_like_id(column.name) or column.says == Says.PERSON
    is_code = _is_shaped_like_id(column)
    is_long = _is_long(column) and (is_code or column.kind == Kind.WHOLE)
    if column.kind == Kind.WHOLE and not is_named and not column.is_sparse:
        traits = search.unexplained(column, traits)
    # Words that fix one other column are most often the lower level of a hierarchy.
    is_telling = len(traits) > 1 or any(trait.kind == Kind.TIME for trait in traits)
    if is_telling or (traits and (is_code or is_long or is_named) and column.is_many_valued):
        return _fixing(column, traits)
    if column.distinct < LEAST_BARE_VALUES:
        return None
    start = f"its {column.distinct:,} values repeat, and"
    if is_named_like_id(column.name) or (column.kind == Kind.LABEL and is_named and is_code):
        return f"{start} it is named like an id"
    if is_code and is_long:
        return f"{start} they are long codes that look like ids"
    if is_code and column.variety >= 2 * LEAST_BARE_VALUES and _are_rows_alike(search, column):
        return f"{start} rows with the same one are alike"
    return None


def _fixing(column: Profile, traits: list[Profile]) -> str:
    fixed = listed([trait.name for trait in traits])
    return f"its {column.distinct:,} values repeat, and each goes with one {fixed}"


def _is_shaped_like_id(column: Profile) -> bool:
    if column.kind == Kind.WHOLE:
        return are_numbered_like_ids(column.numbers, column.counts)
    if arrow.is_text(column.column.type):
        return are_tokens(column.values)
    return not pa.types.is_boolean(column.values.type)


def _is_long(column: Profile) -> bool:
    """Whether there is room for far more ids than there are, unlike in a list of codes."""
    if column.kind == Kind.WHOLE:
        return column.is_sparse and are_long_numbers(column.numbers)
    return not arrow.is_text(column.column.type) or are_opaque(column.values)


def _are_rows_alike(search: Search, column: Profile) -> bool:
    if len(pairs := search.pairs(column)) < LEAST_PAIRS:
        return False
    others = search.others(column)
    alike = [one for one in others if pairs.nearness(one) >= max(ALIKE, SIGMAS * pairs.luck(one))]
    return bool(search.unexplained(column, alike))
