"""Find which sibling tables bear on a table, and with which of them its history keeps step."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.stats import rankdata

from synth.columns.values import dense_codes
from synth.constraints.alignment import Alignment, SharedColumn
from synth.constraints.counterparts import Counterpart
from synth.constraints.joined_search import MIN_FAMILIES
from synth.context.joined import Rows
from synth.context.keys import children_key
from synth.fitting.context.real_rows import RealRows

# A table is told of so many earlier siblings and so many later ones. With no such bound, the time
# to fit would grow as the square of the number of tables.
MAX_SIBLINGS = 3
MAX_COLUMNS = 30
MIN_STANDARD_ERRORS = 4.5
MIN_SHARE_IN_STEP = 0.5
# A column is shared if it equals the leader's in this share of the rows where chance would not.
MIN_AGREEMENT = 0.2
MAX_TRIED_ROWS = 5000


def related_siblings(reals: Mapping[str, RealRows]) -> dict[str, list[str]]:
    """For each table, all its siblings if they are few, and else those most correlated with it."""
    related: dict[str, list[str]] = {name: [] for name in reals}
    for owner in reals.values():
        names = owner.graph.owned(owner.name)
        if len(names) <= MAX_SIBLINGS + 1:
            related |= {name: [other for other in names if other != name] for name in names}
            continue
        profiles = [_profile(owner, reals[name]) for name in names]
        least = MIN_STANDARD_ERRORS / math.sqrt(len(owner.owners))
        for at, name in enumerate(names):
            strengths = np.array([np.abs(profiles[at] @ other.T).max() for other in profiles])
            strong = [other for other in np.argsort(-strengths) if strengths[other] >= least]
            earlier, later = [o for o in strong if o < at], [o for o in strong if o > at]
            related[name] = [names[o] for o in earlier[:MAX_SIBLINGS] + later[:MAX_SIBLINGS]]
    return related


def _profile(owner: RealRows, real: RealRows) -> np.ndarray:
    """(measures, owners): the ranks of each owner's count of rows and of its columns' means,
    centred and of length 1, so that a product of two is a correlation."""
    owned, counts = real.owners >= 0, owner[children_key(real.name)].numbers
    measures = [counts]
    for column in list(real.columns[real.name].formats)[:MAX_COLUMNS]:
        sums = np.bincount(real.owners[owned], dense_codes(real[column])[owned], len(counts))
        measures.append(np.where(counts, sums / np.maximum(counts, 1), np.nan))
    ranks = rankdata(measures, axis=1, nan_policy="omit")
    centred = np.nan_to_num(ranks - (np.isfinite(ranks).sum(1, keepdims=True) + 1) / 2)
    return np.asarray(centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1))


def find_alignments(
    reals: Mapping[str, RealRows], related: Mapping[str, list[str]]
) -> list[Alignment]:
    found = []
    for owner in reals.values():
        names = owner.graph.owned(owner.name)
        for at, name in enumerate(names):
            earlier = [reals[other] for other in names[:at] if other in related[name]]
            found.append(_alignment(reals[name], earlier))
    return list(filter(None, found))


def _alignment(real: RealRows, earlier: Sequence[RealRows]) -> Alignment | None:
    """With the one of the `earlier` siblings that has the periods of most of its rows."""
    found = [(_rows_in_step(real, leader), leader) for leader in earlier]
    rows, leader = max(found, key=lambda pair: pair[0], default=(0, real))
    if not rows or not (alignment := _by_period(real, leader)):
        return None
    matches = alignment.matches(real.rows)
    free = [c for c in real.columns[real.name].formats if real.is_free(c)][:MAX_COLUMNS]
    shared = (_shared(real, leader, c, matches) for c in free if c != real.fitted.order)
    needs_leader = not real.are_many((matches < 0) & (real.owners >= 0))
    update = {"shared": list(filter(None, shared)), "needs_leader": needs_leader}
    return alignment.model_copy(update=update)


def _by_period(real: RealRows, leader: RealRows) -> Alignment | None:
    own, theirs = real.fitted.order, leader.fitted.order
    period = _pair(real, leader, own, theirs) if own and theirs and real.is_free(own) else None
    return Alignment(leader=leader.name, follower=real.name, period=period) if period else None


def _rows_in_step(real: RealRows, leader: RealRows) -> int:
    """None, unless the two orders mean the same: line numbers also agree, but only by chance."""
    if not (alignment := _by_period(real, leader)):
        return 0
    period, matches = alignment.period, alignment.matches(real.rows)
    is_equal = period.is_equal(real.rows[real.name], real.rows[leader.name], matches)
    is_usual = is_equal.sum() >= MIN_SHARE_IN_STEP * (matches >= 0).sum()
    if not (is_usual and real.are_many(is_equal, MIN_FAMILIES)):
        return 0
    is_one_clock = period.column == period.source.key or real.scales[period.column].is_instant
    is_meant = is_one_clock or _agreement(real, leader, period, matches) >= MIN_AGREEMENT
    return int(is_equal.sum()) * is_meant


def _shared(
    real: RealRows, leader: RealRows, column: str, matches: np.ndarray
) -> SharedColumn | None:
    sources = list(leader.columns[leader.name].formats)[:MAX_COLUMNS]
    pairs = filter(None, (_pair(real, leader, column, source) for source in sources))
    scored = [(_agreement(real, leader, one, matches), one) for one in pairs]
    agreement, best = max(scored, key=lambda pair: pair[0], default=(0.0, None))
    if not best or agreement < MIN_AGREEMENT:
        return None
    is_equal = best.is_equal(real.rows[real.name], real.rows[leader.name], matches)
    return best if real.are_many(is_equal, MIN_FAMILIES) else None


def _pair(real: RealRows, leader: RealRows, column: str, source: str) -> SharedColumn | None:
    """If the one column can take the other's values."""
    theirs, ours = (leader.columns[leader.name], source), (real.columns[real.name], column)
    counterpart = Counterpart.of(source, theirs, ours)
    return SharedColumn(column=column, source=counterpart) if counterpart else None


def _agreement(real: RealRows, leader: RealRows, one: SharedColumn, matches: np.ndarray) -> float:
    """Cohen's kappa, in which chance is a stranger's row at the same place in its history."""
    rows = np.flatnonzero(matches >= 0)
    rows = rows[:: len(rows) // MAX_TRIED_ROWS + 1]
    rows = rows[np.argsort(real.places[rows], kind="stable")]
    own = Rows(real.owners[rows], real.at([one.column], rows))
    share, chance = (
        float(one.is_equal(own, real.rows[leader.name], at).mean())
        for at in (matches[rows], np.roll(matches[rows], 1))
    )
    return (share - chance) / max(1 - chance, MIN_FAMILIES / len(rows))
