"""Relations that reach beyond one row. Their words hold no cell value."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from fractions import Fraction

import numpy as np

from synth.columns.values import Frame, State, Values
from synth.context.steps import Above
from synth.storage.stored import Numbers, Stored
from synth.tables.related.graph import Link
from synth.transform.scale import Scale, comparable


class Tie(Stored, ABC):
    column: str

    @abstractmethod
    def describe(self) -> str: ...


class Bound(Tie):
    """A time that never comes before an ancestor's, or with `is_upper` never after it.

    With `link`, that time is of the row that the link points at.
    """

    scale: Scale
    above: Above
    is_upper: bool
    link: Link | None = None

    def holds(self, frame: Frame) -> np.ndarray:
        own, other = frame[self.column], frame[self.above.key]
        mine, theirs = comparable(own.numbers, self.scale, other.numbers, self.above.scale)
        return ~(own.present & other.present) | (
            mine <= theirs if self.is_upper else mine >= theirs
        )

    def describe(self) -> str:
        word = "after" if self.is_upper else "before"
        table = f"the row at which {self.link} points" if self.link else self.above.table
        return f"{self.column!r} is never {word} {self.above.column!r} of {table}"


class Counter(Tie):
    start: int

    def describe(self) -> str:
        return f"{self.column!r} counts each parent's rows from {self.start}"


class Copy(Tie):
    """A column that repeats one of an ancestor's, or of the row that `link` points at."""

    table: str
    source: str
    link: Link | None = None

    def describe(self) -> str:
        return f"{self.column!r} equals {self.source!r} of {self.table}"


class Running(Tie):
    """column = the column in the row before + sign * amount, in the column's ticks.

    The sign is minus for the `debits` among the values of `sign_by`. With `opens_empty` a first
    row starts from zero; otherwise its value is learned.
    """

    amount: str
    ratio: Fraction
    sign_by: str | None
    debits: Numbers
    always_debit: bool = False
    opens_empty: bool = False

    def change(self, frame: Frame) -> np.ndarray:
        amounts = scaled(frame[self.amount].numbers, self.ratio)
        is_debit = np.full(len(amounts), self.always_debit)
        if self.sign_by:
            is_debit = frame[self.sign_by].present & np.isin(
                frame[self.sign_by].numbers, self.debits
            )
        return np.where(is_debit, -amounts, amounts)

    def compute(self, frame: Frame, before: Values, is_first: np.ndarray) -> Values:
        own = frame[self.column]
        is_known = own.present & (before.present | (is_first & self.opens_empty))
        return own.replaced(is_known, Values.of(before.numbers + self.change(frame)))

    def describe(self) -> str:
        signed = f", signed by {self.sign_by!r}" if self.sign_by else ""
        return f"{self.column!r} is a running balance of {self.amount!r}{signed}"


class Total(Tie):
    """A column that sums, over the row's children, the product of `factors`: with none, it counts
    them. `childless` is the state of a row that has no children, unless that is learned."""

    child: str
    factors: list[str]
    ratio: Fraction
    childless: State | None = None

    def compute(self, own: Values, lines: Frame, owners: np.ndarray) -> Values:
        terms = np.ones(len(owners))
        for factor in self.factors:
            terms = terms * lines[factor].numbers.astype(float)
        sums = np.bincount(owners[owners >= 0], terms[owners >= 0], len(own))
        is_childless = np.bincount(owners[owners >= 0], minlength=len(own)) == 0
        numbers = sums * float(self.ratio)
        numbers = numbers if own.numbers.dtype.kind == "f" else np.rint(numbers).astype(np.int64)
        total = own.replaced(own.present & ~is_childless, Values.of(numbers))
        return total if self.childless is None else total.marked(is_childless, self.childless)

    def describe(self) -> str:
        if not self.factors:
            return f"{self.column!r} counts its rows of {self.child}"
        terms = " * ".join(map(repr, self.factors))
        return f"{self.column!r} is the sum of {terms} over its rows of {self.child}"


class SideLink(Stored):
    """A foreign key that owns nothing. Both its ends descend from one row of `within`, if any.

    With `bound`, it points only at rows that were there in time.
    """

    link: Link
    within: str | None
    is_nullable: bool
    bound: Bound | None = None


def scaled(numbers: np.ndarray, ratio: Fraction) -> np.ndarray:
    return numbers * int(ratio) if ratio.denominator == 1 else numbers * float(ratio)


def ratio_of(scales: Mapping[str, Scale], factors: list[str], into: Scale) -> Fraction:
    """What one tick of the factors' product is worth in ticks of `into`."""
    ratio = 1 / into.unit
    for factor in factors:
        ratio *= scales[factor].unit
    return ratio
