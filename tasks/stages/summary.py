"""The scorecard for a run's Prefect page, as Markdown. It says what the report's top does."""

from collections.abc import Iterable

from prefect_synth.tasks.runtime.page import markdown_text
from prefect_synth.tasks.stages.gate import Evidence
from synth.gate import Verdict
from synth.release.reports.answers import answers, exemptions, notices, what_stays
from synth.release.reports.glossary import first_uses
from synth.release.reports.guarantee import spending
from synth.release.reports.internal import RunFacts
from synth.release.reports.relations import kept_relations
from synth.spec.shares import shares_in_words


def summary_of(evidence: Evidence, facts: RunFacts, verdict: Verdict) -> str:
    spec, source, model = facts.spec, evidence.source, evidence.model
    heading, *findings = verdict.explain().splitlines()
    found, decisions = answers(verdict, model.decisions, bool(facts.claim)), model.decisions
    budget = facts.claim and spending(facts.claim, decisions, facts.charges, facts.left)
    drift = (f"{name}: {shift:.0%} of rows moved" for name, shift in source.drift.items())
    exempt = (f"{one.words} {', '.join(one.names)}" for one in exemptions(decisions))
    top = [
        f"## {markdown_text(spec.name)}",
        f"\n**{markdown_text(heading)}**",
        "" if verdict.passed else markdown_text(what_stays(facts.live_release_id)),
        f"The {spec.model} model was trained on {markdown_text(facts.device)}.",
        markdown_text(f"The shares are not the source's: {shares_in_words(spec.shares)}.")
        if spec.shares
        else "",
    ]
    parts = [
        "\n".join(filter(None, top)),
        _section("Findings", (finding.removeprefix("- ").strip() for finding in findings)),
        _section("Real values that may come out", exempt),
        _section("Checked", map(str, found.checked)),
        _section("Not checked", found.unchecked),
        _section(
            "Privacy budget", [budget.protection, budget.spent, budget.left] if budget else []
        ),
        _table(
            "| Score | Synthetic | Baseline | From |\n|---|--:|--:|---|",
            (
                [s.name, _figure(s.value), _figure(s.real), s.baseline]
                for s in evidence.scores.headline()
            ),
        ),
        _section("Guesses and losses to review", notices(decisions)),
        _section("Membership audit", evidence.audit.describe() if evidence.audit else []),
        _section("Relations kept", kept_relations(facts.relations, verdict)),
        _section("Accepted changes", source.accepted_changes),
        _section("Drift since the last release", drift),
        _table(
            "| Column | Treated as | Why |\n|---|---|---|",
            (
                [markdown_text(t.name), t.word, markdown_text(t.reason)]
                for t in model.engine.treatments
            ),
        ),
    ]
    notes = ("".join(f"\n\n*{t}:* {own}" for t, own in new.items()) for new in first_uses(parts))
    return "\n\n".join(part + note for part, note in zip(parts, notes, strict=True) if part)


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def _section(title: str, items: Iterable[str]) -> str:
    bullets = [f"- {markdown_text(item)}" for item in items]
    return "\n".join([f"### {title}\n", *bullets]) if bullets else ""


def _table(head: str, rows: Iterable[list[str]]) -> str:
    return "\n".join([head, *(f"| {' | '.join(row)} |" for row in rows)])
