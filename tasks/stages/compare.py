"""Stop a source whose shape has changed since its last release, and note one that has drifted."""

import datetime as dt
import logging
from collections.abc import Mapping
from typing import TYPE_CHECKING

import pyarrow as pa
from pydantic import BaseModel

from prefect_synth.tasks.runtime.failures import listed
from prefect_synth.tasks.runtime.references import Snapshot
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.tracking.record import SCORECARD, Record, profile_path
from synth.dataset.folding import ROWS
from synth.errors import SourceInvalidError
from synth.metrics.scores import Scorecard, read_scorecard
from synth.release.manifest import Manifest
from synth.release.profile import Profile, collapses, drift, schema_diff
from synth.release.store import ReleaseFolder
from synth.spec.columns import ColumnSpec, Role
from synth.spec.whole import Spec

if TYPE_CHECKING:
    from prefect_synth.tasks.stages.run import Run

log = logging.getLogger("synth.release")


class SourceReport(BaseModel):
    accepted_changes: list[str] = []
    drift: dict[str, float] = {}
    last_release_id: str | None = None
    last_scores: Scorecard | None = None
    is_like_live: bool = False
    """Whether those are the live release's, of a like source, as well protected."""


@stage("compare with the last release")
def compare_with_last(run: "Run", accept_changes: bool) -> SourceReport:
    report = _compare(run.spec, run.as_of, run.source, accept_changes)
    shifts = report.drift.values()
    run.record.log_metrics({"drift/columns": len(shifts), "drift/most": max(shifts, default=0)})
    return report


@stage("compare with the live release")
def compare_with_live(
    spec: Spec, as_of: dt.date, source: Snapshot, existing: Manifest, accept_changes: bool
) -> None:
    """A source that is back to what it once was, such as a stale export, is a change too."""
    folder = ReleaseFolder(spec.out, spec.name)
    live = folder.live()
    if live and existing.created_at < live.created_at and folder.admits(existing, as_of):
        _compare(spec, as_of, source, accept_changes)
        log.warning("`latest` moves back from %s to %s.", live.release_id, existing.release_id)


def _compare(spec: Spec, as_of: dt.date, source: Snapshot, accept: bool) -> SourceReport:
    folder = ReleaseFolder(spec.out, spec.name)
    if not (last := _last_release(folder, as_of)):
        return SourceReport()
    if (is_live := last == folder.live()) and (warning := last.protection_warning()):
        log.warning("%s", warning)
    earlier = Record(run_id=last.mlflow_run_id)
    if not (scores := earlier.read_text(SCORECARD)):
        log.warning("This MLflow has no record of %s: only types are compared.", last.release_id)
    diff, shifts = _differences(spec, source, last, earlier)
    shrinking = _shrinking(spec, source, last)
    heading = f"The {'source' if diff else 'size'} has changed since release {last.release_id}"
    if (diff := diff + shrinking) and not accept:
        remedy = "If that is intended, run once with --accept-changes."
        raise SourceInvalidError(listed(heading, diff, remedy))
    if shifts:
        log.warning("Drift since the last release, in %s.", ", ".join(map(repr, shifts)))
    return SourceReport(
        accepted_changes=diff,
        drift=shifts,
        last_release_id=last.release_id,
        last_scores=read_scorecard(scores) if scores else None,
        is_like_live=is_live and not (shifts or accept or last.has_older_protection),
    )


def _differences(
    spec: Spec, source: Snapshot, last: Manifest, earlier: Record
) -> tuple[list[str], dict[str, float]]:
    """The diff and the drift of every table. A new table is in the spec, so it was reviewed."""
    schemas = (
        {n: t.columns for n, t in last.tables.items()} if last.tables else {ROWS: last.columns}
    )
    wholes, subsets, diff = source.tables(), source.subset.tables(), []
    shifts: dict[str, float] = {}
    for name, columns in schemas.items():
        if name not in wholes:
            diff.append(f"- the table {name!r} is gone")
            continue
        table, prefix = subsets[name].read(), f"{name}." if spec.tables else ""
        said = spec.tables[name].columns if spec.tables else spec.columns
        cut = _cut(said, table.schema)
        released = {column.name: column.type for column in columns if column.name not in cut}
        own = schema_diff(released, table.schema, reviewed={*said, *cut})
        if text := earlier.read_text(profile_path(name, bool(last.tables))):
            before = Profile.model_validate_json(text)
            kept = table.select([column for column in table.column_names if column in released])
            own += collapses(before, kept, wholes[name].rows, spec.min_row_share)
            shifts |= {prefix + key: shift for key, shift in drift(before, kept).items()}
        diff += [f"{line}, in {name!r}" if spec.tables else line for line in own]
    return diff, shifts


def _shrinking(spec: Spec, source: Snapshot, last: Manifest) -> list[str]:
    """A slip in `rows` can do to readers what a cut-off source does. A database counts by roots."""
    before = last.tables[last.root].rows if last.tables and last.root else last.rows
    rows = spec.rows or source.tables()[spec.root or ROWS].rows
    if spec.rows and spec.history:  # It counts people.
        if spec.history.of not in source.arrow_schema().names:
            return []
        people = len(source.open().read([spec.history.of]).column(0).unique())
        rows = round(rows * source.rows / people)
    is_cut = rows < before * spec.min_row_share
    return [f"~ the release would shrink from {before:,} rows to {rows:,}"] if is_cut else []


def _cut(said: Mapping[str, ColumnSpec], schema: pa.Schema) -> set[str]:
    """The columns that the spec drops, and the structs of which it drops a field."""
    dropped = {name for name, column in said.items() if column.role == Role.DROP}
    structs = (one.name for one in schema if pa.types.is_struct(one.type))
    return dropped | {s for s in structs if any(name.startswith(f"{s}.") for name in dropped)}


def _last_release(folder: ReleaseFolder, as_of: dt.date) -> Manifest | None:
    """The live release, or for a backfill the one nearest in date."""
    pointer = folder.pointer()
    if pointer and not pointer.is_later_than(as_of) and (live := folder.live()):
        return live
    rolled_back = pointer.rolled_back if pointer else []
    newest_first = [r for r in reversed(folder.releases()) if r.release_id not in rolled_back]
    return min(newest_first, key=lambda release: abs(release.as_of - as_of), default=None)
