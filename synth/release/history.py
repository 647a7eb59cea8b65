"""Where each of a table's stored releases stands."""

from enum import StrEnum

from synth.release.manifest import Manifest
from synth.release.store import ReleaseFolder


class Standing(StrEnum):
    LIVE = "live"
    WAS_LIVE = "was live"
    ROLLED_BACK = "rolled back"
    NEVER_LIVE = "never live"


def history(folder: ReleaseFolder) -> list[tuple[Manifest, Standing]]:
    """The newest first."""
    standings = {release.release_id: Standing.WAS_LIVE for release in folder.were_live()}
    if pointer := folder.pointer():
        standings |= dict.fromkeys(pointer.rolled_back, Standing.ROLLED_BACK)
        standings[pointer.release_id] = Standing.LIVE
    releases = reversed(folder.releases())
    return [(one, standings.get(one.release_id, Standing.NEVER_LIVE)) for one in releases]
