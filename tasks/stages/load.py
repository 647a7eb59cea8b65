"""Take a snapshot of the source."""

import datetime as dt

from prefect_synth.tasks.runtime.passwords import source_password
from prefect_synth.tasks.runtime.references import (
    Snapshot,
    TableRef,
    bounded,
    part_path,
    write_part,
)
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.runtime.workspace import Workspace
from synth.dataset.digest import ContentDigest
from synth.dataset.folding import ROWS
from synth.dataset.opening import declared_schema, is_related, open_tables
from synth.release.series.seeds import SourceDigests, private_seed
from synth.sources.identity import source_identifiers
from synth.spec.whole import Spec

_SCHEMA = "schema.json"


@stage("load the source")
def load(spec: Spec, as_of: dt.date, workspace: Workspace) -> Snapshot:
    """Every later stage reads this copy, so the source is free to change from here on."""
    sources, folder = open_tables(spec, as_of, source_password(spec)), workspace.rows / "source"
    files, digests = [], {name: ContentDigest(source.schema) for name, source in sources.items()}
    for name, source in sources.items():
        digest, path = digests[name], part_path(name, bool(spec.tables))
        files.append(write_part(map(digest.update, source.blocks()), source.schema, folder, path))
    whole = TableRef(location=str(folder), files=files)
    if declared := declared_schema(sources):
        declared.save(workspace.rows / _SCHEMA)
    content, secret = SourceDigests.of(digests, declared, spec)
    related = is_related(spec, {name: source.schema for name, source in sources.items()})
    seed = private_seed(spec.seed, content)
    return Snapshot(
        **dict(bounded(whole, related, seed, spec.protection.min_rows)),
        content=content,
        secret=secret,
        # The manifest shows it, and one more person can be one more version.
        version=None if spec.tables or spec.protection.epsilon else sources[ROWS].version,
        is_related=related,
        declared=str(workspace.rows / _SCHEMA) if declared else None,
        identifiers=source_identifiers(spec.source_on(as_of), source_password(spec)),
    )
