"""Check the source before any training, and the written rows before any publishing."""

import datetime as dt
import logging
from collections.abc import Sequence

import pyarrow as pa
from pydantic import BaseModel

from prefect_synth.tasks.expectations import build, validate
from prefect_synth.tasks.references import Snapshot, TableRef
from prefect_synth.tasks.stage import stage
from prefect_synth.tasks.suites import output_suite, own_checks, source_suite
from prefect_synth.tasks.tracking import SCORECARD, Record
from synth.columns.roles import Treatment
from synth.errors import GateRefusedError, SourceInvalidError
from synth.fitting.roles import assign_roles
from synth.metrics.scorecard import Scorecard, check_target
from synth.release import changes
from synth.release.manifest import Manifest
from synth.release.store import ReleaseFolder
from synth.spec.columns import Role
from synth.spec.whole import Spec
from synth.tables import check_limits

log = logging.getLogger("synth.release")
_PROFILE = "source_profile.json"
_MOST_LISTED = 20


class SourceReport(BaseModel):
    accepted_changes: list[str] = []
    drift: dict[str, float] = {}
    last_release_id: str | None = None
    last_scores: Scorecard | None = None


@stage("validate the source")
def validate_source(
    spec: Spec, as_of: dt.date, source: Snapshot, record: Record, accept_changes: bool
) -> SourceReport:
    table = source.sample.read()
    report = _compare_with_last(spec, as_of, table, source.rows, accept_changes)
    shifts = report.drift.values()
    record.log_metrics({"drift/columns": len(shifts), "drift/most": max(shifts, default=0)})
    treatments = assign_roles(table, spec.columns, spec.protection)
    released = [treatment.name for treatment in treatments if treatment.role != Role.DROP]
    build(own_checks(spec.expectations.output), released)  # A typo must not wait for training.
    validation = validate("source", source.open(), list(source_suite(spec, table.schema)))
    record.log_text("data_docs/source/index.html", validation.page)
    if validation.failures:
        remedy = "Mend the source, or the spec's expectations, rules and keys."
        raise SourceInvalidError(
            _listed("The source failed validation", validation.failures, remedy)
        )
    _check_sizes(spec, source.rows, len(released))
    if spec.target is not None:
        check_target(table, spec.target, spec.columns, spec.protection)
    profile = changes.profile(table, source.rows, treatments, spec.protection)
    record.log_text(_PROFILE, profile.model_dump_json())
    return report


@stage("compare with the live release")
def validate_return(
    spec: Spec, as_of: dt.date, source: Snapshot, existing: Manifest, accept_changes: bool
) -> None:
    """A source that is back to what it once was, such as a stale export, is a change too."""
    folder = ReleaseFolder(spec.out, spec.name)
    live = folder.live()
    if live and existing.created_at < live.created_at and folder.admits(existing, as_of):
        _compare_with_last(spec, as_of, source.sample.read(), source.rows, accept_changes)
        log.warning("`latest` moves back from %s to %s.", live.release_id, existing.release_id)


@stage("validate the output")
def validate_output(
    spec: Spec,
    source: Snapshot,
    train: TableRef,
    output: TableRef,
    treatments: list[Treatment],
    record: Record,
) -> None:
    real, written = train.read(), output.open()
    released = [treatment.name for treatment in treatments if treatment.role != Role.DROP]
    # Great Expectations sees pandas' types, so the schemas are compared in Arrow.
    if written.schema.equals(real.select(released).schema):
        suite = output_suite(spec, spec.rows or source.rows, real, treatments)
        validation = validate("output", written, list(suite))
        record.log_text("data_docs/output/index.html", validation.page)
        failures = validation.failures
    else:
        failures = ["the table: its schema is not the source's"]
    if failures:
        remedy = "The last release stays live. Check those columns' roles and expectations."
        raise GateRefusedError(_listed("The synthetic rows failed validation", failures, remedy))


def _compare_with_last(
    spec: Spec, as_of: dt.date, table: pa.Table, rows: int, accept: bool
) -> SourceReport:
    last = _last_release(ReleaseFolder(spec.out, spec.name), as_of)
    if last is None:
        return SourceReport()
    dropped = {name for name, column in spec.columns.items() if column.role == Role.DROP}
    released = {column.name: column.type for column in last.columns if column.name not in dropped}
    diff = changes.schema_changes(released, table.schema, reviewed=spec.columns)
    drift, earlier = {}, Record(run_id=last.mlflow_run_id)
    if text := earlier.read_text(_PROFILE):
        before = changes.Profile.model_validate_json(text)
        kept = table.select([name for name in table.column_names if name in released])
        diff += changes.collapses(before, kept, rows, spec.min_row_share)
        drift = changes.drift(before, kept)
    else:
        log.warning("This MLflow has no record of %s: only types are compared.", last.release_id)
    if diff and not accept:
        remedy = "If that is intended, run once with --accept-changes (in the UI: Accept changes)."
        heading = f"The source has changed since release {last.release_id}"
        raise SourceInvalidError(_listed(heading, diff, remedy))
    if drift:
        log.warning("Drift since the last release, in %s.", ", ".join(map(repr, drift)))
    scores = earlier.read_text(SCORECARD)
    return SourceReport(
        accepted_changes=diff,
        drift=drift,
        last_release_id=last.release_id,
        last_scores=Scorecard.model_validate_json(scores) if scores else None,
    )


def _last_release(folder: ReleaseFolder, as_of: dt.date) -> Manifest | None:
    """The live release, or for a backfill the one nearest in date."""
    pointer = folder.pointer()
    if pointer and as_of >= pointer.as_of and (live := folder.live()):
        return live
    rolled_back = pointer.rolled_back if pointer else []
    newest_first = [r for r in reversed(folder.releases()) if r.release_id not in rolled_back]
    return min(newest_first, key=lambda release: abs(release.as_of - as_of), default=None)


def _check_sizes(spec: Spec, source_rows: int, columns: int) -> None:
    if source_rows < spec.gate.min_rows:
        raise GateRefusedError(
            f"The source has {source_rows:,} rows, too few to protect: gate.min_rows is "
            f"{spec.gate.min_rows:,}. Release a larger table."
        )
    check_limits("The release", spec.rows or source_rows, columns, "Ask for fewer rows.")


def _listed(heading: str, items: Sequence[str], remedy: str) -> str:
    more = [f"and {len(items) - _MOST_LISTED} more"] if len(items) > _MOST_LISTED else []
    return "\n  ".join([f"{heading}:", *items[:_MOST_LISTED], *more]) + f"\n{remedy}"
