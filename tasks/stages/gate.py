"""Judge the scores. Only a pass gives the approval that publishing takes."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from prefect_synth.tasks.runtime.references import TableRef
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.stages.carry import Draft
from prefect_synth.tasks.stages.compare import SourceReport
from prefect_synth.tasks.stages.fetch_champion import Request
from prefect_synth.tasks.stages.recall_series import Series
from prefect_synth.tasks.stages.run import Model, Run
from prefect_synth.tasks.tracking.record import REPORT, VERDICT
from synth.errors import GateRefusedError
from synth.gate import Approved, Verdict, approve, approve_sample, judge, judge_sample
from synth.metrics.scorecard import Scorecard
from synth.release.audit import Audit

log = logging.getLogger("synth.release")


@dataclass(frozen=True)
class Evidence:
    """All that a run has found out by the time that it is judged."""

    run: Run
    source: SourceReport
    model: Model
    series: Series
    audit: Audit | None
    draft: Draft
    scores: Scorecard

    def verdict(self) -> Verdict:
        return judge(self.scores, **self.terms())

    def terms(self) -> dict[str, Any]:
        return {
            "policy": self.run.spec.gate,
            "made_by": self.run.spec,
            "live": self.source.last_scores if self.source.is_like_live else None,
            "audit": self.audit and self.audit.rows.figure(),
        }


@stage("apply the gate")
def gate(evidence: Evidence) -> Approved:
    run = evidence.run
    _enforce(run, evidence.verdict(), VERDICT, f"The report: {run.record.address(REPORT)}")
    return approve(evidence.scores, files=evidence.draft.files, **evidence.terms())


@stage("apply the gate to the sample")
def gate_sample(
    run: Run, request: Request, scores: Sequence[Scorecard], output: TableRef
) -> Approved:
    spec, path = run.spec, f"samples/{run.workspace.run_id}/{VERDICT}"
    advice = "No sample was published." + " Wider conditions may pass." * bool(request.where)
    _enforce(run, judge_sample(scores, spec.gate, spec), path, advice)
    return approve_sample(scores, spec.gate, output.files, spec)


def _enforce(run: Run, verdict: Verdict, path: str, advice: str) -> None:
    run.record.log_text(path, verdict.model_dump_json(indent=2))
    if not verdict.passed:
        raise GateRefusedError(f"{verdict.explain()}\n{advice}", verdict)
    if verdict.warnings or verdict.loosened:
        log.warning("%s", verdict.explain())
