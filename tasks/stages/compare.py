"""Stop a source whose shape has changed since its last release, and note one that has drifted."""

import datetime as dt
import logging

import pyarrow as pa
from pydantic import BaseModel

from prefect_synth.tasks.runtime.failures import listed
from prefect_synth.tasks.runtime.references import Snapshot
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.tracking.record import (
    PROFILE,
    SCORECARD,
    Record,
)
from synth.errors import SourceInvalidError
from synth.metrics.scorecard import Scorecard
from synth.release import changes
from synth.release.manifest import Manifest
from synth.release.store import ReleaseFolder
from synth.spec.columns import Role
from synth.spec.whole import Spec

log = logging.getLogger("synth.release")


class SourceReport(BaseModel):
    accepted_changes: list[str] = []
    drift: dict[str, float] = {}
    last_release_id: str | None = None
    last_scores: Scorecard | None = None


@stage("compare with the last release")
def compare_with_last(
    spec: Spec, as_of: dt.date, source: Snapshot, record: Record, accept_changes: bool
) -> SourceReport:
    report = _compare_with_last(spec, as_of, source.subset.read(), source.rows, accept_changes)
    shifts = report.drift.values()
    record.log_metrics({"drift/columns": len(shifts), "drift/most": max(shifts, default=0)})
    return report


@stage("compare with the live release")
def compare_with_live(
    spec: Spec, as_of: dt.date, source: Snapshot, existing: Manifest, accept_changes: bool
) -> None:
    """A source that is back to what it once was, such as a stale export, is a change too."""
    folder = ReleaseFolder(spec.out, spec.name)
    live = folder.live()
    if live and existing.created_at < live.created_at and folder.admits(existing, as_of):
        _compare_with_last(spec, as_of, source.subset.read(), source.rows, accept_changes)
        log.warning("`latest` moves back from %s to %s.", live.release_id, existing.release_id)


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
    if text := earlier.read_text(PROFILE):
        before = changes.Profile.model_validate_json(text)
        kept = table.select([name for name in table.column_names if name in released])
        diff += changes.collapses(before, kept, rows, spec.min_row_share)
        drift = changes.drift(before, kept)
    else:
        log.warning("This MLflow has no record of %s: only types are compared.", last.release_id)
    if diff and not accept:
        remedy = "If that is intended, run once with --accept-changes (in the UI: Accept changes)."
        heading = f"The source has changed since release {last.release_id}"
        raise SourceInvalidError(listed(heading, diff, remedy))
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
    if pointer and not pointer.is_later_than(as_of) and (live := folder.live()):
        return live
    rolled_back = pointer.rolled_back if pointer else []
    newest_first = [r for r in reversed(folder.releases()) if r.release_id not in rolled_back]
    return min(newest_first, key=lambda release: abs(release.as_of - as_of), default=None)
