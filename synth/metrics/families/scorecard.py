"""The scores of related tables: each table's, the families', and those of the links."""

from collections.abc import Iterator, Mapping

import numpy as np
import pyarrow as pa

from synth.dataset.folding import ROWS
from synth.dataset.keys import Tables, key_checks, repeats
from synth.dataset.tables import Dataset, reordered
from synth.dataset.unfolding import row_key
from synth.errors import InputError
from synth.fitted.decisions import Decisions
from synth.fitting.context.tables import fit_tables, real_rows
from synth.fitting.decisions import DatasetDecisions
from synth.fitting.preparing import Families, as_released, joined_rule_rows, prepared
from synth.fitting.rules import broken_rows
from synth.fitting.table_inputs import own_columns
from synth.metrics import subsets
from synth.metrics.families.left_out import with_copies_of_all
from synth.metrics.families.links import Sides, link_scores
from synth.metrics.families.remade import score_remade, with_strays
from synth.metrics.families.summary import family_decisions, family_table
from synth.metrics.figures import Figure, LinkScore, Rows
from synth.metrics.noise import share_beside
from synth.metrics.scores import Scorecard
from synth.metrics.table import MIN_ROWS, score_table
from synth.metrics.values import Reader, row_hashes
from synth.parsing import arrow


def score_related(
    train: Tables,
    holdout: Tables,
    synthetic: Tables,
    decisions: DatasetDecisions,
    targets: Mapping[str, str],
    seed: int,
) -> Scorecard:
    """`targets` has the column to predict under its table's name."""
    graph, remade = decisions.graph, score_remade(train, holdout, synthetic, decisions)
    remade = with_strays(remade, train, synthetic, decisions.spec)
    if not decisions.tables:
        rows = Rows(train=len(train[graph.root]), holdout=0, synthetic=len(synthetic[graph.root]))
        links = list(_key_scores(synthetic, decisions))
        return Scorecard(rows=rows, tables=remade, links=links, is_learned=False)
    real, held = (prepared(tables, decisions) for tables in (train, holdout))
    is_shared = _shared_roots(real, held, decisions)
    held = held.kept({graph.root: ~is_shared})
    sides = _sides(real, held, as_released(synthetic, decisions), decisions)
    cards, given = {}, [decisions.dataset(one).tables for one in (train, holdout, synthetic)]
    for name in graph.drawing_order:
        own = [
            own_columns(side[name].dataset, name, {n: r.families for n, r in side.items()})
            for side in sides
        ]
        if decisions.folding.history and name == graph.root:
            own[2] = _with_strays(own[2], synthetic[ROWS], decisions.folding.history.of)
        about = _without_row_key(decisions, name), graph.tables[name].columns
        card = score_table(subsets.Tables(*own), *about, targets.get(name), seed)
        cards[name] = with_copies_of_all(card, [tables[name] for tables in given], about[0])
    if is_shared.any():
        share = float(is_shared.mean())
        cards[graph.root] = cards[graph.root].model_copy(update={"shared_holdout": share})
    whole = Scorecard(rows=cards[graph.root].rows)
    if graph.owned(graph.root):
        summaries = subsets.Tables(*map(family_table, sides))
        known = family_decisions(summaries.train, decisions.spec.protection.min_rows)
        whole = score_table(summaries, known, {}, None, seed)
    links = [*_key_scores(synthetic, decisions), *_fixed_scores(holdout, synthetic, decisions)]
    links += [link for name in graph.drawing_order for link in link_scores(sides, name)]
    links += _rule_scores(sides, decisions)
    return whole.model_copy(update={"tables": cards | remade, "links": links})


def _without_row_key(decisions: DatasetDecisions, name: str) -> Decisions:
    """Unfolding numbers the rows of each side from 0, which is no copy, and is never released."""
    decided = decisions.tables[name]
    treatments = [one for one in decided.treatments if one.name != row_key(name)]
    return decided.model_copy(update={"treatments": treatments})


def _with_strays(people: pa.Table, rows: pa.Table, of: str) -> pa.Table:
    """A history's people, and as further ones the rows that have no id, or fixed values other than
    their person's first. Real values could otherwise stand there unseen."""
    fixed = rows.select([name for name in people.column_names if name in rows.column_names])
    kinds = np.stack([arrow.codes(column) for column in fixed.columns], axis=1)
    firsts = np.sort(np.unique(kinds, axis=0, return_index=True)[1])
    ids = arrow.codes(rows[of])[firsts]
    strays = reordered(fixed, firsts[(ids < 0) | repeats(ids)]).drop_columns(of)
    return pa.concat_tables([people, strays], promote_options="default") if strays else people


