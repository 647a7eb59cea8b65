"""Find what the rows of one parent never share: values, other parents, or a period of time."""

from collections.abc import Iterable
from itertools import permutations

import numpy as np

from synth.constraints.unique_sets import Member, UniqueSearch, UniqueSet, codes_of
from synth.dataset.graph import Link
from synth.fitted.table import FittedTable
from synth.fitting.context.real_rows import RealRows
from synth.fitting.unique_sets import most_rows

MAX_TIMES = 6


def find_unique_sets(real: RealRows, fitted: FittedTable) -> list[UniqueSet]:
    graph, columns, plan = real.graph, fitted.transformer.columns, fitted.transformer.plan
    links = [link for link in graph.links if link.child == real.name]
    if not links:
        return []
    names = [
        name
        for name in columns.formats
        if name not in columns.fakers
        and not any(plan.depends(name, on) for on in fitted.worked_out)
    ]
    codes: dict[Member, np.ndarray] = {link: real.parents[link] for link in links}
    codes |= {name: codes_of(real.frame[name]) for name in names}
    search, key = (
        UniqueSearch(codes, real.families, real.min_rows),
        UniqueSet.key_of(graph, real.name),
    )
    known: list[Iterable[Member]] = [*plan.unique, *([key.members] if key.members else [])]
    found = [UniqueSet.of(members) for members in search.sets(known)]
    times = [name for name in names if name in real.scales and real.scales[name].is_instant]
    for link in graph.side_links(real.name):
        found += _longest_period(real, search, link, times[:MAX_TIMES])
    # A larger sample has no more public rows.
    bounded = {"most_rows": most_rows(len(real.owners))}
    return [one.model_copy(update=bounded) if one.is_public(graph) else one for one in found]


def _longest_period(
    real: RealRows, search: UniqueSearch, link: Link, times: list[str]
) -> list[UniqueSet]:
    """Of those in which no two rows share the parent."""
    shuffled = {link: np.random.default_rng(0).permutation(real.parents[link])}
    found = []
    for start, end in permutations(times, 2):
        if real.scales[start] == real.scales[end]:
            one = UniqueSet(columns=[start], links=[link], until=end)
            by_chance = one.repeats(real.frame, shuffled)
            if search.is_beyond_chance(one.repeats(real.frame, real.parents), by_chance):
                found.append((int(by_chance.sum()), one))
    return [max(found, key=lambda pair: pair[0])[1]] if found else []
