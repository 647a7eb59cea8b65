"""Take a snapshot of the source, and split off the holdout."""

import datetime as dt

from prefect_synth.tasks.identity import private_seed
from prefect_synth.tasks.references import Snapshot, TableRef, bounded
from prefect_synth.tasks.stage import stage
from prefect_synth.tasks.workspace import Workspace
from synth.fitting.people import people_of
from synth.spec.whole import Spec
from synth.tables import ContentDigest, Source, split_holdout


@stage("load the source")
def load(spec: Spec, as_of: dt.date, workspace: Workspace) -> Snapshot:
    """Every later stage reads this copy, so the source is free to change from here on."""
    source = Source(spec.source_on(as_of))
    digest = ContentDigest(source.schema)
    blocks = map(digest.update, source.blocks())
    whole = TableRef.write(blocks, source.schema, workspace.rows / "source")
    content = digest.hexdigest()
    sample = bounded(whole, private_seed(spec.seed, content), spec.protection.min_rows)
    return Snapshot(**whole.model_dump(), content=content, sample=sample)


@stage("split off the holdout")
def split(spec: Spec, source: Snapshot, workspace: Workspace) -> tuple[TableRef, TableRef]:
    table, seed = source.sample.read(), private_seed(spec.seed, source.content)
    train, holdout = split_holdout(table, spec.holdout, seed, people_of(table, spec.protection))
    return (
        TableRef.write([train], train.schema, workspace.rows / "train"),
        TableRef.write([holdout], holdout.schema, workspace.rows / "holdout"),
    )
