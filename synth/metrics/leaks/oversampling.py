"""Copies of a few people, among synthetic rows that far outnumber the real ones.

A small holdout cannot tell those from chance. But fresh rows could change places with real ones,
so the many synthetic rows show what chance is: a model that does not remember its training rows
puts no more of its rows around those than around its own.
"""

import numpy as np

from synth.metrics.figures import Figure
from synth.metrics.leaks.membership import MIN_DISTANCE
from synth.metrics.leaks.neighbours import NEAR, nearest
from synth.metrics.noise import FALSE_ALARM, LEARNED_ODDS, most_by_chance

MIN_DRAWS = 2
"""Synthetic rows for each one in train, from which they tell more than the holdout."""
MAX_QUERIES = 4_000
CONTROLS_ABOVE = (0, 3, 10, 30, 100)
"""Each threshold lets so many of the synthetic rows through."""


def favoured_people(
    train: np.ndarray, holdout: np.ndarray, synthetic: np.ndarray, train_rows: int
) -> Figure | None:
    """The worse of two shares. The tables are (rows, axes), with one real row for each person.

    `train_rows` counts all of theirs. Rows that only outnumber the people, as an order's lines do,
    repeat few values in clumps, and fresh ones would be refused.
    """
    if len(synthetic) < MIN_DRAWS * train_rows:
        return None
    real, members = np.vstack([train, holdout]), train[:MAX_QUERIES]
    controls = synthetic[:MAX_QUERIES]
    to_real, whose = nearest(controls, real, 3)
    # A row's nearest in its own table is itself.
    ours = _closeness(nearest(members, real, 2)[0][:, 1], nearest(members, synthetic)[0][:, 0])
    theirs = _closeness(to_real[:, 0], nearest(controls, synthetic, 2)[0][:, 1])
    # A model that errs in one cell of a common record may land on someone. So a row whose next
    # two real rows are equally far, as a natural duplicate's are, points at no one.
    first, second, third = to_real.round(6).T
    beside = whose[(first < NEAR * second) & (second < third), 0]
    crowd = _largest_crowd(beside[beside < len(train)], len(real), len(controls))
    return max(*_people_met(ours, theirs), crowd, key=lambda one: one.excess)


def _closeness(to_real: np.ndarray, to_synthetic: np.ndarray) -> np.ndarray:
    return ((to_real + MIN_DISTANCE) / (to_synthetic + MIN_DISTANCE)).round(3)


def _people_met(members: np.ndarray, controls: np.ndarray) -> list[Figure]:
    """The share of people whom a synthetic row meets more closely than it meets most of its own."""
    ranked, ratio = -np.sort(-controls), LEARNED_ODDS * len(members) / len(controls)
    return [
        Figure(
            value=np.mean(members > ranked[above]),
            real=np.mean(controls > ranked[above]),
            chance=min(1.0, most_by_chance(above + 0.5, ratio, len(CONTROLS_ABOVE)) / len(members)),
        )
        for above in CONTROLS_ABOVE
        if above < len(controls)
    ]


def _largest_crowd(beside: np.ndarray, people: int, rows: int) -> Figure:
    """The share of the rows that lie beside one person.

    Going out from a person, each next row is real with the real rows' share of all. So the number
    of fresh rows that come before the first real one is geometric.
    """
    scale = 1 / (rows * np.log1p(people / rows))
    return Figure(
        value=np.bincount(beside, minlength=1).max() / rows,
        real=min(1.0, scale * np.log(people)),
        chance=min(1.0, scale * LEARNED_ODDS * np.log(people / FALSE_ALARM)),
    )
