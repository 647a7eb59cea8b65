"""Find single columns whose values each stand for somebody."""

import pyarrow as pa

from synth.inference.column_names import (
    NameHint,
    is_named_like_amount,
    is_named_like_code,
    is_named_like_id,
    is_named_like_subject,
    name_hint,
    name_words,
)
from synth.inference.cutoffs import MAX_CATEGORY_VALUES, MIN_PEOPLE, MIN_UNNAMED_VALUES
from synth.inference.id_shapes import (
    are_long_numbers,
    are_numbered_like_ids,
    are_opaque,
    are_random_ids,
    are_round,
    are_serial,
    are_single_words,
    are_tokens,
    run_in_sequence,
)
from synth.inference.people.candidates import (
    Candidate,
    Search,
    are_human,
    has_date,
    listed,
    repeats,
)
from synth.inference.people.pairs import Pairs
from synth.inference.people.profiles import Kind, Profile
from synth.parsing import arrow
from synth.spec.columns import Fake

# Rows with one id are alike if some other column is this much nearer in them than by chance,
# and by this many times what luck gives.
ALIKE, SIGMAS = 0.2, 5
MIN_PAIRS = 200
# A number is a measure if another follows its size this closely.
FOLLOWING = 0.5
EXACTLY = 0.95
# Many people share these, so they are no sign of one person.
_COMMON_NAMES = (Fake.FIRST_NAME, Fake.LAST_NAME)


def find_identifiers(search: Search) -> list[Candidate]:
    able = (column for column in search.columns if column.kind in (Kind.LABEL, Kind.WHOLE))
    found = (_identifier(search, column) for column in able if repeats(column.counts))
    return [candidate for candidate in found if candidate]


def is_personal(column: Profile) -> bool:
    """Whether its values or its name say that each value is one person's."""
    fake = column.personal.fake if column.personal else None
    if fake in (*_COMMON_NAMES, Fake.ADDRESS):
        return False
    if fake not in (None, Fake.UUID):
        return True
    if is_named_like_subject(column.name) and is_named_like_id(column.name):
        return True
    if name_hint(column.name) != NameHint.PERSON or column.distinct < MAX_CATEGORY_VALUES:
        return False
    return is_named_like_id(column.name) or _is_bare_person_word(column)


def _is_bare_person_word(column: Profile) -> bool:
    """`user` holds ids if its values allow it, but `savings_account` may hold an amount."""
    if len(name_words(column.name)) > 1:
        return False
    if column.kind != Kind.WHOLE:
        is_subject = is_named_like_subject(column.name) and column.distinct >= MIN_PEOPLE
        return column.kind == Kind.LABEL and (is_subject or are_single_words(column.values))
    is_beyond_chance = column.is_sparse and column.distinct < column.filled / 2
    return _is_shaped_like_id(column) or (is_beyond_chance and not are_round(column.numbers))


def _identifier(search: Search, column: Profile) -> Candidate | None:
    """Each sign is asked in turn, so that what the name says can only add to the values' word."""
    if column.distinct < 3:
        return None
    personal = is_personal(column)
    named = (personal and _sign_of_person(search, column)) or _sign_in_name(search, column)
    if not (sign := named or _sign_in_values(search, column)):
        return None
    may_be_amount = column.kind == Kind.WHOLE and not (named or _is_no_amount(search, column))
    return Candidate(
        [column],
        search.traits(column),
        sign,
        is_identifier=True,
        is_personal=personal,
        is_plain_id=bool(named) or _is_handed_out(column),
        may_be_amount=may_be_amount,
    )


def _is_no_amount(search: Search, column: Profile) -> bool:
    """Neither an id nor a possible one comes out, so here a name only chooses between the two."""
    numbers, name = column.numbers, column.name
    is_random = not is_named_like_amount(name) and are_random_ids(numbers, column.counts)
    if is_random or is_named_like_code(name):
        return True
    # Amounts that lie this close together are often two people's, and ids never are.
    is_exact = bool(search.pairs(column).fixed(search.traits(column), EXACTLY))
    return run_in_sequence(numbers) and (is_exact or numbers.min() <= 1)


