"""What is learned of a real row besides its own columns: gaps, links, counts and repeats."""

import numpy as np

from synth.columns.values import State, Values
from synth.dataset.graph import Graph, Link
from synth.dataset.keys import NULL, ORPHAN
from synth.dataset.tables import looked_up
from synth.fitted.table import FittedTable, count_key, lag_key, link_key, repeat_key
from synth.fitting.context.real_rows import RealRows
from synth.fitting.context.recurring import lags
from synth.fitting.context.repeats import last_alike, repeat_sources
from synth.fitting.context.second_parents import parent_parts


def counted_links(graph: Graph, name: str) -> list[Link]:
    """The links that join other rows to one of this table: those it owns, then the rest."""
    owning = [link for child in graph.owned(name) if (link := graph.owning[child])]
    others = [link for table in graph.owning for link in graph.side_links(table)]
    return owning + [link for link in others if link.parent == name]


def extra_parts(real: RealRows, fitted: FittedTable) -> dict[str, Values]:
    parts = {
        count_key(link): _counts(real, link)
        for link in counted_links(real.dataset.graph, real.name)
    }
    parts |= {link_key(side.link): _link(real, side.link) for side in fitted.links}
    for side in fitted.links:
        parts |= parent_parts(real, side)
    parts |= {lag_key(column): lags(real, column) for column in fitted.recurring}
    for alignment in fitted.alignments:
        parts |= alignment.parts(real.rows, real.name)
    parts |= {one.key: one.split(real) for one in fitted.usual_copies}
    for step in fitted.steps:
        parts |= step.split(real.frame[step.column], step.base(real))
        if step.counts_nulls:
            parents = np.cumsum(real.places == 0) - 1
            nulls = np.bincount(parents, real.frame[step.column].states == State.NULL)
            parts[step.key("nulls")] = Values.of(nulls.astype(np.int64)[parents])
    for one in fitted.number_steps:
        own = real.frame[one.column]
        parts[one.key] = one.split(own, one.bases(own, real.places))
    return parts


def alike_rows(real: RealRows, fitted: FittedTable, rng: np.random.Generator) -> np.ndarray:
    if not fitted.kinds:
        return np.full(len(real.owners), -1)
    return last_alike(
        real.sibling_sets, [fitted.encoders[k].encode(real.frame[k], rng)[0] for k in fitted.kinds]
    )


def repeat_parts(
    real: RealRows, fitted: FittedTable, rng: np.random.Generator
) -> dict[str, Values]:
    rows = alike_rows(real, fitted, rng)
    return {
        repeat_key(k): repeat_sources(real.frame[k], real.earlier, rows) for k in fitted.repeats
    }


def _counts(real: RealRows, link: Link) -> Values:
    rows = real.dataset.parents[link]
    if link.parent != real.name:  # This row owns the one that it points at.
        return Values.of((rows != NULL).astype(np.int64))
    return Values.of(np.bincount(rows[rows >= 0], minlength=len(real.owners)))


def _link(real: RealRows, link: Link) -> Values:
    rows = real.dataset.parents[link]
    if link.parent not in real.public_tables:
        return Values.of(np.zeros(len(rows), np.int64)).marked(rows == NULL, State.NULL)
    ranks = Values.of(looked_up(real.public_tables[link.parent].ranks, rows, 0))
    return ranks.marked(rows == NULL, State.NULL).marked(rows == ORPHAN, State.UNKNOWN)
