"""Log the trained model to MLflow, with its curves and what it found."""

import time

from pydantic import BaseModel

from prefect_synth.tasks.runtime.job import device_here
from prefect_synth.tasks.runtime.references import BoundedRef, ModelRef
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.stages.run import Model, Run
from prefect_synth.tasks.tracking.record import MODEL_REPORT
from prefect_synth.tasks.tracking.registry import register
from synth.columns.roles import Treatment
from synth.dataset.split import split_holdout
from synth.fitting.decisions import DatasetDecisions
from synth.privacy.spending import Claim
from synth.storage.location import Location
from synth.synthesizer.engine import Engine

MAX_LOG_PROB_ROWS = 20_000


class ModelReport(BaseModel):
    device: str
    treatments: list[Treatment]
    relations: list[str]


@stage("record the model")
def record_model(
    run: Run,
    folder: ModelRef,
    decisions: DatasetDecisions,
    holdout: BoundedRef,
    claim: Claim | None,
) -> Model:
    engine, record = Engine.load(folder.checked(), device=device_here(run.spec)), run.record
    model = Model(folder, engine, engine.decisions if claim else decisions, claim)
    journal = model.journal()
    record.log_curves(
        (
            step,
            journal.times.get(step, time.time()),
            {f"train/{name}": loss for name, loss in losses.items()},
        )
        for step, losses in journal.losses
    )
    if engine.has_log_prob:
        share = min(MAX_LOG_PROB_ROWS / holdout.subset.rows, 1)
        tables = holdout.subset.read_all().items()
        rows = {name: split_holdout(table, share, run.spec.seed)[1] for name, table in tables}
        record.log_metrics({"likelihood/holdout_log_prob": float(engine.log_prob(rows).mean())})
    report = ModelReport(
        device=journal.device, treatments=engine.treatments, relations=engine.relations
    )
    record.log_text(MODEL_REPORT, report.model_dump_json(indent=2))
    register(run.store, Location(folder.location), record, engine)
    return model
