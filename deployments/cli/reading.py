"""A spec's source, for the commands that run no flow."""

from typing import TYPE_CHECKING

from synth.spec.whole import Spec

if TYPE_CHECKING:
    from synth.dataset.keys import Tables
    from synth.sources.source import Source


def password_of(spec: Spec) -> str | None:
    """Only a spec that names a block waits for Prefect."""
    if not spec.password_block:
        return None
    from prefect_synth.deployments.servers.connection import prefect_api

    with prefect_api():
        from prefect_synth.tasks.runtime.passwords import source_password

        return source_password(spec)


def todays_source(spec: Spec, *, infer_types: bool = True) -> "Source":
    from synth.sources.opening import open_source

    where = spec.source_on(spec.today())
    return open_source(where, spec, password=password_of(spec), infer_types=infer_types)


def todays_tables(spec: Spec) -> "dict[str, Source]":
    from synth.dataset.opening import open_tables

    return open_tables(spec, spec.today(), password_of(spec))


def tables_to_learn(spec: Spec, sources: "dict[str, Source] | None" = None) -> "Tables":
    """Today's source, or a bounded subset of a large flat one."""
    from synth.dataset.folding import ROWS
    from synth.dataset.opening import is_related
    from synth.dataset.subset import bounded_subset
    from synth.fitting.noisy.people import check_size

    sources = sources or todays_tables(spec)
    if is_related(spec, {name: one.schema for name, one in sources.items()}):
        return {name: one.read() for name, one in sources.items()}
    source = sources[ROWS]
    if spec.protection.epsilon:  # A subset's size would follow from the private number of rows.
        check_size(source.rows, len(source.schema))
        return {ROWS: source.read()}
    return {ROWS: bounded_subset(source, spec.seed, spec.protection.min_rows)}
