"""A time learned as its distance from the row before, or from a time of an ancestor."""

import numpy as np

from synth.columns.values import Frame, State, Values
from synth.context.keys import part_of, previous_key
from synth.context.tokens import ContextToken, share_token
from synth.encoding.scale import Scale, times
from synth.storage.stored import Stored

MONTH_END = State.SENTINEL
"""The state of a gap that ends on the next last day of a month, as interest and wages do."""
EPOCH_WEEKDAY = 3


class ContextTime(Stored):
    """A time of another row."""

    key: str
    scale: Scale

    def in_ticks_of(self, scale: Scale, frame: Frame) -> Values:
        """On the scale of a plain number, a time is its year."""
        own = frame[self.key]
        if not scale.is_instant:
            days = self.scale.to_local(own.numbers)[0].astype("datetime64[D]")
            years = days.astype("datetime64[Y]").astype(np.int64) + 1970
            return Values(years * own.present, own.states)
        if "date" in (scale.measures, self.scale.measures):
            days = self.scale.to_local(own.numbers)[0]
            return Values(scale.from_local(days, np.zeros_like(days)), own.states)
        ratio = self.scale.unit / scale.unit
        return Values(times(own.numbers, ratio.numerator) // ratio.denominator, own.states)


class Step(Stored):
    """The base is the row before, for a `follows` column that has one, and else the `anchor`.

    An instant's gap is in days. Its time of day is a `wait` on the same day, and else a `clock`.
    With `is_elapsed` the gap is in ticks instead, and is all there is to draw.
    A row with no base has its value drawn as any other column's is.
    """

    column: str
    scale: Scale
    follows: bool
    anchor: ContextTime | None = None
    ceiling: ContextTime | None = None
    after: ContextTime | None = None
    """Another time of the row before, which is the base if it is there, as a period's end."""
    has_month_ends: bool = False
    is_elapsed: bool = False
    counts_nulls: bool = False
    """It is the order, whose nulls come last, and a history draws how many it has."""
    weekdays: list[int] = list(range(7))
    """Those that have rows, with Monday as 0. A gap does not count the others."""
    closures: list[tuple[int, int]] = []
    """Nor a stretch of them that has no rows. These are each one's first day and length."""
    least_rooms: list[float] = []
    """The least room that a history leaves for one more row, for two more, and so on."""

    def key(self, part: str) -> str:
        return part_of(self.column, f"step {part}")

    @property
    def context_keys(self) -> list[str]:
        others = (time.key for time in (self.anchor, self.ceiling, self.after) if time)
        return [previous_key(self.column), *others]

    def base(self, joined: Frame) -> Values:
        before = joined[previous_key(self.column)]
        if self.after:
            before = before.replaced(
                joined[self.after.key].present, self.after.in_ticks_of(self.scale, joined)
            )
        none = before.marked(np.ones(len(before), bool), State.NULL)
        anchor = self.anchor.in_ticks_of(self.scale, joined) if self.anchor else none
        return anchor.replaced(before.present & self.follows, before)

    @property
    def counts_days(self) -> bool:
        return self.scale.is_instant and not self.is_elapsed

    @property
    def has_clock(self) -> bool:
        return self.scale.measures == "timestamp" and not self.is_elapsed

    def position(self, numbers: np.ndarray) -> np.ndarray:
        """In the unit of a gap."""
        if not self.counts_days:
            return numbers
        weeks, weekday = self._in_weeks(numbers)
        passed = np.searchsorted(self.weekdays, weekday, side="right") - 1
        days = weeks * len(self.weekdays) + passed - EPOCH_WEEKDAY
        return days - sum(np.clip(days - first + 1, 0, length) for first, length in self.closures)

    def weekday(self, numbers: np.ndarray) -> np.ndarray:
        return self._in_weeks(numbers)[1]

    def _in_weeks(self, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.divmod(self.scale.to_local(numbers)[0] + EPOCH_WEEKDAY, 7)

    def _day(self, position: np.ndarray) -> np.ndarray:
        for first, length in self.closures:
            position = position + length * (position >= first)
        weeks, passed = np.divmod(position + EPOCH_WEEKDAY, len(self.weekdays))
        return np.asarray(weeks * 7 + np.take(self.weekdays, passed) - EPOCH_WEEKDAY)

    def room(self, numbers: np.ndarray, last: float, joined: Frame) -> np.ndarray:
        """How far each lies before the column's `last` value, or its ceiling if that is sooner."""
        end = np.full(len(numbers), last)
        if self.ceiling:
            ceiling = self.ceiling.in_ticks_of(self.scale, joined)
            end = np.where(ceiling.present, np.minimum(end, ceiling.numbers), end)
        return np.asarray(np.maximum(self.position(end) - self.position(numbers), 0))

    def longest_gap(self, room: np.ndarray, later: np.ndarray, least: float) -> np.ndarray:
        """That leaves the `later` rows the room that they need, or they would pile up at the end.
        A history that has less already shares it evenly. No gap is under `least`."""
        needs = np.array([0, *self.least_rooms])[np.minimum(later, len(self.least_rooms))]
        even = np.maximum(room / (later + 1), np.minimum(room, least))
        return np.asarray(np.maximum(room - np.maximum(needs, later * least), even))

    def calendar_tokens(self, values: Values, label: str) -> dict[str, ContextToken]:
        days, clock = self.scale.to_local(values.numbers)
        weekday, to_month_end = (days + EPOCH_WEEKDAY) % 7, next_month_end(days - 1) - days
        tokens = {
            self.key(f"{label} weekday"): ContextToken(np.where(values.present, weekday, 7), 7, 0),
            self.key(f"{label} day"): ContextToken(
                np.where(values.present, to_month_end, 31), 31, 31
            ),
        }
        if self.is_elapsed:
            shares = np.where(values.present, clock / self.scale.ticks_a_day, np.nan)
            tokens[self.key(f"{label} clock")] = share_token(shares)
        return tokens

    def split(self, own: Values, base: Values) -> dict[str, Values]:
        """Each part, UNUSED in the rows that have no need of it."""
        start, end = self.position(base.numbers), self.position(own.numbers)
        gap = Values.of(end - start)
        if self.has_month_ends:
            gap = gap.marked(end == next_month_end(start), MONTH_END)
        gap = gap.marked(~own.present, own.states).marked(~base.present, State.UNUSED)
        if not self.has_clock:
            return {self.key("gap"): gap}
        waits, clocks = self.uses(gap)
        return {
            self.key("gap"): gap,
            self.key("wait"): Values.of(own.numbers - base.numbers).marked(~waits, State.UNUSED),
            self.key("clock"): Values.of(self.scale.to_local(own.numbers)[1]).marked(
                ~clocks, State.UNUSED
            ),
        }

    def uses(self, gap: Values) -> tuple[np.ndarray, np.ndarray]:
        """Which rows need a wait, and which a clock."""
        waits = gap.present & (gap.numbers == 0)
        return waits, (gap.present | (gap.states == MONTH_END)) & ~waits

    def join(self, parts: Frame, base: Values) -> Values:
        """The column; UNKNOWN in rows with no base."""
        gap, start = parts[self.key("gap")], self.position(base.numbers)
        numbers, is_month_end = start + gap.numbers, gap.states == MONTH_END
        if self.has_month_ends:
            numbers = np.where(is_month_end, next_month_end(start), numbers)
        if self.counts_days:
            numbers = self._day(numbers)
        if self.has_clock:
            later = self.scale.from_local(numbers, parts[self.key("clock")].numbers)
            soon = base.numbers + parts[self.key("wait")].numbers
            numbers = np.where(self.uses(gap)[0], soon, later)
        elif self.counts_days:
            numbers = times(numbers, self.scale.ticks_a_day)
        own = Values.of(numbers).marked(~gap.present & ~is_month_end, gap.states)
        return own.marked(~base.present, State.UNKNOWN)


def next_month_end(days: np.ndarray) -> np.ndarray:
    months = (days + 1).astype("datetime64[D]").astype("datetime64[M]")
    return (months + 1).astype("datetime64[D]").astype(np.int64) - 1
