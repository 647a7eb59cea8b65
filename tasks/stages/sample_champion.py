"""More rows from the model of the live release."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa
from prefect.runtime import flow_run

from prefect_synth.tasks.runtime.identity import private_seed
from prefect_synth.tasks.runtime.job import device_here
from prefect_synth.tasks.runtime.page import show_link
from prefect_synth.tasks.runtime.progress import Meter
from prefect_synth.tasks.runtime.results import Sampled
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.stages.sample_shard import SAMPLE
from prefect_synth.tasks.tracking.record import client
from prefect_synth.tasks.tracking.registry import download_live_model
from synth import Synthesizer
from synth.release.store import ReleaseFolder
from synth.seeds import derive_seed
from synth.spec.whole import Spec
from synth.tables import check_limits, synthetic_schema, write_blocks


@stage(SAMPLE)
def sample_champion(spec: Spec, rows: int, where: Sequence[str], seed: int | None) -> Sampled:
    """A file of more rows from the live release's model. With no seed, each run's are new."""
    releases = ReleaseFolder(spec.out, spec.name)
    with tempfile.TemporaryDirectory() as scratch:
        folder, record = download_live_model(releases, scratch)
        model = Synthesizer.load(folder, device=device_here(spec))
    check_limits("The sample", rows, len(model.schema), "Ask for fewer rows.")
    draw = derive_seed(spec.seed, "more rows", str(flow_run.id) if seed is None else seed)
    content = client().get_run(record.run_id).data.tags["source_digest"]
    blocks = model.sample_blocks(rows, seed=private_seed(draw, content), where=where)
    file = releases.location / "samples" / f"{flow_run.id}.parquet"
    write_blocks(_metered(blocks, rows), synthetic_schema(model.schema), file)
    show_link(spec, "Sample", file)
    return Sampled(
        location=str(file), rows=rows, mlflow_run_id=record.run_id, verdict=record.verdict()
    )


def _metered(blocks: Iterable[pa.Table], rows: int) -> Iterator[pa.Table]:
    meter, done = Meter(SAMPLE), 0
    for block in blocks:
        yield block
        done += block.num_rows
        meter.show(done / rows)
