"""More rows from the model of the live release."""

import tempfile
from collections.abc import Sequence

from prefect.runtime import flow_run

from prefect_synth.tasks.runtime.identity import private_seed
from prefect_synth.tasks.runtime.job import device_here
from prefect_synth.tasks.runtime.page import show_link
from prefect_synth.tasks.runtime.progress import Meter
from prefect_synth.tasks.runtime.references import part_path
from prefect_synth.tasks.runtime.results import Sampled
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.runtime.writing import is_database, write_sample
from prefect_synth.tasks.stages.sample_shard import SAMPLE
from prefect_synth.tasks.tracking.record import Record, client
from prefect_synth.tasks.tracking.registry import download_live_model
from synth import Synthesizer
from synth.release.store import ReleaseFolder
from synth.seeds import derive_seed
from synth.spec.whole import Spec
from synth.synthesizer.opening import load_model
from synth.tables import check_limits


@stage(SAMPLE)
def sample_champion(spec: Spec, rows: int, where: Sequence[str], seed: int | None) -> Sampled:
    """A file, or for a database a folder. With no seed, each run's rows are new."""
    releases = ReleaseFolder(spec.out, spec.name)
    with tempfile.TemporaryDirectory() as scratch:
        folder, record = download_live_model(releases, scratch)
        model = load_model(folder, device=device_here(spec))
    size = rows if isinstance(model, Synthesizer) else round(rows * model.rows_per_root)
    widest = len(model.schema) if isinstance(model, Synthesizer) else 1
    check_limits("The sample", size, widest, "Ask for fewer rows.")
    draw = derive_seed(spec.seed, "more rows", str(flow_run.id) if seed is None else seed)
    # Under epsilon, the rows may follow from the source only through the model.
    if not (isinstance(model, Synthesizer) and model.spending):
        draw = private_seed(draw, _secret(record))
    target = (
        releases.location / "samples" / f"{flow_run.id}{'' if is_database(model) else '.parquet'}"
    )
    written = write_sample(
        model,
        rows,
        lambda table: target / part_path(table, True) if is_database(model) else target,
        seed=draw,
        on_progress=Meter(SAMPLE).show,
        where=where,
    )
    show_link(spec, "Sample", target)
    return Sampled(
        location=str(target),
        rows=sum(written.values()),
        mlflow_run_id=record.run_id,
        verdict=record.verdict(),
    )


def _secret(record: Record) -> str:
    return str(client().get_run(record.run_id).data.tags["source_digest"])
