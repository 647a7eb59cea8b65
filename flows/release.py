"""A private table in, a checked synthetic release out."""

import datetime as dt
from functools import partial

from prefect.runtime import flow_run

from prefect_synth.flows.drawing import draw
from prefect_synth.flows.given import GivenSpec, as_spec, spec_flow
from prefect_synth.flows.learning import learn
from prefect_synth.tasks.runtime.results import Published
from prefect_synth.tasks.stages.announce import announce, refusals_announced
from prefect_synth.tasks.stages.claim import claimed
from prefect_synth.tasks.stages.compare import compare_with_last, compare_with_live
from prefect_synth.tasks.stages.export import then_exported
from prefect_synth.tasks.stages.fit_privately import check_ledger
from prefect_synth.tasks.stages.gate import Evidence, gate
from prefect_synth.tasks.stages.load import load
from prefect_synth.tasks.stages.open_record import find_release, recorded
from prefect_synth.tasks.stages.publish import promote, publish
from prefect_synth.tasks.stages.recall_series import recall_series
from prefect_synth.tasks.stages.score import audit_model
from prefect_synth.tasks.stages.write_report import write_report


@spec_flow
def release(
    spec: GivenSpec,
    as_of: dt.date | None = None,
    accept_changes: bool = False,
    hand_off: bool = False,
    fresh: bool = False,
) -> Published:
    """Train on the source, check the synthetic rows, and publish them if they pass.

    A refusal raises GateRefusedError, which holds the verdict, or SourceInvalidError.
    With `hand_off`, training runs on the spec's GPU pool and not in this process.
    With `fresh`, every row is drawn anew, and none of the live release's is carried forward.
    """
    spec = as_spec(spec)
    as_of = as_of or spec.date_at(flow_run.scheduled_start_time)
    spec.check_date(as_of)
    with refusals_announced(spec.name), claimed(spec) as workspace, then_exported(spec):
        check_ledger(spec)
        source = load(spec, as_of, workspace)
        if existing := find_release(spec, source, workspace, fresh):
            compare_with_live(spec, as_of, source, existing, accept_changes)
            was_live = promote(spec, as_of, existing)
            return announce(spec, existing, scores=None, was_live=was_live)
        with recorded(spec, as_of, source, workspace) as run:
            compared = compare_with_last(run, accept_changes)
            real, model = learn(run, hand_off)
            audit = audit_model(run, model) if spec.audit else None
            series = recall_series(run, model, fresh)
            evidence = draw(
                run, model, real, series, partial(Evidence, run, compared, model, series, audit)
            )
            release_id = write_report(evidence, real.train)
            approved = gate(evidence)
            made = publish(approved, evidence, release_id)
        promote(spec, as_of, made)
        return announce(spec, made, evidence.scores, was_live=False)
