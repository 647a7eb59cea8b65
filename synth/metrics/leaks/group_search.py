"""Which few columns the synthetic rows may have copied together. There are too many groups to try.

Rows that are copied in some columns repeat train's sampling noise in any part of those columns:
a combination that fell to train more often than to the holdout is also more common among them.
So a group is grown from each column, by whichever further column makes that sign strongest.
"""

import numpy as np

MAX_COLUMNS = 6
CELLS_A_STEP = 250_000
"""Each step reads this many cells however wide the table, so the cost grows as the width does."""
MIN_ROWS = 500
MIN_SIGN = 3.5
"""In standard deviations. A group with a weaker sign is not grown further."""
COUNT_BITS = 20
TRAIN, HOLDOUT, SYNTHETIC = range(3)


def suspect_groups(
    codes: np.ndarray, sides: np.ndarray, rng: np.random.Generator
) -> set[tuple[int, ...]]:
    """`codes` are (columns, rows) of all three tables, and `sides` tell each row's table."""
    most = max(MIN_ROWS, CELLS_A_STEP // len(codes))
    share = np.count_nonzero(sides == TRAIN) / np.count_nonzero(sides != SYNTHETIC)
    groups = set()
    for first in range(len(codes) if len(codes) > 1 else 0):
        if len(rows := _rows_by_value(codes[first], sides, most, rng)):
            groups.add(_grown(first, codes[:, rows].astype(np.int64), sides[rows], share))
    return {group for group in groups if len(group) > 1}


def _rows_by_value(
    codes: np.ndarray, sides: np.ndarray, most: int, rng: np.random.Generator
) -> np.ndarray:
    """All the rows of some values, mostly rare ones, so that a copy stays with its original."""
    sizes = np.bincount(codes)
    values = np.flatnonzero((np.bincount(codes, sides != SYNTHETIC) > 0) & (sizes <= 2 * most))
    values = values[np.argsort(sizes[values] * rng.exponential(size=len(values)))]
    is_chosen = np.zeros(len(sizes), bool)
    is_chosen[values] = sizes[values].cumsum() - sizes[values] < most
    return np.flatnonzero(is_chosen[codes])


def _grown(first: int, codes: np.ndarray, sides: np.ndarray, share: float) -> tuple[int, ...]:
    group, cells, strongest = [first], np.unique(codes[first], return_inverse=True)[1], 0.0
    width = codes.max() + 1
    while len(group) < MAX_COLUMNS:
        signs, sizes = _signs(cells * width + codes, sides, share)
        signs[sizes == cells.max() + 1] = 0  # A column that parts no rows adds nothing.
        best = int(signs.argmax())
        if signs[best] < max(MIN_SIGN, 0.97 * strongest):
            break
        group.append(best)
        cells = np.unique(cells * width + codes[best], return_inverse=True)[1]
        strongest = max(strongest, signs[best])
    return tuple(sorted(group))


def _signs(keys: np.ndarray, sides: np.ndarray, share: float) -> tuple[np.ndarray, np.ndarray]:
    """For each row of `keys`, the sign in standard deviations, and the number of combinations.

    Of a combination's m real rows, a binomial t fell to train. The sign is the sum of
    w * (t - share * m), where w is the synthetic rows' excess there, which knows nothing of t.
    """
    ordered = np.sort(keys * 4 + sides, axis=1)
    is_first = np.ones(keys.shape, bool)
    is_first[:, 1:] = (ordered[:, 1:] ^ ordered[:, :-1]) > 3
    sizes = is_first.sum(1)
    # The three tables' counts share one integer, so that one pass adds up all of them.
    packed = np.add.reduceat(1 << (ordered.ravel() & 3) * COUNT_BITS, np.flatnonzero(is_first))
    has_real = packed % (1 << 2 * COUNT_BITS) > 0
    owners, packed = np.repeat(np.arange(len(keys)), sizes)[has_real], packed[has_real]
    train, holdout, synthetic = ((packed >> at * COUNT_BITS) % (1 << COUNT_BITS) for at in range(3))
    real = train + holdout

    def totals(terms: np.ndarray) -> np.ndarray:
        return np.bincount(owners, terms, minlength=len(keys))

    weights = synthetic / real - (totals(synthetic) / totals(real))[owners]
    variances = share * (1 - share) * totals(weights**2 * real)
    return totals(weights * (train - share * real)) / np.sqrt(variances + 1e-9), sizes
