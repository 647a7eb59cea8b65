"""Judge the scores. Only a pass gives the approval that publishing takes."""

import logging
from dataclasses import dataclass
from typing import Any

from prefect_synth.tasks.methods.method import Method
from prefect_synth.tasks.runtime.references import TableRef
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.stages.compare import SourceReport
from prefect_synth.tasks.stages.record_model import ModelReport
from prefect_synth.tasks.tracking.record import REPORT, VERDICT, Record
from synth.errors import GateRefusedError
from synth.gate import Approved, Verdict, approve, judge
from synth.metrics.scorecard import Scorecard, read_scorecard
from synth.release.audit import Audit

log = logging.getLogger("synth.release")


@dataclass(frozen=True)
class Evidence:
    """All that a run has found out by the time that it is judged."""

    method: Method
    changes: SourceReport
    model: ModelReport
    scores: Scorecard
    audit: Audit | None

    def verdict(self) -> Verdict:
        return judge(self.scores, **self._terms())

    def approval(self, output: TableRef) -> Approved:
        return approve(self.scores, files=output.files, **self._terms())

    def last_scores(self) -> Scorecard | None:
        text = self.changes.last_scores
        return read_scorecard(text) if text else None

    def _terms(self) -> dict[str, Any]:
        return {
            "policy": self.method.spec.gate,
            "made_by": self.method.spec,
            "live": self.last_scores() if self.changes.is_like_live else None,
            "audit": self.audit and self.audit.rows.figure(),
        }


@stage("apply the gate")
def gate(evidence: Evidence, output: TableRef, record: Record) -> Approved:
    record.log_text(VERDICT, evidence.verdict().model_dump_json(indent=2))
    try:
        approved = evidence.approval(output)
    except GateRefusedError as refusal:
        message = f"{refusal}\nThe report: {record.address(REPORT)}"
        raise GateRefusedError(message, refusal.verdict) from None
    if approved.verdict.warnings or approved.verdict.loosened:
        log.warning("%s", approved.verdict.explain())
    return approved
