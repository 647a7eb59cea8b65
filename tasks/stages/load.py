"""Take a snapshot of the source."""

import datetime as dt
import hashlib
from collections.abc import Mapping

from prefect_synth.tasks.runtime.identity import private_seed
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
from synth.sources.identity import source_identifiers
from synth.spec.whole import Spec

_SCHEMA = "schema.json"


@stage("load the source")
def load(spec: Spec, as_of: dt.date, workspace: Workspace) -> Snapshot:
    """Every later stage reads this copy, so the source is free to change from here on."""
    sources, folder = open_tables(spec, as_of, source_password(spec)), workspace.rows / "source"
    files, digests, secrets = [], {}, {}
    for name, source in sources.items():
        digest, path = ContentDigest(source.schema), part_path(name, bool(spec.tables))
        files.append(write_part(map(digest.update, source.blocks()), source.schema, folder, path))
        digests[name], secrets[name] = digest.hexdigest(), digest.hexdigest("secret")
    whole = TableRef(location=str(folder), files=files)
    content = _joined(digests) if spec.tables else digests[ROWS]
    if declared := declared_schema(sources):
        declared.save(workspace.rows / _SCHEMA)
        # Under epsilon, a new index must not cost a fit.
        if declared.tables and not spec.protection.epsilon:
            content = _joined({"rows": content, "schema": declared.digest()})
    related = is_related(spec, {name: source.schema for name, source in sources.items()})
    seed = private_seed(spec.seed, content)
    return Snapshot(
        **dict(bounded(whole, related, seed, spec.protection.min_rows)),
        content=content,
        secret=_joined(secrets),
        # The manifest shows it, and one more person can be one more version.
        version=None if spec.tables or spec.protection.epsilon else sources[ROWS].version,
        is_related=related,
        declared=str(workspace.rows / _SCHEMA) if declared else None,
        identifiers=source_identifiers(spec.source_on(as_of), source_password(spec)),
    )


def _joined(digests: Mapping[str, str]) -> str:
    return hashlib.sha256(repr(sorted(digests.items())).encode()).hexdigest()
