"""A run's MLflow record: find an earlier one, or open a new one and close it however it ends."""

import datetime as dt
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from mlflow.entities import ViewType
from prefect.runtime import flow_run

from prefect_synth.tasks.runtime.identity import release_key
from prefect_synth.tasks.runtime.page import show_places
from prefect_synth.tasks.runtime.references import Snapshot
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.runtime.workspace import Workspace
from prefect_synth.tasks.stages.run import Run
from prefect_synth.tasks.tracking.record import SPEC, Record, client, experiment_id
from synth.errors import GateRefusedError, SourceInvalidError, SynthError
from synth.release.manifest import Manifest
from synth.release.store import ReleaseFolder
from synth.spec.reading import dump_spec
from synth.spec.whole import Spec

log = logging.getLogger("synth.release")
_PARAMETERS = {"model", "preset", "quality", "seed", "epochs", "max_minutes", "device", "relations"}
_PARAMETERS |= {"target", "holdout"}
_OUTCOMES = {SourceInvalidError: "source invalid", GateRefusedError: "refused"}


@stage("look for the same release")
def find_release(
    spec: Spec, source: Snapshot, workspace: Workspace, fresh: bool
) -> Manifest | None:
    """The release of this content, spec and seed, if there is one and it is whole."""
    _close_abandoned(spec, workspace)
    if fresh:
        return None
    same = f"tags.release_key = '{release_key(spec, source.content)}'"
    runs = client().search_runs([experiment_id(spec.name)], same, ViewType.ALL)
    run_ids = {run.info.run_id for run in runs}
    folder = ReleaseFolder(spec.out, spec.name)
    for release in reversed(folder.releases()):
        if release.mlflow_run_id not in run_ids:
            continue
        # Made again, a release that was rolled back would go live under a new id.
        if folder.is_rolled_back(release) or not (damage := folder.damage(release)):
            return release
        log.warning("Release %s is damaged, and is made again: %s.", release.release_id, damage[0])
        break
    return None


@contextmanager
def recorded(spec: Spec, as_of: dt.date, source: Snapshot, workspace: Workspace) -> Iterator[Run]:
    record = _open_record(spec, as_of, source, workspace)
    try:
        yield Run(spec, as_of, source, workspace, record)
    except SynthError as error:
        with suppress(Exception):  # If MLflow is what failed, the next run closes the record.
            record.end("FAILED", outcome=_OUTCOMES.get(type(error), "failed"), cause=str(error))
        raise
    except BaseException:
        with suppress(Exception):
            record.end("KILLED", outcome="interrupted")
        raise


def _close_abandoned(spec: Spec, workspace: Workspace) -> None:
    """This run holds the table, so a record of it that is still open has lost its process."""
    abandoned = f"tags.workspace = '{workspace.key}' AND attributes.status = 'RUNNING'"
    for run in client().search_runs([experiment_id(spec.name)], abandoned):
        Record(run_id=run.info.run_id).end("KILLED", outcome="interrupted")


@stage("open the MLflow record")
def _open_record(spec: Spec, as_of: dt.date, source: Snapshot, workspace: Workspace) -> Record:
    tags = {
        "workspace": workspace.key,
        "release_key": release_key(spec, source.content),
        "source_digest": source.content,
        "prefect_run_id": workspace.run_id,
    }
    record = Record.start(spec.name, flow_run.name, tags)
    options = {f"options.{key}": value for key, value in spec.settings}
    sizes = {"source_rows": source.rows, "rows": spec.rows or source.rows}
    params = spec.model_dump(include=_PARAMETERS) | options | sizes
    record.log_params(params | {"as_of": as_of, "protection.min_rows": spec.protection.min_rows})
    record.log_input(spec.name, source.content, spec.source_on(as_of))
    record.log_text(SPEC, dump_spec(spec))
    if (run := record.url()) and (runs := record.runs_url()):
        show_places(spec, "MLflow run", {"MLflow run": run, "The table's runs": runs})
    return record


@stage("close the MLflow record")
def close_trained(record: Record) -> None:
    record.end("FINISHED", outcome="trained")
