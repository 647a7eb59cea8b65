"""Copy approved files into the store: a release with its card and manifest, or a sample."""

import datetime as dt

from prefect_synth.tasks.runtime.page import show_link
from prefect_synth.tasks.runtime.references import TableRef
from prefect_synth.tasks.runtime.results import Sampled
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.runtime.workspace import Workspace
from prefect_synth.tasks.stages.fetch_champion import Champion
from prefect_synth.tasks.stages.gate import Evidence
from prefect_synth.tasks.tracking.record import Record
from synth.fitting.decisions import PROTECTION_VERSION
from synth.gate import Approved
from synth.release.manifest import Column, Manifest, Table
from synth.release.store import ReleaseFolder
from synth.spec.whole import Spec
from synth.storage.location import Location
from synth.tables.related.folding import ROWS


@stage("publish the release")
def publish(
    approved: Approved,
    output: TableRef,
    evidence: Evidence,
    release_id: str,
    as_of: dt.date,
    record: Record,
    workspace: Workspace,
) -> Manifest:
    method, spec = evidence.method, evidence.method.spec
    folder = ReleaseFolder(spec.out, spec.name)
    with folder.changing():
        for release in folder.releases():
            if release.mlflow_run_id == record.run_id:  # A first try got this far.
                return release
        now, tables = dt.datetime.now(dt.UTC), _described(output, spec)
        release = Manifest(
            name=spec.name,
            release_id=release_id,
            created_at=now,
            as_of=as_of,
            model=spec.model,
            rows=output.rows,
            columns=tables[spec.root or ROWS].columns,
            files=[file.model_copy(update={"path": f"data/{file.path}"}) for file in output.files],
            mlflow_run_id=record.run_id,
            prefect_run_id=workspace.run_id,
            protection_version=PROTECTION_VERSION,
            root=spec.root,
            tables=tables if spec.tables else None,
            **method.manifest_keys(),
        )
        card = method.card(release, evidence.scores, approved.verdict, evidence.model.relations)
        folder.add(approved, release, Location(output.location), card)
    return release


@stage("publish the sample")
def publish_sample(approved: Approved, output: TableRef, champion: Champion) -> Sampled:
    folder = ReleaseFolder(champion.spec.out, champion.spec.name)
    with folder.changing():
        target = folder.add_sample(
            approved, champion.run_id, output.files, Location(output.location)
        )
    show_link(champion.spec, "Sample", target)
    return Sampled(
        location=str(target),
        rows=output.rows,
        mlflow_run_id=champion.release.mlflow_run_id,
        verdict=approved.verdict,
    )


def _described(output: TableRef, spec: Spec) -> dict[str, Table]:
    return {
        name: Table(
            rows=table.rows,
            is_public=name in spec.public,
            columns=[
                Column(name=one.name, type=str(one.type), nullable=one.nullable)
                for one in table.arrow_schema()
            ],
        )
        for name, table in output.tables().items()
    }
