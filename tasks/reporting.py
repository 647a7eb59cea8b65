"""Tell how a run went, whatever the verdict: the internal report, and the Prefect summary."""

import datetime as dt
import hashlib

from prefect_synth.tasks.references import SampledRef, Snapshot, TableRef
from prefect_synth.tasks.stage import stage
from prefect_synth.tasks.summary import ModelReport, show_summary
from prefect_synth.tasks.tracking import REPORT, Record
from prefect_synth.tasks.validation import SourceReport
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
    output: SampledRef,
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
        **dict(model),
        **dict(changes),
    )
    verdict = judge(scores, spec.gate)
    page = render_report(facts, scores, verdict, train.read(), output.sample.read())
    record.log_text(REPORT, page)
    show_summary(spec, verdict, scores, changes, model, record)
