"""Score the rows that were written, and run the strong membership test if the spec asks for it."""

from prefect_synth.tasks.runtime.job import device_here
from prefect_synth.tasks.runtime.progress import Meter
from prefect_synth.tasks.runtime.references import BoundedRef
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.stages.run import Model, Run, Split
from prefect_synth.tasks.tracking.record import SCORECARD
from synth.metrics.scorecard import Scorecard, score_dataset
from synth.release.audit import Audit, audit

AUDIT = "audit the model"


@stage("score the rows")
def score(run: Run, model: Model, real: Split, output: BoundedRef) -> Scorecard:
    train, holdout, rows = (side.subset.read_all() for side in (*real, output))
    scores = score_dataset(
        train, holdout, rows, model.decisions, target=run.spec.target, seed=run.spec.seed
    )
    run.record.log_metrics(scores.metrics())
    run.record.log_text(SCORECARD, scores.model_dump_json(indent=2))
    return scores


@stage(AUDIT)
def audit_model(run: Run, model: Model) -> Audit:
    tables, meter = run.source.subset.read_all(), Meter(AUDIT)
    here = run.spec.overridden(device=device_here(run.spec))
    found = audit(tables, here, model.decisions, on_progress=lambda p: meter.show(p.fraction))
    meter.show(1.0)
    run.record.log_metrics({f"privacy/{name}": value for name, value in found.metrics().items()})
    run.record.log_text("audit.json", found.model_dump_json(indent=2))
    return found
