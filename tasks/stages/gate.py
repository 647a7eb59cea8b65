"""Judge the scores. Only a pass gives the approval that publishing takes."""

import logging
from dataclasses import dataclass
from typing import Any

from prefect_synth.tasks.methods.method import Method, Scores
from prefect_synth.tasks.runtime.references import TableRef
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.stages.compare import SourceReport
from prefect_synth.tasks.stages.record_model import ModelReport
from prefect_synth.tasks.tracking.record import REPORT, VERDICT, Record
from synth.errors import GateRefusedError
from synth.gate import Approved, Check, Verdict, approve, judge
from synth.metrics.figures import Figure
from synth.release.audit import Audit

log = logging.getLogger("synth.release")
_AUDIT_REMEDY = "The rows tell who was in the source. Train for fewer --epochs, or set --epsilon."


@dataclass(frozen=True)
class Evidence:
    """All that a run has found out by the time that it is judged."""

    method: Method
    changes: SourceReport
    model: ModelReport
    scores: Scores
    audit: Audit | None

    def verdict(self) -> Verdict:
        return judge(self.method.judged(self.scores), **self._terms())

    def approval(self, output: TableRef) -> Approved:
        return approve(self.method.judged(self.scores), files=output.files, **self._terms())

    def last_scores(self) -> Any:
        return self.changes.last_scores and self.method.earlier_scores(self.changes.last_scores)

    def audit_figure(self) -> Figure | None:
        if not self.audit:
            return None
        low, high = self.audit.rows.interval
        return Figure(value=self.audit.rows.auc, chance=0.5 + (high - low) / 2)

    def _terms(self) -> dict[str, Any]:
        method, policy = self.method, self.method.spec.gate
        audit = Check(
            "membership audit", self.audit_figure(), policy.max_attack, _AUDIT_REMEDY, "leak"
        )
        live = self.last_scores() if self.changes.is_like_live else None
        return {
            "policy": policy,
            "made_by": method.spec,
            "live": live and method.judged(live),
            "extra": [audit, *method.further_checks(self.scores)],
        }


@stage("apply the gate")
def gate(evidence: Evidence, output: TableRef, record: Record) -> Approved:
    record.log_text(VERDICT, evidence.verdict().model_dump_json(indent=2))
    try:
        approved = evidence.approval(output)
    except GateRefusedError as refusal:
        message = f"{refusal}\nThe report: {record.address(REPORT)}"
        raise GateRefusedError(message, refusal.verdict) from None
    if approved.verdict.warnings:
        log.warning("%s", approved.verdict.explain())
    return approved
