"""The privacy ledger is charged before each fit. A finished fit is reused for free."""

import logging

from prefect_synth.tasks.runtime.identity import training_key
from prefect_synth.tasks.runtime.job import device_here
from prefect_synth.tasks.runtime.journal import TRAIN, Reporter
from prefect_synth.tasks.runtime.references import ModelRef, TableRef
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.stages.run import Run
from synth.fitting.decisions import DatasetDecisions
from synth.privacy.spending import Claim
from synth.release.ledger import Ledger, check_room
from synth.release.reports.guarantee import spending_metrics
from synth.storage.location import Location
from synth.synthesizer.engine import Engine

log = logging.getLogger("synth.release")
_ENTRY = "ledger-entry"


@stage(TRAIN)
def fit_privately(run: Run, decisions: DatasetDecisions, rows: TableRef) -> tuple[ModelRef, Claim]:
    """It runs here and not on the GPU pool, and has no checkpoint: noise is never stored."""
    ledger, folder = Ledger(run.store), run.training_folder()
    if paid := _paid_fit(folder, ledger):
        log.info("This model is already fitted and paid for.")
    else:
        _fit(run, decisions, rows, folder, ledger)
        paid = _paid_fit(folder, ledger)
    assert paid
    model, claim = paid
    spending = Engine.load(model.location, device="cpu").spending
    assert spending
    ledger.itemise(claim.fit, spending.charges)
    run.record.log_metrics(spending_metrics(claim, spending.charges))
    return paid


@stage("check the privacy budget")
def check_budget(run: Run) -> None:
    """Stop where `fit_privately` would. It pays nothing, and clears no earlier fit away."""
    ledger, key = Ledger(run.store), training_key(run.spec, run.source.content)
    if not _paid_fit(run.workspace.trainings / key, ledger):
        check_room(ledger.account(), run.spec.protection)


def _paid_fit(folder: Location, ledger: Ledger) -> tuple[ModelRef, Claim] | None:
    model = ModelRef.find(folder / "model")
    claim = model and ledger.claim((folder / _ENTRY).read().decode())
    return (model, claim) if model and claim else None


def _fit(
    run: Run, decisions: DatasetDecisions, rows: TableRef, folder: Location, ledger: Ledger
) -> None:
    spec, tables = run.spec, rows.read_all()
    engine = Engine(spec.overridden(device=device_here(spec)))
    folder.remove()
    (folder / _ENTRY).write(ledger.charge(spec.protection, run.workspace.run_id).id)
    reporter = Reporter(folder, engine.device)
    engine.fit(tables, on_progress=reporter.report, decisions=decisions)
    reporter.flush(1.0)
    ModelRef.save(engine, folder / "model")
