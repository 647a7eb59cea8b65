"""Publish a release, or find that it is published already."""

import datetime as dt
import logging

from mlflow.entities import ViewType
from pydantic import BaseModel

from prefect_synth.tasks.identity import release_key
from prefect_synth.tasks.recording import close_abandoned
from prefect_synth.tasks.references import Snapshot, TableRef
from prefect_synth.tasks.registry import set_champion
from prefect_synth.tasks.stage import stage
from prefect_synth.tasks.summary import ModelReport, show_link
from prefect_synth.tasks.tracking import Record, client, experiment_id
from prefect_synth.tasks.workspace import Workspace
from synth.metrics.scorecard import Scorecard
from synth.release.manifest import Column, Manifest, new_release_id
from synth.release.reports.card import render_card
from synth.release.store import ReleaseFolder
from synth.spec.whole import Spec
from synth.storage.location import Location
from synth.tables import Source

log = logging.getLogger("synth.release")


class Published(BaseModel):
    release: Manifest
    is_live: bool
    scores: Scorecard | None = None
    """None if an earlier run made the release."""
    model: ModelReport | None = None


@stage("look for the same release")
def find_release(spec: Spec, source: Snapshot, workspace: Workspace) -> Manifest | None:
    """The release of this content, spec and seed, if there is one."""
    close_abandoned(spec, workspace)
    same = f"tags.release_key = '{release_key(spec, source.content)}'"
    runs = client().search_runs([experiment_id(spec.name)], same, ViewType.ALL)
    run_ids = {run.info.run_id for run in runs}
    releases = ReleaseFolder(spec.out, spec.name).releases() if run_ids else []
    return next((release for release in releases if release.mlflow_run_id in run_ids), None)


@stage("publish the release")
def publish(
    spec: Spec,
    as_of: dt.date,
    output: TableRef,
    scores: Scorecard,
    model: ModelReport,
    record: Record,
    workspace: Workspace,
) -> Manifest:
    folder = ReleaseFolder(spec.out, spec.name)
    with folder.changing():
        for release in folder.releases():
            if release.mlflow_run_id == record.run_id:  # A first try got this far.
                return release
        now = dt.datetime.now(dt.UTC)
        schema = Source(output.location).schema
        release = Manifest(
            name=spec.name,
            release_id=new_release_id(now),
            created_at=now,
            as_of=as_of,
            model=spec.model,
            rows=output.rows,
            columns=[Column(name=f.name, type=str(f.type), nullable=f.nullable) for f in schema],
            files=[file.model_copy(update={"path": f"data/{file.path}"}) for file in output.files],
            mlflow_run_id=record.run_id,
            prefect_run_id=workspace.run_id,
        )
        card = render_card(release, model.treatments, scores, model.relations)
        folder.add(release, Location(output.location), card)
    return release


@stage("move latest and champion")
def promote(spec: Spec, as_of: dt.date, release: Manifest) -> bool:
    """Offer the release to readers, and say whether it is now the live one. Safe to repeat."""
    folder, record = ReleaseFolder(spec.out, spec.name), Record(run_id=release.mlflow_run_id)
    with folder.changing():
        if client().get_run(record.run_id).info.lifecycle_stage == "active":
            record.end("FINISHED", outcome="published", release_id=release.release_id)
        folder.offer(release, as_of)
        live = folder.live()
        if live and not set_champion(live):
            log.warning("This MLflow has no model for the live release, %s.", live.release_id)
        if spec.keep:
            folder.retain(spec.keep)
    show_link(spec, "Release", folder.location / release.release_id)
    return live == release
