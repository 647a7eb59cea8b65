"""Stop a rebalanced release that could not be drawn or checked, before anything is trained."""

from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.stages.run import Run, Split
from synth.fitting.decisions import DatasetDecisions
from synth.metrics.classes import Classes


@stage("check the shares")
def check_shares(run: Run, decisions: DatasetDecisions, real: Split) -> None:
    train, holdout = (side.subset.read_all() for side in real)
    Classes(run.spec.shares, train, decisions).check_sizes(train, holdout)
