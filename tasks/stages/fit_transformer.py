"""Fit the transformer, unless an earlier run left the same one."""

from prefect_synth.tasks.methods.method import Method
from prefect_synth.tasks.runtime.identity import training_key
from prefect_synth.tasks.runtime.job import TrainingJob
from prefect_synth.tasks.runtime.references import ModelRef, TableRef
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.runtime.workspace import Workspace


@stage("fit the transformer")
def fit_transformer(method: Method, rows: TableRef, workspace: Workspace) -> TrainingJob:
    spec = method.spec
    folder = workspace.training(training_key(spec, method.source.content))
    if not (transformer := ModelRef.find(folder / "transformer")):
        method.fit_transformer(rows.read_all()).save(str(folder / "transformer"))
        transformer = ModelRef.seal(folder / "transformer")
    return TrainingJob(
        rows=rows,
        transformer=transformer,
        folder=str(folder),
        device=spec.device,
        checkpoint_seconds=spec.checkpoint_seconds,
    )
