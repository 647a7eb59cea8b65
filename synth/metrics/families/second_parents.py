"""Whether rows suit the rows that they point at, keep a tree's levels, and share only what real
rows share."""

from collections.abc import Iterator, Sequence

import numpy as np

from synth.dataset.graph import Link
from synth.dataset.keys import NULL
from synth.dataset.tables import looked_up
from synth.fitted.traits import Traits, rows_of, taken
from synth.fitting.context.real_rows import RealRows
from synth.fitting.context.second_parents import levels, link_faults
from synth.metrics.families.dependence import BINS, Pairs, lost_of
from synth.metrics.figures import Figure, Kind, LinkScore
from synth.metrics.noise import most_share, share_beside

MAX_ROWS = 20_000


def second_parent_scores(three: Sequence[RealRows]) -> Iterator[LinkScore]:
    """Of one table in the training rows, the holdout and the synthetic rows."""
    train, holdout, synthetic = three
    if not (len(holdout.owners) and len(synthetic.owners)):
        return

    def score(
        kind: Kind, columns: Sequence[str], figure: Figure, name: str = "", words: str = ""
    ) -> LinkScore:
        return LinkScore(
            kind=kind,
            name=name or kind,
            table=train.name,
            columns=list(columns),
            figure=figure,
            words=words,
        )

    for one in train.fitted.unique_sets:
        if one.is_kept_in(len(synthetic.owners)):
            ours, real = (one.repeats(rows.frame, rows.parents) for rows in (synthetic, holdout))
            yield score("broken link", one.names, share_beside(ours, real), words=one.words())
    for link in (side.link for side in train.fitted.links if side.has_levels):
        words = f"no chain of {link} is as long"
        yield score("broken link", link.columns, _too_deep(three, link), words=words)
    for side in train.fitted.links:
        for words, marked in link_faults(side):  # The split leaves the holdout too few links.
            ours, real = (marked(one)[one.parents[side.link] >= 0] for one in (synthetic, train))
            if len(ours) and len(real):
                yield score("broken link", side.link.columns, share_beside(ours, real), words=words)
    for table in (train.name, *train.graph.ancestors(train.name)):
        for link in train.graph.side_links(table):
            if lost := _lost_along(three, link):
                columns = link.columns if table == train.name else [str(link)]
                yield score("lost dependence", columns, lost, "lost dependence on a linked row")


def _too_deep(three: Sequence[RealRows], link: Link) -> Figure:
    """The rows that lie deeper than any real one.

    The split breaks long chains most. So many rows as could lie one level deeper, and all have
    been lost to it, are put down to chance.
    """
    train, _, synthetic = (levels(rows.parents[link]) for rows in three)
    parents, deepest = three[0].parents[link], int(train.max())
    kept = np.mean(parents[parents != NULL] >= 0) ** (deepest + 1)
    chance = most_share(0.0, max(kept * len(train), 1), len(synthetic))
    return Figure(value=float(np.mean(synthetic > deepest)), real=0.0, chance=chance)


def _lost_along(three: Sequence[RealRows], link: Link) -> Figure | None:
    """The ancestors count beside a row's own link. Beside an ancestor's, they have been scored."""
    pairs: list[Pairs] = []
    units = []
    for rows in three:
        traits = Traits(rows.fitted_tables, rows.public_tables, BINS, BINS)
        line = rows.lineage(link.child)
        theirs = taken(traits.of_parents(rows_of(rows, link.child), link), line)
        own = traits.own(rows)
        for table in rows.graph.ancestors(rows.name) if link.child == rows.name else ():
            above = taken(traits.own(rows_of(rows, table)), rows.lineage(table))
            own |= {f"{table} {name}": codes for name, codes in above.items()}
        parents = looked_up(rows.parents[link], line, -1)
        at = np.flatnonzero(parents >= 0)
        at = at[:: len(at) // MAX_ROWS + 1]
        pairs.append([(left[at], right[at]) for left in own.values() for right in theirs.values()])
        # Private parents differ from one side to the next, so they too limit the evidence.
        counted = [rows.families[at]] + [parents[at]] * (link.parent not in rows.graph.public)
        units.append(min(counted, key=lambda codes: len(np.unique(codes))))
    return lost_of(pairs, units, three[0].min_rows)
