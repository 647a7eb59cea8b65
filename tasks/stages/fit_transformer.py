"""Fit the transformer, unless an earlier run left the same one."""

from prefect_synth.tasks.runtime.job import TrainingJob
from prefect_synth.tasks.runtime.references import ModelRef, TableRef
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.stages.run import Run
from synth.fitting.decisions import DatasetDecisions
from synth.synthesizer.engine import Engine


@stage("fit the transformer")
def fit_transformer(run: Run, decisions: DatasetDecisions, rows: TableRef) -> TrainingJob:
    spec, folder = run.spec, run.training_folder(run.key.sides(decisions))
    if not (transformer := ModelRef.find(folder / "transformer")):
        whole = {name: table.open() for name, table in run.source.tables().items()}
        engine = Engine(spec.overridden(device="cpu"))
        engine.fit_transformer(rows.read_all(), decisions=decisions, whole=whole)
        transformer = ModelRef.save(engine, folder / "transformer")
    return TrainingJob(
        rows=rows,
        transformer=transformer,
        folder=str(folder),
        device=spec.device,
        checkpoint_seconds=spec.checkpoint_seconds,
    )
