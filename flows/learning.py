"""The stages from a snapshot to a registered model, which releasing and training share."""

from typing import NamedTuple

from prefect_synth.tasks.methods.method import Method
from prefect_synth.tasks.runtime.references import BoundedRef, ModelRef, Snapshot
from prefect_synth.tasks.runtime.workspace import Workspace
from prefect_synth.tasks.stages.decide import decide_method
from prefect_synth.tasks.stages.fit_privately import fit_privately
from prefect_synth.tasks.stages.fit_transformer import fit_transformer
from prefect_synth.tasks.stages.record_model import ModelReport, record_model
from prefect_synth.tasks.stages.split import split
from prefect_synth.tasks.stages.train import train
from prefect_synth.tasks.stages.train_on_pool import train_on_pool
from prefect_synth.tasks.stages.validate_keys import validate_keys
from prefect_synth.tasks.stages.validate_source import validate_source
from prefect_synth.tasks.tracking.record import Record
from synth.spec.whole import Spec


class Learned(NamedTuple):
    method: Method
    train: BoundedRef
    holdout: BoundedRef
    model: ModelRef
    report: ModelReport


def learn(
    spec: Spec, source: Snapshot, record: Record, workspace: Workspace, hand_off: bool = False
) -> Learned:
    if spec.tables:
        validate_keys(spec, source, record)
    method = decide_method(spec, source)
    validate_source(method, record)
    rows, holdout = split(method, workspace)
    if spec.protection.epsilon:
        method, model = fit_privately(method, rows, record, workspace)
    else:
        job = fit_transformer(method, rows, workspace)
        model = train_on_pool(spec, job) if hand_off else train(job)
    return Learned(method, rows, holdout, model, record_model(spec, model, holdout.subset, record))
