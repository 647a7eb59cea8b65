"""The report and the card of a database, a history, or a table with list columns."""

from collections.abc import Sequence

from synth.fitting.related.decisions import DatabaseDecisions, own_columns
from synth.fitting.related.preparing import as_released, prepared
from synth.gate import Check, Question, State, Verdict
from synth.gate.related import OF_FAMILIES
from synth.metrics.related.figures import DatabaseScores
from synth.release.manifest import Manifest
from synth.release.reports.answers import Answers, answers
from synth.release.reports.card import what_became_of
from synth.release.reports.histories import histories
from synth.release.reports.internal import RunFacts, of_checks, of_rows, of_run
from synth.release.reports.pages import render
from synth.release.reports.schema_map import schema_map
from synth.tables.related.folding import ROWS
from synth.tables.related.keys import Tables


def render_database_report(
    facts: RunFacts,
    decisions: DatabaseDecisions,
    scores: DatabaseScores,
    verdict: Verdict,
    train: Tables,
    synthetic: Tables,
) -> str:
    real, made = prepared(train, decisions), as_released(synthetic, decisions)
    sides = [(real, decisions.families(real)), (made, made.families())]
    tables = {}
    for name, card in scores.cards.items():
        rows = (own_columns(db, name, whose) for db, whose in sides)
        own = of_checks([check for check in verdict.results if check.table == name], card)
        tables[name] = own | of_rows(decisions.tables[name], card, *rows)
    return render(
        "database_report.html",
        unit="families",
        scores=scores,
        verdict=verdict,
        answers=_answers(verdict, decisions),
        notices=decisions.notices,
        map=schema_map(decisions.graph),
        histories=list(histories(made, decisions)),
        checks=[check for check in verdict.results if _is_of_families(check)],
        tables=tables,
        **of_run(facts),
    )


def render_database_card(
    release: Manifest,
    decisions: DatabaseDecisions,
    scores: DatabaseScores,
    relations: Sequence[str],
    verdict: Verdict,
) -> str:
    columns = {name: table.columns for name, table in (release.tables or {}).items()}
    columns = columns or {ROWS: release.columns}
    private = {name: decisions.of_source(name) for name in decisions.private}
    lists = set(decisions.folding.lists.values())

    def values(table: str, column: str) -> str:
        if table not in private:
            return "real"
        is_public = column in private[table].public
        words = "learned" if (table, column) in lists else what_became_of(column, private[table])
        return words + ", public" * is_public

    return render(
        "database_card.html",
        release=release,
        scores=scores,
        relations=relations,
        warnings=verdict.warnings,
        answers=_answers(verdict, decisions),
        min_rows=decisions.spec.protection.min_rows,
        public=decisions.graph.public,
        map=schema_map(decisions.graph),
        tables={
            name: [(column, values(name, column.name)) for column in own]
            for name, own in columns.items()
        },
    )


def _is_of_families(check: Check) -> bool:
    """Sound keys are too many to list."""
    if check.question is Question.BROKEN_KEYS:
        return check.has_failed
    return check.question in OF_FAMILIES and check.state is not State.NOT_RUN


def _answers(verdict: Verdict, decisions: DatabaseDecisions) -> Answers:
    root, history = decisions.graph.root, decisions.folding.history
    told = answers(verdict, decisions.tables[root])
    if history:
        return told._replace(person=f"All rows of one {history.of} count as one person.")
    if decisions.spec.tables:
        return told._replace(
            person=f"A row of {root}, with all that it owns, counts as one person."
        )
    return told
