"""A private table in, a checked synthetic release out."""

import datetime as dt

from prefect import flow
from prefect.runtime import flow_run

from prefect_synth.tasks.handoff import train_on_pool
from prefect_synth.tasks.publishing import Published, find_release, promote, publish
from prefect_synth.tasks.recording import recorded
from prefect_synth.tasks.reporting import write_report
from prefect_synth.tasks.sampling import sample
from prefect_synth.tasks.scoring import gate, record_model, score
from prefect_synth.tasks.source import load, split
from prefect_synth.tasks.training import fit_transformer, train
from prefect_synth.tasks.validation import validate_output, validate_return, validate_source
from prefect_synth.tasks.workspace import claimed
from synth.spec.whole import Spec


@flow(name="release", persist_result=False, retries=0)
def release(
    spec: Spec, as_of: dt.date | None = None, accept_changes: bool = False, hand_off: bool = False
) -> Published:
    """With `hand_off`, training runs on the spec's GPU pool and not in this process."""
    as_of = as_of or spec.date_at(flow_run.scheduled_start_time)
    with claimed(spec) as workspace:
        source = load(spec, as_of, workspace)
        if existing := find_release(spec, source, workspace):
            validate_return(spec, as_of, source, existing, accept_changes)
            return Published(release=existing, is_live=promote(spec, as_of, existing))
        with recorded(spec, as_of, source, workspace) as record:
            changes = validate_source(spec, as_of, source, record, accept_changes)
            rows, holdout = split(spec, source, workspace)
            job = fit_transformer(spec, source, rows, workspace)
            model = train_on_pool(spec, job) if hand_off else train(job)
            fitted = record_model(spec, job, model, holdout, record)
            output = sample(spec, source, model, workspace)
            validate_output(spec, source, rows, output, fitted.treatments, record)
            scores = score(spec, rows, holdout, output, record)
            write_report(spec, as_of, source, rows, output, changes, fitted, scores, record)
            gate(spec, scores, record)
            made = publish(spec, as_of, output, scores, fitted, record, workspace)
        is_live = promote(spec, as_of, made)
    return Published(release=made, is_live=is_live, scores=scores, model=fitted)
