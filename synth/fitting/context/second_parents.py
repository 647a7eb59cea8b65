"""What a row must know of a private second parent: its traits, the groups that both are in, and
in a tree its level."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np

from synth.columns.values import State, Values
from synth.constraints.exclusions import Exclusions
from synth.constraints.joined_exclusions import find_exclusions_across
from synth.constraints.joined_search import MAX_BROKEN, MIN_FAMILIES
from synth.constraints.unique_sets import joint
from synth.constraints.usual_copies import MIN_EXCESS
from synth.context.groups import Group, crossings
from synth.context.joined import JoinedRows
from synth.context.keys import Join
from synth.dataset.graph import Link
from synth.dataset.keys import NULL, ORPHAN
from synth.dataset.links import MIN_AGREEMENT
from synth.dataset.tables import looked_up
from synth.fakers.kinds import Grouped
from synth.fitted.table import SideLink, level_key, trait_key
from synth.fitted.traits import Traits, rows_of, strength, taken
from synth.fitting.context.real_rows import RealRows
from synth.spec.columns import Role

MAX_TRAITS = 3
MIN_STRENGTH = 0.02
# With fewer parents that are alike in all traits, each could not get its number of children.
MIN_ALIKE = 30
MAX_ROWS = 20_000


def side_link(real: RealRows, link: Link) -> SideLink:
    graph, rows, within = real.graph, real.parents[link], None
    is_nullable = any(real.written(column).null_count for column in link.columns)
    if link.parent in graph.public:
        side = SideLink(link=link, within=None, is_nullable=is_nullable, is_joined=True)
        return side.model_copy(update={"usually": _usual_link(real, link)})
    shared = [link.parent, *graph.ancestors(link.parent)]
    for top in reversed([top for top in graph.ancestors(real.name) if top in shared]):
        own, theirs = real.lineage(top), rows_of(real, link.parent).lineage(top)
        strays = ((own != looked_up(theirs, rows, -1)) | (own < 0))[rows >= 0]
        if strays.sum() <= (1 - MIN_AGREEMENT) * len(strays):
            within = top
    side = SideLink(
        link=link,
        within=within,
        is_nullable=is_nullable,
        traits=_telling_traits(real, link),
        has_levels=link.parent == link.child and real.are_many(levels(rows) > 0, MIN_FAMILIES),
        is_mutual=link.parent == link.child and _is_mutual(real, rows),
    )
    return side.model_copy(update={"groups": _shared_groups(real, side)})


def parent_exclusions(real: RealRows, side: SideLink) -> list[Exclusions]:
    """Only with its traits: any other value may be absent by the luck of who the parents are.
    In a tree, the levels decide."""
    join = Join.along(side.link)
    if not side.traits or side.has_levels:
        return []
    others = real.columns[side.link.parent].formats.keys() - set(side.traits)
    return find_exclusions_across(real, [join], {*map(join.key, others)}, beside=real.ancestors)


def parent_parts(real: RealRows, side: SideLink) -> dict[str, Values]:
    """UNKNOWN where the parent is not among these rows, as after the holdout is split off."""
    link, rows, parts = side.link, real.parents[side.link], {}
    if side.usually:
        is_copy = (rows == _pointed_at(real, side.usually)) & (rows >= 0)
        parts[side.copy_key] = Values.of(is_copy.astype(np.int64))
    if side.has_levels:
        found = levels(rows)
        parts[level_key(link)] = Values.of(found).marked(found < 0, State.UNKNOWN)
    traits = _traits(real).of_parents(real, link) if side.traits else {}
    for name in side.traits:
        codes = Values.of(traits[name]).marked(traits[name] < 0, State.NULL)
        parts[trait_key(link, name)] = codes.marked(rows == ORPHAN, State.UNKNOWN)
    return parts


def levels(parents: np.ndarray) -> np.ndarray:
    """How many links lie between each row and a top; -1 if they break off or go in a circle."""
    own = np.arange(len(parents))
    is_top = (parents == NULL) | (parents == own)
    above, steps = np.where(parents < 0, own, parents), (~is_top).astype(np.int64)
    for _ in range(len(parents).bit_length()):
        above, steps = above[above], steps + steps[above]
    return np.where(is_top[above], steps, -1)


def link_faults(side: SideLink) -> Iterator[tuple[str, Callable[[JoinedRows], np.ndarray]]]:
    """What the link keeps, in words, and what marks the rows that do not."""
    link = side.link

    def crossing(own: Group, theirs: Group, rows: JoinedRows) -> np.ndarray:
        parents = rows_of(rows, link.parent)
        return crossings(own.codes(rows), theirs.codes(parents), rows.parents[link])

    for own, theirs in side.shared:
        words = f"{link} points at a row with the same {theirs.words()}"
        yield words, partial(crossing, own, theirs)
    if side.is_mutual:
        words = f"{link} points at a row that points back"
        yield words, lambda rows: _one_sided(rows.parents[link])


def _one_sided(parents: np.ndarray) -> np.ndarray:
    """Which rows point at one that does not point back."""
    return np.asarray(
        (parents >= 0) & (looked_up(parents, parents, NULL) != np.arange(len(parents)))
    )


def _is_mutual(real: RealRows, rows: np.ndarray) -> bool:
    is_linked = (rows >= 0) & (rows != np.arange(len(rows)))
    is_usual = _one_sided(rows).sum() <= (1 - MIN_AGREEMENT) * is_linked.sum()
    return bool(is_usual) and real.are_many(is_linked, MIN_FAMILIES)


def _shared_groups(real: RealRows, side: SideLink) -> list[tuple[Group, Group]]:
    """Those that the link never leaves, though unrelated rows often would. A column that follows
    from another group is left out: in drawn rows it may not, and would split that group."""
    rows, parents = real.parents[side.link], rows_of(real, side.link.parent)
    dealt, found = rows.copy(), list[tuple[Group, Group]]()
    dealt[rows >= 0] = np.random.default_rng(0).permutation(rows[rows >= 0])
    for pair, is_column in _like_groups(real, side.link):
        own, theirs = pair[0].codes(real), pair[1].codes(parents)
        actual, by_chance = (crossings(own, theirs, one) for one in (rows, dealt))
        if actual.sum() <= MAX_BROKEN * by_chance.sum() and real.are_many(by_chance, MIN_FAMILIES):
            kept = [one.codes(real) - ORPHAN for one, _ in (*side.shared, *found)]
            before, after = (
                len(np.unique(joint([np.zeros_like(own), *kept, *more])))
                for more in ([], [own - ORPHAN])
            )
            found += [pair] * (not is_column or before < MIN_AGREEMENT * after)
    return found


def _like_groups(real: RealRows, link: Link) -> Iterator[tuple[tuple[Group, Group], bool]]:
    """Pairs of links to one table that are known by then. Then the columns that group the rows of
    a table that both ends descend from, the finest first."""
    graph, owning = real.graph, real.graph.owning.values()
    lines = [[name, *graph.ancestors(name)] for name in (link.child, link.parent)]
    known = [
        k for k in graph.links if k in owning or graph.linking_place(k) < graph.linking_place(link)
    ]
    for own, theirs in product(*([k for k in known if k.child in line] for line in lines)):
        if own.parent == theirs.parent and not (own in owning and theirs in owning):
            yield (Group(*own[:2]), Group(*theirs[:2])), False
    columns = [
        Group(table, (one.name,))
        for table in reversed(lines[0])  # An ancestor's comes before its copy, which is made late.
        if table in lines[1]
        for one in real.columns[table].treatments
        if one.role == Role.CATEGORY
        or isinstance(real.columns[table].fakers.get(one.name), Grouped)
        if one.name in real.tables[table].column_names
    ]
    for group in sorted(columns, key=lambda group: -group.codes(real).max(initial=0)):
        yield (group, group), True


def _usual_link(real: RealRows, link: Link) -> Link | None:
    """The nearest ancestor's link that points at the same public row far beyond chance."""
    rows, graph = real.parents[link], real.graph
    for other in (one for top in graph.ancestors(real.name) for one in graph.side_links(top)):
        if other.parent == link.parent:
            theirs = _pointed_at(real, other)
            same, by_chance = (
                (rows == one) & (rows >= 0) for one in (theirs, np.roll(theirs, len(rows) // 2))
            )
            is_usual = same.sum() - by_chance.sum() >= MIN_EXCESS * (rows >= 0).sum()
            if is_usual and real.are_many(same, MIN_FAMILIES):
                return other
    return None


def _pointed_at(real: RealRows, link: Link) -> np.ndarray:
    """The row at which an ancestor's `link` points."""
    return looked_up(real.parents[link], real.lineage(link.child), NULL)


def _traits(real: RealRows) -> Traits:
    return Traits(real.fitted_tables, real.public_tables)


def _telling_traits(real: RealRows, link: Link) -> list[str]:
    """The parent's that go with the row, its ancestors or its children, the strongest first."""
    traits, rows = _traits(real), real.parents[link]
    if len(np.unique(rows[rows >= 0])) < MIN_FAMILIES or not real.are_many(rows >= 0, MIN_FAMILIES):
        return []
    theirs = traits.of(rows_of(real, link.parent))
    sides = [(traits.of(real), rows)]
    for child in (rows_of(real, name) for name in real.graph.owned(real.name)):
        sides.append((traits.own(child), looked_up(rows, child.owners, -1)))
    gains = {name: max(_gain(codes, *side) for side in sides) for name, codes in theirs.items()}
    kept: list[str] = []
    for name in sorted(gains, key=lambda name: -gains[name]):
        alike = joint([theirs[one] for one in (*kept, name)])
        has_room = not kept or len(np.unique(alike)) * MIN_ALIKE <= len(alike)
        if gains[name] >= MIN_STRENGTH and has_room and len(kept) < MAX_TRAITS:
            kept.append(name)
    return kept


def _gain(trait: np.ndarray, own: dict[str, np.ndarray], parents: np.ndarray) -> float:
    """A parent's rows are alike, so a trait that was dealt out at random seems to tell of them."""
    rng, some = np.random.default_rng(0), np.arange(0, len(parents), len(parents) // MAX_ROWS + 1)
    dealt = (trait, rng.permutation(trait), rng.permutation(trait))
    actual, *by_chance = (looked_up(codes, parents[some], -1) for codes in dealt)
    return max(
        (
            strength(codes, actual) - sum(strength(codes, other) for other in by_chance)
            for codes in taken(own, some).values()
        ),
        default=0.0,
    )
