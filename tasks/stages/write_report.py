"""Tell how a run went, whatever the verdict: the internal report, and the Prefect summary."""

import datetime as dt
import hashlib

from prefect.runtime import flow_run

from prefect_synth.tasks.runtime.page import show_link
from prefect_synth.tasks.runtime.references import (
    BoundedRef,
)
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.stages.gate import Evidence
from prefect_synth.tasks.stages.summary import show_summary
from prefect_synth.tasks.tracking.record import (
    REPORT,
    Record,
)
from synth.release.reports.internal import RunFacts
from synth.spec.reading import dump_spec


@stage("write the report")
def write_report(
    evidence: Evidence, as_of: dt.date, train: BoundedRef, output: BoundedRef, record: Record
) -> None:
    method, spec, verdict = evidence.method, evidence.method.spec, evidence.verdict()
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
        last_scores=evidence.last_scores(),
        run_id=record.run_id,
        flow_run=flow_run.name,
        audit=evidence.audit_figure(),
    )
    rows = train.subset.read_all(), output.subset.read_all()
    record.log_text(REPORT, method.report(facts, evidence.scores, verdict, *rows))
    show_link(spec, "Report", record.address(REPORT))
    show_summary(evidence, verdict, record)
