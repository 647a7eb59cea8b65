"""Find numbers that keep close to their group, such as coordinates to their district."""

import numpy as np

from synth.columns.people import first_holdings
from synth.columns.values import Values
from synth.fitting.relations.calendar import sentinels
from synth.fitting.relations.lookups import has_listed_keys, rows_alike
from synth.fitting.relations.survey import Survey
from synth.transform.relations.places import Placed

# Rows of one group must be this much closer together than any two rows.
MOST_SPREAD = 0.3
LEAST_PAIRS = 30
LEAST_DENSE_VALUES = 300
LEAST_GROUPED_SHARE = 0.7
# A column is not placed if more rows than this lie several intervals away from their group.
MOST_STRAYS = 0.02
# Ends are rounded to this part of their interval, so that none tells where someone is.
GRID = 32


def find_places(survey: Survey) -> None:
    targets = [name for name in survey.free_columns() if _is_measured(survey, name)]
    sources = [name for name in survey.varying if has_listed_keys(survey, name)]
    if not targets or not sources:
        return
    spreads = _spreads(survey, targets, sources)
    for target, own in zip(targets, spreads.T, strict=True):
        close = (sources[at] for at in np.argsort(own) if own[at] < MOST_SPREAD)
        for source in (name for name in close if not survey.depends(name, target)):
            if (placed := _fit(survey, target, source)) and survey.adopt(placed):
                break


def _is_measured(survey: Survey, name: str) -> bool:
    """Whether its values are points on a line, rather than a few that each mean something."""
    scale, histogram = survey.scales.get(name), survey.histograms[name]
    numbers, exact = survey.frame[name].numbers, len(histogram.exact)
    if not scale or scale.measures != "number" or not histogram.ranges:
        return False
    if np.abs(numbers).max() >= 2**52:
        return False
    counts = histogram.counts[: histogram.first_state]
    if counts[exact:].sum() > counts.sum() / 2:
        return True
    is_fine = scale.unit < 1 and exact >= LEAST_DENSE_VALUES
    return bool(is_fine and np.median(np.diff(histogram.exact)) == histogram.ranges.step)


def _spreads(survey: Survey, targets: list[str], sources: list[str]) -> np.ndarray:
    """(sources, targets): how far apart two rows of a group are, as a share of any two rows'."""
    trial = survey.trial(*targets, *sources)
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
    if distances.shape[1] < LEAST_PAIRS:
        return np.full(len(first), np.inf)
    return np.where(pairs >= LEAST_PAIRS, distances[np.arange(len(first)), pairs * 4 // 5], np.inf)


def _fit(survey: Survey, target: str, source: str) -> Placed | None:
    values, keys, ranges = (
        survey.frame[target],
        survey.frame[source],
        survey.histograms[target].ranges,
    )
    assert ranges
    kept = sentinels(survey, target)
    is_plain = values.present & ~np.isin(values.numbers, kept)
    listed, lows, highs = _intervals(survey, values, keys, np.flatnonzero(is_plain & keys.present))
    is_grouped = is_plain & keys.present & np.isin(keys.numbers, listed)
    if len(listed) < 2 or is_grouped.sum() < LEAST_GROUPED_SHARE * is_plain.sum():
        return None
    placed = Placed(
        column=target,
        scale=survey.scales[target],
        sentinels=kept,
        source=source,
        keys=listed,
        lows=np.append(lows, float(ranges.edges[0])),
        highs=np.append(highs, float(ranges.edges[-1])),
        step=ranges.step,
        phase=int(ranges.edges[0] % ranges.step) if ranges.step else 0,
    )
    is_stray = np.abs(placed.places(survey.frame)[is_grouped] - 0.5) > 3
    return placed if is_stray.mean() <= MOST_STRAYS else None


def _intervals(
    survey: Survey, values: Values, keys: Values, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The groups that have enough people, and the two ends of each one's interval.

    A large group's ends lie inside its `min_rows` outermost people. A small one has no such ends,
    and takes the usual width about its middle.
    """
    listed, groups = np.unique(keys.numbers[rows], return_inverse=True)
    if survey.people is not None:
        once = first_holdings(groups, survey.people[rows])
        rows, groups = rows[once], groups[once]
    least, numbers = max(survey.min_rows, 2), values.numbers[rows].astype(float)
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
