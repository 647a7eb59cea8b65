"""Record the model, score the rows that were written, and judge them."""

from prefect_synth.tasks.references import ModelRef, SampledRef, TableRef
from prefect_synth.tasks.registry import register
from prefect_synth.tasks.sampling import device_here
from prefect_synth.tasks.stage import stage
from prefect_synth.tasks.summary import ModelReport
from prefect_synth.tasks.tracking import REPORT, SCORECARD, Record
from prefect_synth.tasks.training import TrainingJob
from synth import Synthesizer
from synth.errors import GateRefusedError
from synth.gate import judge
from synth.metrics import scorecard
from synth.metrics.scorecard import Scorecard
from synth.spec.whole import Spec
from synth.storage.location import Location
from synth.tables import split_holdout

_MOST_LOG_PROB_ROWS = 20_000


@stage("record the model")
def record_model(
    spec: Spec, job: TrainingJob, model: ModelRef, holdout: TableRef, record: Record
) -> ModelReport:
    trained, journal = Synthesizer.load(model.checked(), device=device_here(spec)), job.journal()
    record.log_curves(
        (step, {f"train/{name}": loss for name, loss in losses.items()})
        for step, losses in journal.losses
    )
    if trained.has_log_prob:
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
    record.log_text("model_report.json", report.model_dump_json(indent=2, exclude={"losses"}))
    register(spec.name, Location(model.location), record)
    return report


@stage("score the rows")
def score(
    spec: Spec, train: TableRef, holdout: TableRef, output: SampledRef, record: Record
) -> Scorecard:
    scores = scorecard.score(
        train.read(),
        holdout.read(),
        output.sample.read(),
        columns=spec.columns,
        protection=spec.protection,
        target=spec.target,
        seed=spec.seed,
    )
    record.log_metrics(scores.metrics())
    record.log_text(SCORECARD, scores.model_dump_json(indent=2))
    return scores


@stage("apply the gate")
def gate(spec: Spec, scores: Scorecard, record: Record) -> None:
    verdict = judge(scores, spec.gate)
    record.log_text("verdict.json", verdict.model_dump_json(indent=2))
    if not verdict.passed:
        raise GateRefusedError(f"{verdict.explain()}\nThe report: {record.address(REPORT)}")
