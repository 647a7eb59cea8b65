"""Tell how a run went, whatever the verdict: the internal report, and the Prefect summary."""

import datetime as dt
import hashlib

from prefect.runtime import flow_run

from prefect_synth.tasks.runtime.page import show_link
from prefect_synth.tasks.runtime.references import BoundedRef
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.stages.gate import Evidence
from prefect_synth.tasks.stages.summary import show_summary
from prefect_synth.tasks.tracking.record import REPORT, Record
from synth.release.manifest import new_release_id
from synth.release.reports.internal import RunFacts
from synth.spec.reading import dump_spec


@stage("write the report")
def write_report(
    evidence: Evidence, as_of: dt.date, train: BoundedRef, output: BoundedRef, record: Record
) -> str:
    """Returns the id that the report gives the release, for publishing to use."""
    release_id = new_release_id(dt.datetime.now(dt.UTC))
    method, spec, verdict = evidence.method, evidence.method.spec, evidence.verdict()
    last, audit = evidence.last_scores(), evidence.audit
    spec_digest = hashlib.sha256(dump_spec(spec).encode()).hexdigest()
    facts = RunFacts(
        spec=spec,
        as_of=as_of,
        device=evidence.model.device,
        digests={"Source content": method.source.content, "Spec": spec_digest},
        relations=evidence.model.relations,
        losses=evidence.model.losses,
        accepted_changes=evidence.changes.accepted_changes,
        drift=evidence.changes.drift,
        last_release_id=evidence.changes.last_release_id,
        last_headline=last.headline() if last else (),
        release_id=release_id,
        run_id=record.run_id,
        flow_run=flow_run.name,
        model_audit=audit.model.figure() if audit and audit.model else None,
    )
    rows = train.subset.read_all(), output.subset.read_all()
    record.log_text(REPORT, method.report(facts, evidence.scores, verdict, *rows))
    show_link(spec, "Report", record.address(REPORT))
    show_summary(evidence, verdict, record)
    return release_id
