"""Copy the approved files into the release store, with their card and manifest."""

import datetime as dt

from prefect_synth.tasks.runtime.references import TableRef
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.runtime.workspace import Workspace
from prefect_synth.tasks.stages.record_model import ModelReport
from prefect_synth.tasks.tracking.record import (
    Record,
)
from synth.fitting.decisions import Decisions
from synth.gate import Approved
from synth.metrics.scorecard import Scorecard
from synth.release.manifest import Column, Manifest, new_release_id
from synth.release.reports.card import render_card
from synth.release.store import ReleaseFolder
from synth.spec.whole import Spec
from synth.storage.location import Location
from synth.tables import Source


@stage("publish the release")
def publish(
    spec: Spec,
    as_of: dt.date,
    approved: Approved,
    output: TableRef,
    decisions: Decisions,
    scores: Scorecard,
    model: ModelReport,
    record: Record,
    workspace: Workspace,
) -> Manifest:
    approved.check(output.files)  # `add` then holds the copies to these same digests.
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
        card = render_card(release, decisions, scores, model.relations)
        folder.add(release, Location(output.location), card)
    return release
