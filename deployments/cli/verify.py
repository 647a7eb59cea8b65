"""`synth verify`: whether the live release is as it was published."""

from prefect_synth.deployments.cli.options import Name, Out, release_folder
from synth.errors import SynthError


def verify(name: Name, out: Out = None) -> None:
    """Check the live release's files against its manifest."""
    folder = release_folder(name, out)
    remedy = "Run the release again, or go back with `synth rollback`."
    if not (live := folder.live()):
        raise SynthError(f"{folder.location} has no live release with a manifest. {remedy}")
    if faults := [*folder.damage(live), *folder.link_faults()]:
        raise SynthError("\n  ".join([f"Release {live.release_id}:", *faults]) + f"\n{remedy}")
    files = f"{len(live.files)} {'file' if len(live.files) == 1 else 'files'}"
    print(f"Release {live.release_id} matches its manifest: {live.rows:,} rows in {files}.")
