"""Check the privacy ledger, before the source is read."""

from prefect_synth.tasks.runtime.stage import stage
from synth.release.ledger import Ledger
from synth.release.store import ReleaseFolder
from synth.spec.whole import Spec


@stage("check the privacy ledger")
def check_ledger(spec: Spec, may_declare: bool = True) -> None:
    """Stop if nobody can tell what the table has spent, or if this run would break its budget."""
    ledger = Ledger(ReleaseFolder(spec.out, spec.name))
    ledger.check(spec.protection)
    if may_declare:
        ledger.declare(spec.protection)
