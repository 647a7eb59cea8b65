"""Training and sampling on their own, for a user's flow to call."""

import datetime as dt
from typing import Annotated

from prefect.runtime import flow_run
from pydantic import Field

from prefect_synth.flows.given import GivenSpec, as_spec, spec_flow
from prefect_synth.flows.learning import learn
from prefect_synth.flows.sampling import more_rows
from prefect_synth.tasks.runtime.results import Sampled, Trained
from prefect_synth.tasks.stages.check_ledger import check_ledger
from prefect_synth.tasks.stages.claim import claimed
from prefect_synth.tasks.stages.load import load
from prefect_synth.tasks.stages.open_record import close_trained, recorded


@spec_flow
def train(spec: GivenSpec, as_of: dt.date | None = None) -> Trained:
    """Train and register a model, and publish nothing. A release of the same source reuses it."""
    spec = as_spec(spec)
    as_of = as_of or spec.date_at(flow_run.scheduled_start_time)
    with claimed(spec) as workspace:
        check_ledger(spec)
        source = load(spec, as_of, workspace)
        with recorded(spec, as_of, source, workspace) as record:
            learned = learn(spec, source, record, workspace)
        close_trained(record)
    return Trained(
        location=learned.model.location, rows=learned.train.rows, mlflow_run_id=record.run_id
    )


@spec_flow
def sample(
    spec: GivenSpec,
    rows: Annotated[int, Field(ge=1)] = 1000,
    where: str | list[str] | tuple[str, ...] = (),
    seed: Annotated[int | None, Field(ge=0)] = None,
) -> Sampled:
    """Sample more rows from the live release's model, and publish them if they show no leak."""
    return more_rows(as_spec(spec), rows, where, seed)
