"""The scorecard on a run's Prefect page."""

from collections.abc import Iterable

from prefect.artifacts import create_markdown_artifact

from prefect_synth.tasks.runtime.page import artifact_key, markdown_text
from prefect_synth.tasks.stages.gate import Evidence
from prefect_synth.tasks.tracking.record import Record
from synth.gate import Verdict


def show_summary(evidence: Evidence, verdict: Verdict, record: Record) -> None:
    spec, notices = evidence.method.spec, evidence.method.decisions.notices
    scores, source, model = evidence.scores, evidence.changes, evidence.model
    heading, *findings = verdict.explain().splitlines()
    drift = (f"{name}: {shift:.0%} of rows moved" for name, shift in source.drift.items())
    lines = [
        f"## {markdown_text(spec.name)}",
        f"\n**{markdown_text(heading)}**",
        f"The {spec.model} model was trained on {markdown_text(model.device)}.",
        *_section("Findings", (finding.removeprefix("- ") for finding in findings)),
        "\n| Score | Synthetic | Baseline | From |\n|---|--:|--:|---|",
        *(
            f"| {s.name} | {figure(s.value)} | {figure(s.real)} | {s.baseline} |"
            for s in scores.headline()
        ),
        *_section("Guesses and losses to review", notices),
        *_section("Membership audit", evidence.audit.describe() if evidence.audit else []),
        *_section("Relations kept", model.relations),
        *_section("Accepted changes", source.accepted_changes),
        *_section("Drift since the last release", drift),
        "\n| Column | Treated as | Why |\n|---|---|---|",
        *(
            f"| {markdown_text(t.name)} | {t.word} | {markdown_text(t.reason)} |"
            for t in model.treatments
        ),
    ]
    record.log_text("summary.md", "\n".join(lines))
    create_markdown_artifact("\n".join(lines), artifact_key(spec, "scorecard"), "Scorecard")


def figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def _section(title: str, items: Iterable[str]) -> list[str]:
    bullets = [f"- {markdown_text(item)}" for item in items]
    return [f"\n### {title}\n", *bullets] if bullets else []
