"""The report for whoever signs a release. It describes real rows, and stays inside."""

import datetime as dt
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from synth.fitting.clipping import clipped
from synth.gate import Check, Question, Verdict
from synth.metrics.figures import ColumnScore, Figure, Score
from synth.metrics.scorecard import Scorecard
from synth.metrics.subsets import shuffled_subset
from synth.release.reports.answers import answers
from synth.release.reports.conclusions import conclusions
from synth.release.reports.curves import Losses, curves
from synth.release.reports.distributions import LEAST_PEOPLE, Crowd, Distribution, distribution
from synth.release.reports.heat_maps import heat_maps
from synth.release.reports.pages import render
from synth.release.reports.questions import explained
from synth.release.reports.sections import Section
from synth.seeds import derive_rng
from synth.spec.whole import Spec
from synth.transform.decisions import Decisions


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
    last_headline: Sequence[Score] = ()
    release_id: str | None = None
    """The id under which the rows are published, if they pass."""
    run_id: str | None = None
    """MLflow's."""
    flow_run: str | None = None
    """Prefect's, by name or id."""
    model_audit: Figure | None = None
    """The AUC of the strong membership test for someone who holds the model folder."""
    guarantee: str | None = None
    """One plain sentence on differential privacy, if the release has it."""
    sections: Sequence[Section] = ()


def render_report(
    facts: RunFacts,
    decisions: Decisions,
    scores: Scorecard,
    verdict: Verdict,
    train: pa.Table,
    synthetic: pa.Table,
) -> str:
    """One page that loads nothing. No value or bar in it stands for fewer than five people."""
    return render(
        "report.html",
        unit="rows",
        answers=answers(verdict, decisions, is_guaranteed=bool(facts.guarantee)),
        **of_run(facts),
        verdict=verdict,
        **of_checks(verdict.results, scores),
        **of_rows(decisions, scores, train, synthetic),
    )


def render_evaluation(
    decisions: Decisions,
    scores: Scorecard,
    verdict: Verdict,
    train: pa.Table,
    synthetic: pa.Table,
) -> str:
    """The same less what only a run knows, as a part of a notebook's page."""
    return render(
        "report.html",
        in_notebook=True,
        facts=None,
        answers=answers(verdict, decisions),
        verdict=verdict,
        **of_checks(verdict.results, scores),
        **of_rows(decisions, scores, train, synthetic),
    )


def of_run(facts: RunFacts) -> dict[str, object]:
    last = {score.name: score.value for score in facts.last_headline}
    return {"facts": facts, "curves": curves(facts.losses), "last": last}


def of_checks(checks: Sequence[Check], scores: Scorecard) -> dict[str, object]:
    """`checks` are those of the table that has these `scores`."""
    faults: dict[str, list[str]] = {}
    for check in (check for check in checks if check.has_failed and check.refuses):
        for name in check.columns:
            faults.setdefault(name, []).append(check.check)
    return {
        "scores": scores,
        "faults_by_column": faults,
        "questions": explained(checks, scores),
        "audit": next((check for check in checks if check.question is Question.AUDIT), None),
    }


def of_rows(
    decisions: Decisions, scores: Scorecard, train: pa.Table, synthetic: pa.Table
) -> dict[str, object]:
    train, synthetic = decisions.typed(train), decisions.typed(synthetic)
    # Under epsilon, noise decides where a column ends.
    cuts = None if decisions.noise else clipped(train, decisions)
    concluded = scores.effects and conclusions(scores.effects, decisions, train)
    train, synthetic = (shuffled_subset(t, derive_rng(0, "report")) for t in (train, synthetic))
    least, thresholds = max(LEAST_PEOPLE, decisions.min_rows), decisions.thresholds(train)
    usual = decisions.people(train)

    def plot(column: ColumnScore) -> Distribution:
        # A public column has no holders of its own, but its bars still count real people.
        own = thresholds[column.name].people
        people = next(one for one in (own, usual, np.arange(len(train))) if one is not None)
        crowd = Crowd(people.astype(np.int64), least)
        return distribution(train[column.name], synthetic[column.name], column.role, crowd)

    return {
        "decisions": decisions,
        "plots": [(column, plot(column)) for column in scores.columns if column.role.is_modelled],
        "least_people": least,
        "clipped": cuts and {name: cut for name, cut in cuts.items() if cut.sum_share},
        "conclusions": concluded,
        "maps": heat_maps(scores.pairs),
    }
