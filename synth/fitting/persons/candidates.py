"""Columns that may tell whose row it is, and the table in which they are looked for."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from synth.columns.people import joint_codes
from synth.fitting.column_names import Says, describe_a_human, sums_up_many
from synth.fitting.persons.pairs import Pairs
from synth.fitting.persons.profiles import Kind, Profile

# Repeats matter if they are this share of the rows, or if one key alone has this many rows.
LEAST_REPEATED_SHARE = 0.02
MANY_ROWS = 5
MOST_LISTED = 4
# Columns that repeat together are a whole record if they are this share of the table's.
WHOLE_RECORD = 0.8
LEAST_OWN_TRAITS = 3


@dataclass(frozen=True, eq=False)
class Candidate:
    """`traits` are the other columns that it fixes. An identifier is one column, to be replaced."""

    columns: list[Profile]
    traits: list[Profile]
    reason: str
    is_identifier: bool
    is_personal: bool = False
    """Whether its name or its values say that it is a person's."""

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def keys(self) -> np.ndarray:
        return joint_codes([column.codes for column in self.columns])

    @cached_property
    def distinct(self) -> int:
        return int(self.keys.max()) + 1

    @property
    def is_event(self) -> bool:
        return self.columns[0].says == Says.EVENT

    @property
    def is_clear(self) -> bool:
        """A date that goes with a person is most often their birthday."""
        own = [*self.columns, *self.traits]
        return self.is_personal or are_human(own) or any(one.kind == Kind.TIME for one in own)


class Search:
    """The columns that vary, and the pairs of rows that each of them makes."""

    def __init__(self, columns: Sequence[Profile], rows: int, rng: np.random.Generator) -> None:
        self.columns = [column for column in columns if column.chance < 1]
        self.rows, self.rng = rows, rng
        self._pairs: dict[str, Pairs] = {}
        self._traits: dict[str, list[Profile]] = {}

    def pairs(self, column: Profile) -> Pairs:
        if column.name not in self._pairs:
            self._pairs[column.name] = Pairs.sharing(column.codes, self.rng)
        return self._pairs[column.name]

    def others(self, *columns: Profile) -> list[Profile]:
        return [other for other in self.columns if other not in columns]

    def traits(self, column: Profile) -> list[Profile]:
        if column.name not in self._traits:
            self._traits[column.name] = self.pairs(column).fixed(self.others(column))
        return self._traits[column.name]

    def unexplained(self, column: Profile, others: Sequence[Profile]) -> list[Profile]:
        """Without those that merely follow a number's size, as a price with tax follows a price."""
        if column.kind == Kind.LABEL or not others:
            return list(others)
        neighbours = Pairs.neighbouring(column, self.rng)
        own = self.pairs(column)
        return [one for one in others if 2 * neighbours.nearness(one) < own.nearness(one)]

    def is_explained(self, key: Sequence[Profile], traits: Sequence[Profile]) -> bool:
        """Whether a product, a place, a kind or a day accounts for these columns going together.

        A person can have one of those to themselves, so the more there is to explain, the less
        will do to explain it.
        """
        group = [*key, *traits]
        varied = [column for column in group if column.is_many_valued]
        has_date = any(column.kind == Kind.TIME for column in varied)
        unlisted = sum(not (one.says.is_listed or sums_up_many(one.name)) for one in group)
        if has_date and unlisted >= 2 and len(group) >= max(WHOLE_RECORD * len(self.columns), 4):
            return False
        owners = [one for one in self.columns if one.says == Says.THING or one.is_calendar]
        if are_human(group):
            owners = [one for one in owners if one.is_public]
        elif not has_date and unlisted < LEAST_OWN_TRAITS:
            # Coordinates are on no list. With no town or station to name them, they may be homes.
            owners += [c for c in self.columns if c.says.is_listed and c.kind != Kind.NUMBER]
        return bool(varied) and any(self._owns(owner, varied) for owner in owners)

    def _owns(self, owner: Profile, columns: Sequence[Profile]) -> bool:
        """It must have as many values as each, or some of its values are several people's."""
        if owner.distinct < 0.97 * max(column.distinct for column in columns):
            return False
        return all(column is owner or column in self.traits(owner) for column in columns)


def are_human(columns: Sequence[Profile]) -> bool:
    """Whether they are traits that no product or place has, such as a birthday."""
    is_varied = any(column.is_many_valued for column in columns)
    return is_varied and describe_a_human(column.name for column in columns)


def repeats(counts: np.ndarray) -> bool:
    """Whether rows repeat enough to matter."""
    again = counts.sum() - np.count_nonzero(counts)
    return bool(
        again and (again >= LEAST_REPEATED_SHARE * counts.sum() or counts.max() >= MANY_ROWS)
    )


def listed(names: Sequence[str]) -> str:
    """Such as: 'a', 'b' and 'c'."""
    shown = [repr(name) for name in names[:MOST_LISTED]]
    if len(names) > MOST_LISTED:
        shown.append(f"{len(names) - MOST_LISTED} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))
