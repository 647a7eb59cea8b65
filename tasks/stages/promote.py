"""Make a published release the live one."""

import datetime as dt
import logging

from prefect_synth.tasks.runtime.origins import origin_file
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.tracking.champion import set_champion
from prefect_synth.tasks.tracking.record import Record, client
from synth.release.manifest import Manifest
from synth.release.store import ReleaseFolder
from synth.spec.whole import Spec

log = logging.getLogger("synth.release")


@stage("move latest and champion")
def promote(spec: Spec, as_of: dt.date, release: Manifest) -> bool:
    """Offer the release to readers, and say whether it was live before. Safe to repeat."""
    folder, record = ReleaseFolder(spec.out, spec.name), Record(run_id=release.mlflow_run_id)
    with folder.changing():
        was_live = folder.live() == release
        if client().get_run(record.run_id).info.lifecycle_stage == "active":
            record.end("FINISHED", outcome="published", release_id=release.release_id)
        folder.offer(release, as_of)
        live = folder.live()
        if live and not set_champion(folder, live):
            log.warning("This MLflow has no model for the live release, %s.", live.release_id)
        if spec.keep:
            for deleted in folder.retain(spec.keep):
                origin_file(spec.name, deleted.release_id).remove()
    return was_live
