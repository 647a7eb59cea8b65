"""The sizes of the groups that an id makes, with no one group's size stored."""

import numpy as np

from synth.fakers.groups import Grouping
from synth.inference.cutoffs import MIN_REPEATED_SHARE

MIN_GROUPS = 5


def fit_grouping(sizes: np.ndarray, rows: int, min_rows: int) -> Grouping | None:
    """`sizes` has the rows of each value, and `rows` counts the null ones too."""
    least = max(min_rows, MIN_GROUPS)
    if len(sizes) < least or len(sizes) > (1 - MIN_REPEATED_SHARE) * sizes.sum():
        return None
    classes: list[list[int]] = []  # How many groups, and their rows. The largest come first.
    for size, count in reversed(list(zip(*np.unique(sizes, return_counts=True), strict=True))):
        if not classes or classes[-1][0] >= least:
            classes.append([0, 0])
        classes[-1] = [classes[-1][0] + count, classes[-1][1] + count * size]
    if classes[-1][0] < least:
        classes[-2:] = [np.sum(classes[-2:], axis=0).tolist()]
    counts, held = np.array(classes).T
    means = np.round(held / counts, 2)
    if means[-1] == 1:
        # Nulls are drawn apart from ids, and so hide as many values that occur once.
        counts[-1] = round(counts[-1] * rows / sizes.sum())
    return Grouping(rows=rows, sizes=means, counts=counts)
