"""Judge the scores. Only a pass gives the approval that publishing takes."""

from prefect_synth.tasks.runtime.references import TableRef
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.tracking.record import REPORT, VERDICT, Record
from synth.errors import GateRefusedError
from synth.gate import Approved, approve, judge
from synth.metrics.scorecard import Scorecard
from synth.spec.whole import Spec


@stage("apply the gate")
def gate(spec: Spec, scores: Scorecard, output: TableRef, record: Record) -> Approved:
    record.log_text(VERDICT, judge(scores, spec.gate).model_dump_json(indent=2))
    try:
        return approve(scores, spec.gate, output.files)
    except GateRefusedError as refusal:
        message = f"{refusal}\nThe report: {record.address(REPORT)}"
        raise GateRefusedError(message, refusal.verdict) from None
