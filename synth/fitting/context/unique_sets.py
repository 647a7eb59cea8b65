"""Find what the rows of one parent never share: values, other parents, or a period of time."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice, permutations

import numpy as np

from synth.constraints.joined_exclusions import MAX_AXES, axes_of
from synth.constraints.unique_sets import Exempt, Member, UniqueSearch, UniqueSet, codes_of
from synth.dataset.graph import Link
from synth.fitted.table import FittedTable
from synth.fitting.context.real_rows import RealRows
from synth.fitting.unique_sets import most_rows

MAX_TIMES = 6
MAX_STATES = 8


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
    times = [
        name for name, own in real.scales.items() if own.is_instant and name not in columns.fakers
    ]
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
            whole = UniqueSet(columns=[start], links=[link], until=end)
            for one in _with_exemptions(real, whole, shuffled):
                by_chance = one.repeats(real.frame, shuffled)
                if search.is_beyond_chance(one.repeats(real.frame, real.parents), by_chance):
                    found.append((int(by_chance.sum()), one))
    return [max(found, key=lambda pair: pair[0])[1]] if found else []


def _with_exemptions(
    real: RealRows, whole: UniqueSet, shuffled: Mapping[Link, np.ndarray]
) -> Iterator[UniqueSet]:
    """The set itself. Then, if overlaps are far fewer than by chance, the set without the values of
    a column that take up no time. Values are let in while none overlap, the commonest first."""
    yield whole
    actual, by_chance = (whole.repeats(real.frame, own) for own in (real.parents, shuffled))
    if not real.are_many(actual) or 2 * actual.sum() > by_chance.sum():
        return
    for column, axis in islice(axes_of(real, None, ()), MAX_AXES):
        counts = np.bincount(axis.cells(real.frame[column]), minlength=axis.size)
        exempt, kept = Exempt(column=column, axis=axis, cells=list(range(axis.size))), None
        for cell in np.argsort(-counts, kind="stable")[:MAX_STATES]:
            fewer = exempt.model_copy(update={"cells": [c for c in exempt.cells if c != cell]})
            one = whole.model_copy(update={"exempt": fewer})
            if not real.are_many(one.repeats(real.frame, real.parents)):
                exempt, kept = fewer, one
        if kept and exempt.rows(real.frame).mean() < 0.5:
            yield kept
