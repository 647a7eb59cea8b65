"""Which cells of a table of two columns are too empty for chance.

A cell counts as empty if it holds fewer people than protection would show. Every test here takes
an empty cell for one with a single person in it, so that a lone outlier changes no answer.
A second person shows that the pair can occur. Its cell must then be too empty not only for
unrelated columns, but also for a pair that is merely rare.
"""

import numpy as np

# The chance that a table of unrelated columns gets any cell wrongly.
FALSE_ALARMS = 0.01
WARY_SURPRISE = 150
# No test can pass unless chance would put this many people in the empty cells.
MIN_MISSING = 10
# A pair that is merely rare has this share of the people that unrelated columns would give it.
RARE = 0.02
# Of a value's people, no more than this share may be in its absent cells, unless it is just one.
MAX_LOST_SHARE = 0.2
# Rare codes that keep to a group, in a column of at least this many codes:
MIN_CODES = 30
MAX_CODE_CHANCE = 0.05
MAX_NEAR_MISSES = 0.15
MAX_CODE_WEIGHT = 6


def absent_cells(
    counts: np.ndarray,
    min_rows: int,
    pairs: int,
    held: np.ndarray | None = None,
    *,
    are_numbers: tuple[bool, bool] = (False, False),
    is_wary: bool = False,
) -> np.ndarray:
    """`counts` has each person once, and `pairs` such tables are searched in all.

    Where a person has several rows, `held` counts them in every cell that they hold.
    `are_numbers` tells, for the rows and for the columns, whether they are a number's values.
    If `is_wary`, only the emptiness of far larger stretches counts.
    """
    held = counts if held is None else held
    expected = np.outer(counts.sum(1), counts.sum(0)) / max(counts.sum(), 1)
    bar = WARY_SURPRISE if is_wary else np.log(pairs * counts.size / FALSE_ALARMS)
    if (expected * (held < min_rows)).sum() < MIN_MISSING:
        return np.zeros(counts.shape, bool)
    down = _lifts(held.T, expected.T, min_rows, bar).T if are_numbers[0] else 1
    across = _lifts(held, expected, min_rows, bar) if are_numbers[1] else 1
    expected = expected * np.minimum(down, across)
    is_absent = _is_striking(held, expected, min_rows, bar)
    is_absent |= _in_empty_runs(held, expected, min_rows, bar)
    is_absent |= _in_empty_runs(held.T, expected.T, min_rows, bar).T
    if not is_wary and not are_numbers[0]:
        is_absent |= _keeping_away(counts, held, min_rows, bar)
    if not is_wary and not are_numbers[1]:
        is_absent |= _keeping_away(counts.T, held.T, min_rows, bar).T
    return _sparing(is_absent, held) if is_absent.any() else is_absent


def absent_in_families(
    held: np.ndarray, holders: tuple[np.ndarray, np.ndarray], min_rows: int, pairs: int
) -> np.ndarray:
    """`held` counts the families in each cell, and `holders` those in each row and each column.

    One row of each family would leave out most steps of a history. So each value is judged by
    itself, with one row of each family that holds it.
    """
    bar = np.log(pairs * held.size / FALSE_ALARMS)
    down = _never_beside(held.T, holders[1], min_rows, bar).T
    return _sparing(_never_beside(held, holders[0], min_rows, bar) | down, held)


def _never_beside(held: np.ndarray, holders: np.ndarray, min_rows: int, bar: float) -> np.ndarray:
    """Cells that are striking alone, or as all the empty ones of their row, as when a state has
    just a few that can follow it."""
    expected, is_empty = np.outer(holders, held.sum(0) / max(held.sum(), 1)), held < min_rows
    seen, due = ((one * is_empty).sum(1) for one in (held, expected))
    is_closed = _is_striking(seen, due, min_rows, bar + np.log(held.shape[1]))
    return _is_striking(held, expected, min_rows, bar) | (is_empty & is_closed[:, None])


def _sparing(is_absent: np.ndarray, held: np.ndarray) -> np.ndarray:
    """Without the cells of the values that would lose too many of their people."""
    for axis in (0, 1):
        lost, people = (one.sum(axis, keepdims=True) for one in (held * is_absent, held))
        is_absent &= lost <= np.maximum(MAX_LOST_SHARE * people, 1) * (lost < people)
    return is_absent


