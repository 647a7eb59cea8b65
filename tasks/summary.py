"""What a run shows on its Prefect page."""

import re
from collections.abc import Iterable
from pathlib import Path

from prefect.artifacts import create_link_artifact, create_markdown_artifact
from pydantic import BaseModel

from prefect_synth.tasks.tracking import Record
from prefect_synth.tasks.validation import SourceReport
from synth.columns.roles import Treatment
from synth.gate import Verdict
from synth.metrics.scorecard import Scorecard
from synth.spec.whole import Spec
from synth.storage.location import Location


class ModelReport(BaseModel):
    device: str
    treatments: list[Treatment]
    relations: list[str]
    losses: list[tuple[int, dict[str, float]]]


def show_summary(
    spec: Spec,
    verdict: Verdict,
    scores: Scorecard,
    source: SourceReport,
    model: ModelReport,
    record: Record,
) -> None:
    heading, *findings = verdict.explain().splitlines()
    drift = (f"{name}: {shift:.0%} of rows moved" for name, shift in source.drift.items())
    lines = [
        f"## {_text(spec.name)}",
        f"\n**{_text(heading)}** The {spec.model} model was trained on {_text(model.device)}.",
        *_section("Findings", (finding.removeprefix("- ") for finding in findings)),
        "\n| Score | Synthetic | Real rows |\n|---|--:|--:|",
        *(f"| {s.name} | {figure(s.value)} | {figure(s.real)} |" for s in scores.headline()),
        *_section("Relations kept in every row", model.relations),
        *_section("Accepted changes", source.accepted_changes),
        *_section("Drift since the last release", drift),
        "\n| Column | Treated as | Why |\n|---|---|---|",
        *(f"| {_text(t.name)} | {t.word} | {_text(t.reason)} |" for t in model.treatments),
    ]
    record.log_text("summary.md", "\n".join(lines))
    create_markdown_artifact("\n".join(lines), _key(spec, "scorecard"), "Scorecard")


def show_link(spec: Spec, title: str, target: str | Location) -> None:
    is_path = isinstance(target, Location) and target.is_local
    link = Path(str(target)).as_uri() if is_path else str(target).replace(" ", "%20")
    create_link_artifact(link, _text(str(target)), _key(spec, title), title)


def figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def _section(title: str, items: Iterable[str]) -> list[str]:
    bullets = [f"- {_text(item)}" for item in items]
    return [f"\n### {title}\n", *bullets] if bullets else []


def _text(words: str) -> str:
    """`words` as Markdown that shows them as they are."""
    return re.sub(r"[^\w ,.%']|_", lambda match: f"&#{ord(match[0])};", words)


def _key(spec: Spec, kind: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", f"{spec.name}-{kind}".lower()).strip("-")
