"""A number that keeps close to its group, such as a latitude to its district."""

from typing import Literal

import numpy as np

from synth.columns.people import first_holdings
from synth.columns.values import Allowed, Frame, Values
from synth.constraints.base import Label, Split
from synth.constraints.cells import WRITTEN_STATES
from synth.constraints.lookups import has_listed_keys, rows_alike
from synth.constraints.search import Search, sentinels
from synth.context.keys import part_of, shown
from synth.encoding.histogram import nearest
from synth.storage.stored import Numbers

# Rows of one group must be this much closer together than any two rows.
MAX_SPREAD = 0.3
MIN_PAIRS = 30
MIN_DENSE_VALUES = 300
MIN_GROUPED_SHARE = 0.7
# A column is not placed if more rows than this lie so many intervals from their group.
MAX_STRAYS = 0.02
MAX_INTERVALS_AWAY = 3
# Ends are rounded to this part of their interval, so that none tells where someone is.
GRID = 32


class GroupRange(Split):
    """Learned as its place, from 0 to 1, in its group's interval.

    Bins of the column itself would be wider than a group. Group `keys[i]` has the interval from
    `lows[i]` to `highs[i]`, and one more interval at the end serves every other row. The values
    lie on a grid of `phase` plus a multiple of `step`, or on none if that is 0.
    """

    kind: Literal["placed"] = "placed"
    source: str
    keys: Numbers
    lows: Numbers
    highs: Numbers
    step: int
    phase: int

    @property
    def inputs(self) -> list[str]:
        return [self.source, part_of(self.column, "place")]

    @property
    def listed_keys(self) -> list[str]:
        return [self.source]

    def places(self, frame: Frame) -> np.ndarray:
        """Below 0 or above 1 outside the interval."""
        low, high = self._intervals(frame)
        return (frame[self.column].numbers - low) / (high - low)

    def split(self, frame: Frame) -> dict[str, Values]:
        # A group's outermost values are mirrored into its interval, as clipping would pile them up.
        mirrored = np.abs((self.places(frame) + 1) % 2 - 1)
        return self._as_parts(self.inputs[1:], [mirrored], frame[self.column])

    def join(self, frame: Frame) -> Values:
        place, (low, high) = frame[self.head], self._intervals(frame)
        numbers = low + place.numbers * (high - low)
        if self.step:
            steps = np.rint((numbers - self.phase) / self.step).astype(np.int64)
            numbers = self.phase + steps * self.step
        return self._as_column(numbers, place.present, place)

    def narrow(self, allowed: Allowed) -> dict[str, Allowed]:
        states = self._head_states(allowed)
        if not allowed.has_numbers:
            return {self.head: Allowed.just(*states)}
        is_apart = (self.highs + self.step < allowed.low) | (self.lows - self.step > allowed.high)
        apart = frozenset([] if states else self.keys[is_apart[:-1]].tolist())
        return {
            self.head: Allowed(states=states),
            self.source: Allowed(excluded=apart, states=WRITTEN_STATES),
        }

    def holds(self, frame: Frame) -> np.ndarray:
        return ~frame[self.column].present | (
            np.abs(self.places(frame) - 0.5) <= MAX_INTERVALS_AWAY
        )

    def violations(self, frame: Frame) -> dict[Label, np.ndarray]:
        """None: several columns may group the rows about as well, and a model keeps to just one."""
        return {}

    def words(self) -> str:
        return f"{shown(self.column)} keeps to the range of its {shown(self.source)}"

    def _intervals(self, frame: Frame) -> tuple[np.ndarray, np.ndarray]:
        source = frame[self.source]
        at = nearest(self.keys, source.numbers)
        at = np.where(source.present & (self.keys[at] == source.numbers), at, len(self.keys))
        return self.lows[at], self.highs[at]


def find_group_ranges(search: Search) -> None:
    targets = [name for name in search.free_columns() if _is_measured(search, name)]
    sources = [name for name in search.varying if has_listed_keys(search, name)]
    if not targets or not sources:
        return
    spreads = _spreads(search, targets, sources)
    for target, own in zip(targets, spreads.T, strict=True):
        close = (sources[at] for at in np.argsort(own) if own[at] < MAX_SPREAD)
        for source in (name for name in close if not search.depends(name, target)):
            if (placed := _fit(search, target, source)) and search.adopt(placed):
                break


