"""Copies of a few people, among synthetic rows that far outnumber the real ones.

A small holdout cannot tell those from chance. But fresh rows could change places with real ones,
so the many synthetic rows show what chance is. Any model that does not remember its training rows
puts more of its rows around its own than around those.
"""

import numpy as np

from synth.metrics.figures import Figure
from synth.metrics.leaks.copies import Kinds
from synth.metrics.leaks.membership import MIN_DISTANCE
from synth.metrics.leaks.neighbours import NEAR, nearest
from synth.metrics.leaks.records import chernoff_bound
from synth.metrics.noise import FALSE_ALARM, LEARNED_ODDS, most_by_chance

MIN_DRAWS = 2
"""Synthetic rows for each training row, from which they tell more than the holdout."""
MAX_QUERIES = 4_000
CONTROLS_ABOVE = (0, 3, 10, 30, 100)
"""Each threshold lets so many of the synthetic rows through."""


def favoured_people(
    train: np.ndarray, holdout: np.ndarray, synthetic: np.ndarray, kinds: Kinds
) -> Figure | None:
    """The worst of three shares. The tables are (rows, axes), with one real row for each person."""
    if len(synthetic) < MIN_DRAWS * len(train):
        return None
    real, members = np.vstack([train, holdout]), train[:MAX_QUERIES]
    controls = synthetic[:MAX_QUERIES]
    to_real, whose = nearest(controls, real, 2)
    # A row's nearest in its own table is itself.
    ours = _closeness(nearest(members, real, 2)[0][:, 1], nearest(members, synthetic)[0][:, 0])
    theirs = _closeness(to_real[:, 0], nearest(controls, synthetic, 2)[0][:, 1])
    beside = whose[to_real[:, 0] < NEAR * to_real[:, 1], 0]
    crowd = _largest_crowd(beside[beside < len(train)], len(real), len(controls))
    return max(*_people_met(ours, theirs), crowd, _repeats(kinds), key=lambda one: one.excess)


def _closeness(to_real: np.ndarray, to_synthetic: np.ndarray) -> np.ndarray:
    return ((to_real + MIN_DISTANCE) / (to_synthetic + MIN_DISTANCE)).round(3)


def _people_met(members: np.ndarray, controls: np.ndarray) -> list[Figure]:
    """The share of people whom a synthetic row meets more closely than it meets most of its own."""
    ranked, ratio = -np.sort(-controls), LEARNED_ODDS * len(members) / len(controls)
    return [
        Figure(
            value=np.mean(members > ranked[above]),
            chance=min(1.0, most_by_chance(above + 0.5, ratio, len(CONTROLS_ABOVE)) / len(members)),
        )
        for above in CONTROLS_ABOVE
        if above < len(controls)
    ]


def _largest_crowd(beside: np.ndarray, real: int, rows: int) -> Figure:
    """The share of the rows that lie beside one person. Each of a fresh row's nearest is real with
    the real rows' share of all, so a long run of synthetic ones is rare."""
    most = LEARNED_ODDS * np.log(real / FALSE_ALARM) / np.log1p(real / rows)
    return Figure(value=np.bincount(beside, minlength=1).max() / rows, chance=min(1.0, most / rows))


def _repeats(kinds: Kinds) -> Figure:
    """The share of the rows that equal a record which one training person alone has.

    The size of a kind tells the chance that just one of its rows is in train and none is held out.
    A kind that no real row has shows that the model repeats itself, and counts as often as such a
    kind would be a training row's instead (Good-Turing).
    """
    counts = np.vstack([kinds.holders, kinds.rows[2]])
    people, held, rows = counts.sum(1)
    train, holdout, synthetic = counts[:, counts.sum(0) > 1]
    sizes = train + holdout + synthetic
    log_odds = np.log(LEARNED_ODDS * sizes * people / rows)
    log_alone = np.minimum(0, log_odds - sizes * np.log1p((people + held) / rows))
    log_chances = np.where(sizes == synthetic, -np.logaddexp(0, -log_odds), log_alone)
    bound = chernoff_bound(sizes - 1, log_chances) if len(sizes) else 0
    met = synthetic[(train == 1) & (holdout == 0)].sum()
    return Figure(value=met / rows, chance=min(1.0, bound / rows))
