"""More rows from the model of the live release, drawn into the run's private folder."""

from collections.abc import Callable

from prefect_synth.tasks.methods.method import Method
from prefect_synth.tasks.runtime.identity import private_seed
from prefect_synth.tasks.runtime.progress import Meter
from prefect_synth.tasks.runtime.references import BoundedRef, TableRef, part_path
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.runtime.workspace import Workspace
from prefect_synth.tasks.runtime.writing import is_database, write_sample
from prefect_synth.tasks.stages.fetch_champion import Champion
from prefect_synth.tasks.stages.sample_shard import SAMPLE
from synth.release.manifest import DataFile
from synth.seeds import derive_seed
from synth.storage.location import Location


@stage(SAMPLE)
def sample_champion(champion: Champion, method: Method, workspace: Workspace) -> BoundedRef:
    folder, meter = workspace.rows / "output", Meter(SAMPLE)
    rows = drawn(champion, champion.request.rows, "more rows", folder, meter.show)
    return method.with_subset(rows)


def drawn(
    champion: Champion,
    count: int,
    purpose: str,
    folder: Location,
    on_progress: Callable[[float], None] = lambda fraction: None,
) -> TableRef:
    """Rows that meet the request's conditions. With no seed, each run's are new."""
    model, (_, where, seed) = champion.model, champion.request
    draw = derive_seed(champion.spec.seed, purpose, champion.run_id if seed is None else seed)
    # Under epsilon, the rows may follow from the source only through the model.
    if not champion.release.privacy:
        draw = private_seed(draw, champion.content)

    def path(table: str) -> str:
        return part_path(table, is_database(model))

    written = write_sample(
        model,
        count,
        lambda name: folder / path(name),
        seed=draw,
        on_progress=on_progress,
        where=where,
    )
    files = [
        DataFile(path=path(table), sha256=(folder / path(table)).sha256(), rows=rows)
        for table, rows in written.items()
    ]
    return TableRef(location=str(folder), files=files)
