"""The report for whoever signs a release. It describes real rows, and stays inside."""

import datetime as dt
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from synth.columns.roles import Treatment
from synth.fitting.decisions import Decisions
from synth.gate import Verdict
from synth.gate.judging import checks
from synth.metrics.figures import Figure
from synth.metrics.scorecard import Scorecard
from synth.metrics.subsets import shuffled_subset
from synth.release.reports.curves import Losses, curves
from synth.release.reports.distributions import LEAST_PEOPLE, Crowd, distribution
from synth.release.reports.heat_maps import heat_maps
from synth.release.reports.pages import render
from synth.release.reports.questions import questions
from synth.release.reports.sections import Section
from synth.seeds import derive_rng
from synth.spec.gate import GatePolicy
from synth.spec.whole import Spec


@dataclass(frozen=True, kw_only=True)
class RunFacts:
    """What a run knows besides its scores. `digests` are by the name to show."""

    spec: Spec
    as_of: dt.date
    device: str
    digests: Mapping[str, str]
    decisions: Decisions | None = None
    treatments: Sequence[Treatment] = ()
    relations: Sequence[str] = ()
    losses: Losses = ()
    accepted_changes: Sequence[str] = ()
    drift: Mapping[str, float] = field(default_factory=dict)
    last_release_id: str | None = None
    last_scores: Scorecard | None = None
    release_id: str | None = None
    run_id: str | None = None
    """MLflow's."""
    flow_run: str | None = None
    """Prefect's, by name or id."""
    audit: Figure | None = None
    """The AUC of the strong membership test, if the spec asked for it."""
    guarantee: str | None = None
    """One plain sentence on differential privacy, if the release has it."""
    sections: Sequence[Section] = ()


def render_evaluation(
    decisions: Decisions,
    policy: GatePolicy,
    scores: Scorecard,
    verdict: Verdict,
    train: pa.Table,
    synthetic: pa.Table,
) -> str:
    spec = Spec(source="evaluation", gate=policy)
    facts = RunFacts(spec=spec, as_of=dt.date.today(), device="", digests={}, decisions=decisions)
    return render_report(facts, scores, verdict, train, synthetic)


def render_report(
    facts: RunFacts, scores: Scorecard, verdict: Verdict, train: pa.Table, synthetic: pa.Table
) -> str:
    """One page that loads nothing. No value or bar in it stands for fewer than five people."""
    decisions = facts.decisions or Decisions(
        treatments=list(facts.treatments), protection=facts.spec.protection
    )
    train, synthetic = (shuffled_subset(t, derive_rng(0, "report")) for t in (train, synthetic))
    if (people := decisions.people(train)) is None:
        people = np.arange(len(train))
    crowd = Crowd(people.astype(np.int64), max(LEAST_PEOPLE, decisions.min_rows))
    plots = [
        (column, distribution(train[column.name], synthetic[column.name], column.role, crowd))
        for column in scores.columns
        if column.role.is_modelled
    ]
    last = facts.last_scores.headline() if facts.last_scores else []
    return render(
        "report.html",
        facts=facts,
        decisions=decisions,
        scores=scores,
        verdict=verdict,
        limits={
            (c.name, next(iter(c.columns), None)): c.threshold
            for c in checks(scores, facts.spec.gate)
        },
        failed={(finding.check, finding.column) for finding in verdict.failures},
        plots=plots,
        least_people=crowd.least,
        maps=heat_maps(scores.pairs),
        curves=curves(facts.losses),
        questions=questions(scores),
        last={score.name: score.value for score in last},
    )
