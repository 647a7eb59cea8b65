"""The stages from a snapshot to a new release. Only they need torch, scikit-learn and Great
Expectations."""

import datetime as dt
from functools import partial

from prefect_synth.flows.drawing import draw
from prefect_synth.flows.learning import learn
from prefect_synth.tasks.runtime.references import Snapshot
from prefect_synth.tasks.runtime.workspace import Workspace
from prefect_synth.tasks.stages.compare import compare_with_last
from prefect_synth.tasks.stages.gate import Evidence, gate
from prefect_synth.tasks.stages.open_record import recorded
from prefect_synth.tasks.stages.publish import hold, publish
from prefect_synth.tasks.stages.recall_series import recall_series
from prefect_synth.tasks.stages.score import audit_model
from prefect_synth.tasks.stages.write_report import write_report
from synth.gate import Unsigned
from synth.metrics.scores import Scorecard
from synth.release.candidate import Candidate
from synth.release.manifest import Manifest
from synth.spec.whole import Spec


def make(
    spec: Spec,
    as_of: dt.date,
    source: Snapshot,
    workspace: Workspace,
    accept_changes: bool,
    hand_off: bool,
    fresh: bool,
) -> tuple[Manifest | Candidate, Scorecard]:
    with recorded(spec, as_of, source, workspace) as run:
        compared = compare_with_last(run, accept_changes)
        real, model = learn(run, hand_off)
        audit = audit_model(run, model) if spec.audit else None
        series = recall_series(run, model, fresh)
        evidence = draw(
            run, model, real, series, partial(Evidence, run, compared, model, series, audit)
        )
        release_id = write_report(evidence, real.train)
        passed = gate(evidence)
        if isinstance(passed, Unsigned):
            return hold(passed, evidence, release_id), evidence.scores
        return publish(passed, evidence, release_id), evidence.scores
