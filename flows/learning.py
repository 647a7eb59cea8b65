"""The stages from a snapshot to a registered model, which releasing and training share."""

from prefect_synth.tasks.stages.check_shares import check_shares
from prefect_synth.tasks.stages.decide import decide, split
from prefect_synth.tasks.stages.fit_privately import fit_privately
from prefect_synth.tasks.stages.fit_transformer import fit_transformer
from prefect_synth.tasks.stages.record_model import record_model
from prefect_synth.tasks.stages.run import Model, Run, Split
from prefect_synth.tasks.stages.train import train
from prefect_synth.tasks.stages.train_on_pool import train_on_pool
from prefect_synth.tasks.stages.validate_source import validate_keys, validate_source


def learn(run: Run, hand_off: bool = False) -> tuple[Split, Model]:
    if run.spec.tables:
        validate_keys(run)
    decisions = decide(run)
    validate_source(run, decisions)
    real, claim = split(run, decisions), None
    if run.spec.shares:
        check_shares(run, decisions, real)
    if run.spec.protection.epsilon:
        folder, claim = fit_privately(run, decisions, real.train)
    else:
        job = fit_transformer(run, decisions, real.train)
        folder = train_on_pool(run.spec, job) if hand_off else train(job)
    return real, record_model(run, folder, decisions, real.holdout, claim)
