"""A run's MLflow record: open it, and close it however it ends."""

import datetime as dt
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from prefect.runtime import flow_run

from prefect_synth.tasks.runtime.identity import release_key
from prefect_synth.tasks.runtime.page import show_places
from prefect_synth.tasks.runtime.progress import stage_seconds
from prefect_synth.tasks.runtime.references import Snapshot
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.runtime.workspace import Workspace
from prefect_synth.tasks.stages.run import Run
from prefect_synth.tasks.tracking.record import SPEC, Record
from synth.errors import GateRefusedError, SourceInvalidError, SynthError
from synth.spec.reading import dump_spec
from synth.spec.whole import Spec

_PARAMETERS = {"model", "preset", "quality", "seed", "epochs", "max_minutes", "device", "relations"}
_PARAMETERS |= {"target", "holdout"}
_OUTCOMES = {SourceInvalidError: "source invalid", GateRefusedError: "refused"}


@contextmanager
def recorded(spec: Spec, as_of: dt.date, source: Snapshot, workspace: Workspace) -> Iterator[Run]:
    record = _open_record(spec, as_of, source, workspace)
    try:
        with _stages_timed(record):
            yield Run(spec, as_of, source, workspace, record)
    except SynthError as error:
        with suppress(Exception):  # If MLflow is what failed, the next run closes the record.
            record.end("FAILED", outcome=_OUTCOMES.get(type(error), "failed"), cause=str(error))
        raise
    except BaseException:
        with suppress(Exception):
            record.end("KILLED", outcome="interrupted")
        raise


@contextmanager
def _stages_timed(record: Record) -> Iterator[None]:
    try:
        yield
    finally:
        with suppress(Exception):  # No release is lost for the sake of its timings.
            record.log_metrics({f"seconds/{name}": own for name, own in stage_seconds().items()})


@stage("open the MLflow record")
def _open_record(spec: Spec, as_of: dt.date, source: Snapshot, workspace: Workspace) -> Record:
    tags = {
        "workspace": workspace.key,
        "release_key": release_key(spec, source.content),
        "source_digest": source.content,
        "prefect_run_id": workspace.run_id,
        "prefect_run_name": str(flow_run.name),
    }
    record = Record.start(spec.name, f"{spec.name} {spec.model} {as_of}", tags)
    options = {f"options.{key}": value for key, value in spec.settings}
    sizes = {"source_rows": source.rows, "rows": spec.rows or source.rows}
    params = spec.model_dump(include=_PARAMETERS) | options | sizes
    record.log_params(params | {"as_of": as_of, "protection.min_rows": spec.protection.min_rows})
    record.log_input(spec.name, source.content, spec.source_on(as_of))
    record.log_text(SPEC, dump_spec(spec))
    if (run := record.url()) and (runs := record.runs_url()):
        show_places(spec, "MLflow run", {"MLflow run": run, "The table's runs": runs})
    return record


@stage("close the MLflow record")
def close_record(record: Record, outcome: str) -> None:
    record.end("FINISHED", outcome=outcome)
