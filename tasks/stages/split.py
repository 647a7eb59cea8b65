"""Split off the holdout, on which nothing is fitted."""

from prefect_synth.tasks.runtime.identity import private_seed
from prefect_synth.tasks.runtime.references import Snapshot, TableRef
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.runtime.workspace import Workspace
from synth.fitting.decisions import Decisions
from synth.spec.whole import Spec
from synth.tables import split_holdout


@stage("split off the holdout")
def split(
    spec: Spec, source: Snapshot, decisions: Decisions, workspace: Workspace
) -> tuple[TableRef, TableRef]:
    table, seed = source.subset.read(), private_seed(spec.seed, source.content)
    train, holdout = split_holdout(table, spec.holdout, seed, decisions.people(table))
    return (
        TableRef.write([train], train.schema, workspace.rows / "train"),
        TableRef.write([holdout], holdout.schema, workspace.rows / "holdout"),
    )
