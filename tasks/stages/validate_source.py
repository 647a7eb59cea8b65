"""Stop before any training if the source or the spec cannot give a release."""

from prefect_synth.tasks.expectations.running import build, validate
from prefect_synth.tasks.expectations.suites import own_expectations, source_suite
from prefect_synth.tasks.runtime.failures import listed
from prefect_synth.tasks.runtime.references import Snapshot
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.tracking.record import PROFILE, Record
from synth.errors import GateRefusedError, SourceInvalidError
from synth.fitting.decisions import Decisions
from synth.gate import Finding, Verdict
from synth.metrics.scorecard import check_target
from synth.release import changes
from synth.spec.whole import Spec
from synth.tables import check_limits


@stage("validate the source")
def validate_source(spec: Spec, source: Snapshot, decisions: Decisions, record: Record) -> None:
    table, released = source.subset.read(), [one.name for one in decisions.released]
    build(own_expectations(spec.expectations.output), released)  # A typo must not wait.
    validation = validate("source", source.open(), list(source_suite(spec, table.schema)))
    record.log_text("data_docs/source/index.html", validation.page)
    if validation.failures:
        remedy = "Mend the source, or the spec's expectations, rules and keys."
        raise SourceInvalidError(
            listed("The source failed validation", validation.failures, remedy)
        )
    _check_sizes(spec, source.rows, len(released))
    if spec.target is not None:
        check_target(table, spec.target, decisions)
    profile = changes.profile(table, source.rows, decisions.treatments, decisions.protection)
    record.log_text(PROFILE, profile.model_dump_json())


def _check_sizes(spec: Spec, source_rows: int, columns: int) -> None:
    if source_rows < (least := spec.gate.min_rows):
        remedy = "Release a larger table."
        finding = Finding(check="source rows", value=source_rows, threshold=least, remedy=remedy)
        raise GateRefusedError(
            f"The source has {source_rows:,} rows, too few to protect: gate.min_rows is "
            f"{least:,}. {remedy}",
            Verdict(passed=False, checks=1, failures=[finding]),
        )
    check_limits("The release", spec.rows or source_rows, columns, "Ask for fewer rows.")