def _sign_of_person(search: Search, column: Profile) -> str | None:
    if traits := search.traits(column):
        return _fixing(column, traits)
    is_name = column.personal and column.personal.fake == Fake.NAME
    if is_name and column.distinct > 0.7 * column.filled and column.counts.max() < 10:
        return None  # Namesakes.
    why = column.personal.reason if column.personal else "it is named like a person's id"
    return _repeating(column, why)


def _sign_in_name(search: Search, column: Profile) -> str | None:
    is_person = name_hint(column.name) == NameHint.PERSON
    is_named = is_named_like_id(column.name) or (is_person and _is_shaped_like_id(column))
    if not is_named or not (column.is_many_valued or is_person) or search.is_public([column]):
        return None
    is_word = column.kind == Kind.LABEL and not (is_person or _is_shaped_like_id(column))
    if is_word and search.is_shared(column):
        return None  # A team's letters are no id, even under the name `team_id`.
    if column.is_many_valued and (traits := search.traits(column)):
        return _fixing(column, traits)
    is_many = column.distinct >= MIN_PEOPLE
    return _repeating(column, "it is named like an id") if is_many else None


def _sign_in_values(search: Search, column: Profile) -> str | None:
    is_few_ids = (
        column.distinct >= MIN_UNNAMED_VALUES and _is_long(column) and _is_handed_out(column)
    )
    if not (column.is_many_valued or is_few_ids):
        return None
    is_code, is_long = _is_shaped_like_id(column), _is_long(column)
    if column.kind == Kind.WHOLE and not (is_code or is_long or run_in_sequence(column.numbers)):
        return None
    traits = search.traits(column)
    if column.kind == Kind.WHOLE and not column.is_sparse:
        traits = search.unexplained(column, traits)
    is_many = column.distinct >= MIN_PEOPLE
    is_handed_out = _is_handed_out(column)
    # A few words that fix one other column are the lower level of a hierarchy.
    if len(traits) > 1 or has_date(traits) or (traits and (is_code or is_long or is_many)):
        sign = _fixing(column, traits)
    elif is_handed_out and (is_many or (is_long and column.kind == Kind.LABEL)):
        sign = _repeating(column, "they are codes that look like ids")
    elif is_code and column.variety >= 2 * MIN_PEOPLE and _are_rows_alike(search, column):
        sign = _repeating(column, "rows with the same one are alike")
    else:
        return None
    is_nobodys = search.is_public([column]) or (not is_handed_out and _is_nobodys(search, column))
    return None if is_nobodys else sign


def _is_nobodys(search: Search, column: Profile) -> bool:
    """Whether it is in a public list, follows from one, or is shown to be shared."""
    traits, found = search.traits(column), column.personal_by_values
    if (found and found.fake in _COMMON_NAMES and len(traits) < 2) or search.is_explained(
        [column], traits
    ):
        return True
    # A doctor is shared by many patients, and still has a number and a birthday of their own.
    is_numbered = column.kind == Kind.WHOLE and run_in_sequence(column.numbers)
    is_somebody = is_numbered or has_date(traits) or are_human([column, *traits])
    return not is_somebody and search.is_shared(column)


def _is_handed_out(column: Profile) -> bool:
    """Whether its values alone show it to be an id."""
    if column.kind == Kind.WHOLE:  # Postcodes have up to five digits, or are not evenly spread.
        is_long = column.is_sparse and are_long_numbers(column.numbers, digits=6)
        return is_long and _is_shaped_like_id(column)
    is_serial = arrow.is_text(column.column.type) and are_serial(column.values, column.counts)
    return is_serial or (_is_shaped_like_id(column) and _is_long(column))


def _repeating(column: Profile, why: str) -> str:
    return f"its {column.distinct:,} values repeat, and {why}"


def _fixing(column: Profile, traits: list[Profile]) -> str:
    return _repeating(column, f"each goes with one {listed([trait.name for trait in traits])}")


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
    if len(pairs := search.pairs(column)) < MIN_PAIRS:
        return False
    others = search.others(column)
    if column.kind == Kind.WHOLE:
        neighbours = Pairs.neighbouring(column, search.rng)
        if any(neighbours.nearness(one) > FOLLOWING for one in others if one.is_many_valued):
            return False
    alike = [one for one in others if pairs.nearness(one) >= max(ALIKE, SIGMAS * pairs.luck(one))]
    return bool(search.unexplained(column, alike))
