"""Charge the ledger, then fit under differential privacy. A finished fit is used again for free."""

import logging

from prefect_synth.tasks.methods.method import Method
from prefect_synth.tasks.methods.private import PrivateMethod
from prefect_synth.tasks.runtime.identity import training_key
from prefect_synth.tasks.runtime.job import device_here
from prefect_synth.tasks.runtime.journal import TRAIN, Reporter
from prefect_synth.tasks.runtime.references import ModelRef, TableRef
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.runtime.workspace import Workspace
from prefect_synth.tasks.tracking.record import Record
from synth import Synthesizer
from synth.privacy.spending import Claim
from synth.release.ledger import Ledger
from synth.release.reports.guarantee import spending_metrics
from synth.release.store import ReleaseFolder
from synth.storage.location import Location

log = logging.getLogger("synth.release")
_ENTRY = "ledger-entry"


@stage(TRAIN)
def fit_privately(
    method: Method, rows: TableRef, record: Record, workspace: Workspace
) -> tuple[PrivateMethod, ModelRef]:
    """It runs here and not on the GPU pool, and has no checkpoint: noise is never stored."""
    spec = method.spec
    ledger = Ledger(ReleaseFolder(spec.out, spec.name))
    folder = workspace.training(training_key(spec, method.source.content))
    if paid := _paid_fit(folder, ledger):
        log.info("This model is already fitted and paid for.")
    else:
        _fit(method, rows, folder, ledger, workspace.run_id)
        paid = _paid_fit(folder, ledger)
    assert paid
    model, claim = paid
    fitted = PrivateMethod(
        spec, method.source, Synthesizer.load(model.location, device="cpu"), claim
    )
    ledger.itemise(claim.fit, fitted.charges)
    record.log_metrics(spending_metrics(claim, fitted.charges))
    return fitted, model


def _paid_fit(folder: Location, ledger: Ledger) -> tuple[ModelRef, Claim] | None:
    model = ModelRef.find(folder / "model")
    claim = model and ledger.claim((folder / _ENTRY).read().decode())
    return (model, claim) if model and claim else None


def _fit(method: Method, rows: TableRef, folder: Location, ledger: Ledger, run_id: str) -> None:
    spec, table = method.spec, rows.read()
    model = Synthesizer.from_spec(spec.overridden(device=device_here(spec)))
    folder.remove()
    (folder / _ENTRY).write(ledger.charge(spec.protection, run_id).id)
    reporter = Reporter(folder, model.device)
    model.fit(table, on_progress=reporter.report, decisions=method.decisions)
    reporter.flush(1.0)
    model.save(str(folder / "model"))
    ModelRef.seal(folder / "model")
