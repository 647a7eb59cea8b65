"""Make a published release the live one."""

import datetime as dt
import logging

from prefect_synth.tasks.runtime.origins import origin_file
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.tracking.champion import set_champion
from prefect_synth.tasks.tracking.decisions import note_outcome
from synth.release.manifest import Manifest
from synth.release.store import ReleaseFolder
from synth.spec.whole import Spec

log = logging.getLogger("synth.release")


@stage("move latest and champion")
def promote(spec: Spec, as_of: dt.date, release: Manifest) -> bool:
    """Offer the release to readers, and say whether it was live before. Safe to repeat."""
    folder = ReleaseFolder.of(spec)
    with folder.changing():
        was_live = folder.live() == release
        note_outcome(release, "published")
        folder.offer(release, as_of)
        live = folder.live()
        if live and not set_champion(folder, live):
            log.warning("This MLflow has no model for the live release, %s.", live.release_id)
        if spec.keep:
            for deleted in folder.retain(spec.keep):
                origin_file(spec.name, deleted.release_id).remove()
    return was_live
