"""Guess one column's role from its type, its values and its name."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.columns.people import Threshold, ValueCounts
from synth.inference.code_shapes import are_codes
from synth.inference.column_names import (
    NameHint,
    ends_in_measure,
    is_named_like_amount,
    is_named_like_code,
    is_named_like_key,
    name_hint,
)
from synth.inference.cutoffs import MAX_CATEGORY_VALUES, MIN_JUDGED_ROWS
from synth.inference.id_shapes import are_listed_codes, are_random_ids, are_round, run_in_sequence
from synth.inference.personal_data import find_in_text, find_in_whole_numbers, mentions_contacts
from synth.inference.stand_ins import Noun, noun_of
from synth.parsing import arrow
from synth.spec.columns import Fake, Role

# Codes that are nearly all rare are better made up than written as one placeholder, or moved
# to the few that are common.
MIN_COMMON_SHARE = 0.01
MIN_COMMON_NUMBER_SHARE = 0.05
TOO_RARE = "too rare to keep"
"""How the reason ends where a column is made up for that alone."""
MAY_BE_ID = "so it may be an id, and no real value is drawn"
MIN_DISTINCT_SHARE = 0.9
_WRITTEN_AMOUNT = r"^(\d{4}-[01]\d-[0-3]\d([T ].*)?|-?\d+\.\d+)$"


class Guess(NamedTuple):
    role: Role
    fake: Fake | None
    reason: str
    may_be_id: bool = False


def either(why: str) -> Guess:
    """For a number that may be an amount or an id, what is right for both."""
    return Guess(Role.NUMBER, None, f"{why}, {MAY_BE_ID}", may_be_id=True)


def guess(name: str, column: pa.ChunkedArray, threshold: Threshold) -> Guess:
    kind, (min_rows, people) = column.type, threshold
    if not arrow.is_supported(kind):
        return Guess(Role.DROP, None, "its type cannot be synthesized")
    if arrow.is_uuid(kind):
        return Guess(Role.KEY, Fake.UUID, "its type is UUID")
    if arrow.most_levels(kind) and not arrow.is_text(kind):
        return Guess(Role.CATEGORY, None, "its type is a dictionary")
    if arrow.is_time(kind):
        return Guess(Role.TIME, None, "its type is a date, a time or a duration")
    if arrow.is_text(kind):
        return _guess_text(name, kind, ValueCounts.of(column, people), min_rows)
    if pa.types.is_integer(arrow.plain_type(kind)):
        return _guess_whole_number(name, ValueCounts.of(column, people), min_rows)
    if arrow.is_number(kind):
        label = _guess_label(name, column, threshold)
        return label or Guess(Role.NUMBER, None, "its type is a float or a decimal")
    return Guess(Role.CATEGORY, None, "it is empty" if pa.types.is_null(kind) else "it is a flag")


def made_up_role(fake: Fake, tally: ValueCounts) -> Role:
    return Role.KEY if fake.can_be_unique and _is_unique(tally) else Role.TEXT


def _guess_text(name: str, kind: pa.DataType, tally: ValueCounts, min_rows: int) -> Guess:
    if found := find_in_text(name, tally):
        return Guess(made_up_role(found.fake, tally), found.fake, found.reason)
    if mentions_contacts(tally, min_rows):
        return Guess(Role.TEXT, Fake.BLANK, "its text holds email addresses or phone numbers")
    category = Guess(Role.CATEGORY, None, f"text with {len(tally.values):,} distinct values")
    rare_share = tally.rare_share(max(min_rows, 2))
    if rare_share <= 0.5 or (pa.types.is_dictionary(kind) and kind.ordered):
        return category
    too_rare = f"{rare_share:.0%} of its values are {TOO_RARE}"
    if isinstance(kind, pa.JsonType):
        return Guess(Role.TEXT, Fake.BLANK, f"JSON: {too_rare}")
    is_coded = are_codes(tally.values, min_rows)
    # With protection off a category would replay the rare values, which near-unique text never is.
    if min_rows > 1 and _common_share(tally, min_rows) > MIN_COMMON_SHARE * is_coded:
        return category
    if (noun := noun_of(name, tally)) == Noun.COMPANY:
        return Guess(Role.TEXT, Fake.COMPANY, f"companies: {too_rare}")
    if noun and min_rows > 1:
        return category  # Made-up places stand in for its rare ones.
    if arrow.matching_share(tally.values, _WRITTEN_AMOUNT) > 0.8:
        return Guess(Role.TEXT, Fake.BLANK, "dates or decimals as text; declare its form")
    if _is_unique(tally) and not pc.any(pc.match_substring(tally.values, " ")).as_py():
        return Guess(Role.KEY, Fake.CODE, "every value is a different code")
    if is_coded:
        return Guess(made_up_role(Fake.CODE, tally), Fake.CODE, f"patterned codes: {too_rare}")
    return Guess(Role.TEXT, Fake.BLANK, f"free text: {too_rare}")


def _common_share(tally: ValueCounts, min_rows: int) -> float:
    """Of the rows whose value is common, and is more than a blank."""
    is_text = pc.match_substring_regex(tally.values, r"\S").to_numpy(zero_copy_only=False)
    return float(tally.rows[is_text & (tally.holders >= min_rows)].sum() / tally.rows.sum())


def _guess_whole_number(name: str, tally: ValueCounts, min_rows: int) -> Guess:
    distinct, rare_share = len(tally.values), tally.rare_share(min_rows)
    if found := find_in_whole_numbers(name, tally):
        return Guess(made_up_role(found.fake, tally), found.fake, found.reason)
    if distinct <= MAX_CATEGORY_VALUES and rare_share <= 0.1:
        return Guess(Role.CATEGORY, None, f"whole numbers with {distinct} distinct values")
    numbers = tally.values.to_numpy()
    is_distinct = distinct >= max(MIN_DISTINCT_SHARE * tally.rows.sum(), MIN_JUDGED_ROWS)
    if is_distinct and (sign := _sign_of_key(name, numbers, tally.rows)):
        reason = f"its values are {'all' if _is_unique(tally) else 'mostly'} different, and {sign}"
        return Guess(made_up_role(Fake.CODE, tally), Fake.CODE, reason)
    if distinct and (sign := _sign_of_code(name, tally)):
        is_common = tally.rare_share(max(min_rows, 2)) <= 1 - MIN_COMMON_NUMBER_SHARE
        # Among distinct numbers, the few that repeat may be the ids of people with many rows.
        if is_common and not is_distinct:
            return Guess(Role.CATEGORY, None, f"{distinct:,} distinct codes: {sign}")
        if is_named_like_code(name):
            role = made_up_role(Fake.CODE, tally)
            return Guess(role, Fake.CODE, f"{sign}, and nearly all values are {TOO_RARE}")
    if distinct and rare_share > 0.5 and _could_be_ids(numbers, tally, is_distinct):
        return either("few people share any of its whole numbers")
    return Guess(Role.NUMBER, None, f"whole numbers with {distinct:,} distinct values")


def _could_be_ids(numbers: np.ndarray, tally: ValueCounts, is_distinct: bool) -> bool:
    """Whether they are not round, and each stands alone or recurs far beyond chance."""
    return not are_round(numbers) and (is_distinct or are_listed_codes(numbers, tally.rows))


def _guess_label(name: str, column: pa.ChunkedArray, threshold: Threshold) -> Guess | None:
    """Doubles and decimals that are all whole can be ids, codes and phone numbers too."""
    if not arrow.whole_limit(column.type) or not _is_whole(column[:100]) or not _is_whole(column):
        return None
    tally = ValueCounts.of(arrow.as_integers(column), threshold.people)
    guessed = _guess_whole_number(name, tally, threshold.min_rows)
    if is_named_like_code(name) or find_in_whole_numbers(name, tally):
        return guessed if guessed.role != Role.NUMBER or guessed.may_be_id else None
    # Whole amounts in doubles are too common to be taken for keys by their values alone.
    if (
        guessed.fake
        and column.type == pa.float64()
        and not run_in_sequence(tally.values.to_numpy())
    ):
        return either("its whole numbers are different in nearly every row")
    return guessed if guessed.fake or guessed.may_be_id or _sign_of_code(name, tally) else None


def _is_whole(column: pa.ChunkedArray) -> bool:
    blanks = arrow.plain(column).is_null(nan_is_null=True).true_count
    return bool(arrow.as_integers(column).null_count == blanks)


def _is_unique(tally: ValueCounts) -> bool:
    return len(tally.values) == tally.rows.sum() >= MIN_JUDGED_ROWS


def _sign_of_key(name: str, numbers: np.ndarray, rows: np.ndarray) -> str | None:
    low, high = int(numbers.min()), int(numbers.max())
    if is_named_like_key(name):
        return "it is named like a key"
    if low < 0 or high >= 2**53 or _is_epoch(low, high):
        return None
    if run_in_sequence(numbers) and not are_round(numbers):
        return "they run in sequence"
    # Those that are named like a measure keep their distribution, and no real value either.
    is_random = not is_named_like_amount(name) and are_random_ids(numbers, rows)
    return f"they are spread evenly at {len(str(high))} digits" if is_random else None


def _is_epoch(low: int, high: int) -> bool:
    """Whether they are spread out like moments since 2000 in milliseconds or a finer unit."""
    units = (10**3, 10**6)
    return any(0.94e9 * u < low and low + 3600 * u < high < 2.2e9 * u for u in units)


def _sign_of_code(name: str, tally: ValueCounts) -> str | None:
    if is_named_like_code(name):
        return "it is named like a code"
    min_share = 2 / 3 if name_hint(name) == NameHint.MEASURE else 0.3
    numbers = tally.values.to_numpy()
    if not ends_in_measure(name) and are_listed_codes(numbers, tally.rows, min_share):
        return "a few scattered values of one length recur"
    return None
