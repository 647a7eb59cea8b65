"""The keys of a frame.

A key names one of the row's columns, a part in which a column is learned, or a column of another
row. The last is a `Join` followed by a key of the other row, so joins can be chained.
"""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from synth.dataset.graph import Link

# Control characters, which no column's name is expected to hold.
_PART, _JOIN, _FACTOR = "\x1f\x1e", "\x1f\x1d", "\x1f\x1c"


class To(StrEnum):
    PREVIOUS = "previous"
    ANCESTOR = "ancestor"
    LINK = "link"
    CHILDREN = "children"
    PLACE = "place"


class Pick(StrEnum):
    """One of a row's children."""

    LEAST = "least"
    GREATEST = "greatest"
    FIRST = "first"
    LAST = "last"

    @property
    def is_by_value(self) -> bool:
        return self in (Pick.LEAST, Pick.GREATEST)

    @property
    def opposite(self) -> "Pick":
        return list(Pick)[list(Pick).index(self) ^ 1]


class Join(NamedTuple):
    """The way from a row to another. `table` is the other's, if it differs."""

    to: To
    table: str = ""
    link: str = ""

    @classmethod
    def along(cls, link: Link) -> "Join":
        return cls(To.LINK, link.parent, str(link))

    def key(self, other: str) -> str:
        """The other row's key, as this row names it."""
        return _JOIN.join([*self, other])


PLACE = Join(To.PLACE).key("")
"""How many earlier rows have the same parent."""
LEFT = Join(To.PLACE).key("left")
"""How many later rows have the same parent."""


def previous_key(key: str) -> str:
    return Join(To.PREVIOUS).key(key)


def children_key(table: str, factors: Sequence[str] = ()) -> str:
    """The sum over a row's children of the product of `factors`. With none, it counts them."""
    return Join(To.CHILDREN, table).key("".join(factor + _FACTOR for factor in factors))


def picked_key(table: str, pick: Pick, key: str) -> str:
    return Join(To.CHILDREN, table, pick.value).key(key)


def factors_of(product: str) -> list[str]:
    return product.split(_FACTOR)[:-1]


def split_key(key: str) -> tuple[Join | None, str]:
    """Its first join, if it has one, and the rest."""
    if _JOIN not in key:
        return None, key
    to, table, link, rest = key.split(_JOIN, 3)
    return Join(To(to), table, link), rest


def reaches(key: str) -> To | None:
    """Where its first join leads; None for a key of the row itself."""
    join = split_key(key)[0]
    return join.to if join else None


def part_of(column: str, part: str) -> str:
    return f"{column}{_PART}{part}"


def column_of(key: str) -> str:
    return key.partition(_PART)[0]


def is_part(key: str) -> bool:
    return _PART in key


def shown(key: str) -> str:
    join, rest = split_key(key)
    match join:
        case Join(To.PREVIOUS):
            return f"{shown(rest)} of the row before"
        case Join(To.ANCESTOR, table):
            return f"{shown(rest)} of {table}"
        case Join(To.LINK, _, link):
            return f"{shown(rest)} of the row at which {link} points"
        case Join(To.CHILDREN, table, pick) if pick:
            return f"the {pick} {shown(rest)} of its rows of {table}"
        case Join(To.CHILDREN, table):
            terms = " * ".join(map(shown, factors_of(rest)))
            return (
                f"the sum of {terms} over its rows of {table}" if rest else f"its rows of {table}"
            )
        case Join(To.PLACE):
            return "its place among its parent's rows" + " from the end" * (key == LEFT)
    column, *parts = key.split(_PART)
    return f"the time of day of {column!r}" if parts[-1:] == ["clock"] else repr(column)
