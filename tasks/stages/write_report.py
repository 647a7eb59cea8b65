"""Tell how a run went, whatever the verdict: the internal report, and the Prefect summary."""

import datetime as dt
import hashlib

from prefect_synth.tasks.runtime.page import show_link
from prefect_synth.tasks.runtime.references import BoundedRef, Snapshot, TableRef
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.stages.compare import SourceReport
from prefect_synth.tasks.stages.record_model import ModelReport
from prefect_synth.tasks.stages.summary import show_summary
from prefect_synth.tasks.tracking.record import REPORT, Record
from synth.fitting.decisions import Decisions
from synth.gate import judge
from synth.metrics.scorecard import Scorecard
from synth.release.reports.internal import RunFacts, render_report
from synth.spec.reading import dump_spec
from synth.spec.whole import Spec


@stage("write the report")
def write_report(
    spec: Spec,
    as_of: dt.date,
    source: Snapshot,
    train: TableRef,
    output: BoundedRef,
    decisions: Decisions,
    changes: SourceReport,
    model: ModelReport,
    scores: Scorecard,
    record: Record,
) -> None:
    spec_digest = hashlib.sha256(dump_spec(spec).encode()).hexdigest()
    facts = RunFacts(
        spec=spec,
        as_of=as_of,
        digests={"Source content": source.content, "Spec": spec_digest},
        decisions=decisions,
        **dict(model),
        **dict(changes),
    )
    verdict = judge(scores, spec.gate)
    page = render_report(facts, scores, verdict, train.read(), output.subset.read())
    record.log_text(REPORT, page)
    show_link(spec, "Report", record.address(REPORT))
    show_summary(spec, verdict, scores, changes, model, record)
