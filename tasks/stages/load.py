"""Take a snapshot of the source."""

import datetime as dt

from prefect_synth.tasks.runtime.identity import private_seed
from prefect_synth.tasks.runtime.references import Snapshot, TableRef, bounded
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.runtime.workspace import Workspace
from synth.spec.whole import Spec
from synth.tables import ContentDigest, Source


@stage("load the source")
def load(spec: Spec, as_of: dt.date, workspace: Workspace) -> Snapshot:
    """Every later stage reads this copy, so the source is free to change from here on."""
    source = Source(spec.source_on(as_of))
    digest = ContentDigest(source.schema)
    blocks = map(digest.update, source.blocks())
    whole = TableRef.write(blocks, source.schema, workspace.rows / "source")
    content = digest.hexdigest()
    subset = bounded(whole, private_seed(spec.seed, content), spec.protection.min_rows)
    return Snapshot(**whole.model_dump(), content=content, subset=subset)
