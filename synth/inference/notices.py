"""What whoever runs a release must be told: each guess about people, and each loss of a column."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa

from synth.columns.people import Threshold, count_holders, rare_share, value_codes
from synth.columns.roles import Treatment
from synth.inference.guessing import TOO_RARE
from synth.inference.people import Found
from synth.inference.people.candidates import listed
from synth.parsing import arrow
from synth.spec.columns import Fake, Role

# A category is announced if more of its values' rows than this cannot keep their value.
MAX_QUIETLY_LOST = 0.25
FIRST_ROWS = 2000
IS_LEARNED = "is learned as"
_REMEDY = "If its values are no secret, mark it as public: true."


def people_notices(found: Found, released: Sequence[Treatment]) -> Iterator[str]:
    person = found.person
    own = person.columns if person else []
    texts = [one.name for one in released if one.role == Role.PROSE or one.fake == Fake.BLANK]
    if person and person.is_guessed and len(own) == 1 and own[0] in texts:
        yield (
            f"Rows with the same {own[0]!r} are counted as one person's: {person.reason}. If a "
            "column tells whose row it is, name it with --person."
        )
    elif person and person.is_guessed:
        who = f"{listed(person.columns)} {'is' if len(person.columns) == 1 else 'together are'}"
        yield (
            f"{who} taken to tell whose row it is: {person.reason}. Values are kept only if enough "
            "people share them. To overrule this, name another column with --person, set "
            "protection: {person: false}, or, if its values are no secret, as a product's codes "
            f"are, set columns: {{{person.columns[0]!r}: {{public: true}}}}."
        )
    for one in released:
        if one.role == Role.PROSE:
            continue
        if one.describes:
            yield (
                f"{one.name!r} tells of someone at whom the row points, so a value is kept only "
                f"if enough of those share it too. {_REMEDY}"
            )
        elif one.avoids_real and one.name in found.amounts:
            yield (
                f"{one.name!r} may be an amount or an id: {found.amounts[one.name]}. Its "
                f"distribution is kept, and none of its exact values. {_REMEDY}"
            )
        elif one.fake and one.name in found.identifiers and one.name not in own:
            yield (
                f"{one.name!r} is made up, as it may stand for people: "
                f"{found.identifiers[one.name]}. If it tells whose row it is, name it as "
                "protection.person. If its values are no secret, as a product's codes are, set "
                f"columns: {{{one.name!r}: {{public: true}}}}."
            )


def loss_notices(
    table: pa.Table,
    released: Sequence[Treatment],
    thresholds: Mapping[str, Threshold],
    stand_ins: Mapping[str, str],
) -> Iterator[str]:
    """`stand_ins` says of some columns what their rare values become: a city, say."""
    lost = dict(total_losses(table, released, thresholds))
    for one in released:
        if one.is_unshared:
            yield f"{one.name!r} comes out blank: it is {one.reason}."
        elif one.fake == Fake.BLANK and not one.is_chosen:
            yield f"{one.name!r} comes out blank: {one.reason}. Give it a role to change that."
        elif one.role == Role.PROSE and not one.is_chosen:
            yield (
                f"{one.name!r} {IS_LEARNED} {one.reason}. A name that so many use may come out. "
                f"To leave it blank, set columns: {{{one.name!r}: blank}}."
            )
        elif one.role == Role.TEXT and one.reason.endswith(TOO_RARE) and not one.is_chosen:
            yield f"{one.name!r} is made up: {one.reason}. {_REMEDY}"
        elif one.name in lost and one.name not in stand_ins:
            yield lost[one.name]
        elif one.role == Role.CATEGORY:
            column, (min_rows, people) = table[one.name], thresholds[one.name]
            if (share := rare_share(arrow.codes(column), people, min_rows)) > MAX_QUIETLY_LOST:
                fate = "become (other)" if arrow.is_text(column.type) else "take a common one"
                fate = f"get a made-up {stand_ins[one.name]}" if one.name in stand_ins else fate
                yield (
                    f"{one.name!r} has a value too rare to keep in {share:.0%} of its rows, "
                    f"and those {fate}. {_REMEDY}"
                )


def total_losses(
    table: pa.Table, released: Sequence[Treatment], thresholds: Mapping[str, Threshold]
) -> Iterator[tuple[str, str]]:
    """The learned columns of which protection keeps no value, each with its notice."""
    for one in released:
        column, threshold = table[one.name], thresholds[one.name]
        if one.role.is_modelled and _is_lost(column, one.role, threshold):
            yield (
                one.name,
                f"{one.name!r} loses all its values: too few people have them. {_REMEDY}",
            )


def _is_lost(column: pa.ChunkedArray, role: Role, threshold: Threshold) -> bool:
    """What the first rows can keep, all rows can, and that spares most columns a full count."""
    people = None if threshold.people is None else threshold.people[:FIRST_ROWS]
    if _keeps_nothing(column[:FIRST_ROWS], role, threshold._replace(people=people)) is False:
        return False
    return bool(_keeps_nothing(column, role, threshold))


def _keeps_nothing(column: pa.ChunkedArray, role: Role, threshold: Threshold) -> bool | None:
    """None if it has no values to lose."""
    (min_rows, people), codes = threshold, value_codes(column)
    if not (is_filled := codes >= 0).any():
        return None
    holders = count_holders(codes, people)
    if holders.max() >= min_rows or role == Role.CATEGORY:
        return bool(holders.max() < min_rows)
    # Ranges leave out the extremes at each end, and need three values between those.
    count = is_filled.sum() if people is None else len(np.unique(people[is_filled]))
    ends = 2 * math.ceil(min_rows / holders.mean())
    return bool(count < 2 * min_rows + 3 or len(holders) < ends + 3)
