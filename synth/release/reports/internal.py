"""The report for whoever signs a release. It describes real rows, and stays inside."""

import datetime as dt
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from synth.dataset.keys import Tables
from synth.fitting.decisions import DatasetDecisions
from synth.fitting.preparing import as_released, prepared
from synth.fitting.table_inputs import own_columns
from synth.gate import Check, Question, State, Verdict
from synth.gate.checks import ACROSS_ROWS
from synth.metrics.classes import Classes
from synth.metrics.figures import Figure, Score
from synth.metrics.scores import Scorecard
from synth.privacy.spending import Charge, Claim
from synth.release.remaining import Remaining
from synth.release.reports.answers import answers, exemptions, not_kept, notices, what_stays
from synth.release.reports.curves import Losses, curves, histories, trends
from synth.release.reports.database import database
from synth.release.reports.guarantee import spending
from synth.release.reports.origins import internal_columns, origin
from synth.release.reports.pages import render
from synth.release.reports.questions import explained
from synth.release.reports.relations import kept_relations
from synth.release.reports.table_part import table_part
from synth.release.reports.uses import uses
from synth.spec.shares import Shares
from synth.spec.whole import Spec


class RowCounts(NamedTuple):
    kept: int
    added: int
    removed: int


@dataclass(frozen=True, kw_only=True)
class RunFacts:
    """What a run knows besides its scores. `digests` are by the name to show."""

    spec: Spec
    as_of: dt.date
    device: str
    digests: Mapping[str, str]
    relations: Sequence[str] = ()
    losses: Losses = ()
    accepted_changes: Sequence[str] = ()
    drift: Mapping[str, float] = field(default_factory=dict)
    last_release_id: str | None = None
    live_release_id: str | None = None
    last_headline: Sequence[Score] = ()
    carried: RowCounts | None = None
    pooled_releases: int = 0
    """How many releases the scores' `pooled` rows are of, with this one."""
    earlier_scores: Sequence[tuple[str, Scorecard]] = ()
    """The date and the scores of the last releases, the oldest first."""
    release_id: str | None = None
    """The id under which the rows are published, if they pass."""
    run_id: str | None = None
    """MLflow's."""
    flow_run: str | None = None
    """Prefect's, by name or id."""
    model_audit: Figure | None = None
    """The AUC of the strong membership test for someone who holds the model folder."""
    claim: Claim | None = None
    """The guarantee of a release that is made with epsilon."""
    charges: Sequence[Charge] = ()
    left: Remaining | None = None
    worded: Callable[[str], str] = str
    """Puts advice, which is written for a shell, in the words of whatever started the run."""


def render_report(
    facts: RunFacts | None,
    decisions: DatasetDecisions,
    scores: Scorecard,
    verdict: Verdict,
    train: Tables,
    synthetic: Tables,
    shares: Shares | None = None,
) -> str:
    """One page that loads nothing. No value or bar in it stands for fewer than five people.

    Without a run's `facts` it is an evaluation, to be shown within a notebook's page.
    """
    real, made = prepared(train, decisions), as_released(synthetic, decisions)
    sides = [(real, decisions.families(real))] * 2 + [(made, made.families())]
    if shares:
        thinned = Classes(shares, train, decisions).thinned(train, decisions.spec.seed)
        sides[1] = (plotted := prepared(thinned, decisions)), decisions.families(plotted)
    root, tables = decisions.graph.root, {}
    for name, card in scores.by_table.items():
        if not card.is_learned:
            continue
        rows = (own_columns(dataset, name or root, whose) for dataset, whose in sides)
        own, hidden = _of_table(verdict, name), internal_columns(decisions, name or root)
        tables[name] = table_part(decisions.tables[name or root], card, own, hidden, *rows)
    budget = facts and facts.claim and spending(facts.claim, decisions, facts.charges, facts.left)
    return render(
        "report.html",
        in_notebook=facts is None,
        facts=facts,
        worded=facts.worded if facts else str,
        shares=shares,
        decisions=decisions,
        scores=scores,
        verdict=verdict,
        answers=answers(verdict, decisions, is_guaranteed=bool(budget)),
        exemptions=list(exemptions(decisions)),
        what_stays=facts and what_stays(facts.live_release_id),
        uses=uses(decisions, scores, verdict),
        relations=kept_relations(facts.relations if facts else (), verdict),
        not_kept=not_kept(decisions),
        notices=notices(decisions),
        unlearned={
            name: {c: origin(decisions, name, c) for c in decisions.remade_schema(name).names}
            for name in decisions.graph.shown
        },
        budget=budget,
        tables=tables,
        questions={
            name: explained(_of_table(verdict, name), card)
            for name, card in ({None: scores} | scores.by_table).items()
        },
        audit=next(check for check in verdict.results if check.question is Question.AUDIT),
        links=list(filter(_is_across_rows, verdict.results)),
        database=database(decisions, scores, verdict) if decisions.spec.tables else None,
        histories=list(histories(made, decisions)),
        curves=curves(facts.losses if facts else ()),
        trends=list(trends([*facts.earlier_scores, (str(facts.as_of), scores)])) if facts else [],
        last={score.name: score.value for score in facts.last_headline} if facts else {},
    )


def _of_table(verdict: Verdict, name: str | None) -> list[Check]:
    return [check for check in verdict.results if check.table == name]


def _is_across_rows(check: Check) -> bool:
    """Sound keys are too many to list."""
    if check.question is Question.BROKEN_KEYS:
        return check.has_failed
    return check.question in ACROSS_ROWS and check.state is not State.NOT_RUN
