"""Stop before any training if the source or the spec cannot give a release."""

import logging
from collections.abc import Mapping, Sequence

from prefect_synth.tasks.expectations.keys import key_suites
from prefect_synth.tasks.expectations.planned import Planned
from prefect_synth.tasks.expectations.running import build, validate
from prefect_synth.tasks.expectations.suites import own_expectations, released_schema, source_suite
from prefect_synth.tasks.runtime.failures import listed
from prefect_synth.tasks.runtime.references import TableRef, Tables
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.stages.run import Run
from prefect_synth.tasks.tracking.record import profile_path
from synth.encoding.forms import Forms
from synth.errors import GateRefusedError, SourceInvalidError
from synth.fitted.decisions import Decisions
from synth.fitting.decisions import DatasetDecisions
from synth.fitting.problems import database_problems
from synth.gate import Verdict
from synth.gate.checks import source_rows
from synth.gate.terms import Terms
from synth.inference.decisions import check_enough_people
from synth.metrics.scorecard import check_target
from synth.release.profile import profile
from synth.sources.source import check_limits

log = logging.getLogger("synth.release")


@stage("validate the keys")
def validate_keys(run: Run) -> None:
    """Stop a database whose keys do not join, before anything is decided from them."""
    spec, tables = run.spec, run.source.subset.read_all()
    problems = database_problems(spec, tables)
    own = {name: own_expectations(spec, "source", name) for name in tables}
    for name, table in tables.items():
        for one in (*own[name], *own_expectations(spec, "output", name)):
            with problems.of(name):
                build([one], table.column_names)
    if problems.is_bad_input:  # Else the suites tell what is wrong, with their Data Docs.
        problems.check()
    suites = key_suites(spec, run.source, spec.max_orphans)
    failures, pages = failures_of(run, "keys", run.source, suites, {})
    if failures:  # The next stages will not run, so what they would find is told now.
        failures += [*problems.broken_rules, *failures_of(run, "source", run.source, own, {})[0]]
        remedy = f"Repair the source, or the spec's keys, parents and max_orphans.\n{pages}"
        raise SourceInvalidError(listed("The source failed validation", failures, remedy))


@stage("validate the source")
def validate_source(run: Run, decisions: DatasetDecisions) -> None:
    spec, tables, suites = run.spec, run.source.subset.read_all(), {}
    decided = {name: decisions.of_source(name) for name in decisions.private}
    for name, table in tables.items():
        schema, suites[name] = table.schema, own_expectations(spec, "source", name)
        if own := decided.get(name):
            suites[name][:0] = source_suite(spec, name, schema, own)
            schema = released_schema(schema, own)
        build(own_expectations(spec, "output", name), schema.names)  # A typo must not wait.
    failures, pages = failures_of(run, "source", run.source, suites, decided)
    if failures:
        remedy = f"Repair the source, or the spec's expectations, rules and keys.\n{pages}"
        raise SourceInvalidError(listed("The source failed validation", failures, remedy))
    _check_enough(run, decisions, tables)
    check_target(tables, spec.target, decisions)
    growth = spec.rows / run.source_roots(decisions) if spec.rows else 1
    for name, own in decided.items():
        rows = run.source.tables()[name].rows
        check_limits("The release", round(rows * growth), len(own.released), "Ask for fewer rows.")
        summary = profile(tables[name], rows, own)
        run.record.log_text(profile_path(name, bool(spec.tables)), summary.model_dump_json())


def failures_of(
    run: Run,
    side: str,
    rows: TableRef,
    suites: Mapping[str, Sequence[Planned]],
    decided: Mapping[str, Decisions],
) -> tuple[list[str], str]:
    """Run each table's suite, and keep its Data Docs with the MLflow run. Gives what failed, and
    where those pages are."""
    spec, failures, pages, tables = run.spec, [], [], rows.tables()
    for name, suite in suites.items():
        if not tables[name].rows:  # The gate judges an empty table, and so may the user's suite.
            suite = [one for one in suite if not one.words]
        if not suite:
            continue
        forms = decided[name].forms if name in decided else Forms()
        title = f"{name if spec.tables else spec.name} {side}"
        validation = validate(title, tables[name].open(), suite, forms)
        folder = f"{side}/{name}" if spec.tables else side
        run.record.log_text(page := f"data_docs/{folder}/index.html", validation.page)
        prefix = f"{name}: " if spec.tables else ""
        for warning in validation.warnings:
            address = run.record.address(page)
            log.warning("Not critical: %s. Data Docs: %s", prefix + warning, address)
        failures += [prefix + one for one in validation.failures]
        pages += [run.record.address(page)] if validation.failures else []
    return failures, f"Data Docs: {' and '.join(pages)}"


def _check_enough(run: Run, decisions: DatasetDecisions, tables: Tables) -> None:
    count, policy, root = run.source_roots(decisions), run.spec.gate, decisions.graph.root
    if not decisions.tables:  # Nothing is learned of so few. The gate still holds a spec's limit.
        return
    if (check := source_rows(count, Terms(policy))).has_failed:
        unit = "rows" if decisions.is_flat else "families"
        raise GateRefusedError(
            f"The source has {count:,} {unit}, too few to protect: gate.min_rows is "
            f"{policy.min_rows:,}. Release a larger table.",
            Verdict(results=[check]),
        )
    own, roots = decisions.tables[root], decisions.dataset(tables).tables[root]
    check_enough_people(own.typed(roots), own, run.spec.holdout)
