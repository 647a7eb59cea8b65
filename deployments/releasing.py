"""`synth release`: the release flow in this process, with progress bars."""

import datetime as dt
from typing import TYPE_CHECKING

from prefect_synth.deployments.servers import prefect_api
from prefect_synth.deployments.terminal import console, print_decisions, print_scores, progress_bars
from prefect_synth.tasks.failures import plain_failures
from prefect_synth.tasks.home import home, home_path
from synth.release.store import ReleaseFolder
from synth.spec.reading import load_spec
from synth.spec.whole import Spec
from synth.storage.location import Location
from synth.tables import Source, write_blocks
from synth.tables.example import TARGET, example_table

if TYPE_CHECKING:
    from prefect_synth.tasks.publishing import Published


def release_here(spec: Spec, as_of: dt.date | None = None, accept_changes: bool = False) -> None:
    if "://" not in spec.source:  # A bad file need not wait for the servers.
        Source(spec.source_on(as_of or spec.today()))
    with plain_failures("run the release"), progress_bars() as show:
        show("start Prefect", 0)
        with prefect_api(meanwhile="prefect_synth.flows.release") as page:
            from prefect_synth.flows.release import release
            from prefect_synth.tasks.progress import watcher

            show("start Prefect", 1)
            watcher.set(show)
            published = release(spec, as_of, accept_changes)
    _report(spec, published, page)


def release_example(out: str | None) -> None:
    table, source = example_table(), Location(home()) / "example" / "payments.parquet"
    write_blocks([table], table.schema, source)
    console.print(f"Releasing {table.num_rows:,} made-up card payments from {source}")
    release_here(load_spec(str(source), out=out, target=TARGET))


def _report(spec: Spec, published: "Published", page: str | None) -> None:
    from prefect_synth.tasks.tracking import REPORT, Record

    release, folder = published.release, ReleaseFolder(spec.out, spec.name)
    if published.scores and published.model:
        print_scores(published.scores.headline())
        print_decisions(published.model.treatments, published.model.relations)
        console.print(f"The gate passed. Published {release.rows:,} rows as {release.release_id}.")
    else:
        console.print(f"Unchanged: this source, spec and seed are release {release.release_id}.")
    if not published.is_live:
        console.print("It is not live: it was rolled back, or a later date's release is live.")
    has_link = published.is_live and folder.location.is_local
    where = folder.location / ("latest" if has_link else release.release_id)
    console.print(f"  Data    {where / 'data'}\n  Card    {where / 'card.html'}")
    console.print(f"  Report  {Record(run_id=release.mlflow_run_id).address(REPORT)}")
    run = f"{page}/runs/flow-run/{release.prefect_run_id}" if page else None
    console.print(f"  Runs    {run or f'in {home_path()}; `synth up` opens Prefect and MLflow'}")
