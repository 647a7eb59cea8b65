"""Choose the row that each foreign key of a block points at."""

from collections.abc import Mapping

import numpy as np

from synth.columns.values import Values, row_hashes
from synth.context.joined import Rows
from synth.context.keys import Join, split_key
from synth.dataset.graph import Link
from synth.dataset.keys import repeats
from synth.dataset.tables import looked_up
from synth.encoding.scale import comparable
from synth.errors import TrainingError
from synth.fitted.dataset import FittedDataset
from synth.fitted.table import FittedTable, SideLink, Stage, count_key, link_key

ROUNDS = 200
# The weight of a row that was drawn to have no links, for when its family has no other.
LAST_RESORT = 1e-3


def linked_rows(
    dataset: FittedDataset, rows: Mapping[str, Rows], rng: np.random.Generator
) -> dict[Link, np.ndarray]:
    """For each link of a private table, the parent's row numbers; -1 for null."""
    graph, parents = dataset.graph, {}
    for name, link in graph.owning.items():
        if link and link.child == name:
            parents[link] = rows[name].owners
        elif link:
            owned = np.flatnonzero(rows[name].owners >= 0)
            parents[link] = np.full(len(rows[link.child].owners), -1)
            parents[link][rows[name].owners[owned]] = owned
    for name, fitted in dataset.fitted_tables.items():
        for side in fitted.links:
            parents[side.link] = _targets(dataset, side, rows, rng)
        _make_keys_differ(dataset, name, rows, parents, rng)
    return parents


def _targets(
    dataset: FittedDataset,
    side: SideLink,
    rows: Mapping[str, Rows],
    rng: np.random.Generator,
    evenness: float = LAST_RESORT,
) -> np.ndarray:
    """A private parent is chosen in proportion to how many links it was drawn to have."""
    link, drawn = side.link, rows[side.link.child].frame[link_key(side.link)]
    if public_table := dataset.public_tables.get(link.parent):
        return looked_up(public_table.rows, np.where(drawn.present, drawn.numbers, -1), -1)
    own, theirs = (
        dataset.lineage(name, side.within, rows)
        if side.within
        else np.zeros(len(rows[name].owners))
        for name in (link.child, link.parent)
    )
    latest, since = _time_ranks(dataset.fitted_tables[link.child], link, rows)
    span = len(own) + len(theirs)
    order = np.argsort(places := theirs * span + since, kind="stable")
    first, last, in_time = (
        np.searchsorted(places[order], own * span + end) for end in (0, span, latest + 1)
    )
    last = np.clip(first + 1, in_time, last)  # If none was there in time, the earliest.
    if link.child == link.parent:  # Only earlier rows, so that nobody is their own boss's boss.
        last = np.argsort(order)
    weights = rows[link.parent].frame[count_key(link)].numbers[order] + evenness
    running = np.concatenate([[0], np.cumsum(weights)])
    # Evenly spaced luck, so that each parent gets close to its number of links.
    luck = (rng.permutation(len(own)) + rng.random()) / max(len(own), 1)
    spots = running[first] + luck * (running[last] - running[first])
    chosen = np.clip(np.searchsorted(running, spots, "right") - 1, first, last - 1)
    is_own_parent = link.child == link.parent and not side.is_nullable
    none = np.arange(len(own)) if is_own_parent else -1
    return np.where(drawn.present, looked_up(order, np.where(last > first, chosen, -1), none), -1)


def _time_ranks(fitted: FittedTable, link: Link, rows: Mapping[str, Rows]) -> list[np.ndarray]:
    """Of the children and of the parents. A child may point at a parent of no higher rank."""
    child, parent = rows[link.child], rows[link.parent]
    bounds = (
        one for one in fitted.stages[Stage.LINKING] if split_key(one.lower)[0] == Join.along(link)
    )
    if not (bound := next(bounds, None)):
        return [np.zeros(len(own.owners), int) for own in (child, parent)]
    own, theirs = child.frame[bound.upper], parent.frame[split_key(bound.lower)[1]]
    times = comparable(own.numbers, bound.upper_scale, theirs.numbers, bound.lower_scale)
    levels, ranks = np.unique(np.concatenate(times), return_inverse=True)
    latest, since = np.split(ranks, [len(own)])
    return [np.where(own.present, latest, len(levels) - 1), np.where(theirs.present, since, 0)]


def _make_keys_differ(
    dataset: FittedDataset,
    name: str,
    rows: Mapping[str, Rows],
    parents: dict[Link, np.ndarray],
    rng: np.random.Generator,
) -> None:
    """Where foreign keys make up the key, choose again for the rows that repeat one."""
    graph, fitted = dataset.graph, dataset.fitted_tables[name]
    key = set(graph.tables[name].key)
    if not key or key.intersection(fitted.fresh_columns):
        return
    links = [link for link in graph.links if link.child == name and key.issuperset(link.columns)]
    own = [rows[name].frame[column] for column in graph.own_key(name)]
    for turn in range(ROUNDS):
        hashes = row_hashes([*own, *(Values.of(parents[link]) for link in links)])
        has_null = np.logical_or.reduce([parents[link] < 0 for link in links])
        again = repeats(np.unique(hashes, return_inverse=True)[1]) & ~has_null
        if not again.any():
            return
        for side in (side for side in fitted.links if side.link in links):
            chosen = _targets(dataset, side, rows, rng, evenness=turn + LAST_RESORT)
            parents[side.link] = np.where(again, chosen, parents[side.link])
    raise TrainingError(
        f"The key of {name} cannot be kept unique: its parents have too few rows. Ask for more "
        "roots, or leave its key out of the spec."
    )
