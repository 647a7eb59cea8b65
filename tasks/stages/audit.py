"""Run the strong membership test, if the spec asks for it."""

from prefect_synth.tasks.methods.method import Method
from prefect_synth.tasks.runtime.job import device_here
from prefect_synth.tasks.runtime.progress import Meter
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.tracking.record import Record
from synth.release.audit import Audit, audit

AUDIT = "audit the model"


@stage(AUDIT)
def audit_model(method: Method, record: Record) -> Audit:
    spec, source, decisions = method.spec, method.source, method.dataset
    meter, here = Meter(AUDIT), spec.overridden(device=device_here(spec))
    found = audit(
        source.subset.read_all(), here, decisions, on_progress=lambda p: meter.show(p.fraction)
    )
    meter.show(1.0)
    record.log_metrics({f"privacy/{name}": value for name, value in found.metrics().items()})
    record.log_text("audit.json", found.model_dump_json(indent=2))
    return found
