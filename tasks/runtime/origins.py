"""Where each release's `Origin` is kept: with the private artifacts, for its exports."""

from prefect_synth.tasks.runtime.home import artifacts
from synth.storage.location import Location


def origins_of(name: str) -> Location:
    return artifacts() / "schemas" / name


def origin_file(name: str, release_id: str) -> Location:
    return origins_of(name) / f"{release_id}.json"
