"""Find the columns whose values recur within a parent, and which earlier row tells most."""

from collections.abc import Sequence

import numpy as np

from synth.columns.values import State, Values
from synth.context.joined import values_at
from synth.fitted.sequence import AS_BEFORE, AS_LAST_ALIKE, OWN
from synth.fitted.table import FittedTable
from synth.fitting.context.real_rows import RealRows

MAX_KIND_TOKENS = 16
MAX_KINDS = 2
# A network learns by itself to repeat one of so few values.
MAX_LEARNED_REPEATS = 8
# A second look back must bring a row's numbers this much closer than the row before is.
MIN_GAIN = 0.1
MIN_REPEAT_SHARE = 0.02
MIN_ROWS_A_TOKEN = 20


def last_alike(owners: np.ndarray, kinds: Sequence[np.ndarray]) -> np.ndarray:
    """For each row, the last earlier one with the same owner and kinds, or -1."""
    order, found = np.lexsort([*kinds, owners]), np.full(len(owners), -1)
    is_same = np.logical_and.reduce([np.diff(codes[order]) == 0 for codes in (owners, *kinds)])
    found[order[1:][is_same]] = order[:-1][is_same]
    return np.where(owners >= 0, found, -1)


def find_kinds(real: RealRows, fitted: FittedTable, codes: dict[str, np.ndarray]) -> list[str]:
    """The few-valued keys by which rows are most alike. `codes` has the free keys."""
    sizes = {key: len(fitted.encoders[key].counts) for key in codes}
    wide = [key for key in codes if sizes[key] > MAX_KIND_TOKENS]

    def distance(kinds: list[str]) -> float:
        rows = last_alike(real.sibling_sets, [codes[kind] for kind in kinds])
        rows, later = np.where(rows >= 0, rows, real.earlier), real.places > 0
        gaps = [np.abs(codes[key] - codes[key][rows])[later] / sizes[key] for key in wide]
        return float(np.mean(np.sqrt(gaps)))

    kinds: list[str] = []
    narrow = [key for key in codes if 1 < sizes[key] <= MAX_KIND_TOKENS]
    while wide and narrow and len(kinds) < MAX_KINDS:
        best = min(narrow, key=lambda key: distance([*kinds, key]))
        if distance([*kinds, best]) >= (1 - MIN_GAIN / (1 + 2 * len(kinds))) * distance(kinds):
            break
        kinds.append(best)
    return kinds


def is_repeated(real: RealRows, key: str, alike_rows: np.ndarray) -> bool:
    """Whether values recur within a parent far more often than among strangers."""
    own = real.frame[key]
    repeats = repeat_sources(own, real.earlier, alike_rows)
    later = repeats.present & own.present
    counts = np.unique(own.numbers[own.present], return_counts=True)[1]
    by_chance = float(((counts / max(counts.sum(), 1)) ** 2).sum())
    is_repeat = later & (repeats.numbers != OWN)
    is_common = is_repeat.sum() >= max(MIN_REPEAT_SHARE, 4 * by_chance) * later.sum()
    return bool(is_common) and real.are_many(is_repeat)


def is_seldom_seen_repeated(real: RealRows, key: str, tokens: int) -> bool:
    """Whether the values of a key with few tokens recur, the commonest aside, in rows too few for
    a network to learn of each value that it follows itself."""
    own = real.frame[key]
    levels, counts = np.unique(own.numbers[own.present], return_counts=True)
    if len(levels) < 3:
        return False
    later = own.present & (real.places > 0) & (own.numbers != levels[counts.argmax()])
    is_repeat = later & own.equals(real.before(key))
    by_chance = ((counts**2).sum() - counts.max() ** 2) / (counts.sum() - counts.max())
    is_common = is_repeat.sum() >= 4 * by_chance / counts.sum() * later.sum()
    return later.sum() < MIN_ROWS_A_TOKEN * tokens and is_common and real.are_many(is_repeat)


def repeat_sources(own: Values, earlier: np.ndarray, alike_rows: np.ndarray) -> Values:
    as_alike, as_before = (
        own.present & own.equals(values_at(own, r)) for r in (alike_rows, earlier)
    )
    sources = np.select([as_alike, as_before], [AS_LAST_ALIKE, AS_BEFORE], OWN)
    return Values.of(sources).marked(earlier < 0, State.UNUSED)
