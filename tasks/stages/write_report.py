"""Tell how a run went, whatever the verdict: the internal report, and the Prefect summary."""

import datetime as dt
import hashlib

from prefect.artifacts import create_markdown_artifact
from prefect.runtime import flow_run

from prefect_synth.tasks.runtime.page import artifact_key, show_link
from prefect_synth.tasks.runtime.references import BoundedRef
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.runtime.wording import worded
from prefect_synth.tasks.stages.carry import Draft
from prefect_synth.tasks.stages.gate import Evidence
from prefect_synth.tasks.stages.summary import summary_of
from prefect_synth.tasks.tracking.record import REPORT
from synth.release.manifest import new_release_id
from synth.release.reports.internal import RowCounts, RunFacts, render_report
from synth.spec.reading import dump_spec

MAX_PLOTTED = 30


@stage("write the report")
def write_report(evidence: Evidence, train: BoundedRef) -> str:
    """Returns the id that the report gives the release, for publishing to use."""
    run, output, verdict = evidence.run, evidence.draft.rows, evidence.verdict()
    release_id = new_release_id(dt.datetime.now(dt.UTC))
    facts, rows = _facts(evidence, release_id), (train.subset.read_all(), output.subset.read_all())
    decisions, scores = evidence.model.as_fitted, evidence.scores
    report = render_report(facts, decisions, scores, verdict, *rows, run.spec.shares)
    run.record.log_text(REPORT, report)
    show_link(run.spec, "Report", run.record.address(REPORT))
    summary = summary_of(evidence, facts, verdict)
    run.record.log_text("summary.md", summary)
    create_markdown_artifact(summary, artifact_key(run.spec, "scorecard"), "Scorecard")
    return release_id


def _facts(evidence: Evidence, release_id: str) -> RunFacts:
    run, model, source, audit = evidence.run, evidence.model, evidence.source, evidence.audit
    journal, spec_digest = model.journal(), hashlib.sha256(dump_spec(run.spec).encode()).hexdigest()
    return RunFacts(
        spec=run.spec,
        as_of=run.as_of,
        device=journal.device,
        digests={"Source content": run.source.content, "Spec": spec_digest},
        relations=model.engine.relations,
        losses=journal.losses,
        accepted_changes=source.accepted_changes,
        drift=source.drift,
        last_release_id=source.last_release_id,
        last_headline=source.last_scores.headline() if source.last_scores else (),
        release_id=release_id,
        carried=_carried(evidence.draft),
        pooled_releases=0 if model.claim else len(run.series.pool().releases) + 1,
        earlier_scores=run.record.published_before(MAX_PLOTTED),
        run_id=run.record.run_id,
        flow_run=flow_run.name,
        model_audit=audit.model.figure() if audit and audit.model else None,
        claim=model.claim,
        charges=model.charges,
        left=evidence.left(),
        live_release_id=evidence.live_release_id(),
        worded=worded,
    )


def _carried(draft: Draft) -> RowCounts | None:
    if not (carried := draft.carried):
        return None
    return RowCounts(draft.rows.rows - carried.added.rows, carried.added.rows, carried.removed.rows)
