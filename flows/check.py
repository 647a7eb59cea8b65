"""A spec that was edited in the UI, checked before a release meets it."""

import datetime as dt
from dataclasses import replace

from prefect import get_client

from prefect_synth.flows.blocks import SpecBlock, deployed_version
from prefect_synth.flows.forms import form_flow
from prefect_synth.tasks.runtime.imports import preload
from prefect_synth.tasks.runtime.outcome import Outcome, show_outcome
from prefect_synth.tasks.runtime.schedule import as_prefects, as_scheduled
from prefect_synth.tasks.runtime.workspace import Workspace, delete_rows
from prefect_synth.tasks.stages.check_ledger import check_ledger
from prefect_synth.tasks.stages.claim import claimed
from prefect_synth.tasks.stages.compare import compare_with_last
from prefect_synth.tasks.stages.load import load
from prefect_synth.tasks.stages.waiting import check_sign_off
from synth.errors import InputError
from synth.spec.whole import Spec


@form_flow("check", on_crashed=[delete_rows], on_cancellation=[delete_rows])
def check(table: str, as_of: dt.date | None = None) -> None:
    """Check all that a release would before it trains. Saving the table's block starts this.

    Args:
        table: The table, whose spec is the Synth Table Spec block of this name.
        as_of: The date whose source is read, if the source has one. Leave empty for today.
    """
    _refuse_ignored_edits(table, SpecBlock.as_written(table))
    spec = as_scheduled(SpecBlock.spec_of(table))
    spec.check_date(as_of := as_of or spec.today())
    _rehearse(spec, as_of)
    show_outcome(Outcome.VALID, f"The spec is valid: a release as of {as_of} would go on to train.")


def _refuse_ignored_edits(table: str, spec: Spec) -> None:
    as_prefects(spec.schedule)
    with get_client(sync_client=True) as client:
        deployed = client.read_deployment_by_name(f"check/{table}").version or ""
    parts = (part for part in deployed_version(spec).split() if part not in deployed.split())
    if edited := [f"`{part.partition(':')[0]}`" for part in parts]:
        raise InputError(
            f"Runs ignore the block's edit of {' and '.join(edited)}. Undo it, and make it in the "
            "spec's file for `synth deploy`. A schedule can also be changed on the release's "
            "deployment."
        )


def _rehearse(spec: Spec, as_of: dt.date) -> None:
    """A release's own stages, up to its training. They leave only a record in MLflow."""
    with claimed(spec) as workspace:
        check_ledger(spec, workspace, may_declare=False)
        check_sign_off(spec, workspace, may_declare=False)
        source = load(spec, as_of, workspace)
        preload("prefect_synth.flows.learning")
        from prefect_synth.flows.learning import prepare
        from prefect_synth.tasks.stages.fit_privately import check_budget
        from prefect_synth.tasks.stages.open_record import close_record, recorded

        with recorded(spec, as_of, source, workspace) as run:
            # Among the run's rows, a holdout's key or a transformer is deleted with them.
            scratch = Workspace(folder=str(workspace.rows / "check"), run_id=workspace.run_id)
            prepare(replace(run, workspace=scratch))
            if spec.protection.epsilon:
                check_budget(run)
            # Last, since a change that is meant would hide the faults above.
            compare_with_last(run, accept_changes=False)
        close_record(run.record, "checked")
