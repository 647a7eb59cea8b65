"""Stop before any training if the source or the spec cannot give a release."""

from prefect_synth.tasks.expectations.running import build
from prefect_synth.tasks.expectations.suites import own_expectations, released_schema, source_suite
from prefect_synth.tasks.methods.method import Method
from prefect_synth.tasks.runtime.failures import listed
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.stages.validating import failures_of
from prefect_synth.tasks.tracking.record import Record, profile_path
from synth.errors import GateRefusedError, SourceInvalidError
from synth.gate import Verdict
from synth.gate.checks import source_rows
from synth.gate.terms import Terms
from synth.release import changes
from synth.tables import check_limits


@stage("validate the source")
def validate_source(method: Method, record: Record) -> None:
    spec, source = method.spec, method.source
    tables, suites = source.subset.read_all(), {}
    for name, table in tables.items():
        schema, suites[name] = table.schema, own_expectations(spec, "source", name)
        if decisions := method.tables.get(name):
            suites[name][:0] = source_suite(spec, name, schema, decisions)
            schema = released_schema(schema, decisions)
        build(own_expectations(spec, "output", name), schema.names)  # A typo must not wait.
    if failures := failures_of("source", spec, source, suites, method.tables, record):
        remedy = "Mend the source, or the spec's expectations, rules and keys."
        raise SourceInvalidError(listed("The source failed validation", failures, remedy))
    _check_enough(method)
    method.check(tables)
    for name, decisions in method.tables.items():
        rows = source.tables()[name].rows
        asked = round(rows * method.count / method.real_count)
        check_limits("The release", asked, len(decisions.released), "Ask for fewer rows.")
        profile = changes.profile(tables[name], rows, decisions)
        record.log_text(profile_path(name, bool(spec.tables)), profile.model_dump_json())


def _check_enough(method: Method) -> None:
    count, policy = method.real_count, method.spec.gate
    if (check := source_rows(count, Terms(policy))).has_failed:
        unit = "families" if method.source.is_related else "rows"
        raise GateRefusedError(
            f"The source has {count:,} {unit}, too few to protect: gate.min_rows is "
            f"{policy.min_rows:,}. Release a larger table.",
            Verdict(results=[check]),
        )
