"""Every score of synthetic related tables, against the training families and a holdout."""

from collections.abc import Iterator

import numpy as np

from synth.errors import InputError
from synth.fitting.related.decisions import DatabaseDecisions, own_columns
from synth.fitting.related.preparing import Families, as_released, prepared
from synth.fitting.related.tables import fit_tables, real_rows
from synth.metrics.figures import Figure
from synth.metrics.related.families import family_decisions, family_table
from synth.metrics.related.figures import DatabaseScores, LinkScore
from synth.metrics.related.links import Sides, link_scores
from synth.metrics.scorecard import score
from synth.spec.base import suggestion
from synth.tables.related.keys import Tables, key_checks


def score_database(
    train: Tables,
    holdout: Tables,
    synthetic: Tables,
    decisions: DatabaseDecisions,
    *,
    target: str | None = None,
    seed: int = 0,
) -> DatabaseScores:
    """Score `synthetic`, made from `train`. All three are in the source's shape.

    The relations across tables are sought afresh in `train`, and not taken on the model's word.
    """
    graph, goal = decisions.graph, find_target(target, decisions)
    real = [prepared(tables, decisions) for tables in (train, holdout)]
    made = as_released(synthetic, decisions)
    seeking = decisions.spec.model_copy(update={"relations": True})
    fitted_tables = fit_tables(real[0], decisions.model_copy(update={"spec": seeking}))
    sides = Sides(
        real_rows(real[0], decisions, fitted_tables),
        real_rows(
            real[1], decisions, fitted_tables, _numbered_after(*map(decisions.families, real))
        ),
        real_rows(made, decisions, fitted_tables, made.families()),
    )
    cards = {
        name: score(
            *(
                own_columns(side[name].database, name, {n: r.families for n, r in side.items()})
                for side in sides
            ),
            columns=graph.tables[name].columns,
            target=goal.get(name),
            seed=seed,
            decisions=decisions.tables[name],
        )
        for name in graph.drawing_order
    }
    families = None
    if graph.owned(graph.root):
        wide = [family_table(side) for side in sides]
        known = family_decisions(wide[0], decisions.spec.protection.min_rows)
        families = score(*wide, seed=seed, decisions=known)
    links = [link for name in graph.drawing_order for link in link_scores(sides, name)]
    return DatabaseScores(
        cards=cards, families=families, links=[*_key_scores(synthetic, decisions), *links]
    )


def find_target(target: str | None, decisions: DatabaseDecisions) -> dict[str, str]:
    """The table and the column that `target` names, as COLUMN or as TABLE.COLUMN."""
    if target is None:
        return {}
    learned = [
        (name, one.name)
        for name, own in decisions.tables.items()
        for one in own.treatments
        if one.role.is_modelled
    ]
    found = [(name, column) for name, column in learned if target in (column, f"{name}.{column}")]
    if len(found) != 1:
        hint = suggestion(target, [f"{name}.{column}" for name, column in learned])
        raise InputError(f"target: {len(found)} learned columns are named {target!r}; {hint}")
    return dict(found)


def _numbered_after(first: Families, second: Families) -> Families:
    """Each side numbers its families from 0, but no family is on both sides."""
    taken = 1 + max(int(own.max(initial=-1)) for own in first.values())
    return {name: own + taken for name, own in second.items()}


def _key_scores(synthetic: Tables, decisions: DatabaseDecisions) -> Iterator[LinkScore]:
    tables = decisions.database(synthetic).tables
    for table, words, is_broken, _ in key_checks(decisions.graph, tables, 0.0):
        if table not in decisions.graph.public:
            figure = Figure(value=float(np.mean(is_broken)) if len(is_broken) else 0.0, chance=0.0)
            yield LinkScore(
                kind="broken keys", name="broken keys", table=table, words=words, figure=figure
            )
