"""Draw rows from a model and stream them to Parquet."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa
from prefect.runtime import flow_run

from synth import Synthesizer
from synth.seeds import derive_seed
from synth.spec.release import Spec
from synth.store.location import Location
from synth.store.releases import ReleaseFolder
from synth.tables import synthetic_schema
from tasks.identity import private_seed
from tasks.progress import Meter
from tasks.references import ModelRef, Snapshot, TableRef
from tasks.registry import download_champion
from tasks.stage import stage
from tasks.workspace import Workspace

SAMPLE = "sample rows"
PART = "part-00000.parquet"


@stage(SAMPLE)
def sample(spec: Spec, source: Snapshot, model: ModelRef, workspace: Workspace) -> TableRef:
    seed = private_seed(spec.seed, source.content)
    rows = spec.rows or source.rows
    return _write(load_model(spec, model.checked()), rows, seed, (), workspace.rows / PART)


@stage(SAMPLE)
def sample_champion(spec: Spec, rows: int, where: Sequence[str], seed: int | None) -> TableRef:
    """More rows from the live release's model. With no seed, each run's rows are new."""
    with tempfile.TemporaryDirectory() as scratch:
        folder, tags = download_champion(spec.name, scratch)
        model = load_model(spec, folder)
    draw = derive_seed(spec.seed, "more rows", str(flow_run.id) if seed is None else seed)
    file = ReleaseFolder(spec.out, spec.name).location / "samples" / f"{flow_run.id}.parquet"
    return _write(model, rows, private_seed(draw, tags["source_digest"]), where, file)


def load_model(spec: Spec, folder: str) -> Synthesizer:
    """The spec's device is the training worker's, which this machine may not have."""
    return Synthesizer.load(folder, device="cpu" if spec.device == "cpu" else "auto")


def _write(
    model: Synthesizer, rows: int, seed: int, where: Sequence[str], file: Location
) -> TableRef:
    blocks = _metered(model.sample_blocks(rows, seed=seed, where=where), rows)
    return TableRef.write(blocks, synthetic_schema(model.schema), file)


def _metered(blocks: Iterable[pa.Table], rows: int) -> Iterator[pa.Table]:
    meter, done = Meter(SAMPLE), 0
    for block in blocks:
        yield block
        done += block.num_rows
        meter.show(done / rows)
