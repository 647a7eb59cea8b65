"""`synth rollback`: back to an earlier release."""

import sys
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from prefect_synth.deployments.cli.export import export_here
from prefect_synth.deployments.cli.options import Name, Out, release_folder
from prefect_synth.tasks.runtime.failures import plain_failures
from synth.errors import SynthError
from synth.spec.reading import is_spec_file, load_spec
from synth.spec.release import ReleaseSpec

if TYPE_CHECKING:
    from synth.release.store import ReleaseFolder


def rollback(
    name: Name,
    release_id: Annotated[str | None, Argument(help="[default: the one before]")] = None,
    out: Out = None,
) -> None:
    """Make an earlier release live again, with its model as champion."""
    folder = release_folder(name, out)
    target = folder.rollback_target(release_id)  # A mistyped id need not wait for MLflow's import.
    from prefect_synth.tasks.tracking.champion import roll_back
    from prefect_synth.tasks.tracking.exports import note_export, noted_export

    with plain_failures("roll back"):
        before = folder.live()
        if is_spec_file(name):
            asked = load_spec(name).export
        else:
            asked = noted_export(before) if before else None
        note_export(target, asked)
    live = roll_back(folder, release_id)
    print(f"Release {live.release_id} is live, and its model is champion.")
    if warning := live.protection_warning():
        print(f"Warning: {warning}", file=sys.stderr)
    _list_in_prefect(folder)
    if asked:
        with folder.changing():  # A release may have gone live since.
            live = folder.live() or live
            export_here(folder, live, asked.url, asked.namespace, asked.password_block)


def _list_in_prefect(folder: "ReleaseFolder") -> None:
    """A rollback needs no Prefect. Where there is one, its list of releases should not mislead."""
    from prefect_synth.deployments.servers.connection import has_lasting_server, prefect_api

    if not has_lasting_server():
        return
    try:
        with plain_failures("list the releases in Prefect"), prefect_api():
            from prefect_synth.tasks.stages.overview import show_releases

            show_releases(ReleaseSpec(out=str(folder.location.parent), name=folder.location.name))
    except SynthError as error:
        print(f"Warning: Prefect's list of releases is out of date. {error}", file=sys.stderr)
