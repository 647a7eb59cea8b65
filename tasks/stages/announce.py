"""Say how a release ended: as a Prefect event, and to the flow's caller."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from prefect.events import emit_event

from prefect_synth.tasks.runtime.results import Published
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.tracking.record import Record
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
    is_news = published.is_new or (published.is_live and not was_live)
    _emit("published" if is_news else "unchanged", spec.name, payload, published.is_live)
    return published


@contextmanager
def refusals_announced(table: str) -> Iterator[None]:
    try:
        yield
    except (GateRefusedError, SourceInvalidError) as error:
        what = "source" if isinstance(error, SourceInvalidError) else "output"
        _emit("refused", table, {"refused": what, "reason": str(error)})
        raise


def _emit(outcome: str, table: str, payload: Mapping[str, Any], is_live: bool = False) -> None:
    """A user's automations match on a resource's labels only, so `synth.live` is one."""
    resource = {
        "prefect.resource.id": f"synth.table.{table}",
        "prefect.resource.name": table,
        "synth.live": str(is_live).lower(),
    }
    emit_event(f"synth.release.{outcome}", resource, payload=dict(payload))
