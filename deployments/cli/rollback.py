"""`synth rollback`: back to an earlier release."""

import sys
from typing import Annotated

from typer import Argument

from prefect_synth.deployments.cli.options import Name, Out, release_folder


def rollback(
    name: Name,
    release_id: Annotated[str | None, Argument(help="[default: the one before]")] = None,
    out: Out = None,
) -> None:
    """Make an earlier release live again, with its model as champion."""
    folder = release_folder(name, out)
    folder.rollback_target(release_id)  # A mistyped id need not wait for MLflow's import.
    from prefect_synth.tasks.tracking.champion import roll_back

    live = roll_back(folder, release_id)
    print(f"Release {live.release_id} is live, and its model is champion.")
    if warning := live.protection_warning():
        print(f"Warning: {warning}", file=sys.stderr)
