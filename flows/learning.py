"""The stages from a snapshot to a registered model, which releasing and training share."""

from typing import NamedTuple

from prefect_synth.tasks.runtime.job import TrainingJob
from prefect_synth.tasks.stages.check_shares import check_shares
from prefect_synth.tasks.stages.decide import decide, split
from prefect_synth.tasks.stages.fit_privately import fit_privately
from prefect_synth.tasks.stages.fit_transformer import fit_transformer
from prefect_synth.tasks.stages.record_model import record_model
from prefect_synth.tasks.stages.run import Model, Run, Split
from prefect_synth.tasks.stages.train import train
from prefect_synth.tasks.stages.train_on_pool import train_on_pool
from prefect_synth.tasks.stages.validate_source import validate_keys, validate_source
from synth.fitting.decisions import DatasetDecisions


class Prepared(NamedTuple):
    decisions: DatasetDecisions
    real: Split
    job: TrainingJob | None
    """None under epsilon, where the transformer is part of the fit that is paid for."""


def prepare(run: Run) -> Prepared:
    """All that comes before training, and so all that the check of a spec runs."""
    if run.spec.tables:
        validate_keys(run)
    decisions = decide(run)
    validate_source(run, decisions)
    real = split(run, decisions)
    if run.spec.shares:
        check_shares(run, decisions, real)
    job = None if run.spec.protection.epsilon else fit_transformer(run, decisions, real.train)
    return Prepared(decisions, real, job)


def learn(run: Run, hand_off: bool = False) -> tuple[Split, Model]:
    (decisions, real, job), claim = prepare(run), None
    if job:
        folder = train_on_pool(run.spec, job) if hand_off else train(job)
    else:
        folder, claim = fit_privately(run, decisions, real.train)
    return real, record_model(run, folder, decisions, real.holdout, claim)
