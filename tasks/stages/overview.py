"""A table's releases as one Prefect artifact: the stored ones, and those that got no further than
the gate or a sign-off."""

import datetime as dt
from collections.abc import Mapping
from functools import partial
from typing import Any

from prefect import get_client
from prefect.client.schemas.actions import ArtifactCreate
from prefect.runtime import flow_run

from prefect_synth.tasks.runtime.page import artifact_key, markdown_places, markdown_text
from prefect_synth.tasks.runtime.workspace import table_key
from prefect_synth.tasks.tracking.record import REPORT, Record, client, experiment_id
from synth.metrics.scores import HEADLINE
from synth.release.history import Standing, history
from synth.release.store import ReleaseFolder
from synth.spec.release import ReleaseSpec

MAX_LISTED, MAX_PAGES = 30, 3
_UNPUBLISHED = ("waiting", "rejected", "replaced", "refused")
_EFFICACY = ("efficacy/f1", "efficacy/macro_f1", "efficacy/r2")
_SCORES = ("fidelity/detection", *_EFFICACY, "privacy/membership_density/auc")

Row = dict[str, str]


def show_releases(spec: ReleaseSpec) -> None:
    folder, rows = ReleaseFolder(spec.out, spec.name), _rows(spec)
    live = folder.live()
    titles = ["Release", "State", "As of", "Rows", *(HEADLINE[name] for name in _SCORES), "Links"]
    titles = [title for title in titles if any(title in row for row in rows)]
    cells = [titles, ["---"] * len(titles), *([row.get(t, "-") for t in titles] for row in rows)]
    parts = [
        f"## Releases of {markdown_text(spec.name)}",
        markdown_places({"Live data": folder.data(live)}) if live else "None is live.",
        "\n".join(f"| {' | '.join(row)} |" for row in cells) if rows else "",
        f"The newest come first. Listed on {dt.datetime.now(dt.UTC):%Y-%m-%d at %H:%M} UTC.",
    ]
    card = {"key": artifact_key(spec, "releases"), "type": "markdown", "description": "Releases"}
    card |= {"data": "\n\n".join(parts), "flow_run_id": flow_run.id}
    with get_client(sync_client=True) as prefect:  # A rollback from a shell is in no run.
        prefect.create_artifact(ArtifactCreate.model_validate(card))


def _rows(spec: ReleaseSpec) -> list[Row]:
    """The newest, and the live one however old it is."""
    runs, dated = _newest_runs(spec), []
    for release, standing in history(ReleaseFolder(spec.out, spec.name)):
        row = {"Release": release.release_id, "As of": str(release.as_of)}
        row |= {"State": "**live**" if standing is Standing.LIVE else standing}
        row |= {"Rows": f"{release.rows:,}"}
        dated.append((release.created_at.timestamp(), row, runs.pop(release.mlflow_run_id, None)))
    for run in runs.values():
        tags = run.data.tags
        if tags.get("outcome") in _UNPUBLISHED and _scores(run.data.metrics):
            row = {"Release": markdown_text(tags.get("release_id", "-")), "State": tags["outcome"]}
            row |= {"As of": markdown_text(run.data.params["as_of"])}
            dated.append((run.info.start_time / 1000, row, run))
    dated.sort(key=lambda one: -one[0])
    return [
        row | (_scores(run.data.metrics) | {"Links": _links(run)} if run else {})
        for place, (_, row, run) in enumerate(dated)
        if place < MAX_LISTED or row["State"] == "**live**"
    ]


def _newest_runs(spec: ReleaseSpec) -> dict[str, Any]:
    """Each comes with hundreds of metrics, so no more are fetched than fill the list."""
    own, live = f"tags.workspace = '{table_key(spec)}'", ReleaseFolder(spec.out, spec.name).live()
    search = partial(client().search_runs, [experiment_id(spec.name)], own, max_results=MAX_LISTED)
    runs: dict[str, Any] = {}
    token = None
    for _ in range(MAX_PAGES):
        page = search(page_token=token)
        runs |= {run.info.run_id: run for run in page}
        is_full = sum(bool(_scores(run.data.metrics)) for run in runs.values()) >= MAX_LISTED
        if not (token := page.token) or (is_full and (not live or live.mlflow_run_id in runs)):
            break
    return runs


def _scores(metrics: Mapping[str, float]) -> Row:
    found = {name: metrics.get(name, metrics.get(f"families/{name}")) for name in _SCORES}
    return {HEADLINE[name]: f"{value:.3f}" for name, value in found.items() if value is not None}


def _links(run: Any) -> str:
    """The run's is relative to an artifact's page. A worker and a browser may know Prefect by two
    names, and its pages may be under any path, as a Cloud workspace's are."""
    links = {"run": f"../../runs/flow-run/{run.data.tags['prefect_run_id']}"}
    if report := Record.of(run).url(f"/artifacts/{REPORT}"):
        links = {"report": report} | links
    return ", ".join(f"[{label}](<{address}>)" for label, address in links.items())
