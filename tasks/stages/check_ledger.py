"""Check the privacy ledger, before the source is read."""

from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.runtime.workspace import Workspace
from synth.release.ledger import BudgetError, Ledger
from synth.release.store import ReleaseFolder
from synth.spec.whole import Spec


@stage("check the privacy ledger")
def check_ledger(spec: Spec, workspace: Workspace, may_declare: bool = True) -> None:
    """Stop if nobody can tell what the table has spent, or if this run would break its budget."""
    ledger = Ledger(ReleaseFolder(spec.out, spec.name))
    ledger.check(spec.protection)
    waiting = candidate.release if (candidate := workspace.candidate.read()) else None
    if waiting and waiting.privacy and not ledger.claim(waiting.privacy.fit):
        raise BudgetError(
            f"The privacy ledger lacks the fit of {waiting.release_id}, which waits for approval, "
            "so what this table has spent is not known. Restore the latest copy. If you emptied "
            "`out` on purpose, reject that release."
        )
    if may_declare:
        ledger.declare(spec.protection)
