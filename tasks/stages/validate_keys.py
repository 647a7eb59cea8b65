"""Stop a database whose keys do not join, before anything is decided from them."""

from prefect_synth.tasks.expectations.keys import key_suites
from prefect_synth.tasks.runtime.failures import listed
from prefect_synth.tasks.runtime.references import Snapshot
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.stages.validating import failures_of
from prefect_synth.tasks.tracking.record import Record
from synth.errors import SourceInvalidError
from synth.spec.whole import Spec


@stage("validate the keys")
def validate_keys(spec: Spec, source: Snapshot, record: Record) -> None:
    suites = key_suites(spec, source, spec.max_orphans)
    if failures := failures_of("keys", spec, source, suites, {}, record):
        remedy = "Mend the source, or the spec's keys, parents and max_orphans."
        raise SourceInvalidError(listed("The source failed validation", failures, remedy))
