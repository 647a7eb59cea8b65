"""Hold the written rows to their expectations, before they are scored."""

from collections.abc import Sequence

from prefect_synth.tasks.expectations.running import validate
from prefect_synth.tasks.expectations.suites import output_suite
from prefect_synth.tasks.runtime.failures import listed
from prefect_synth.tasks.runtime.references import Snapshot, TableRef
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.tracking.record import Record
from synth.errors import GateRefusedError
from synth.fitting.decisions import Decisions
from synth.gate import Finding, Verdict
from synth.spec.whole import Spec


@stage("validate the output")
def validate_output(
    spec: Spec,
    source: Snapshot,
    train: TableRef,
    output: TableRef,
    decisions: Decisions,
    record: Record,
) -> None:
    real, written = train.read(), output.open()
    # Great Expectations sees pandas' types, so the schemas are compared in Arrow.
    if not written.schema.equals(real.select([one.name for one in decisions.released]).schema):
        raise _refusal(["the table: its schema is not the source's"], 1)
    suite = list(output_suite(spec, spec.rows or source.rows, real, decisions))
    validation = validate("output", written, suite)
    record.log_text("data_docs/output/index.html", validation.page)
    if validation.failures:
        raise _refusal(validation.failures, len(suite))


def _refusal(failures: Sequence[str], expected: int) -> GateRefusedError:
    remedy = "The last release stays live. Check those columns' roles and expectations."
    findings = [Finding(check=failure, value=1, threshold=0, remedy=remedy) for failure in failures]
    return GateRefusedError(
        listed("The synthetic rows failed validation", failures, remedy),
        Verdict(passed=False, checks=expected, failures=findings),
    )
