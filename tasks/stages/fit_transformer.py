"""Fit the transformer, unless an earlier run left the same one."""

from prefect_synth.tasks.runtime.identity import training_key
from prefect_synth.tasks.runtime.job import TrainingJob
from prefect_synth.tasks.runtime.references import ModelRef, Snapshot, TableRef
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.runtime.workspace import Workspace
from synth import Synthesizer
from synth.fitting.decisions import Decisions
from synth.spec.whole import Spec


@stage("fit the transformer")
def fit_transformer(
    spec: Spec, source: Snapshot, rows: TableRef, decisions: Decisions, workspace: Workspace
) -> TrainingJob:
    folder = workspace.training(training_key(spec, source.content))
    if not (transformer := ModelRef.find(folder / "transformer")):
        fitted = Synthesizer.from_spec(spec.overridden(device="cpu"))
        fitted.fit_transformer(rows.read(), decisions=decisions)
        fitted.save(str(folder / "transformer"))
        transformer = ModelRef.seal(folder / "transformer")
    return TrainingJob(
        rows=rows,
        transformer=transformer,
        folder=str(folder),
        device=spec.device,
        checkpoint_seconds=spec.checkpoint_seconds,
    )
