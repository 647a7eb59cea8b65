"""A spec's source, for the commands that run no flow."""

from typing import TYPE_CHECKING

from synth.spec.whole import Spec

if TYPE_CHECKING:
    from synth.tables.source import Source


def password_of(spec: Spec) -> str | None:
    """Only a spec that names a block waits for Prefect."""
    if not spec.password_block:
        return None
    from prefect_synth.deployments.servers.connection import prefect_api

    with prefect_api():
        from prefect_synth.tasks.runtime.passwords import source_password

        return source_password(spec)


def todays_source(spec: Spec, *, infer_types: bool = True) -> "Source":
    from synth.tables import open_source

    where = spec.source_on(spec.today())
    return open_source(where, spec, password=password_of(spec), infer_types=infer_types)


def todays_tables(spec: Spec) -> "dict[str, Source]":
    from synth.tables.related.sources import open_tables

    return open_tables(spec, spec.today(), password_of(spec))
