"""The page that goes out with a release. It holds names, types and scores, and reads no rows."""

from collections.abc import Sequence

from synth.dataset.folding import ROWS
from synth.fitting.decisions import DatasetDecisions
from synth.gate import Verdict
from synth.metrics.scores import Scorecard
from synth.privacy.spending import Charge
from synth.release.manifest import Manifest
from synth.release.remaining import Remaining
from synth.release.reports.answers import answers, exemptions, not_kept
from synth.release.reports.database import database
from synth.release.reports.guarantee import spending
from synth.release.reports.origins import origin
from synth.release.reports.pages import render
from synth.release.reports.relations import kept_relations
from synth.release.reports.uses import column_errors, uses


def render_card(
    release: Manifest,
    decisions: DatasetDecisions,
    scores: Scorecard,
    verdict: Verdict,
    relations: Sequence[str],
    charges: Sequence[Charge] = (),
    scored_in: str | None = None,
    left: Remaining | None = None,
) -> str:
    """Under epsilon, `decisions` are the private model's own. The scores and the checks read real
    rows, so the template is then never handed them. `scored_in` is the release that they are of."""
    assert release.privacy or not decisions.spec.protection.epsilon
    schemas = {name: table.columns for name, table in (release.tables or {}).items()}
    return render(
        "card.html",
        release=release,
        decisions=decisions,
        tables={
            name: [(column, origin(decisions, name, column.name)) for column in columns]
            for name, columns in (schemas or {ROWS: release.columns}).items()
        },
        relations=relations if release.privacy else kept_relations(relations, verdict),
        not_kept=not_kept(decisions),
        scored_in=scored_in if scored_in != release.release_id else None,
        loosened=verdict.loosened,
        exemptions=list(exemptions(decisions)),
        budget=release.privacy and spending(release.privacy, decisions, charges, left),
        found=None if release.privacy else _findings(decisions, scores, verdict),
    )


def _findings(
    decisions: DatasetDecisions, scores: Scorecard, verdict: Verdict
) -> dict[str, object]:
    return {
        "scores": scores,
        "answers": answers(verdict, decisions),
        "errors": column_errors(decisions, scores),
        "uses": uses(decisions, scores, verdict),
        "database": database(decisions, scores, verdict) if decisions.spec.tables else None,
    }
