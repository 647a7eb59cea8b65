"""Training and sampling on their own, for a user's flow to call."""

import datetime as dt
from typing import Annotated

from prefect.runtime import flow_run
from pydantic import Field

from prefect_synth.flows.given import GivenSpec, as_spec, spec_flow
from prefect_synth.flows.learning import learn
from prefect_synth.tasks.runtime.outcome import Outcome, show_outcome
from prefect_synth.tasks.runtime.results import Sampled, Trained
from prefect_synth.tasks.stages.check_ledger import check_ledger
from prefect_synth.tasks.stages.claim import claimed
from prefect_synth.tasks.stages.decide import split_again
from prefect_synth.tasks.stages.fetch_champion import Request, fetch_champion, recall_run
from prefect_synth.tasks.stages.gate import gate_sample
from prefect_synth.tasks.stages.load import load
from prefect_synth.tasks.stages.open_record import close_record, recorded
from prefect_synth.tasks.stages.publish import publish_sample
from prefect_synth.tasks.stages.sample import sample_more
from prefect_synth.tasks.stages.score_sample import score_sample
from prefect_synth.tasks.stages.validate_output import validate_sample


@spec_flow
def train(spec: GivenSpec, as_of: dt.date | None = None) -> Trained:
    """Train and register a model, and publish nothing. A release of the same source reuses it."""
    spec = as_spec(spec)
    as_of = as_of or spec.date_at(flow_run.scheduled_start_time)
    with claimed(spec) as workspace:
        check_ledger(spec, workspace)
        source = load(spec, as_of, workspace)
        with recorded(spec, as_of, source, workspace) as run:
            real, model = learn(run)
        close_record(run.record, "trained")
    location, rows = model.folder.location, real.train.rows
    show_outcome(Outcome.TRAINED, f"The model learned from {rows:,} rows. Nothing is published.")
    return Trained(location=location, rows=rows, mlflow_run_id=run.record.run_id)


@spec_flow
def sample(
    spec: GivenSpec,
    rows: Annotated[int, Field(ge=1)] = 1000,
    where: str | list[str] | tuple[str, ...] = (),
    seed: Annotated[int | None, Field(ge=0)] = None,
) -> Sampled:
    """Sample more rows from the live release's model, and publish them if they show no leak."""
    spec, request = as_spec(spec), Request(rows, where, seed)
    with claimed(spec) as workspace:
        champion = fetch_champion(spec, request, workspace)
        source = load(champion.spec, champion.as_of, workspace)
        run, model = recall_run(champion, source, workspace)
        output = sample_more(run, model, request)
        if model.claim:
            # The guarantee covers these rows. If a check of real rows could refuse them, each
            # request would put a question to the source that no budget had paid for.
            validate_sample(run, model, source, output)
            scores = []
        else:
            real = split_again(run, model.decisions)
            validate_sample(run, model, real.train, output)
            scores = score_sample(run, model, request, real, output)
        approved = gate_sample(run, request, scores, output)
        return publish_sample(approved, output, run)
