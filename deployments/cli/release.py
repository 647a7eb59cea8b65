"""`synth release`: the release flow in this process, with progress bars."""

import datetime as dt
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from prefect_synth.deployments.cli.options import (
    Device,
    Epochs,
    Epsilon,
    MaxMinutes,
    Model,
    Out,
    Person,
    Seed,
    Source,
    Target,
)
from prefect_synth.deployments.cli.terminal import (
    console,
    print_checks,
    print_decisions,
    print_scores,
    progress_bars,
)
from prefect_synth.tasks.runtime.home import home_path
from prefect_synth.tasks.runtime.imports import preload
from synth.spec.columns import Role
from synth.spec.reading import load_spec
from synth.spec.whole import Spec
from synth.storage.location import Location

if TYPE_CHECKING:
    from prefect_synth.tasks.runtime.results import Published, Waiting

WAITS = 5


def release(
    source: Source,
    out: Out = None,
    name: Annotated[str | None, Option(help="The table's name. [default: SOURCE's stem]")] = None,
    model: Model = None,
    rows: Annotated[int | None, Option(help="Rows to release. [default: the source's]")] = None,
    target: Target = None,
    person: Person = None,
    epsilon: Epsilon = None,
    seed: Seed = None,
    epochs: Epochs = None,
    max_minutes: MaxMinutes = None,
    device: Device = None,
    as_of: Annotated[
        dt.datetime | None,
        Option(formats=["%Y-%m-%d"], metavar="YYYY-MM-DD", help="The date, for a backfill."),
    ] = None,
    accept_changes: Annotated[
        bool, Option("--accept-changes", help="Go on although the source's shape has changed.")
    ] = False,
    fresh: Annotated[
        bool, Option("--fresh", help="Draw every row anew, and carry none of the live release's.")
    ] = False,
    dask: Annotated[
        str | None, Option(metavar="ADDRESS", help="Sample on this Dask scheduler's workers.")
    ] = None,
) -> None:
    """Train, check the synthetic rows, and publish them if they pass."""
    spec = load_spec(
        source,
        out=out,
        name=name,
        model=model,
        rows=rows,
        target=target,
        person=person,
        epsilon=epsilon,
        seed=seed,
        epochs=epochs,
        max_minutes=max_minutes,
        device=device,
        dask=dask,
    )
    release_here(spec, as_of.date() if as_of else None, accept_changes, fresh)


def release_here(
    spec: Spec, as_of: dt.date | None = None, accept_changes: bool = False, fresh: bool = False
) -> None:
    from prefect_synth.deployments.servers.connection import prefect_api
    from prefect_synth.tasks.runtime.failures import plain_failures

    _check_at_a_glance(spec, as_of or spec.today())
    with plain_failures("run the release"), progress_bars() as show:
        show("start Prefect", 0)
        with prefect_api(meanwhile="prefect_synth.flows.release", then=_get_ready) as page:
            from prefect_synth import Waiting
            from prefect_synth import release as flow
            from prefect_synth.tasks.runtime.progress import watcher

            show("start Prefect", 1)
            watcher.set(show)
            published = flow(spec, as_of, accept_changes, fresh=fresh)
    if published.is_new:
        _print_findings(published)
    if isinstance(published, Waiting):
        _print_waiting(published)
        raise Exit(WAITS)
    _print_outcome(published)
    print_places(spec, published, page)


def _check_at_a_glance(spec: Spec, date: dt.date) -> None:
    """A bad date, file or size need not wait for the servers."""
    from synth.sources.opening import check_source
    from synth.sources.source import check_limits

    spec.check_date(date)
    is_at_hand = "://" not in spec.source and not spec.tables
    width = check_source(spec.source_on(date), spec) if is_at_hand else None
    dropped = sum(one.role == Role.DROP for one in spec.columns.values())
    if spec.rows:
        check_limits(
            "The release", spec.rows, max((width or 1) - dropped, 1), "Ask for fewer rows."
        )


def _get_ready() -> None:
    """What most runs will need, while a private server is still waited for."""
    from prefect_synth.tasks.tracking.record import open_embedded_store

    preload("prefect_synth.flows.making")
    open_embedded_store()


def _print_findings(made: "Published | Waiting") -> None:
    from prefect_synth.tasks.stages.record_model import ModelReport
    from prefect_synth.tasks.tracking.record import MODEL_REPORT, Record
    from synth.release.reports.relations import kept_relations

    record = Record(run_id=made.release.mlflow_run_id)
    model = ModelReport.model_validate_json(record.read_text(MODEL_REPORT) or "")
    print_scores(made.scores)
    print_checks(made.verdict)
    print_decisions(model.treatments, kept_relations(model.relations, made.verdict))


def _print_waiting(waiting: "Waiting") -> None:
    release, news = waiting.release, "The gate passed." if waiting.is_new else "Unchanged."
    console.print(f"{news} {release.rows:,} rows wait for approval as {release.release_id}.")
    console.print(f"  Report  {waiting.report}\n  Rows    {waiting.preview}")
    console.print(f"  Decide  {waiting.command}")


def _print_outcome(published: "Published") -> None:
    release = published.release
    if published.is_new:
        console.print(f"The gate passed. Published {release.rows:,} rows as {release.release_id}.")
    else:
        console.print(f"Unchanged: this source, spec and seed are release {release.release_id}.")


def print_places(spec: Spec, published: "Published", page: str | None) -> None:
    from prefect_synth.tasks.tracking.record import REPORT, Record

    if not published.is_live:
        console.print("It is not live: it was rolled back, or a later date's release is live.")
    release, folder = published.release, Location(spec.out) / spec.name
    where = folder / ("latest" if published.is_live and folder.is_local else release.release_id)
    console.print(f"  Data    {where / 'data'}\n  Card    {where / 'card.html'}")
    console.print(f"  Report  {Record(run_id=release.mlflow_run_id).address(REPORT)}")
    run = f"{page}/runs/flow-run/{release.prefect_run_id}" if page else None
    console.print(f"  Runs    {run or f'in {home_path()}; `synth up` opens Prefect and MLflow'}")