def _surprise(seen: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """A floor on -log of the chance of a count this far from the expected one (Chernoff)."""
    return expected - seen + seen * np.log(seen / np.maximum(expected, 1e-9))


def _is_striking(held: np.ndarray, expected: np.ndarray, min_rows: int, bar: float) -> np.ndarray:
    seen, due = np.maximum(held, 1), np.where(held > 1, RARE * expected, expected)
    is_striking = (held < min_rows) & (due > np.maximum(bar, seen))
    is_striking[is_striking] = _surprise(seen[is_striking], due[is_striking]) > bar
    return is_striking


def _empty_runs(
    held: np.ndarray, expected: np.ndarray, min_rows: int
) -> tuple[np.ndarray, np.ndarray]:
    """Which cells are all but empty, and a number that neighbouring ones in a row share."""
    is_empty = (held < min_rows) & (held <= 1 + expected / 5)
    starts = ~is_empty
    starts[:, 0] = True
    return is_empty, np.cumsum(starts).reshape(held.shape)


def _lifts(held: np.ndarray, expected: np.ndarray, min_rows: int, bar: float) -> np.ndarray:
    """For each empty run along a number, the share of their expected people that the cells on
    either side of it hold. A pair that fades out, as long contracts do among ever newer customers,
    is then expected to be as rare inside the run as it is beside it."""
    is_empty, runs = _empty_runs(held, expected, min_rows)
    lifts = np.ones(held.shape)
    for run in np.flatnonzero(np.bincount(runs[is_empty], expected[is_empty]) > bar):
        row = np.searchsorted(runs[:, -1], run)
        cells = np.flatnonzero(is_empty[row] & (runs[row] == run))
        sides = np.arange(cells[0])[::-1], np.arange(cells[-1] + 1, held.shape[1])
        near = [side[: np.searchsorted(expected[row, side].cumsum(), bar) + 1] for side in sides]
        beside = np.concatenate(near)
        lifts[row, cells] = min(
            1, (held[row, beside].sum() + 1) / (expected[row, beside].sum() + 1)
        )
    return lifts


def _in_empty_runs(held: np.ndarray, expected: np.ndarray, min_rows: int, bar: float) -> np.ndarray:
    """Neighbouring cells of a row that are striking together, though each is too small to be.

    Neighbours are often of a kind: the ages of children, or the codes of one chapter.
    """
    is_empty, runs = _empty_runs(held, expected, min_rows)
    seen, due = (
        np.bincount(runs[is_empty], one[is_empty], runs.max() + 1) for one in (held, expected)
    )
    # A run may end at any cell, so more runs are tried than there are cells.
    bar += np.log(held.shape[1])
    return is_empty & (expected > 0) & _is_striking(seen, due, min_rows, bar)[runs]


def _keeping_away(counts: np.ndarray, held: np.ndarray, min_rows: int, bar: float) -> np.ndarray:
    """Codes (rows) that stay out of a group (column), if far more do so than chance explains.

    The codes with just one member in the group tell how many of the others would gain one in new
    data (Good and Turing). If that is many, the codes only lean away from it, and are left alone.
    """
    if len(counts) < MIN_CODES:
        return np.zeros(counts.shape, bool)
    sizes, shares = counts.sum(1, keepdims=True), counts.sum(0) / max(counts.sum(), 1)
    # A code is judged on its people outside the group, whom one more inside it does not change.
    needed = np.log(MAX_CODE_CHANCE) / np.log1p(-shares.clip(1e-9, 1 - 1e-9))
    needed = np.maximum(needed, min_rows)
    is_judged = (sizes - counts >= needed) & (held < min(min_rows, 2))
    is_pure = is_judged & (held == 0)
    pure = is_pure.sum(0)
    if pure.max() < 3:
        return np.zeros(counts.shape, bool)
    by_chance = ((sizes >= needed) * (1 - shares) ** sizes).sum(0)
    is_real = (pure > by_chance) & (
        _surprise(np.maximum(pure, 1), np.maximum(by_chance, 0.5)) > bar
    )
    missing = (is_pure * np.minimum(sizes * shares, MAX_CODE_WEIGHT)).sum(0)
    return is_judged & is_real & (is_judged.sum(0) - pure <= MAX_NEAR_MISSES * missing)
