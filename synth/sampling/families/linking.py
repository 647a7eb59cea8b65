"""Choose the row that each foreign key of a block points at."""

from collections.abc import Mapping

import numpy as np

from synth.columns.values import Values, row_hashes
from synth.constraints.unique_sets import UniqueSet, warn_of_given_up
from synth.context.joined import JoinedRows, Rows
from synth.context.keys import Join, split_key
from synth.dataset.graph import Graph, Link
from synth.dataset.keys import ORPHAN, Tables, repeats
from synth.dataset.tables import looked_up
from synth.errors import TrainingError
from synth.fitted.dataset import FittedDataset
from synth.fitted.table import FittedTable, SideLink, Stage
from synth.fitting.context.second_parents import link_faults
from synth.sampling.blocks import Block
from synth.sampling.families.parents import PrivateParents, PublicParents

ROUNDS = 200
# The later rounds are left to the key, which must hold.
FOUND_ROUNDS = 150


def linked_rows(
    dataset: FittedDataset,
    rows: Mapping[str, Rows],
    tables: Tables,
    block: Block,
    rng: np.random.Generator,
    known: Mapping[Link, np.ndarray] | None = None,
) -> dict[Link, np.ndarray]:
    """For each link of a private table, the parent's row numbers; -1 for null.

    The `known` second parents stay, unless a key or a group demands otherwise. ORPHAN asks for a
    choice.
    """
    graph, parents = dataset.graph, _owning_links(dataset.graph, rows)
    joined = {
        name: JoinedRows(graph, name, rows, parents, tables) for name in dataset.fitted_tables
    }
    sides = {side.link: side for fitted in dataset.fitted_tables.values() for side in fitted.links}
    known = known or {link: np.full(len(rows[link.child].owners), ORPHAN) for link in sides}
    choosers = {}
    for link in sorted(sides, key=graph.linking_place):
        own, parents[link] = joined[link.child], known[link].copy()
        faults = (marked(own) for _, marked in link_faults(sides[link]))
        is_open = np.logical_or.reduce([known[link] == ORPHAN, *faults])
        choosers[link] = _chooser(dataset, sides[link], own, is_open, block, rng)
        parents[link][is_open] = choosers[link].choose(np.flatnonzero(is_open), 0)
    for name, fitted in dataset.fitted_tables.items():
        if not block.index:
            warn_of_given_up(fitted.unique_sets, fitted.size * block.total)
        for turn in range(1, ROUNDS):
            if not (again := _to_choose_again(fitted, joined[name], turn)):
                break
            for link, at in again.items():
                free = at[(known[link][at] == ORPHAN) | (turn >= FOUND_ROUNDS)]
                parents[link][free] = choosers[link].choose(free, turn)
        is_confined = any(side.shared for side in fitted.links)  # Its repeats are left out later.
        if fitted.links and not is_confined and _repeated_keys(fitted, joined[name]).any():
            raise TrainingError(
                f"The key of {name} cannot be kept unique: its parents have too few rows. Ask for "
                "more roots, or leave its key out of the spec."
            )
    return parents


def _owning_links(graph: Graph, rows: Mapping[str, Rows]) -> dict[Link, np.ndarray]:
    parents = {}
    for name, link in graph.owning.items():
        if link and link.child == name:
            parents[link] = rows[name].owners
        elif link:
            owned = np.flatnonzero(rows[name].owners >= 0)
            parents[link] = np.full(len(rows[link.child].owners), -1)
            parents[link][rows[name].owners[owned]] = owned
    return parents


def _chooser(
    dataset: FittedDataset,
    side: SideLink,
    rows: JoinedRows,
    is_open: np.ndarray,
    block: Block,
    rng: np.random.Generator,
) -> PrivateParents | PublicParents:
    if side.link.parent not in dataset.public_tables:
        return PrivateParents(dataset, side, rows, is_open, rng)
    fitted = dataset.fitted_tables[rows.name]
    is_parted = any(
        one.links[0] == side.link and one.most_rows and one.is_kept_in(fitted.size * block.total)
        for one in fitted.unique_sets
    )
    return PublicParents(
        dataset, side, rows, rng, *((block.index, block.count) if is_parted else (0, 1))
    )


def _to_choose_again(fitted: FittedTable, rows: JoinedRows, turn: int) -> dict[Link, np.ndarray]:
    """For each second parent, the rows that break something of which it is part."""
    sides, key = [side.link for side in fitted.links], UniqueSet.key_of(rows.graph, rows.name)
    faults = [(key.links, _repeated_keys(fitted, rows))] if set(key.links) & set(sides) else []
    if turn < FOUND_ROUNDS:
        sets = (one for one in fitted.unique_sets if set(one.links) & set(sides))
        faults += [(one.links, one.repeats(rows.frame, rows.parents)) for one in sets]
        for one in fitted.stages[Stage.LINKING]:
            joins = [split_key(subject)[0] for subject in one.subjects]
            faults.append(([link for link in sides if Join.along(link) in joins], ~one.holds(rows)))
    masks = {link: [mask for links, mask in faults if link in links] for link in sides}
    for link in (side.link for side in fitted.links if side.is_mutual):  # Partners go together.
        masks[link] += [looked_up(mask, rows.parents[link], False) for mask in masks[link]]
    return {link: np.flatnonzero(np.any(own, 0)) for link, own in masks.items() if np.any(own)}


def _repeated_keys(fitted: FittedTable, rows: JoinedRows) -> np.ndarray:
    """In a key, values too rare to keep count as repeats, since they are written alike."""
    key = UniqueSet.key_of(rows.graph, rows.name)
    if not key.links or set(key.columns).intersection(fitted.fresh_columns):
        return np.zeros(len(rows.owners), bool)
    linked = [rows.parents[link] for link in key.links]
    hashes = row_hashes([*(rows.frame[name] for name in key.columns), *map(Values.of, linked)])
    has_null = np.logical_or.reduce([own < 0 for own in linked])
    return np.asarray(repeats(np.unique(hashes, return_inverse=True)[1]) & ~has_null)
