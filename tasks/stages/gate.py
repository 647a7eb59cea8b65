"""Judge the scores. Only a pass gives the approval that publishing takes."""

import logging
import math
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
from synth.gate import Approved, Unsigned, Verdict, approve, approve_sample, judge, judge_sample
from synth.metrics.scorecard import Scorecard
from synth.release.audit import Audit
from synth.release.ledger import Ledger
from synth.release.remaining import Remaining, remaining
from synth.release.reports.answers import what_stays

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

    def left(self) -> Remaining | None:
        """Of the lifetime privacy budget."""
        if not self.model.claim:
            return None
        return remaining(Ledger(self.run.store).account(), self.run.spec.protection)

    def live_release_id(self) -> str | None:
        live = self.run.store.live()
        return live.release_id if live else None

    def terms(self) -> dict[str, Any]:
        return {
            "next_epsilon": left.next_epsilon if (left := self.left()) else math.inf,
            "policy": self.run.spec.gate,
            "made_by": self.run.spec,
            "live": self.source.last_scores if self.source.is_like_live else None,
            "audit": self.audit and self.audit.rows.figure(),
        }


@stage("apply the gate")
def gate(evidence: Evidence) -> Approved | Unsigned:
    run = evidence.run
    advice = f"{what_stays(evidence.live_release_id())}\nThe report: {run.record.address(REPORT)}"
    _enforce(run, evidence.verdict(), VERDICT, advice)
    passed = approve(evidence.scores, files=evidence.draft.files, **evidence.terms())
    return Unsigned(verdict=passed.verdict, digests=passed.digests) if run.spec.approval else passed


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
