"""`synth export`: a release into a database."""

import os
import sys
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from prefect_synth.deployments.cli.options import Name, Out, release_folder
from prefect_synth.deployments.cli.terminal import progress_bars
from prefect_synth.tasks.runtime.failures import plain_failures
from synth.errors import InputError
from synth.spec.reading import is_spec_file, load_spec

if TYPE_CHECKING:
    from synth.release.manifest import Manifest
    from synth.release.store import ReleaseFolder


def export(
    name: Name,
    url: Annotated[str, Argument(help="A PostgreSQL, MySQL, MariaDB, SQLite or DuckDB URL.")],
    schema: Annotated[
        str | None, Option(metavar="S", help="The schema. [default: the connection's]")
    ] = None,
    release: Annotated[str | None, Option(metavar="ID", help="[default: the live one]")] = None,
    out: Out = None,
) -> None:
    """Load a release into a database.

    Its password is read from SYNTH_EXPORT_PASSWORD.
    """
    if "://" in name and not is_spec_file(name):  # A bad name is quoted, with any password in it.
        raise InputError("The name comes first: synth export NAME URL.")
    folder = release_folder(name, out)
    if not (chosen := folder.named(release) if release else folder.live()):
        raise InputError(f"{folder.location} has no live release. Name one with --release.")
    if folder.is_rolled_back(chosen):
        print(f"Warning: release {chosen.release_id} was rolled back.", file=sys.stderr)
    if warning := chosen.protection_warning():
        print(f"Warning: {warning}", file=sys.stderr)
    asked = load_spec(name).export if is_spec_file(name) else None
    block = asked.password_block if asked and asked.url == url else None
    export_here(folder, chosen, url, schema, block)


def export_here(
    folder: "ReleaseFolder", release: "Manifest", url: str, schema: str | None, block: str | None
) -> None:
    from prefect_synth.tasks.runtime.origins import origin_file
    from synth.release.export.connecting import PASSWORD_VARIABLE
    from synth.release.export.loading import Target
    from synth.release.export.loading import export as load
    from synth.release.export.origin import Origin

    with plain_failures("export the release"), progress_bars() as show:
        password = (
            _stored_password(block) if block and PASSWORD_VARIABLE not in os.environ else None
        )
        target = Target(url, schema, password)
        show("export the release", 0)
        load(folder, release, Origin.load(origin_file(release.name, release.release_id)), target)
        show("export the release", 1)
    print(f"Exported {release.rows:,} rows of {release.release_id} to {target}.")


def _stored_password(block: str) -> str | None:
    from prefect_synth.deployments.servers.connection import prefect_api
    from prefect_synth.tasks.runtime.passwords import block_password

    with prefect_api():
        return block_password(block)