def _is_measured(search: Search, name: str) -> bool:
    """Whether its values are points on a line, rather than a few that each mean something."""
    scale, histogram = search.scales.get(name), search.histograms[name]
    numbers, exact = search.frame[name].numbers, len(histogram.exact)
    if not scale or scale.measures != "number" or not histogram.ranges:
        return False
    if np.abs(numbers).max() >= 2**52:
        return False
    counts = histogram.counts[: histogram.first_state]
    if counts[exact:].sum() > counts.sum() / 2:
        return True
    is_fine = scale.unit < 1 and exact >= MIN_DENSE_VALUES
    return bool(is_fine and np.median(np.diff(histogram.exact)) == histogram.ranges.step)


def _spreads(search: Search, targets: list[str], sources: list[str]) -> np.ndarray:
    """(sources, targets): how far apart two rows of a group are, as a share of any two rows'."""
    trial = search.trial(*targets, *sources)
    numbers = np.stack([np.where(trial[n].present, trial[n].numbers, np.nan) for n in targets])
    overall = _usual_distance(numbers[:, 1:], numbers[:, :-1])
    spreads = np.full((len(sources), len(targets)), np.inf)
    for at, source in enumerate(sources):
        first, second = rows_alike(trial[source], np.flatnonzero(trial[source].present))
        some = slice(None, None, len(first) // 400 + 1)
        within = _usual_distance(numbers[:, first[some]], numbers[:, second[some]])
        np.divide(within, overall, out=spreads[at], where=(overall > 0) & (overall < np.inf))
    return spreads


def _usual_distance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each row of pairs, the distance that four in five stay within; infinite with too few."""
    distances = np.sort(np.abs(first - second), axis=1)
    pairs = np.count_nonzero(~np.isnan(distances), axis=1)
    if distances.shape[1] < MIN_PAIRS:
        return np.full(len(first), np.inf)
    return np.where(pairs >= MIN_PAIRS, distances[np.arange(len(first)), pairs * 4 // 5], np.inf)


def _fit(search: Search, target: str, source: str) -> GroupRange | None:
    values, keys, ranges = (
        search.frame[target],
        search.frame[source],
        search.histograms[target].ranges,
    )
    assert ranges
    kept = sentinels(search, target)
    is_plain = values.present & ~np.isin(values.numbers, kept)
    listed, lows, highs = _intervals(search, values, keys, np.flatnonzero(is_plain & keys.present))
    is_grouped = is_plain & keys.present & np.isin(keys.numbers, listed)
    if len(listed) < 2 or is_grouped.sum() < MIN_GROUPED_SHARE * is_plain.sum():
        return None
    placed = GroupRange(
        column=target,
        scale=search.scales[target],
        sentinels=kept,
        source=source,
        keys=listed,
        lows=np.append(lows, float(ranges.edges[0])),
        highs=np.append(highs, float(ranges.edges[-1])),
        step=ranges.step,
        phase=int(ranges.edges[0] % ranges.step) if ranges.step else 0,
    )
    is_stray = ~placed.holds(search.frame)[is_grouped]
    return placed if is_stray.mean() <= MAX_STRAYS else None


def _intervals(
    search: Search, values: Values, keys: Values, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The groups that have enough people, and the two ends of each one's interval.

    A large group's ends lie inside its `min_rows` outermost people. A small one has no such ends,
    and takes the usual width about its middle.
    """
    listed, groups = np.unique(keys.numbers[rows], return_inverse=True)
    if search.people is not None:
        once = first_holdings(groups, search.people[rows])
        rows, groups = rows[once], groups[once]
    least, numbers = max(search.min_rows, 2), values.numbers[rows].astype(float)
    order = np.lexsort((numbers, groups))
    numbers, groups, sizes = numbers[order], groups[order], np.bincount(groups)
    starts, is_kept = np.cumsum(sizes) - sizes, sizes >= least
    if not is_kept.any():
        return listed[:0], numbers[:0], numbers[:0]
    middles = (numbers[starts + (sizes - 1) // 2] + numbers[starts + sizes // 2]) / 2
    reach = np.quantile(np.abs(numbers - middles[groups])[is_kept[groups]], 2 / 3)
    lows, highs = middles - reach, middles + reach
    large = np.flatnonzero(sizes >= 6 * least)
    inner = numbers[starts[large] + least], numbers[starts[large] + sizes[large] - 1 - least]
    lows[large], highs[large] = inner
    is_kept &= highs > lows
    grid = 2.0 ** np.floor(np.log2((highs - lows)[is_kept] / GRID))
    return (
        listed[is_kept],
        np.ceil(lows[is_kept] / grid) * grid,
        np.floor(highs[is_kept] / grid) * grid,
    )
