"""Split off the holdout, on which nothing is fitted."""

from prefect_synth.tasks.methods.method import Method
from prefect_synth.tasks.runtime.references import BoundedRef, TableRef
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.runtime.workspace import Workspace


@stage("split off the holdout")
def split(method: Method, workspace: Workspace) -> tuple[BoundedRef, BoundedRef]:
    train, holdout = (
        method.with_subset(TableRef.write(tables, workspace.rows / name, bool(method.spec.tables)))
        for name, tables in zip(("train", "holdout"), method.split(), strict=True)
    )
    return train, holdout
