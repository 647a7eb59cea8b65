"""Where each release's `Origin` is kept: with the private artifacts, for its exports."""

from prefect_synth.tasks.runtime.home import artifacts
from synth.storage.location import Location


def origin_file(release_id: str) -> Location:
    return artifacts() / "schemas" / f"{release_id}.json"
