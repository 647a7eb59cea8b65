"""Say how a release ended: on its page, as a Prefect event, and to the flow's caller."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from mlflow import MlflowException
from prefect.events import emit_event

from prefect_synth.tasks.runtime.outcome import Outcome, show_outcome
from prefect_synth.tasks.runtime.results import Published
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.stages.overview import show_releases
from prefect_synth.tasks.tracking.record import REPORT, Record
from synth.errors import GateRefusedError, SourceInvalidError
from synth.metrics.scores import Scorecard
from synth.release.manifest import Manifest
from synth.release.store import ReleaseFolder
from synth.spec.whole import Spec


@stage("announce the release")
def announce(spec: Spec, release: Manifest, scores: Scorecard | None, was_live: bool) -> Published:
    """An earlier run's release that only now goes live is news to its readers too."""
    folder = ReleaseFolder(spec.out, spec.name)
    published = Published(
        location=str(folder.data(release)),
        rows=release.rows,
        mlflow_run_id=release.mlflow_run_id,
        verdict=Record(run_id=release.mlflow_run_id).verdict(),
        release=release,
        scores=scores.headline() if scores else [],
        is_new=scores is not None,
        is_live=folder.live() == release,
    )
    payload = published.model_dump(include={"location", "rows", "mlflow_run_id"})
    payload |= release.model_dump(mode="json", include={"release_id", "as_of"})
    show_outcome(*_outcome(folder, published, was_live), places_of(folder, release))
    show_releases(spec)
    is_news = published.is_new or (published.is_live and not was_live)
    emit("published" if is_news else "unchanged", spec.name, payload, published.is_live)
    return published


def places_of(folder: ReleaseFolder, release: Manifest) -> dict[str, str]:
    """Its rows, as pandas reads them, and its report if this MLflow has that."""
    data, tables = folder.data(release), release.tables or {}
    places = {"Data": "\n".join(str(data / name) for name in tables) or str(data)}
    with suppress(MlflowException):
        places["Report"] = Record(run_id=release.mlflow_run_id).address(REPORT)
    return places


def _outcome(folder: ReleaseFolder, published: Published, was_live: bool) -> tuple[Outcome, str]:
    release, live = published.release, folder.live()
    what = f"Release {release.release_id} ({release.rows:,} rows, as of {release.as_of})"
    if published.is_live and was_live:
        return Outcome.UNCHANGED, f"{what} stays live. Nothing called for a new one."
    if published.is_live:
        return Outcome.LIVE, f"{what} is now the one that readers get."
    why = "was rolled back" if folder.is_rolled_back(release) else "is a backfill"
    stays = f" Release {live.release_id}, as of {live.as_of}, stays live." if live else ""
    return Outcome.NOT_LIVE, f"{what} {why}.{stays}"


@contextmanager
def refusals_announced(spec: Spec) -> Iterator[None]:
    try:
        yield
    except (GateRefusedError, SourceInvalidError) as error:
        what = "source" if isinstance(error, SourceInvalidError) else "output"
        emit("refused", spec.name, {"refused": what, "reason": str(error)})
        with suppress(Exception):  # The refusal is what the caller must hear of.
            show_releases(spec)
        raise


def emit(outcome: str, table: str, payload: Mapping[str, Any], is_live: bool = False) -> None:
    """A user's automations match on a resource's labels only, so `synth.live` is one."""
    resource = {
        "prefect.resource.id": f"synth.table.{table}",
        "prefect.resource.name": table,
        "synth.live": str(is_live).lower(),
    }
    emit_event(f"synth.release.{outcome}", resource, payload=dict(payload))
