"""Say how a release ended: as a Prefect event, and to the flow's caller."""

from prefect_synth.tasks.runtime import events
from prefect_synth.tasks.runtime.results import Published
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.tracking.record import Record
from synth.metrics.scorecard import Scorecard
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
    events.emit("published" if is_news else "unchanged", spec.name, payload, published.is_live)
    return published
