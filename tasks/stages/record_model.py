"""Log the trained model to MLflow, with its curves and what it found."""

from pydantic import BaseModel

from prefect_synth.tasks.runtime.job import device_here
from prefect_synth.tasks.runtime.journal import Journal
from prefect_synth.tasks.runtime.references import ModelRef, TableRef
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.tracking.record import MODEL_REPORT, Record
from prefect_synth.tasks.tracking.registry import register
from synth import Synthesizer
from synth.columns.roles import Treatment
from synth.release.store import ReleaseFolder
from synth.spec.whole import Spec
from synth.storage.location import Location
from synth.synthesizer.opening import load_model
from synth.tables import split_holdout

_MOST_LOG_PROB_ROWS = 20_000


class ModelReport(BaseModel):
    device: str
    treatments: list[Treatment]
    relations: list[str]
    losses: list[tuple[int, dict[str, float]]] = []


@stage("record the model")
def record_model(spec: Spec, model: ModelRef, holdout: TableRef, record: Record) -> ModelReport:
    trained = load_model(model.checked(), device=device_here(spec))
    journal = Journal.read(Location(model.location).parent)
    record.log_curves(
        (step, {f"train/{name}": loss for name, loss in losses.items()})
        for step, losses in journal.losses
    )
    if isinstance(trained, Synthesizer) and trained.has_log_prob:
        rows = holdout.read()
        if rows.num_rows > _MOST_LOG_PROB_ROWS:
            rows = split_holdout(rows, _MOST_LOG_PROB_ROWS / rows.num_rows, spec.seed)[1]
        record.log_metrics({"likelihood/holdout_log_prob": float(trained.log_prob(rows).mean())})
    report = ModelReport(
        device=journal.device,
        treatments=trained.treatments,
        relations=trained.relations,
        losses=journal.losses,
    )
    record.log_text(MODEL_REPORT, report.model_dump_json(indent=2, exclude={"losses"}))
    register(
        ReleaseFolder(spec.out, spec.name),
        Location(model.location),
        record,
        isinstance(trained, Synthesizer),
    )
    return report