def _shared_roots(train: Dataset, holdout: Dataset, decisions: DatasetDecisions) -> np.ndarray:
    """Which of the holdout's roots are in train too, under the same key and with the same values.

    They are no strangers to the model, and so are no baseline.
    """
    root, spec, decided = train.graph.root, decisions.spec, decisions.tables[train.graph.root]
    if not (spec.history or (spec.tables and spec.tables[root].key)):
        return np.zeros(len(holdout.tables[root]), bool)
    learned = [one.name for one in decided.released if one.role.is_modelled]
    real, held = (decided.typed(side.tables[root]) for side in (train, holdout))
    readers = [Reader.of(name, real[name]) for name in (*train.graph.tables[root].key, *learned)]
    is_shared = np.isin(row_hashes(readers, held), row_hashes(readers, real))
    if is_shared.any() and np.count_nonzero(~is_shared) < MIN_ROWS:
        raise InputError(
            "The holdout's people are in train too, so a leak cannot be told from what is true of "
            "everyone. Split the rows by person, with all of a person's rows on one side."
        )
    return is_shared


def _sides(
    train: Dataset, holdout: Dataset, synthetic: Dataset, decisions: DatasetDecisions
) -> Sides:
    """The relations across tables are sought afresh in train, and not taken on a model's word."""
    seeking = decisions.spec.model_copy(update={"relations": True})
    fitted_tables = fit_tables(train, decisions.model_copy(update={"spec": seeking}))
    held = _numbered_after(decisions.families(train), decisions.families(holdout))
    return Sides(
        real_rows(train, decisions, fitted_tables),
        real_rows(holdout, decisions, fitted_tables, held),
        real_rows(synthetic, decisions, fitted_tables, synthetic.families()),
    )


def _numbered_after(first: Families, second: Families) -> Families:
    """Each side numbers its families from 0, but no family is on both sides."""
    taken = 1 + max(int(own.max(initial=-1)) for own in first.values())
    return {name: own + taken for name, own in second.items()}


def _key_scores(synthetic: Tables, decisions: DatasetDecisions) -> Iterator[LinkScore]:
    """Of all that the spec declares, in the rows as they were written."""
    spec, tables = decisions.spec, synthetic
    if not spec.tables:
        spec = spec.model_copy(update={"tables": decisions.graph.tables})
        tables = decisions.dataset(synthetic).tables
    for table, words, is_broken, _ in key_checks(spec, tables, 0.0):
        if table not in spec.public or decisions.graph.shown:
            figure = Figure(value=float(np.mean(is_broken)) if len(is_broken) else 0.0, chance=0.0)
            yield LinkScore(
                kind="broken keys", name="broken keys", table=table, words=words, figure=figure
            )


def _rule_scores(sides: Sides, decisions: DatasetDecisions) -> Iterator[LinkScore]:
    """The rules that read an ancestor, which no check of one table can see."""
    for name in decisions.folding.joined_rules:
        real, made = (
            joined_rule_rows(side[name].dataset, decisions, name)
            for side in (sides.train, sides.synthetic)
        )
        for (rule, source), (_, rows) in zip(real, made, strict=True):
            share = float(broken_rows(rule, rows, source).mean()) if len(rows) else 0.0
            yield LinkScore(
                kind="broken rule",
                name="broken rule",
                table=name,
                words=rule.describe(),
                figure=Figure(value=share, chance=0.0),
            )


def _fixed_scores(
    holdout: Tables, synthetic: Tables, decisions: DatasetDecisions
) -> Iterator[LinkScore]:
    """A history's fixed columns must agree in all of a person's rows."""
    if not (history := decisions.folding.history) or not (synthetic[ROWS] and holdout[ROWS]):
        return

    def changes(tables: Tables, column: str) -> np.ndarray:
        people, values = (arrow.codes(tables[ROWS][name]) for name in (history.of, column))
        _, first, own = np.unique(people, return_index=True, return_inverse=True)
        return values != values[first[own]]

    for column in (
        name for name in decisions.folding.fixed if name in synthetic[ROWS].schema.names
    ):
        yield LinkScore(
            kind="broken link",
            name="broken link",
            table=ROWS,
            columns=[column],
            words=f"{column} is the same in all rows of one {history.of}",
            figure=share_beside(changes(synthetic, column), changes(holdout, column)),
        )
