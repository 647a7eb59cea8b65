"""Whether the live release is as it was published."""

from synth.errors import SynthError
from synth.release.manifest import Manifest
from synth.release.store import ReleaseFolder

_REMEDY = "Run the release again, or go back with `synth rollback`."


def verified(folder: ReleaseFolder) -> tuple[Manifest, str]:
    """The live release, and a sentence that says what was found. Raises if it is not whole."""
    if not (live := folder.live()):
        raise SynthError(f"{folder.location} has no live release with a manifest. {_REMEDY}")
    if faults := [*folder.damage(live), *folder.link_faults()]:
        raise SynthError("\n  ".join([f"Release {live.release_id}:", *faults]) + f"\n{_REMEDY}")
    files = f"{len(live.files)} {'file' if len(live.files) == 1 else 'files'}"
    return live, f"Release {live.release_id} matches its manifest: {live.rows:,} rows in {files}."
