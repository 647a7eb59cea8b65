"""Columns that may tell whose row it is, and the table in which they are looked for."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from synth.columns.people import People, Person, amount_codes, joint_codes
from synth.columns.sharing import differ_between_people, shared_rows
from synth.inference.column_names import describe_a_human
from synth.inference.cutoffs import MIN_REPEATED_SHARE
from synth.inference.people.pairs import FIXED, Pairs
from synth.inference.people.profiles import Kind, Profile
from synth.seeds import derive_rng

# One key with this many rows makes repeats matter, however few they are in all.
MANY_ROWS = 5
MAX_LISTED = 4
# Columns that repeat together are a whole record if they are this share of the table's.
WHOLE_RECORD = 0.8
# A column's values are shown to be shared if this share of its rows has one that enough people do.
MIN_SHARED = 0.9
# Two columns have as many values if one has this share of the other's.
NEARLY_ALL = 0.97
DAYS_A_WEEK, DAYS_A_YEAR = 7, 366
# An agreement this near to the limit is measured again, on so many samples of pairs.
CLOSE, RECOUNTS = 0.04, 16


@dataclass(frozen=True, eq=False)
class Candidate:
    """`traits` are the other columns that it fixes. An identifier is one column, to be replaced."""

    columns: list[Profile]
    traits: list[Profile]
    reason: str
    is_identifier: bool
    is_personal: bool = False
    """Whether its name or its values say that it is a person's."""
    is_plain_id: bool = False
    """Whether its name or its values say that it is an id, whatever it fixes."""
    may_be_amount: bool = False
    """An identifier that is a number, whose distribution is kept in case it is no id."""

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def keys(self) -> np.ndarray:
        if self.may_be_amount:
            return amount_codes(self.columns[0].column)
        return joint_codes([column.codes for column in self.columns])

    @cached_property
    def distinct(self) -> int:
        return int(self.keys.max()) + 1

    @property
    def with_traits(self) -> list[Profile]:
        return [*self.columns, *self.traits]

    @property
    def person(self) -> Person:
        return Person(
            columns=self.names,
            reason=self.reason,
            is_guessed=True,
            is_clear=self.is_clear,
            may_be_amount=self.may_be_amount,
        )

    @property
    def is_human(self) -> bool:
        """Whether they are people rather than their orders or sessions."""
        by_values = any(differ_between_people(one.values) for one in self.with_traits)
        return self.is_personal or are_human(self.with_traits) or by_values

    @property
    def is_clear(self) -> bool:
        """A date that goes with a person is most often their birthday."""
        return self.is_personal or are_human(self.with_traits) or has_date(self.with_traits)


class Search:
    """The columns that vary. Of each, `pairs` are rows that share a value, and `traits` are the
    other columns in which those agree."""

    def __init__(
        self,
        columns: Sequence[Profile],
        rows: int,
        rng: np.random.Generator,
        declared: People,
        min_rows: int,
    ) -> None:
        """`declared` numbers the people whom the spec names."""
        self.columns = [column for column in columns if column.chance < 1]
        self.rows, self.rng, self._declared, self._min_rows = rows, rng, declared, min_rows
        self.pairs = cache(lambda column: Pairs.sharing(column.codes, rng))
        self.traits = cache(self._traits)

    def _traits(self, column: Profile) -> list[Profile]:
        """A close call is put to more pairs, or luck would change a role between releases."""
        shares = {other: self.pairs(column).agreement(other) for other in self.others(column)}
        if close := [other for other, share in shares.items() if abs(share - FIXED) < CLOSE]:
            more = [Pairs.sharing(column.codes, derive_rng(at, "pairs")) for at in range(RECOUNTS)]
            shares |= {other: sum(p.agreement(other) for p in more) / RECOUNTS for other in close}
        return [other for other, share in shares.items() if share >= FIXED]

    def others(self, *columns: Profile) -> list[Profile]:
        return [other for other in self.columns if other not in columns]

    def unexplained(self, column: Profile, others: Sequence[Profile]) -> list[Profile]:
        """Without those that merely follow a number's size, as a price with tax follows a price,
        and a weekday the day of the year."""
        if column.kind == Kind.LABEL or not others:
            return list(others)
        neighbours = Pairs.neighbouring(column, self.rng)
        own = self.pairs(column)
        if column.is_many_valued and column.numbers.max() <= DAYS_A_YEAR:
            weekly = Pairs.neighbouring(column, self.rng, apart=DAYS_A_WEEK).fixed(others, 0.5)
            others = [one for one in others if one not in weekly]
        return [
            one
            for one in others
            if 2 * max(neighbours.nearness(one), neighbours.adjacency(one)) < own.nearness(one)
        ]

    def is_explained(self, key: Sequence[Profile], traits: Sequence[Profile]) -> bool:
        """Whether a public column, a place or a day accounts for these columns going together.

        A person can have one of those to themselves, so the more there is to explain, the less
        will do to explain it.
        """
        group = [*key, *traits]
        varied = [column for column in group if column.is_many_valued]
        if not varied or (
            has_date(varied) and len(group) >= max(WHOLE_RECORD * len(self.columns), 4)
        ):
            return False
        if self.is_public(varied):
            return True
        owners = (one for one in self.columns if one.is_calendar or one.kind == Kind.LABEL)
        return not are_human(group) and any(
            self._owns(owner, varied)
            and (owner.is_calendar or (not has_date(varied) and owner.is_place))
            for owner in owners
        )

    def is_public(self, columns: Sequence[Profile]) -> bool:
        """Whether they only spell out a column that the spec calls public."""
        return any(self._owns(owner, columns) for owner in self.columns if owner.is_public)

    def is_shared(self, column: Profile) -> bool:
        """Whether enough people hold nearly each of its values, of those who are surely people."""
        shares = (shared_rows(column.codes, one, self._min_rows) for one in self._sure_people)
        return any(share >= MIN_SHARED for share in shares)

    @cached_property
    def _sure_people(self) -> list[np.ndarray]:
        able = (one for one in self.columns if differ_between_people(one.values))
        # An address that repeats and fixes nothing is of somebody else, such as a recipient.
        own = [one.codes for one in able if one.kind == Kind.TIME or self._is_subject(one)]
        return own if self._declared is None else [self._declared, *own]

    def _is_subject(self, column: Profile) -> bool:
        return column.distinct >= MIN_SHARED * column.filled or bool(self.traits(column))

    def _owns(self, owner: Profile, columns: Sequence[Profile]) -> bool:
        """It must have as many values as each, or some of its values are several people's."""
        if owner.distinct < NEARLY_ALL * max(column.distinct for column in columns):
            return False
        return all(column is owner or column in self.traits(owner) for column in columns)


def are_human(columns: Sequence[Profile]) -> bool:
    """Whether they are traits that no product or place has, such as a birthday."""
    is_varied = any(column.is_many_valued for column in columns)
    return is_varied and describe_a_human(column.name for column in columns)


def has_date(columns: Sequence[Profile]) -> bool:
    return any(column.kind == Kind.TIME for column in columns)


def repeats(counts: np.ndarray) -> bool:
    """Whether rows repeat enough to matter."""
    again = counts.sum() - np.count_nonzero(counts)
    return bool(again and (again >= MIN_REPEATED_SHARE * counts.sum() or counts.max() >= MANY_ROWS))


def listed(names: Sequence[str]) -> str:
    """Such as: 'a', 'b' and 'c'."""
    shown = [repr(name) for name in names[:MAX_LISTED]]
    if len(names) > MAX_LISTED:
        shown.append(f"{len(names) - MAX_LISTED} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))
